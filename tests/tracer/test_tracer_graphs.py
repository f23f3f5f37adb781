"""--graphs sampled. The stand-in aborts where CUPTI would crash or give one launch the times of another."""

import pytest

SAMPLED = {"GPUINJECT_GRAPHS": "sampled"}
BUSY_EDGES = {"STANDIN_BUSY_EDGES": "1"}
MAKE = "call name=cudaGraphInstantiate"
TOKEN = ["graph kernels=5", "sync"]
# In their order, n for each launch recorded by nodes, and w for each recorded whole.
LAUNCHES = """
    SELECT group_concat(CASE WHEN correlation_id IN (SELECT correlation_id FROM graph_runs) THEN 'w' ELSE 'n' END, '')
    FROM (SELECT correlation_id FROM api_calls WHERE name = 'cudaGraphLaunch' ORDER BY 1)"""


def tokens(count):
    return [f"repeat count={count}", *TOKEN, "end"]


def test_some_launches_are_recorded_by_nodes_and_all_kernels_are_counted(bench):
    run = bench.run(MAKE, *tokens(2000), "sleep ms=150", *TOKEN, env=SAMPLED)
    launches = run.value(LAUNCHES)
    assert launches[0] == launches[-1] == "n"
    assert "w" in launches
    assert run.rows("SELECT calls, estimated FROM kernel_summary") == [(5 * 2001, 5 * launches.count("w"))]
    run.assert_whole()


def test_launches_stay_by_nodes_while_the_last_such_launch_is_running(bench):
    run = bench.run(MAKE, "graph kernels=1 ns=2000000000", "graph kernels=1 count=5", "sync", env=SAMPLED)
    assert run.value(LAUNCHES) == "n" * 6


def test_one_slow_flush_does_not_keep_later_launches_by_nodes(bench):
    slow_once = ["fault name=flush_us value=50000", *TOKEN, "fault name=flush_us value=0"]
    run = bench.run(MAKE, *slow_once, "sleep ms=150", *tokens(30), env=SAMPLED)
    assert run.value(LAUNCHES).count("w") >= 20


@pytest.mark.parametrize(
    "change",
    [
        "cudaGraphExecUpdate",
        "cuGraphExecKernelNodeSetParams",
        "cudaGraphNodeSetEnabled",
        "cudaGraphExecDestroy",
    ],
)
def test_a_graph_that_has_changed_is_sampled_again(bench, change):
    run = bench.run(
        MAKE, *tokens(500), f"call_with name={change}", "graph kernels=7 count=1", "sync", env=SAMPLED
    )
    assert run.value(LAUNCHES).endswith("n")
    assert run.value("SELECT calls FROM kernel_summary") == 500 * 5 + 7


def test_a_conditional_node_ends_the_sampling(bench):
    run = bench.run("call name=cudaGraphConditionalHandleCreate", MAKE, *tokens(500), env=SAMPLED)
    assert run.value(LAUNCHES) == "n" * 500
    assert "conditional node" in run.notes()["graphs_by_nodes"]


@pytest.mark.parametrize("graphs", ["sampled", "whole"])
def test_the_switch_never_moves_while_another_thread_launches(bench, graphs):
    loop = ["threads count=3", "every us=700 ms=600", "graph kernels=5 call_ns=200000", "sync", "end", "end"]
    run = bench.run(
        MAKE, *loop, env={"GPUINJECT_GRAPHS": graphs, "GPUINJECT_SAMPLE": "40ms/80ms"} | BUSY_EDGES
    )
    assert run.count("kernels") + run.count("graph_runs") > 0
    assert run.notes() == {}


def test_each_capture_begins_with_a_sample(bench):
    run = bench.run(
        MAKE,
        "every us=50 ms=1500",
        *TOKEN,
        "end",
        env=SAMPLED | {"GPUINJECT_SAMPLE": "30ms/100ms"} | BUSY_EDGES,
    )
    firsts = run.rows("""SELECT DISTINCT is_whole FROM (SELECT min(w.start_ns), is_whole FROM captures c JOIN (
        SELECT start_ns, 0 AS is_whole FROM kernels UNION ALL SELECT start_ns, 1 FROM graph_runs) w
        ON w.start_ns BETWEEN c.start_ns - 10e6 AND c.end_ns
        WHERE NOT EXISTS (SELECT 1 FROM captures just_before WHERE c.start_ns - end_ns BETWEEN 0 AND 20e6)
        GROUP BY c.start_ns)""")
    assert firsts == [(0,)]


def test_threads_whose_launches_always_overlap_let_an_instantiation_in(bench):
    launches = [
        "threads count=6 detach=1",
        "repeat count=600",
        "graph kernels=2 call_ns=3000000",
        "sync",
        "end",
        "end",
    ]
    run = bench.run(MAKE, *launches, "sleep ms=100", MAKE, "sleep ms=2500", env=SAMPLED)
    assert "graphs_by_nodes" not in run.notes()


def test_a_call_that_holds_the_switch_ends_the_sampling(bench):
    slow = ["threads count=1 detach=1", f"{MAKE} ns=2000000000", "end", "sleep ms=300"]
    run = bench.run(MAKE, *slow, *TOKEN, "sleep ms=1500", *tokens(50), env=SAMPLED)
    assert run.value(LAUNCHES) == "w" + "n" * 50
    assert "may be miscounted" in run.notes()["graphs_by_nodes"]
    assert "50 kernels, 1 whole graph, " in run.stderr
