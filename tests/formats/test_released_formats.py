"""A trace of each released format still opens, whole.

vN.db.gz is never recorded again. vN.json has each view's columns at that release, with a count and a digest of its rows.
"""

import hashlib
import json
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
