"""--keep-last, --keep-slow and snapshots. `scripts/bench look-back` has the long runs."""

import random
import sqlite3
import time
from contextlib import closing

from support.look_back import KERNELS_PER_REQUEST, assert_last_stretch_is_whole

KEEP_NS = 200_000_000
KEEP = {"GPUINJECT_KEEP_LAST": "200ms"}
REQUEST = ("push_numbered name=request", f"launch count={KERNELS_PER_REQUEST}", "sync", "pop")
DROPPED = "SELECT count(*) FROM notes WHERE code = 'kept_last'"
UNLAUNCHED = "kernels WHERE correlation_id NOT IN (SELECT correlation_id FROM api_calls)"


def serve(ms):
    return (f"every us=500 ms={ms}", *REQUEST, "end")


def test_names_threads_and_graphs_go_with_their_records_but_live_ones_stay(bench):
    bench.skip_if_sanitized("thousands of threads are too slow")
    start_up = (
        "init",
        "push name=main",
        "push name=model",
        "capture_graph",
        "pop",
        "malloc address=4096 bytes=1000",
    )
    passing = (
        "push_numbered name=graph",
        "capture_graph destroy=1",
        "pop",
        "malloc address=8192",
        "free address=8192",
    )
    requests = 3000
    loop = (f"every us=500 ms={requests // 2}", "threads count=1", *passing, "launch", "sync", "end", "end")
    run = bench.run(*start_up, *loop, *serve(600), "graph kernels=1", "sync", env=KEEP)
    # Descriptions are swept each time a few hundred have been added.
    for table in ("string", "label", "site", "thread", "origin"):
        assert run.count(f"raw_{table}") < (requests * 4 if table == "site" else requests * 0.6), table
    # The last few can stay until their table gets a new row.
    assert max(run.count("graph_nodes"), run.count("allocations")) < requests / 5
    known = "kernels JOIN graph_nodes USING (graph, graph_node) JOIN origins USING (origin_id) JOIN stacks USING (stack_id)"
    assert run.rows(f"SELECT DISTINCT ranges FROM {known}") == [("main\nmodel",)]
    live = "allocations a JOIN api_calls USING (correlation_id) JOIN call_stacks USING (correlation_id)"
    assert run.rows(f"SELECT a.bytes FROM {live} WHERE a.address = 4096") == [(1000,)]
    assert run.count("ranges WHERE name = 'main'") == 1
    assert_last_stretch_is_whole(run.path, KEEP_NS)


def test_graphs_that_come_and_go_while_dormant_are_dropped_and_the_last_capture_stays(bench):
    rebuilds = 3000
    captured = ("call name=cudaProfilerStart", *REQUEST, "call name=cudaProfilerStop")
    dormant = (f"every us=1000 ms={rebuilds}", "capture_graph destroy=1", "end")
    lasting = ("push name=model", "capture_graph", "pop", "sleep ms=1500")
    variables = KEEP | {"GPUINJECT_CAPTURE": "profiler-api"}
    run = bench.run("init", *captured, *dormant, *lasting, env=variables)
    # The rebuilds that share a slice with the end of the capture stay with it.
    assert run.count("graph_nodes") < rebuilds / 2
    assert run.count("graph_nodes JOIN origins USING (origin_id) WHERE ranges = 'model'") == 1
    assert run.count("kernels") == KERNELS_PER_REQUEST
    assert run.value(DROPPED) == 0


def test_work_that_runs_long_after_its_capture_has_ended_is_kept(bench):
    captured = ("call name=cudaProfilerStart", "launch count=125 ns=100000000", "call name=cudaProfilerStop")
    variables = {"GPUINJECT_KEEP_LAST": "5s", "GPUINJECT_CAPTURE": "profiler-api"}
    assert bench.run("init", *captured, "sleep ms=14000", env=variables).count("kernels") == 125


def test_dropping_is_stated_and_is_no_loss_also_behind_a_queue(bench):
    backlog = ("launch count=150 ns=1000000", "every us=1000 ms=700", "launch ns=1000000", "end", "sync")
    run = bench.run(*backlog, env=KEEP)
    start = run.value("SELECT start_ns FROM captures")
    assert run.count(f"kernels k JOIN api_calls c USING (correlation_id) WHERE c.end_ns < {start}") > 0
    assert run.count(UNLAUNCHED) == 0
    assert run.count("kernels") < 850
    assert "were dropped, as asked" in run.stderr
    summary = bench.report("trace.db", "summary")
    (warning,) = summary["warnings"]
    assert "keeps its last 0.2 s" in warning
    assert (summary["complete"], summary["lossless"]) == (True, True)


