"""An export gives the same records whether its pages are decoded directly or SQLite reads them."""

import random
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.analyzer import GPUANALYZE
from support.file_commands import rows
from support.foreign_traces import nsys_tables, nvtx, write_nsys

RANGES = "SELECT start_ns, name, domain, payload FROM ranges ORDER BY start_ns"
# Each width that SQLite has for a number, on both sides of its edge.
PAYLOADS = [
    0,
    1,
    2.5,
    *(sign * (2**bits + step) for bits in (7, 15, 23, 31, 47) for sign in (1, -1) for step in (-1, 0, 1)),
]
PUSH_POP, DOMAIN_CREATE = 59, 75


def export_with(path, ranges, *statements):
    events = [
        nvtx(
            PUSH_POP, start, start + 1, text=name, **{"doubleValue" if payload % 1 else "int64Value": payload}
        )
        for start, name, _, payload in ranges
    ]
    write_nsys(path, nsys_tables() | {"NVTX_EVENTS": events})
    with closing(sqlite3.connect(path)) as export:
        export.executescript(";".join(statements))
    return path


def some_ranges():
    return [(10 * index, f"naïve {index}", None, payload) for index, payload in enumerate(PAYLOADS * 60)]


@pytest.mark.parametrize(
    "change",
    [
        "PRAGMA page_size = 512; VACUUM",
        "PRAGMA page_size = 65536; VACUUM",
        "PRAGMA auto_vacuum = FULL; VACUUM",
        "PRAGMA journal_mode = WAL",
        "ALTER TABLE NVTX_EVENTS ADD COLUMN color INTEGER DEFAULT 5",
    ],
)
@pytest.mark.parametrize("long_row", [None, 0, 1000])
def test_every_layout_gives_every_row_once(tmp_path, change, long_row):
    ranges = some_ranges()
    if long_row is not None:
        ranges[long_row] = (10 * long_row, "x" * 70_000, None, 3)
    assert rows(export_with(tmp_path / "export.sqlite", ranges, change), RANGES) == ranges


def test_a_range_gets_the_name_of_a_domain_that_is_created_later(tmp_path):
    events = [
        nvtx(PUSH_POP, 10, 11, text="early", domainId=1),
        nvtx(DOMAIN_CREATE, 5, None, text="library", domainId=1),
        nvtx(PUSH_POP, 20, 21, text="late", domainId=1),
        nvtx(PUSH_POP, 30, 31, text="unnamed", domainId=2),
        nvtx(PUSH_POP, 40, 41, text="own"),
    ]
    write_nsys(tmp_path / "export.sqlite", nsys_tables() | {"NVTX_EVENTS": events})
    found = [row[1:3] for row in rows(tmp_path / "export.sqlite", RANGES)]
    assert found == [("early", "library"), ("late", "library"), ("unnamed", "domain 2"), ("own", None)]


def test_damaged_pages_give_the_rows_that_sqlite_finds(tmp_path):
    path = export_with(tmp_path / "export.sqlite", some_ranges(), "PRAGMA page_size = 512; VACUUM")
    sound = path.read_bytes()
    for seed in range(40):
        chance = random.Random(seed)
        damaged = bytearray(sound)
        page = chance.randrange(len(sound) // 2048, len(sound) // 512)
        damaged[512 * page + chance.randrange(12)] ^= 1 << chance.randrange(8)
        answers = []
        # A file that says it uses a log is left to SQLite.
        for version in (1, 2):
            damaged[18:20] = version, version
            path.write_bytes(damaged)
            done = subprocess.run(
                [GPUANALYZE, path, "sql", RANGES, "--format", "csv"], capture_output=True, check=False
            )
            assert done.returncode in (0, 2), seed
            answers.append(set(done.stdout.splitlines()))
        assert answers[0] >= answers[1], seed
