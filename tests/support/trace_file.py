"""Writes rows straight into the tables of the trace format."""

import sqlite3
from collections import defaultdict
from pathlib import Path

SCHEMA = Path(__file__).resolve().parents[2] / "schema"
APPLICATION_ID = 0x47505549


class TraceFile:
    def __init__(self, origin_unix_ns=1_700_000_000_000_000_000, version=1):
        self.version = version
        self.origin_unix_ns = origin_unix_ns
        self.rows = defaultdict(list)
        self.ids = {}

    def add(self, table, **columns):
        """Returns the row's id."""
        self.rows[table].append({"rowid": len(self.rows[table]) + 1, **columns})
        return len(self.rows[table])

    def intern(self, table, **columns):
        key = (table, *columns.items())
        if key not in self.ids:
            self.ids[key] = self.add(table, **columns)
        return self.ids[key]

    def shuffle(self, random):
        """Stores the records in another order."""
        for table, rows in self.rows.items():
            if rows and "start_ns" in rows[0] and table != "raw_process":
                random.shuffle(rows)
                for rowid, row in enumerate(rows, 1):
                    row["rowid"] = rowid

    def save(self, path):
        database = sqlite3.connect(path)
        database.executescript(
            f"PRAGMA synchronous = OFF; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {self.version}; BEGIN;"
            + "".join(
                (SCHEMA / "v1" / name).read_text() for name in ("tables.sql", "views.sql", "stacks.sql")
            )
            + "".join(
                (SCHEMA / "v2" / name).read_text()
                for name in ("records.sql", "hardware.sql", "threads.sql", "origins.sql")
                if self.version > 1
            )
        )
        database.executemany(
            "INSERT INTO raw_byte VALUES (?, ?)", [(value, bytes([value])) for value in range(256)]
        )
        database.execute("INSERT INTO raw_trace VALUES (?, 'tests')", (self.origin_unix_ns,))
        for table, rows in self.rows.items():
            for row in rows:
                marks = ", ".join(
                    "CAST(? AS TEXT)" if isinstance(value, bytes) else "?" for value in row.values()
                )
                database.execute(
                    f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values())
                )
        database.commit()
        database.close()
        return path
