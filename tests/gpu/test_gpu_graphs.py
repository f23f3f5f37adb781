"""--graphs sampled, and graphs in captures that open and close while threads launch them."""

import json

import pytest

pytestmark = pytest.mark.long
SAMPLED = {"GPUINJECT_GRAPHS": "sampled"}
# Launches of one thread, whose work is on one stream, that begin before the one before them has ended.
OVERLAPS = """
    SELECT count(*) FROM (
      SELECT min(w.start_ns) - lag(max(w.end_ns)) OVER (PARTITION BY c.tid ORDER BY correlation_id) AS gap_ns
      FROM (SELECT correlation_id, start_ns, end_ns FROM kernels
            UNION ALL SELECT correlation_id, start_ns, end_ns FROM graph_runs) w JOIN api_calls c USING (correlation_id)
      GROUP BY correlation_id) WHERE gap_ns < -20000"""


def by_name(run, key):
    return {row["name"]: row[key] for row in run.report("kernels")["rows"]}


@pytest.mark.parametrize(
    ("case", "least_whole"),
    [("tokens", 0.9), ("queued", 0.3), ("rebuilt", 0.7), ("edits", 0.8), ("threads", 0)],
)
def test_counts_are_exact_and_no_launch_has_the_times_of_another(trace, cuda_program, case, least_whole):
    run = trace([cuda_program("graph_loops"), case], env=SAMPLED)
    counts = json.loads(run.stdout)
    launches = run.value("SELECT count(*) FROM api_calls WHERE name = 'cudaGraphLaunch'")
    whole = run.value("SELECT count(*) FROM graph_runs")
    print(f"{case}: {whole} of {launches} launches whole")
    assert by_name(run, "calls") == counts
    assert dict(run.rows("SELECT name, calls FROM kernel_summary")) == counts
    assert run.value(OVERLAPS) == 0
    assert run.rows("SELECT code FROM notes") == []
    assert whole >= least_whole * launches
    run.assert_nothing_lost()


def test_estimates_agree_with_every_node_recorded(trace, cuda_program):
    sampled, recorded = (trace([cuda_program("graph_loops"), "tokens"], env=env) for env in (SAMPLED, {}))
    errors = [
        ns / by_name(recorded, "total_ns")[name] - 1 for name, ns in by_name(sampled, "total_ns").items()
    ]
    print("errors of the kernels' totals", errors)
    assert max(map(abs, errors)) < 0.05
    places = [
        {row["where"] for row in run.report("operators", "--by", "line")["rows"]}
        for run in (sampled, recorded)
    ]
    assert places[0] == places[1]
    assert sum(place.endswith(" in layers") for place in places[0]) == 2


@pytest.mark.parametrize("graphs", ["sampled", "whole"])
def test_captures_open_and_close_while_threads_launch(trace, cuda_program, graphs):
    env = {"GPUINJECT_GRAPHS": graphs, "GPUINJECT_SAMPLE": "30ms/60ms"}
    run = trace([cuda_program("graph_loops"), "threads", "tokens"], env=env)
    assert run.value("SELECT count(*) FROM captures") > 10
    assert run.value("SELECT count(*) FROM graph_runs") > 100
    assert run.value(OVERLAPS) == 0
    run.assert_nothing_lost()
