"""Each kind of record reaches its view with the right values."""

import json

import pytest

WORK = "start=+1000 end=+3500 deviceId=1 contextId=2 streamId=13 correlationId=77"
TIMES = "start=+1000 end=+3500 correlationId=77"
ON_THREAD = "objectKind=2 objectId.pt.threadId=41"

CASES = {
    "kernel": (
        f"CONCURRENT_KERNEL {WORK} name=_Z4axpyIfEvPT_ gridX=2 gridY=3 gridZ=4 blockX=5 blockY=6 blockZ=7 clusterX=2 "
        "clusterY=1 clusterZ=1 registersPerThread=40 staticSharedMemory=8 dynamicSharedMemory=9 "
        "localMemoryPerThread=16 graphId=3 graphNodeId=0x300000005",
        "name, duration_ns, device, context, stream, correlation_id, grid_x, grid_y, grid_z, block_x, block_y, block_z, "
        "cluster_x, registers, static_shared_bytes, dynamic_shared_bytes, local_bytes, graph, graph_node FROM kernels",
        ("void axpy<float>(float*)", 2500, 1, 2, 13, 77, 2, 3, 4, 5, 6, 7, 2, 40, 8, 9, 16, 3, 5),
    ),
    "copy": (
        f"MEMCPY {WORK} bytes=0x200000000 copyKind=1 srcKind=2 dstKind=3",
        "name, duration_ns, bytes, src_kind, dst_kind, graph FROM memcpys",
        ("memcpy HtoD", 2500, 1 << 33, "pinned", "device", None),
    ),
    "copy of a newer kind": (
        f"MEMCPY {WORK} copyKind=99 srcKind=99",
        "direction, src_kind FROM memcpys",
        ("unknown", "unknown"),
    ),
    "peer copy": (
        f"MEMCPY2 {WORK} bytes=64 srcDeviceId=1 dstDeviceId=3",
        "direction, bytes, src_device, dst_device FROM memcpys",
        ("PtoP", 64, 1, 3),
    ),
    "memset": (
        f"MEMSET {WORK} bytes=32 value=7 memoryKind=3",
        "bytes, value, memory_kind FROM memsets",
        (32, 7, "device"),
    ),
    "call": (
        f"RUNTIME {TIMES} cbid=211 threadId=41 returnValue=9",
        "name, duration_ns, tid, correlation_id, result FROM api_calls",
        ("cudaLaunchKernel", 2500, 41, 77, 9),
    ),
    "call of a newer CUDA": (
        f"RUNTIME {TIMES} cbid=5000 threadId=41",
        "name FROM api_calls",
        ("runtime call 5000",),
    ),
    "wait for an event": (
        f"SYNCHRONIZATION {TIMES} type=1 contextId=1 streamId=0xffffffff cudaEventId=4 cudaEventSyncId=6",
        "kind, duration_ns, stream, event, event_sync_id FROM synchronizations",
        ("event", 2500, None, 4, 6),
    ),
    "event": (
        "CUDA_EVENT correlationId=77 contextId=1 streamId=13 eventId=4 cudaEventSyncId=6",
        "stream, correlation_id, event, event_sync_id FROM event_records",
        (13, 77, 4, 6),
    ),
    "free": (
        "MEMORY2 memoryOperationType=2 memoryKind=3 address=4096 bytes=512 timestamp=+5 "
        "memoryPoolConfig.memoryPoolType=1 memoryPoolConfig.address=99",
        "is_free, memory_kind, address, bytes, pool_address FROM raw_allocation",
        (1, 3, 4096, 512, 99),
    ),
    "pool": (
        "MEMORY_POOL memoryPoolOperationType=3 size=100 utilizedSize=40 releaseThreshold=0xffffffffffffffff timestamp=+5",
        "operation, bytes, used_bytes, release_threshold_bytes FROM raw_pool_event",
        ("trimmed", 100, 40, 2**63 - 1),
    ),
    "migration": (
        "UNIFIED_MEMORY_COUNTER counterKind=2 value=4096 start=+10 end=+30 srcId=1 dstId=0",
        "kind, amount, duration_ns, device FROM unified_memory",
        ("bytes_to_host", 4096, 20, 1),
    ),
    "fault on the host": (
        "UNIFIED_MEMORY_COUNTER counterKind=3 value=0x7f00001234 start=+10",
        "kind, amount, duration_ns FROM unified_memory",
        ("cpu_faults", 1, 0),
    ),
    "full queue": (
        f"OVERHEAD {TIMES} {ON_THREAD} overheadKind=0x60000",
        "kind, duration_ns, tid, correlation_id FROM overheads",
        ("command_buffer_full", 2500, 41, 77),
    ),
    "compilation": (
        f"JIT {TIMES} jitEntryType=1 jitOperationType=3 cachePath=/cache cacheSize=12 threadId=41",
        "operation, input, cache_path, cache_bytes, tid FROM jit",
        ("compile", "ptx", "/cache", 12, 41),
    ),
    "device": (
        "DEVICE id=1 isCudaVisible=1 uuid=0x0807060504030201 numMultiprocessors=80",
        "uuid, multiprocessors FROM devices WHERE device = 1",
        ("GPU-01020304-0506-0708-0000-000000000000", 80),
    ),
    "hidden device": ("DEVICE id=0 isCudaVisible=0", "name FROM devices", ("Stand-in GPU",)),
    "context": (
        "CONTEXT contextId=2 deviceId=1 nullStreamId=20",
        "device, stream, kind FROM streams WHERE context = 2",
        (1, 20, "legacy_default"),
    ),
    "stream": (
        "STREAM contextId=1 streamId=13 flag=2 priority=0xfffffffd",
        "kind, priority FROM streams WHERE stream = 13",
        ("non_blocking", -3),
    ),
    "name": (f"NAME {ON_THREAD} name=loader", "name FROM threads WHERE tid = 41", ("loader",)),
}


