"""A trace of each released format still opens, whole.

vN.db.gz is never recorded again. vN.json has each view's columns at that release, with a count and a digest of its rows.
"""

import gzip
import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.analyzer import ROOT, report

FOLDER = Path(__file__).parent
VERSIONS = sorted(folder.name for folder in (ROOT / "schema").glob("v[0-9]*"))


def contents(trace, view, columns):
    names = ", ".join(f'"{column}"' for column in columns)
    rows = report(trace, "sql", f"SELECT {names} FROM {view}")["rows"]
    lines = sorted(json.dumps(list(row.values())) for row in rows)
    return {
        "columns": columns,
        "rows": len(rows),
        "sha256": hashlib.sha256("\n".join(lines).encode()).hexdigest(),
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_every_view_gives_the_rows_that_it_gave(version):
    expected = json.loads((FOLDER / f"{version}.json").read_text())
    trace = FOLDER / f"{version}.db.gz"
    assert {view: contents(trace, view, entry["columns"]) for view, entry in expected.items()} == expected


@pytest.mark.parametrize("version", VERSIONS)
def test_the_reports_see_every_record(version):
    expected = json.loads((FOLDER / f"{version}.json").read_text())
    trace = FOLDER / f"{version}.db.gz"
    for command, view in (("kernels", "kernels"), ("api", "api_calls")):
        assert sum(row["calls"] for row in report(trace, command)["rows"]) == expected[view]["rows"]
    assert report(trace, "summary")["complete"]


def unpacked(version, path):
    path.write_bytes(gzip.decompress((FOLDER / f"{version}.db.gz").read_bytes()))
    return path


def test_an_old_trace_gets_every_view_and_is_not_written(tmp_path):
    trace = unpacked("v1", tmp_path / "trace.db")
    before = trace.read_bytes()
    trace.chmod(0o444)
    tmp_path.chmod(0o555)
    for view in report("schema")["rows"]:
        report(
            trace,
            "sql",
            f"SELECT {', '.join(map(json.dumps, view['columns'].split(', ')))} FROM {view['name']}",
        )
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_all_formats_can_be_one_run(tmp_path):
    kernels = 0
    for version in VERSIONS:
        with closing(sqlite3.connect(unpacked(version, tmp_path / f"{version}.db"))) as database, database:
            database.execute("UPDATE raw_trace SET writer = 'gpuinject'")
            database.execute("UPDATE raw_process SET run_id = 'one'")
            database.execute("DELETE FROM raw_fact WHERE name = 'GPUINJECT_OUTPUT'")
            kernels += database.execute("SELECT count(*) FROM kernels").fetchone()[0]
    assert report(tmp_path / "v1.db")["kernels_run"] == kernels
    assert report(tmp_path / "v1.db", "sql", "SELECT sum(calls) AS n FROM kernel_summary")["rows"] == [
        {"n": kernels}
    ]
