"""Checks a trace of numbered requests, such as `request 123`, that was made with --keep-last."""

import sqlite3
from contextlib import closing
from pathlib import Path

KERNELS_PER_REQUEST = 3


def assert_last_stretch_is_whole(path: Path, keep_ns: int) -> None:
    with closing(sqlite3.connect(path)) as trace:

        def rows(sql: str, *parameters: int) -> list[tuple[int, ...]]:
            return trace.execute(sql, parameters).fetchall()

        assert rows("SELECT integrity_check = 'ok' FROM pragma_integrity_check") == [(1,)]
        assert rows("PRAGMA foreign_key_check") == rows("SELECT * FROM losses") == []
        ((start, end),) = rows("SELECT max(c.start_ns), p.end_ns FROM captures c, processes p")
        assert end - start >= keep_ns or not rows("SELECT 1 FROM notes WHERE code = 'kept_last'")
        requests = rows(
            """SELECT CAST(substr(name, 9) AS INTEGER), start_ns, end_ns FROM ranges
               WHERE name LIKE 'request %' AND start_ns >= ? AND end_ns <= ? ORDER BY start_ns""",
            start,
            end,
        )
        first, last = requests[0], requests[-1]
        assert [request[0] for request in requests] == list(range(first[0], last[0] + 1))
        launched = "SELECT count(*) FROM api_calls c JOIN kernels USING (correlation_id) WHERE c.start_ns BETWEEN ? AND ?"
        assert rows(launched, first[1], last[2]) == [(KERNELS_PER_REQUEST * len(requests),)]
