"""Hardware counters on a real GPU. One process at a time can have them, so these are long tests."""

import statistics

import pytest
from workloads import programs

pytestmark = pytest.mark.long
COUNTERS = {"GPUINJECT_COUNTERS": "on"}


def counted(trace, command, **options):
    traced = trace(command, env=COUNTERS, load="preload", **options)
    if refusals := traced.rows("SELECT message FROM notes WHERE code = 'counters_unavailable'"):
        pytest.skip(refusals[0][0])
    traced.assert_nothing_lost()
    return traced


def check_bandwidth(row, bytes_moved):
    measured = bytes_moved / row["mean_ns"] * 1e9
    print("bandwidth by counters over bytes by time:", row["memory_bytes_per_second"] / measured)
    assert row["memory_bytes_per_second"] == pytest.approx(measured, rel=0.1)


def test_each_limit_in_cuda(trace, cuda_program):
    rows = counted(trace, [cuda_program("limits"), "each_limit"]).report("kernels")["rows"]
    by_name = {row["data_type"] if row["role"] == "product" else row["short_name"]: row for row in rows}
    assert {name: row["limit"] for name, row in by_name.items()} == {
        "saxpy": "memory",
        "saxpy_strided": "access",
        "arithmetic<float>": "instructions",
        "arithmetic<double>": "float64",
        "sleeper": "latency",
        "float32": "instructions",
        "bfloat16": "tensor",
    }
    check_bandwidth(by_name["saxpy"], 12 << 28)


def test_each_limit_in_pytorch(trace, needs):
    needs("torch")
    traced = counted(trace, programs.python_program("torch_limits"))
    limits = {
        "saxpy": "memory",
        "strided": "access",
        "arithmetic": "instructions",
        "float32": "instructions",
        "bfloat16": "tensor",
    }
    rows = {name: traced.report("kernels", "--range", name)["rows"][0] for name in limits}
    assert {name: row["limit"] for name, row in rows.items()} == limits
    check_bandwidth(rows["saxpy"], 12 << 28)


def test_kernels_shorter_than_a_sample(trace, cuda_program):
    rows = counted(trace, [cuda_program("limits"), "short_kernels"]).report("kernels")["rows"]
    assert {row["short_name"]: row["limit"] for row in rows} == {
        "short_copy": "memory",
        "short_arithmetic": "instructions",
    }


def test_counters_outlive_a_reset(trace, cuda_program):
    rows = counted(trace, [cuda_program("limits"), "after_reset"]).report("kernels")["rows"]
    assert {row["short_name"]: row["limit"] for row in rows} == {"saxpy": "memory", "saxpy_strided": "access"}


def test_two_minutes_of_counters_keep_memory_flat(trace, needs):
    needs("torch")

    def seconds_of(done):
        return [[float(word) for word in line.split()] for line in done.stdout.splitlines()]

    command = programs.python_program("torch_limits")
    plain = seconds_of(trace([*command, 6], load="preload"))
    seconds = seconds_of(counted(trace, [*command, 120], timeout=200))
    print(
        "step with counters over without:",
        statistics.median(s[0] for s in seconds) / statistics.median(s[0] for s in plain),
    )
    print("pages after 10 s and at the end:", seconds[10][1], seconds[-1][1])
    assert (seconds[-1][1] - seconds[10][1]) * 4096 < 8 << 20
