import pytest
from support.file_commands import (
    analyze,
    contents,
    converted,
    refusal,
    rows,
    stock_rows,
    write_json,
    write_own_trace,
)
from support.foreign_traces import SESSION_START, nsys_tables, torch_trace, write_nsys

INSTANTS = {"start_ns", "end_ns", "time_ns", "call_start_ns"}
DERIVED = {"waits", "gaps", "range_gpu_work", "work_ranges", "work_origins", "findings", "steps"}
FILE_LOCAL = {"process_id", "stack_id", "origin_unix_ns"}


def on_unix_clock(path, view):
    """The rows of a view with all that a merge changes taken out."""
    names = [row[1] for row in stock_rows(path, f"PRAGMA table_info({view})") if row[1] not in FILE_LOCAL]
    origin = "(SELECT origin_unix_ns FROM raw_trace)"
    columns = ", ".join(f"{name} + {origin}" if name in INSTANTS else f"[{name}]" for name in names)
    return [repr(row) for row in stock_rows(path, f"SELECT {columns} FROM {view}")]


def test_every_view_of_a_merge_is_the_union_of_its_parts(tmp_path):
    job = tmp_path / "job"
    job.mkdir()
    later = {**nsys_tables(), "TARGET_INFO_SESSION_START_TIME": [{"utcEpochNs": SESSION_START + 12345}]}
    sources = [
        write_nsys(job / "a.sqlite", nsys_tables()),
        write_nsys(job / "b.sqlite", later),
        write_json(job / "c.json", torch_trace(9)),
    ]
    merged = converted(job)
    parts = [converted(source) for source in sources]
    for view in contents(merged).keys() - {"kernel_summary", "launch_histogram", "sync_stalls"}:
        assert sorted(on_unix_clock(merged, view)) == sorted(
            row for part in parts for row in on_unix_clock(part, view)
        ), view
    assert stock_rows(merged, "SELECT origin_unix_ns FROM raw_trace") == [
        (torch_trace()["baseTimeNanoseconds"],)
    ]
    assert stock_rows(merged, "PRAGMA foreign_key_check") == []
    assert stock_rows(merged, "PRAGMA integrity_check") == [("ok",)]
    stacks = "SELECT function FROM call_stacks JOIN stacks USING (stack_id)"
    assert sorted(stock_rows(merged, stacks)) == sorted(
        row for part in parts for row in stock_rows(part, stacks)
    )


def test_a_merge_remembers_what_it_left_out(tmp_path, template):
    trace = write_own_trace(tmp_path / "trace.db", template, "a", 1)
    (tmp_path / "trace.node.2.db").touch()
    assert "trace.node.2.db is empty" in analyze(trace, "merge", "-o", tmp_path / "all.db").stderr
    assert "trace.node.2.db" in stock_rows(tmp_path / "all.db", "SELECT message FROM notes")[0][0]


def test_export_keeps_an_import(nsys, tmp_path):
    analyze(nsys, "export", "--to", "sqlite", "-o", tmp_path / "kept")
    analyze(tmp_path / "kept", "export", "-o", tmp_path / "again.db")
    kept = contents(tmp_path / "kept")
    assert contents(tmp_path / "again.db") == kept
    assert {view: kept[view] for view in kept.keys() - DERIVED} == contents(converted(nsys))


@pytest.mark.parametrize("command", [["merge"], ["export", "--to", "sqlite"]])
def test_output_is_replaced_only_by_force(nsys, tmp_path, command):
    output = tmp_path / "out.db"
    output.write_text("precious")
    assert "--force" in refusal(nsys, *command, "-o", output)
    assert output.read_text() == "precious"

    stale_log = tmp_path / "out.db-wal"
    stale_log.write_text("of the old file")
    analyze(nsys, *command, "-o", output, "--force")
    assert not stale_log.exists()
    assert rows(output, "SELECT count(*) FROM kernels") == [(2,)]

    assert "being read" in refusal(nsys, *command, "-o", nsys, "--force")
    assert "cannot write" in refusal(nsys, *command, "-o", tmp_path / "absent" / "out.db")
    assert "No space" in refusal(nsys, *command, "-o", "/dev/full")


def test_a_failure_leaves_no_output(nsys, tmp_path):
    assert "takes no filter" in refusal(nsys, "export", "-o", tmp_path / "out.db", "--device", "0")
    assert "--to" in refusal(nsys, "export", "-o", tmp_path / "out.unknown")
    assert list(tmp_path.iterdir()) == [nsys]
