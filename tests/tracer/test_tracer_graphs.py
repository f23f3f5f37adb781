"""--graphs sampled. The stand-in aborts where CUPTI would crash or give one launch the times of another."""

import pytest

SAMPLED = {"GPUINJECT_GRAPHS": "sampled"}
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
    run = bench.run(MAKE, *loop, env={"GPUINJECT_GRAPHS": graphs, "GPUINJECT_SAMPLE": "40ms/80ms"})
    assert run.count("kernels") + run.count("graph_runs") > 0
    assert run.notes() == {}
