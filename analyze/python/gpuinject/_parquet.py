"""Writes a table of gpuanalyze's JSON as Parquet, a batch of rows at a time."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from gpuinject._analyzer import import_extra, warn

BATCH_ROWS = 65_536
# gpuanalyze gives each row, and each other key, a line of its own.
ROW = b"    {"
WARNINGS = b'  "warnings":'


def is_parquet(path: Path) -> bool:
    """An empty file, such as one from tempfile, counts too."""
    with path.open("rb") as file:
        return file.read(4) in (b"PAR1", b"")


def batches(output: IO[bytes]) -> Iterator[list[dict[str, Any]]]:
    output.seek(0)
    rows = (line.rstrip(b",\n") for line in output if line.startswith(ROW))
    while batch := list(islice(rows, BATCH_ROWS)):
        yield json.loads(b"[" + b",".join(batch) + b"]")


def column_types(output: IO[bytes]) -> dict[str, type]:
    """A column of SQLite has no one type, so every row has a say."""
    seen: dict[str, set[type]] = {}
    for batch in batches(output):
        for key in batch[0]:
            seen.setdefault(key, set()).update(type(row[key]) for row in batch)
    widest_first = (str, float, int, bool)
    return {key: next((kind for kind in widest_first if kind in kinds), str) for key, kinds in seen.items()}


def write_parquet(output: IO[bytes], path: Path, columns: Callable[[], list[str]]) -> None:
    """`columns` names those of a table with no rows."""
    arrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    head = next(line for line in output if line.startswith(WARNINGS))
    warn(json.loads(head.removeprefix(WARNINGS).rstrip(b",\n")))

    types = column_types(output) or dict.fromkeys(columns(), str)
    arrow_types = {str: arrow.string(), float: arrow.float64(), int: arrow.int64(), bool: arrow.bool_()}
    schema = arrow.schema([(key, arrow_types[kind]) for key, kind in types.items()])
    # The file appears whole or not at all.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        unfinished = Path(folder) / path.name
        with parquet.ParquetWriter(unfinished, schema) as writer:
            for batch in batches(output):
                values = {
                    key: [None if row[key] is None else kind(row[key]) for row in batch]
                    for key, kind in types.items()
                }
                writer.write_table(arrow.table(values, schema=schema))
        if path.exists():
            shutil.copymode(path, unfinished)
        os.replace(unfinished, path)
