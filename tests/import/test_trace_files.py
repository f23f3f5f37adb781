"""Which files a path stands for, and that they open whole and unchanged in any state."""

import fcntl
import gzip
import os
import resource
import shutil
import signal
import sqlite3
import struct
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from support.analyzer import GPUANALYZE
from support.file_commands import (
    analyze,
    answer,
    refusal,
    rows,
    stock_rows,
    write_json,
    write_own_trace,
)
from support.foreign_traces import torch_trace

PIDS = "SELECT pid FROM kernels ORDER BY pid"
MORE_KERNELS = """WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
    INSERT INTO raw_kernel SELECT k.* FROM n, (SELECT * FROM raw_kernel LIMIT 1) k"""


def snapshot(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def overwrite_kernel_page(path):
    ((page, size),) = stock_rows(
        path, "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'raw_kernel'"
    )
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


SPOILERS = {
    "malformed": overwrite_kernel_page,
    "does not exist": lambda path: path.unlink(),
    "is empty": lambda path: path.write_bytes(b""),
    "is not a trace": lambda path: path.write_text("name,time\n"),
    "is a zip archive": lambda path: path.write_bytes(b"PK\3\4rest"),
    "is a program": lambda path: path.write_text("#!/bin/sh\n"),
    "but not a trace": lambda path: stock_rows(path, "PRAGMA application_id = 7"),
    "is damaged": lambda path: path.write_bytes(path.read_bytes()[:30_000]),
    "is damaged (database": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "no table raw_kernel": lambda path: stock_rows(path, "DROP TABLE raw_kernel"),
    "raw_trace is empty": lambda path: stock_rows(path, "DELETE FROM raw_trace"),
    "Upgrade gpuanalyze": lambda path: stock_rows(path, "PRAGMA user_version = 99"),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_bad_file_is_named_with_its_cause(tmp_path, template, cause):
    path = write_own_trace(tmp_path / "trace.db", template, "a", 1)
    SPOILERS[cause](path)
    message = refusal(path, "sql", PIDS)
    assert str(path) in message
    assert cause in message


@pytest.fixture
def two_runs(tmp_path, template):
    for pid, name in enumerate(["trace.1.db", "trace.1.node.11.db"], 10):
        write_own_trace(tmp_path / name, template, "old", pid, origin=10**18)
    for pid, name in enumerate(["trace.db", "trace.node.21.db", "trace.node.22.1.db"], 20):
        write_own_trace(tmp_path / name, template, "new", pid, origin=10**18 + pid)
    return tmp_path


def test_a_file_covers_its_run_and_no_other(two_runs):
    assert rows("trace.db", PIDS, cwd=two_runs) == [(20,), (21,), (22,)]
    assert rows(two_runs / "trace.node.21.db", PIDS) == [(20,), (21,), (22,)]
    assert rows(two_runs / "trace.1.db", PIDS) == [(10,), (11,)]


def test_a_folder_takes_the_newest_run_and_says_so(two_runs):
    assert rows(two_runs, PIDS) == [(20,), (21,), (22,)]
    assert "holds 2 runs" in analyze(two_runs, "sql", PIDS).stderr
    assert "holds 2 runs" in analyze(two_runs, "stalls").stderr


def test_copies_and_merged_files_are_not_counted_again(two_runs):
    shutil.copy(two_runs / "trace.db", two_runs / "backup.db")
    analyze(two_runs / "trace.db", "merge", "-o", two_runs / "all.db")
    for path in (two_runs, two_runs / "trace.db", two_runs / "all.db"):
        assert rows(path, PIDS) == [(20,), (21,), (22,)]


@pytest.mark.parametrize("cause", ["is empty", "is damaged", "malformed", "Upgrade gpuanalyze"])
def test_an_unreadable_file_is_listed_and_the_rest_are_read(two_runs, cause):
    SPOILERS[cause](two_runs / "trace.node.21.db")
    SPOILERS[cause](two_runs / "trace.1.node.11.db")
    result = answer(two_runs / "trace.db", PIDS)
    assert [row["pid"] for row in result["rows"]] == [20, 22]
    assert rows(two_runs / "trace.db", "SELECT count(DISTINCT p.pid) FROM processes p, kernels") == [(2,)]
    (warning,) = result["warnings"]
    assert "trace.node.21.db" in warning
    assert cause in warning


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))


def test_hundreds_of_files_need_few_descriptors(tmp_path, template):
    for pid in range(200):
        write_own_trace(tmp_path / f"out.{pid}.db", template, "a", pid)
    assert rows(tmp_path / "out.0.db", PIDS, preexec_fn=few_descriptors) == [(pid,) for pid in range(200)]


def test_a_folder_of_imports_is_one_job(tmp_path):
    for rank in range(100):
        write_json(tmp_path / f"rank{rank}.json", torch_trace(rank))
    (tmp_path / "notes.txt").write_text("not meant for the analyzer")
    (tmp_path / "late.nsys-rep").write_text("binary")
    result = answer(
        tmp_path,
        "SELECT rank FROM processes ORDER BY process_id",
        preexec_fn=few_descriptors,
        env={"PATH": str(tmp_path)},
    )
    assert [row["rank"] for row in result["rows"]] == list(range(100))
    (warning,) = result["warnings"]
    assert "nsys export" in warning


