"""Where launches come from: graphs' nodes, NCCL's payloads, and a PyTorch that the tracer does not know."""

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
