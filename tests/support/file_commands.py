"""Runs gpuanalyze on files, and makes files in our format that look like the tracer's."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any

from support.analyzer import GPUANALYZE, shared_file
from support.foreign_traces import torch_trace


def shared_trace(name: str) -> Path:
    return shared_file(f"traces/{name}")


def analyze(*words: str | Path, status: int | None = 0, **options: Any) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        [GPUANALYZE, *words], capture_output=True, text=True, timeout=120, check=False, **options
    )
    assert status in (None, result.returncode), result.stderr
    return result


def refusal(*words: str | Path, **options: Any) -> str:
    """The message of a command that must end with exit status 2 and no result."""
    result = analyze(*words, status=2, **options)
    assert result.stdout == ""
    return result.stderr


def answer(trace: Path, sql: str, **options: Any) -> dict[str, Any]:
    return dict(json.loads(analyze(trace, "sql", sql, "--format", "json", **options).stdout))


def rows(trace: Path, sql: str, **options: Any) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in answer(trace, sql, **options)["rows"]]


def stock_rows(path: Path, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """Runs and commits a statement with Python's own SQLite."""
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, parameters).fetchall()


def converted(source: Path) -> Path:
    target = source.with_name(f"{source.name}.converted.db")
    analyze(source, "merge", "-o", target, "--force")
    return target


def contents(path: Path) -> dict[str, list[str]]:
    """The rows of every public view, in an order that does not depend on the file's."""
    views = stock_rows(path, "SELECT name FROM sqlite_master WHERE type = 'view' AND name NOT GLOB 'raw_*'")
    return {view: sorted(map(repr, stock_rows(path, f"SELECT * FROM {view}"))) for (view,) in views}


def write_json(path: Path, document: Any) -> Path:
    path.write_text(json.dumps(document))
    return path


def own_trace_bytes(folder: Path) -> bytes:
    """A one-process trace with one kernel. `write_own_trace` gives copies of it their identities."""
    path = converted(write_json(folder / "sample.json", torch_trace()))
    stock_rows(path, "UPDATE raw_trace SET writer = 'gpuinject'")
    return path.read_bytes()


def write_own_trace(path: Path, template: bytes, run: str, pid: int, origin: int = 10**18) -> Path:
    path.write_bytes(template)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(
            "UPDATE raw_process SET source = 'gpuinject', run_id = ?, pid = ?, rank = NULL", (run, pid)
        )
        database.execute("UPDATE raw_trace SET origin_unix_ns = ?", (origin,))
    return path