def test_a_folder_prefers_our_run_to_imports_and_says_so(tmp_path, template, torch):
    write_own_trace(tmp_path / "trace.db", template, "a", 1)
    assert rows(tmp_path, PIDS) == [(1,)]
    assert "Only the gpuinject run" in analyze(tmp_path, "sql", PIDS).stderr


def test_a_folder_without_traces(tmp_path):
    assert "holds no readable trace" in refusal(tmp_path, "sql", PIDS)


def test_a_gzipped_run(two_runs):
    for path in list(two_runs.iterdir()):
        path.with_suffix(".db.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert rows(two_runs / "trace.db.gz", PIDS) == [(20,), (21,), (22,)]


def test_a_name_is_not_taken_for_a_uri(tmp_path, template):
    write_own_trace(tmp_path / "file:a b?mode=x#%41.db", template, "a", 1)
    assert rows("file:a b?mode=x#%41.db", PIDS, cwd=tmp_path) == [(1,)]


def leave_as_if_killed(source, folder, state):
    """Copies a trace in the middle of its writer's work, with 5001 kernels committed and more that are not."""
    with closing(sqlite3.connect(source, isolation_level=None)) as writer:
        mode = "DELETE" if state == "hot journal" else "WAL"
        writer.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 2; {MORE_KERNELS}")
        if state != "wal mode alone":
            writer.executescript("BEGIN; UPDATE raw_kernel SET duration_ns = NULL")
            for suffix in {"wal": ["", "-wal", "-shm"], "wal without shm": ["", "-wal"]}.get(
                state, ["", "-journal"]
            ):
                shutil.copy(f"{source}{suffix}", folder)
            return
    shutil.copy(source, folder)


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("state", ["wal", "wal without shm", "wal mode alone", "hot journal"])
def test_a_killed_trace_opens_whole_and_unchanged(tmp_path, template, state, read_only):
    with tempfile.TemporaryDirectory() as name:  # unlike tmp_path, another user can be let in
        folder = Path(name) / "traces"
        folder.mkdir()
        leave_as_if_killed(write_own_trace(tmp_path / "trace.db", template, "a", 1), folder, state)
        options = {}
        if read_only:
            for path in [*folder.iterdir(), folder]:
                path.chmod(0o555)
        if read_only and os.getuid() == 0:
            options = {"user": 65534, "executable": shutil.copy(GPUANALYZE, name), "env": {}}
            os.chmod(name, 0o755)
        before = snapshot(folder)
        assert rows(folder / "trace.db", "SELECT count(*), count(duration_ns) FROM kernels", **options) == [
            (5001, 5001)
        ]
        assert snapshot(folder) == before


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_killed_trace_without_its_log_says_so(tmp_path, template, pack):
    source = write_own_trace(tmp_path / "source.db", template, "a", 1)
    with closing(sqlite3.connect(source, isolation_level=None)) as writer:
        writer.executescript(
            "CREATE TEMP TABLE kept AS SELECT * FROM raw_kernel; DELETE FROM raw_kernel;"
            "UPDATE raw_process SET complete = 0, ending = NULL; PRAGMA journal_mode = WAL;"
            "INSERT INTO raw_kernel SELECT * FROM kept"
        )
        for folder in ("alone", "both"):
            (tmp_path / folder).mkdir()
        (tmp_path / "alone" / "trace.db").write_bytes(pack(source.read_bytes()))
        for suffix in ("", "-wal"):
            shutil.copy(f"{source}{suffix}", tmp_path / "both")
    summary = analyze(tmp_path / "alone" / "trace.db").stdout
    assert "-wal" in summary
    assert "for the reason above" in summary
    assert "-wal" not in analyze(tmp_path / "both").stdout


def test_a_live_trace_shows_what_is_committed_and_cannot_be_replaced(tmp_path, template, torch):
    path = write_own_trace(tmp_path / "trace.db", template, "a", 1)
    with path.open("rb") as mark, closing(sqlite3.connect(path, isolation_level=None)) as writer:
        fcntl.fcntl(
            mark, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 1 << 50, 1, 0)
        )
        writer.executescript(f"PRAGMA journal_mode = WAL; {MORE_KERNELS}; BEGIN; {MORE_KERNELS}")
        assert rows(path, "SELECT count(*) FROM kernels") == [(5001,)]
        writer.execute("COMMIT")
        assert rows(path, "SELECT count(*) FROM kernels") == [(10001,)]
        assert "still being written" in refusal(torch, "merge", "-o", path, "--force")


def test_imports_leave_their_input_as_it_was(tmp_path, nsys, torch):
    before = snapshot(tmp_path)
    assert rows(tmp_path, "SELECT count(*) FROM kernels") == [(3,)]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_import_leaves_nothing(tmp_path, ending):
    command = [GPUANALYZE, "/dev/stdin", "merge", "-o", tmp_path / "out.db"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        bufsize=0,
        env={"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # More than a pipe holds, so the import is under way when this returns.
        process.stdin.write(b"[" + b'{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1},' * 20_000)
        process.send_signal(ending)
        assert process.wait(timeout=60) != 0
    assert list(tmp_path.iterdir()) == []


def test_an_unusable_temporary_folder_is_explained(tmp_path, torch):
    assert "Set TMPDIR" in refusal(torch, "sql", PIDS, env={"TMPDIR": str(tmp_path / "absent")})
