"""A trace, as the commands of gpuanalyze see it."""

from __future__ import annotations

import csv
import io
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from gpuinject._analyzer import TraceWarning, option_words, output_of, warn
from gpuinject._report import Page, Report

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Trace:
    """Each method runs gpuanalyze once, so a trace that is still growing gives fresh answers.

    Arguments and keywords are those of the command: `trace.table("kernels", range="step", top=5)` is
    `gpuanalyze TRACE kernels --range step --top 5`. A number for `start` or `end` is nanoseconds.
    """

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def report(self, command: str = "summary", *arguments: object, **options: object) -> Report:
        """The whole answer of a command."""
        with self._run(command, arguments, {**options, "format": "json"}) as output:
            content = json.load(output)
        warn(content["warnings"])
        return Report(content, partial(self._columns, command, arguments, options))

    def table(self, command: str, *arguments: object, **options: object) -> pandas.DataFrame:
        """A command's first table, or the one that the keyword `table` names."""
        return self.report(command, *arguments, **options).table()

    def sql(self, query: str) -> pandas.DataFrame:
        """A read-only query over all processes of the run."""
        return self.table("sql", query)

    def text(self, command: str = "summary", *arguments: object, **options: object) -> str:
        """What the command prints."""
        with self._run(command, arguments, options) as output:
            return output.read().decode(errors="replace")

    def page(self, height: int = 800, **options: object) -> Page:
        """The web page, to show in a notebook."""
        return Page(self.text("report", **options, output="-"), height)

    def to_parquet(
        self, path: str | os.PathLike[str], query: str, *, force: bool = False, redact: bool = False
    ) -> Path:
        """Writes the result of a query, which may be larger than memory. A view's name selects all of it."""
        from gpuinject._parquet import is_parquet, write_parquet

        target = Path(path)
        if target.exists() and not (force and is_parquet(target)):
            raise FileExistsError(f"{target} exists. force=True replaces it, but only if it is Parquet.")
        arguments = [f'SELECT * FROM "{query}"' if query.isidentifier() else query]
        with self._run("sql", arguments, {"format": "json", "redact": redact}) as output:
            write_parquet(output, target, partial(self._columns, "sql", arguments, {}))
        return target

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()

    def _run(
        self, command: str, arguments: Sequence[object], options: Mapping[str, object]
    ) -> AbstractContextManager[IO[bytes]]:
        words = [str(self.path), command, *option_words(options)]
        # A query can start with "--", and be too long for a command line.
        if command == "sql" and len(arguments) == 1:
            return output_of([*words, "-"], str(arguments[0]))
        return output_of([*words, *map(str, arguments)])

    def _columns(
        self,
        command: str,
        arguments: Sequence[object],
        options: Mapping[str, object],
        table: str | None = None,
    ) -> list[str]:
        """JSON does not name the columns of an empty table, and CSV does."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TraceWarning)
            text = self.text(command, *arguments, **{**options, "format": "csv", "table": table})
        return next(csv.reader(io.StringIO(text)), [])


def open(path: str | os.PathLike[str]) -> Trace:
    """A trace of any kind that gpuanalyze reads, or a folder of them. It is first read when asked about."""
    absolute = Path(path).absolute()
    absolute.stat()
    return Trace(absolute)