@pytest.mark.parametrize("case", CASES)
def test_record(bench, case):
    record, query, expected = CASES[case]
    run = bench.run(f"record kind={record}", env={"GPUINJECT_UNIFIED_MEMORY": "on"})
    assert run.rows(f"SELECT {query}") == [expected]
    run.assert_whole()


@pytest.mark.parametrize("load", ["injection", "preload"])
@pytest.mark.parametrize("cupti", ["12", "13"])
def test_program_gives_exact_counts_one_file_and_one_line(bench, load, cupti):
    run = bench.run(
        "launch count=3000", "copy count=2", "sync", "print text=out", load=load, env={"STANDIN_CUPTI": cupti}
    )
    assert run.stdout == "out\n"
    assert run.stderr == f"gpuinject: wrote {run.path}: 3,000 kernels, 2 copies, 3,003 calls; nothing lost\n"
    assert bench.files() == ["trace.db"]
    assert run.value("PRAGMA journal_mode") == "delete"
    assert (
        run.count("kernels k JOIN api_calls a USING (correlation_id) WHERE a.start_ns <= k.start_ns") == 3000
    )
    assert run.process("pid") == run.child.pid
    assert run.process("end_ns") >= run.value("SELECT max(end_ns) FROM api_calls")
    run.assert_whole()


def test_fields_that_an_old_cupti_lacks_are_not_read(bench):
    run = bench.run(
        f"record kind={CASES['event'][0]}",
        f"record kind={CASES['full queue'][0]}",
        env={"STANDIN_CUPTI": "12"},
    )
    assert run.rows("SELECT event, event_sync_id FROM event_records") == [(4, None)]
    assert run.rows("SELECT correlation_id FROM overheads") == [(None,)]


def test_records_that_cannot_be_kept_are_counted(bench):
    run = bench.run(
        "record kind=500 count=3",
        "record kind=CONCURRENT_KERNEL name=timeless contextId=1",
        "record kind=CONCURRENT_KERNEL name=backwards contextId=1 start=+9 end=+2",
    )
    assert run.losses() == {"unknown_kind": 3, "no_times": 2}
    assert run.count("kernels WHERE duration_ns IS NULL") == 2
    assert "unknown kind (3)" in run.stderr


@pytest.mark.parametrize(("api", "getters"), [("default", 0), ("all", 500)])
def test_getters_are_named_or_traced_and_polls_always_traced(bench, api, getters):
    script = ["call name=cudaGetDevice times=500", "call name=cuStreamQuery times=700 result=600"]
    run = bench.run(*script, env={"GPUINJECT_API": api})
    assert run.count("api_calls WHERE name = 'cudaGetDevice'") == getters
    assert run.count("api_calls WHERE name = 'cuStreamQuery' AND result = 600") == 700
    assert run.count("untraced_calls WHERE name = 'cudaGetDevice'") == (0 if getters else 1)


@pytest.mark.parametrize(("mode", "kernels", "graphs"), [("nodes", 30, 0), ("whole", 0, 3)])
def test_graph_modes(bench, mode, kernels, graphs):
    run = bench.run("graph kernels=10 count=3", "sync", env={"GPUINJECT_GRAPHS": mode})
    assert (run.count("kernels"), run.count("raw_graph_run")) == (kernels, graphs)
    run.assert_whole()


def test_only_listed_variables_are_stored(bench):
    run = bench.run(
        "init", env={"CUDA_VISIBLE_DEVICES": "3", "RANK": "5", "PRIVATE_SETTING": "not-for-the-trace"}
    )
    assert ("CUDA_VISIBLE_DEVICES", "3") in run.rows("SELECT name, value FROM variables")
    assert run.process("rank") == 5
    assert b"not-for-the-trace" not in run.path.read_bytes()


@pytest.mark.parametrize("name", ["example", "every-kind", "pytorch"])
def test_recording_from_a_real_gpu_replays_with_its_counts(bench, name):
    recordings = bench.root / "tests/recordings"
    run = bench.run(
        f"replay file='{recordings / name}.cupti.gz' hurry=1", env={"GPUINJECT_UNIFIED_MEMORY": "on"}
    )
    counts = json.loads((recordings / f"{name}.json").read_text())["counts"]
    assert {view: run.count(view) for view in counts} == counts
    run.assert_whole()
