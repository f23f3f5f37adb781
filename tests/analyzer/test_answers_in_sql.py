"""The views that define the headline reports, and the analyzer's results as tables."""

import gzip
import sqlite3
from contextlib import closing

import pytest
from support import recordings
from support.analyzer import ROOT, report, run
from support.job import Job
from support.simulator import MS, US, Program

VISIBLE_WAITS = {"explicit", "blocking_copy", "pageable_copy"}
TWIN = ROOT / "tests" / "recordings" / "twins" / "torch-early_wait.slow.db.gz"


def query(path, sql):
    return report(path, "sql", sql)["rows"]


def figures(rows, *keys):
    return {row["name"]: [row[key] for key in keys] for row in rows}


@pytest.mark.parametrize("trace", recordings.ALL, ids=recordings.name_of)
def test_the_reports_equal_the_views(trace, tmp_path):
    path = tmp_path / "trace.db"
    run(trace, "merge", "-o", path)
    for command, view, keys in (
        ("kernels", "kernel_summary", ("calls", "total_ns", "mean_ns", "min_ns", "max_ns")),
        ("histogram", "launch_histogram", ("calls", "in_graphs", "total_ns")),
    ):
        assert figures(query(path, f"SELECT * FROM {view}"), *keys) == figures(
            report(path, command)["rows"], *keys
        )

    stalls = report(path, "stalls")["rows"]
    hidden = [
        row
        for row in stalls
        if row["kind"] not in VISIBLE_WAITS or "Query" in row["name"] or "polls" in row["name"]
    ]
    beside_hidden = {call for row in hidden for call in row["name"].split(" → ")}
    plain = {row["name"]: row for row in query(path, "SELECT * FROM sync_stalls")}
    has_host_functions = query(path, "SELECT 1 FROM api_calls WHERE name LIKE '%HostFunc%' LIMIT 1")
    has_estimates = query(path, "SELECT 1 FROM estimated_kernels LIMIT 1")
    if not hidden:
        assert plain.keys() == {row["name"] for row in stalls}
    for row in stalls:
        if beside_hidden & set(row["name"].split(" → ")):
            continue
        assert plain[row["name"]]["count"] == row["count"]
        # Plain SQL takes a wait for an event to be one for the last work that ended, and knows of no host function.
        if not has_host_functions:
            assert plain[row["name"]]["waited_ns"] == pytest.approx(
                row["waited_ns"], rel=0.02 if "Event" in row["name"] else 0
            )
        # It cannot give idle time to a wait that it does not see, nor see the gaps in a whole launch.
        if not (hidden or has_host_functions or has_estimates or any("Event" in name for name in plain)):
            assert plain[row["name"]]["idle_ns"] == row["idle_ns"]


def test_sync_stalls_by_hand(tmp_path):
    program = Program()
    for _ in range(10):
        program.launch("first", 2 * MS)
        program.sync()
        program.work(1 * MS)
        program.launch("second", 3 * MS)
        program.sync(stream=7)
        program.copy("DtoH", 4, blocking=True)
    rows = query(program.save(tmp_path / "trace.db"), "SELECT * FROM sync_stalls")
    assert figures(rows, "count", "waited_ns", "idle_ns") == {
        "cudaDeviceSynchronize": pytest.approx([10, 20 * MS, 10 * MS], rel=0.02),
        "cudaStreamSynchronize → cudaMemcpy": pytest.approx([10, 30 * MS, 170 * US], rel=0.2),
    }


def test_findings_and_steps_are_those_of_the_json_also_in_an_export(tmp_path):
    run(TWIN, "export", "-o", tmp_path / "exported.db")
    for view, rows in (("findings", report(TWIN)["findings"]), ("steps", report(TWIN, "steps")["rows"])):
        sql = "SELECT " + ", ".join(f'"{key}"' for key in rows[0]) + f" FROM {view}"
        assert query(TWIN, sql) == rows
        with closing(sqlite3.connect(tmp_path / "exported.db")) as database:
            assert database.execute(sql).fetchall() == [tuple(row.values()) for row in rows]


def test_findings_and_steps_of_a_job_keep_the_recorded_times(tmp_path):
    folder = Job(2, ranks_per_host=1, slower_gpu={0: 1.5}, clock_ahead={1: 300 * MS}).save(tmp_path)
    assert [row["cause"] for row in query(folder, "SELECT cause FROM findings")] == ["late_rank"]
    first_calls = """SELECT (SELECT min(start_ns) FROM api_calls a WHERE a.process_id = s.process_id) - start_ns AS apart
                     FROM steps s WHERE step = 1"""
    assert query(folder, first_calls) == [{"apart": 0}] * 2


def test_work_is_in_every_range_around_its_launch(tmp_path):
    program = Program()
    program.launch("outside", 1 * MS)
    with program.range("step"):
        with program.range("forward"):
            program.launch("layer", 5 * MS)
        program.copy("DtoH", 64)
    path = program.save(tmp_path / "trace.db")
    rows = query(path, "SELECT name, kind, range_name FROM work_ranges ORDER BY 1, 3")
    assert [tuple(row.values()) for row in rows] == [
        ("layer", "kernel", "forward"),
        ("layer", "kernel", "step"),
        ("memcpy DtoH", "memcpy", "step"),
    ]
    joined = "SELECT k.block_x FROM kernels k JOIN work_ranges USING (process_id, correlation_id, start_ns)"
    assert query(path, joined) == [{"block_x": 256}] * 2


def test_a_query_of_what_was_not_recorded_says_how_to_record_it():
    (warning,) = report(TWIN, "sql", "SELECT * FROM unified_memory")["warnings"]
    assert "--unified-memory" in warning


def test_an_export_of_an_old_trace_has_only_valid_text(tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress(TWIN.read_bytes()))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE raw_string SET text = CAST(? AS TEXT) WHERE text = 'run'", (b"caf\xe9",))
    run(path, "export", "-o", tmp_path / "new.db")
    with closing(sqlite3.connect(tmp_path / "new.db")) as database:
        assert ("caf\\xe9",) in database.execute("SELECT name FROM ranges").fetchall()
    for trace in (path, tmp_path / "new.db"):
        assert report(trace, "--range", "caf\udce9")["wall_ns"] == report(TWIN, "--range", "run")["wall_ns"]
