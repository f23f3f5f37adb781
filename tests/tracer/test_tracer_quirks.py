"""Where CUPTI and NVTX differ from the simple reading of their headers."""

import pytest

WINDOW = [
    "push name=window",
    "call name=cuProfilerStart",
    "launch count=50",
    "sync",
    "call name=cuProfilerStop",
    "pop",
]


@pytest.mark.parametrize(
    "env", [{"GPUINJECT_CAPTURE": "profiler-api"}, {"GPUINJECT_CAPTURE_RANGE": "window"}], ids=str
)
def test_a_capture_that_opens_after_cuda_has_started_keeps_its_runtime_calls(bench, env):
    run = bench.run("launch", "sync", *[*WINDOW, "launch", "sync"] * 3, env=env, load="preload")
    calls = dict(run.rows("SELECT name, count(*) FROM api_calls WHERE name GLOB 'cuda*' GROUP BY 1"))
    assert calls == {"cudaLaunchKernel": 150, "cudaDeviceSynchronize": 3}
    run.assert_whole()


def test_a_graph_made_before_a_capture_can_be_traced_whole(bench):
    env = {"GPUINJECT_CAPTURE": "profiler-api", "GPUINJECT_GRAPHS": "whole"}
    window = ["call name=cuProfilerStart", "graph", "sync", "call name=cuProfilerStop"]
    run = bench.run("call name=cudaGraphInstantiate", *["graph", *window] * 3, "graph", env=env)
    assert run.value("SELECT count(*) FROM graph_runs") == 3
    run.assert_whole()


def test_a_graph_that_is_launched_again_after_a_capture_keeps_its_times(bench):
    window = ["call name=cuProfilerStart", "graph kernels=2", "sync", "call name=cuProfilerStop"]
    run = bench.run(*[*window, "graph kernels=2"] * 3, env={"GPUINJECT_CAPTURE": "profiler-api"})
    assert run.value("SELECT count(DISTINCT correlation_id) FROM kernels") == 3
    run.assert_whole()


def test_a_delay_keeps_its_runtime_calls(bench):
    run = bench.start("init", "pause", "launch count=50", "sync", env={"GPUINJECT_DELAY": "1ms"})
    run.wait_until("SELECT count(*) FROM captures")
    run.resume()
    assert run.finish().value("SELECT count(*) FROM api_calls WHERE name = 'cudaLaunchKernel'") == 50


def test_records_on_the_clock_of_wsl_have_times_that_fit_our_own(bench):
    run = bench.run(
        "push name=all", "launch count=20", "sync", "pop", env={"STANDIN_WSL": "1"}, load="preload"
    )
    inside = (
        "SELECT count(*) FROM kernels k JOIN ranges r ON k.start_ns >= r.start_ns AND k.end_ns <= r.end_ns"
    )
    assert run.value(inside) == 20
    run.assert_whole()


def test_a_range_closes_through_the_payload_extension(bench):
    library = ["push name=init domain=nccl", "pop_payload domain=nccl"]
    run = bench.run(
        "init", *library, "push name=outer", "push_payload", "pop_payload", "mark name=last", "pop"
    )
    ranges = run.rows("SELECT name, end_ns > (SELECT time_ns FROM marks) FROM ranges ORDER BY start_ns")
    assert ranges == [("init", 0), ("outer", 1), ("(unnamed)", 0)]


def test_newer_kinds_and_fields(bench):
    where = "contextId=1 streamId=9 start=+10"
    run = bench.run(
        f"record kind=HOST_LAUNCH {where} end=+40 correlationId=5",
        f"record kind=GRAPH_HOST_NODE {where} end=+50 graphId=3",
        f"record kind=MEM_DECOMPRESS {where} end=+60 sourceBytes=100",
        f"record kind=MEMCPY {where} end=+70 bytes=30 copyKind=1 copyCount=3",
        "record kind=CONTEXT contextId=2 isGreenContext=1 numMultiprocessors=16",
    )
    assert run.rows("SELECT duration_ns, stream, graph FROM host_functions") == [(30, 9, None), (40, 9, 3)]
    assert run.rows("SELECT direction, bytes FROM memcpys") == [("DtoD", 100), ("HtoD", 30)]
    assert run.rows("SELECT count FROM copy_batches") == [(3,)]
    assert run.rows("SELECT name, value FROM raw_fact WHERE kind = 'green_context'") == [("2", "16")]


def test_graphs_that_the_gpu_launches_are_whole_graphs(bench):
    record = "record kind=DEVICE_GRAPH_TRACE contextId=1 streamId=9 graphId=4 start=+10 end=+30"
    run = bench.run(record, env={"GPUINJECT_GRAPHS": "whole"})
    assert run.rows("SELECT graph, duration_ns FROM graph_runs") == [(4, 20)]


@pytest.mark.parametrize(("kind", "source", "device"), [(4, 2, 2), (5, 0b100, 2), (5, 0b101, None)])
def test_faults_and_thrashing_name_their_device(bench, kind, source, device):
    record = f"record kind=UNIFIED_MEMORY_COUNTER counterKind={kind} start=+1 end=+2 srcId={source} dstId=7"
    run = bench.run(record, env={"GPUINJECT_UNIFIED_MEMORY": "on"})
    assert run.rows("SELECT device FROM unified_memory") == [(device,)]


@pytest.mark.parametrize(("prefix", "context"), [("cuCtx", 5), ("cuGreenCtx", 1)])
def test_events_of_whole_contexts(bench, prefix, context):
    run = bench.run(*(f"call_with name={prefix}{verb}Event first=5 second=77" for verb in ("Record", "Wait")))
    recording = run.rows("SELECT context, stream, event_sync_id FROM event_records")
    assert recording == [(context, None, 1)]
    assert run.rows("SELECT context, stream, event_sync_id FROM synchronizations") == recording


def test_the_tracer_measures_its_own_costs(bench):
    run = bench.run("launch count=3100", "sync", "repeat count=1550", "push name=x", "pop", "end")
    counts = dict(run.rows("SELECT coalesce(name, kind), sum(count) FROM tracer_costs GROUP BY 1"))
    assert counts["callback"] > 0
    assert [counts["cudaLaunchKernel"], counts["nvtx"]] == pytest.approx([3100, 3100], rel=0.05)
    assert run.value("SELECT count(*) FROM api_calls WHERE name = 'cuDriverGetVersion'") == 0
