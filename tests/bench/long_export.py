"""Makes a long Nsight Systems export out of a short one, by laying copies of its timeline end to end."""

import gzip
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from workloads.programs import SetupError

TIME_COLUMNS = ("start", "end")
ID_COLUMNS = ("correlationId",)
PAUSE_NS = 1000

Tables = dict[str, list[str]]


def timeline_tables(export: sqlite3.Connection) -> Tables:
    tables: Tables = {}
    for table, column in export.execute(
        """SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
           WHERE t.type = 'table' AND (t.name GLOB 'CUPTI_ACTIVITY_KIND_*' OR t.name = 'NVTX_EVENTS')
           ORDER BY t.name, c.cid"""
    ):
        tables.setdefault(table, []).append(column)
    return tables


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def extent(export: sqlite3.Connection, tables: Tables, wanted: tuple[str, ...]) -> int:
    values = " UNION ALL ".join(
        f"SELECT {quoted(column)} AS value FROM {quoted(table)}"
        for table, columns in tables.items()
        for column in columns
        if column in wanted
    )
    return int(export.execute(f"SELECT max(value) - min(value) + 1 FROM ({values})").fetchone()[0])


def repeat_export(seed: Path, target: Path, records: int) -> int:
    """Writes at least `records` records to `target`, and returns how many."""
    with gzip.open(seed) if seed.suffix == ".gz" else seed.open("rb") as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    with closing(sqlite3.connect(target)) as export:
        export.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        tables = timeline_tables(export)
        seed_records = sum(export.execute(f"SELECT count(*) FROM {quoted(t)}").fetchone()[0] for t in tables)
        if seed_records == 0:
            raise SetupError(f"{seed} has no CUDA records: make a seed with nsys export --type sqlite")
        copies = math.ceil(records / seed_records)
        shifts = dict.fromkeys(TIME_COLUMNS, extent(export, tables, TIME_COLUMNS) + PAUSE_NS)
        shifts |= dict.fromkeys(ID_COLUMNS, extent(export, tables, ID_COLUMNS))
        for table, columns in tables.items():
            export.execute(f"CREATE TEMP TABLE seed AS SELECT * FROM {quoted(table)}")
            fields = ", ".join(quoted(c) + (f" + ?1 * {shifts[c]}" if c in shifts else "") for c in columns)
            insert = f"INSERT INTO {quoted(table)} SELECT {fields} FROM temp.seed WHERE ?1"
            export.executemany(insert, [(number,) for number in range(1, copies)])
            export.execute("DROP TABLE temp.seed")
        export.commit()
    return int(seed_records * copies)