def test_kills_leave_the_last_stretch_whole(bench):
    moments = random.Random(17)
    runs = []
    for index in range(3):
        (folder := bench.folder / str(index)).mkdir()
        runs.append(bench.start("init", "print", *serve(60_000), env=KEEP, folder=folder))
    for run in runs:
        run.wait_until(DROPPED)
        time.sleep(moments.random() / 4)
        run.kill()
        assert bench.report(run.path, "kernels")["rows"][0]["calls"] > 0
        assert_last_stretch_is_whole(run.path, KEEP_NS)


def test_slowest_ranges_are_kept_with_the_seconds_around_them(bench):
    def slow(name, ms):
        return (f"push name='{name}'", f"launch name=k{ms} ns={ms}000000", "sync", "pop")

    variables = KEEP | {"GPUINJECT_KEEP_SLOW": "job [*]/150ms", "GPUINJECT_MAX_SLOW": "1"}
    quiet = ("every us=10000 ms=2700", *REQUEST, "end")
    scripts = {
        "kept": (*slow("job [1]", 160), *serve(50), *quiet),
        "replaced": (*slow("job [1]", 160), *quiet, *slow("job [2]", 600), *serve(500)),
        "other": (*slow("job 1", 160), *slow("job [1]", 1), *quiet),
    }
    runs = [
        bench.start("init", *script, env=variables | {"GPUINJECT_OUTPUT": f"{name}.db"})
        for name, script in scripts.items()
    ]
    for run in runs:
        run.finish()
    kept, replaced, other = (bench.trace(f"{name}.db") for name in scripts)
    slow_kernels = "SELECT name FROM kernels WHERE name LIKE 'k%'"
    assert [trace.rows(slow_kernels) for trace in (kept, replaced, other)] == [[("k160",)], [("k600",)], []]
    assert kept.rows("SELECT end_ns > 2e9 FROM captures ORDER BY start_ns") == [(1,), (None,)]
    assert kept.count(
        "ranges WHERE name LIKE 'request %' AND start_ns < 2e9"
    ) * KERNELS_PER_REQUEST == kept.count(
        "api_calls c JOIN kernels k USING (correlation_id) WHERE k.name LIKE 'work%' AND c.start_ns < "
        "(SELECT max(end_ns) FROM ranges WHERE start_ns < 2e9)"
    )
    assert "around 1 slow instance of 'job [*]'" in kept.notes()["kept_last"]
    assert (
        replaced.value(
            "SELECT (SELECT start_ns FROM ranges WHERE name = 'job [2]') - min(start_ns) FROM captures"
        )
        > 0
    )
    for trace in (kept, replaced, other):
        assert trace.count(UNLAUNCHED) == 0
        assert len(bench.report(trace.path, "summary")["warnings"]) == 1


def test_snapshot_joins_the_run_and_stop_freezes_the_trace(bench):
    job = KEEP | {"GPUINJECT_RUN": "job"}
    runs = []
    for _ in range(2):
        runs.append(bench.start("init", "print", *serve(60_000), env=job))
        runs[-1].read_line()
    runs[0].wait_until(DROPPED)
    bench.analyze("trace.db", "control", "snapshot", "-o", "saved.db")
    assert "--force" in bench.analyze("trace.db", "control", "snapshot", "-o", "saved.db", status=2).stderr
    saved = bench.trace("saved.db")
    assert saved.rows("SELECT ending FROM processes") == [("snapshot",)] * 2
    warnings = bench.report("saved.db", "summary")["warnings"]
    assert [warning for warning in warnings if "--keep-last" not in warning] == [
        "2 processes: This is a snapshot of a program that was still running."
    ]
    bench.analyze("trace.db", "control", "stop")
    end = runs[0].value("SELECT end_ns FROM captures")
    runs[0].wait_until(f"SELECT end_ns > {end + 2 * KEEP_NS} FROM processes")
    assert end - runs[0].value("SELECT start_ns FROM captures") >= KEEP_NS
    assert runs[0].count("kernels") > 0


def test_trace_whose_early_ids_are_long_gone_can_be_read(bench):
    run = bench.run("init", *REQUEST, env=KEEP)
    with closing(sqlite3.connect(run.path)) as trace, trace:
        trace.execute("UPDATE raw_label SET id = id + 1e10")
        trace.execute("UPDATE raw_range SET label_id = label_id + 1e10")
    assert [row["name"] for row in bench.report("trace.db", "ranges")["rows"]] == ["request 1"]
