"""Real programs whose counts are known, under both ways of loading the tracer."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
from workloads import programs

both_loads = pytest.mark.parametrize("load", ["injection", "preload"])

ADD_ONE = "add_one(int*)"
LINGER = "linger(int)"

# For each case of counts.cu: its kernels, its copies, its memsets and some of its calls.
KNOWN = {
    "runtime": (
        {ADD_ONE: 1000, "void fill<float>(float*, float)": 10},
        {"HtoD": 10, "DtoH": 11},
        1,
        {"cudaLaunchKernel": 1010, "cudaMemcpy": 11, "cudaMemcpyAsync": 10, "cudaStreamSynchronize": 10},
    ),
    "driver": (
        {"increment": 500},
        {"DtoH": 20},
        1,
        {"cuLaunchKernel": 500, "cuStreamSynchronize": 20, "cuMemcpyDtoH": 20, "cuModuleLoadData": 1},
    ),
    "streams": (
        {LINGER: 40, ADD_ONE: 10},
        {"DtoH": 1},
        1,
        {"cudaEventRecord": 10, "cudaStreamWaitEvent": 10, "cudaEventSynchronize": 10},
    ),
    "threads": ({ADD_ONE: 16000}, {"DtoH": 1}, 1, {"cudaLaunchKernel": 16000, "cudaStreamSynchronize": 8}),
    "graphs": ({ADD_ONE: 1000}, {"DtoH": 51}, 51, {"cudaGraphLaunch": 50, "cudaStreamSynchronize": 1}),
}


def counts(traced, column, view):
    return dict(traced.rows(f"SELECT {column}, count(*) FROM {view} GROUP BY 1"))


@both_loads
@pytest.mark.parametrize("case", KNOWN)
def test_cuda_counts_are_exact(trace, cuda_program, case, load):
    kernels, copies, memsets, calls = KNOWN[case]
    traced = trace([cuda_program("counts"), case], load)
    assert counts(traced, "name", "kernels") == kernels
    assert counts(traced, "direction", "memcpys") == copies
    assert traced.value("SELECT count(*) FROM memsets") == memsets
    made = counts(traced, "name", "api_calls")
    assert {name: made.get(name) for name in calls} == calls
    assert traced.value("SELECT count(*) FROM launches WHERE duration_ns > 0") == sum(kernels.values())
    traced.assert_nothing_lost()


@both_loads
@pytest.mark.parametrize(
    ("framework", "kernel", "launches", "reads"),
    [("torch", "%sin_kernel%", 200, 10), ("cupy", "count_up", 150, 5), ("jax", "%sin%", 120, 1)],
)
def test_framework_counts_are_exact(trace, needs, framework, kernel, launches, reads, load):
    needs(framework)
    traced = trace([*programs.python_program("frameworks"), framework], load)
    assert traced.value("SELECT count(*) FROM kernels WHERE name LIKE ?", kernel) == launches
    assert counts(traced, "direction", "memcpys")["DtoH"] == reads
    traced.assert_nothing_lost()


@pytest.mark.parametrize("case", [*KNOWN, "torch", "cupy", "jax"])
def test_kernel_counts_equal_those_of_nsight_systems(trace, cuda_program, needs, tmp_path, case):
    nsys = programs.find_nsys()
    if nsys is None:
        pytest.skip("no Nsight Systems")
    if case not in KNOWN:
        needs(case)
    command = (
        [cuda_program("counts"), case] if case in KNOWN else [*programs.python_program("frameworks"), case]
    )
    # NVTX is left out because Nsight Systems 2025.3 fails on JAX's registered strings.
    flags = ["-t", "cuda", "-s", "none", "--cpuctxsw=none", "--cuda-graph-trace=node", "--export=sqlite"]
    subprocess.run([nsys, "profile", *flags, "-o", tmp_path / "peer", *command], check=True, timeout=300)
    with closing(sqlite3.connect(tmp_path / "peer.sqlite")) as peer:
        theirs = peer.execute(
            """SELECT value, count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL
               JOIN StringIds ON id = mangledName GROUP BY 1"""
        ).fetchall()
    assert theirs
    assert counts(trace(command), "coalesce(mangled_name, name)", "kernels") == dict(theirs)


def test_launch_configuration_and_memory_kinds(trace, cuda_program):
    traced = trace([cuda_program("counts"), "runtime"])
    shape = "SELECT DISTINCT grid_x, block_x, block_y, dynamic_shared_bytes, registers > 0 FROM kernels"
    assert traced.rows(f"{shape} WHERE name = ?", ADD_ONE) == [(3, 32, 2, 128, 1)]
    assert traced.rows("SELECT bytes, src_kind, dst_kind FROM memcpys GROUP BY 1, 2, 3") == [
        (4, "device", "pageable"),
        (512, "device", "pinned"),
        (1024, "pageable", "device"),
    ]
    assert counts(traced, "name", "ranges") == {"step": 10}
    assert traced.rows("SELECT name FROM devices WHERE device = 0") == [(programs.gpu_name(),)]


def test_streams_still_overlap(trace, cuda_program):
    traced = trace([cuda_program("counts"), "streams"])
    assert list(counts(traced, "stream", f"kernels WHERE name = '{LINGER}'").values()) == [10] * 4
    overlaps = """SELECT count(*) FROM kernels a JOIN kernels b
                  ON a.stream < b.stream AND a.start_ns < b.end_ns AND b.start_ns < a.end_ns"""
    assert traced.value(overlaps) >= 10


def test_each_thread_keeps_its_own_launches(trace, cuda_program):
    traced = trace([cuda_program("counts"), "threads"])
    launches = counts(traced, "tid", "launches")
    assert list(launches.values()) == [2000] * 8
    assert counts(traced, "tid", "ranges") == dict.fromkeys(launches, 1)


def test_every_kind_of_record(trace, cuda_program):
    traced = trace([cuda_program("counts"), "every_kind"], "preload")
    assert counts(traced, "name", "ranges") == {"before CUDA": 1, "start and end": 1, "registered": 1}
    assert traced.rows("SELECT domain, category, payload FROM ranges WHERE name = 'registered'") == [
        ("solver", 7, 42)
    ]
    assert counts(traced, "name", "marks") == {"a mark": 1}
    assert "main thread" in counts(traced, "name", "threads")
    assert "side stream" in counts(traced, "name", "streams")
    assert traced.value("SELECT count(*) FROM api_calls WHERE name = 'cudaLaunchKernel' AND result <> 0") == 1
    assert "command_buffer_full" in counts(traced, "kind", "overheads")
    for view in ("synchronizations", "event_records", "allocations", "pool_events", "jit", "contexts"):
        assert traced.value(f"SELECT count(*) FROM {view}") > 0, view
    traced.assert_nothing_lost()


@pytest.mark.long
def test_thirty_million_graph_kernels(trace, cuda_program):
    traced = trace([cuda_program("counts"), "long_run"], timeout=900)
    traced.assert_nothing_lost()
    valid = "duration_ns > 0 AND start_ns BETWEEN 0 AND (SELECT end_ns FROM processes)"
    assert traced.rows(f"SELECT count(*), sum({valid}) FROM raw_kernel") == [(30_000_000, 30_000_000)]
    assert traced.value("SELECT count(*) FROM api_calls WHERE name = 'cudaGraphLaunch'") == 30_000

    host, gpu = zip(*(map(int, line.split()[1:]) for line in traced.stdout.splitlines()), strict=True)
    print(f"host bytes {host}\nGPU bytes {gpu}\ntrace bytes {traced.path.stat().st_size}")
    # A leak of only four bytes a kernel would add 80 MB after the first ten million.
    assert max(host[10:]) - max(host[:10]) < 64 << 20
    assert max(gpu[10:]) - max(gpu[:10]) < 16 << 20
