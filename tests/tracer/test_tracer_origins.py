"""Where launches come from: graphs' nodes, NCCL's payloads, and a PyTorch that the tracer does not know."""

import pytest

REPLAY = ["graph kernels=1", "sync"]
CAPTURED_IN = "SELECT ranges FROM work_origins ORDER BY start_ns"


def test_a_replay_has_the_ranges_of_the_capture_that_it_runs(bench):
    run = bench.run(
        *("push name=solver", "push name=first", "capture_graph", "pop"),
        *("call name=cuProfilerStart", *REPLAY, "push name=second", "update_graph", "pop", "pop", *REPLAY),
        env={"GPUINJECT_CAPTURE": "profiler-api"},
        load="preload",
    )
    rows = bench.report(run.path, "sql", CAPTURED_IN)["rows"]
    assert [row["ranges"] for row in rows] == ["solver\nfirst", "solver\nsecond"]
    assert (
        run.value("SELECT count(*) FROM graph_nodes JOIN origins USING (origin_id) WHERE stack_id NOT NULL")
        == 2
    )


def test_operators_off_follows_no_graph(bench):
    run = bench.run("capture_graph", *REPLAY, env={"GPUINJECT_OPERATORS": "off"})
    assert run.rows("SELECT (SELECT count(*) FROM kernels), count(*) FROM origins") == [(1, 0)]


def test_a_group_of_collectives_has_the_sum_of_their_sizes(bench):
    run = bench.run(
        "all_reduce tensors=3 bytes=100", "launch", "all_reduce tensors=1 bytes=8", "sync", load="preload"
    )
    query = """SELECT message_bytes, communicator FROM kernels LEFT JOIN call_origins USING (correlation_id)
               LEFT JOIN origins USING (origin_id) ORDER BY start_ns"""
    assert run.rows(query) == [(300, 42), (None, None), (8, 42)]


def test_an_unknown_pytorch_is_left_alone_and_named(bench):
    run = bench.run("launch", "sync", env={"LD_PRELOAD": bench.standin / "torch/libtorch_cpu.so"})
    assert run.rows("SELECT code FROM notes") == [("unknown_pytorch",)]
    assert "GPUINJECT_OPERATORS=off" in run.stderr
    assert run.value("SELECT count(*) FROM kernels") == 1


@pytest.fixture
def with_pytorch(bench):
    bench.skip_if_sanitized("Python cannot load the sanitized library")
    python = bench.root / ".tools/pytorch/bin/python"
    if not python.exists():
        pytest.skip("scripts/setup installs PyTorch only where micromamba is")
    driver = bench.standin / "libcuda.so.1"
    return lambda *words, env=None: bench.start_command([python, *words, driver], "injection", env).finish(0)


def test_a_kernel_of_each_epoch_opens_one_window_and_not_one_each_time(with_pytorch):
    script = """import ctypes, sys, torch
launch = ctypes.CDLL(sys.argv[1]).standinLaunchKernel
for name in ([b"forward", b"backward"] * 400 + [b"validate"]) * 20:
    launch(name, ctypes.c_int64(1))"""
    assert (
        2
        <= with_pytorch("-c", script).value("SELECT count(*) FROM tracer_costs WHERE kind = 'operators'")
        <= 4
    )


def test_odd_tensors_do_no_harm_and_a_checkpoint_keeps_its_paths(bench, with_pytorch):
    run = with_pytorch(bench.root / "tests/workloads/odd_torch.py", env={"GPUINJECT_OPERATORS": "all"})
    query = """SELECT module, backward NOT NULL, shapes, count(*) FROM call_origins JOIN origins USING (origin_id)
               GROUP BY 1, 2, 3"""
    counts = {("block.0", 0): 3, ("block.0", 1): 6, ("first", 0): 3, ("first", 1): 3}
    assert run.rows(query) == [(*site, "f32[4,8,8]", count) for site, count in counts.items()]


def test_a_stream_that_was_idle_through_many_rebuilds_keeps_its_one_row(bench):
    rebuilds = [
        "repeat count=4",
        "repeat count=5000",
        "capture_graph destroy=1",
        "end",
        "sleep ms=450",
        "end",
    ]
    run = bench.run("launch", "sync", *rebuilds, "launch", "sync")
    assert run.rows("SELECT count(*), count(DISTINCT stream_id) FROM raw_kernel") == [(2, 1)]
    assert run.value("SELECT count(*) FROM raw_stream WHERE stream > 1000") == 20_000
    run.assert_whole()
