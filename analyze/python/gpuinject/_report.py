"""What gpuanalyze answers, in the shapes that Python and notebooks like."""

from __future__ import annotations

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gpuinject._analyzer import import_extra

if TYPE_CHECKING:
    import pandas


class Report(dict[str, Any]):
    """The JSON object of one command."""

    def __init__(self, content: dict[str, Any], columns_of: Callable[[str], list[str]]) -> None:
        super().__init__(content)
        self._columns_of = columns_of

    @property
    def tables(self) -> list[str]:
        return [key for key, value in self.items() if isinstance(value, list) and key != "warnings"]

    def table(self, name: str | None = None) -> pandas.DataFrame:
        """The named table, or the first. Integers stay integers where some are missing."""
        library = import_extra("pandas", "pandas")
        name = name or next(iter(self.tables), None)
        if name is None or name not in self.tables:
            raise KeyError(f"this report has no table {name!r}; it has: {', '.join(self.tables)}")
        rows = self[name]
        columns: dict[str, Any] = {}
        for key in rows[0] if rows else self._columns_of(name):
            values = [row[key] for row in rows]
            kinds = {type(value) for value in values}
            columns[key] = library.array(values, dtype="Int64") if kinds == {int, type(None)} else values
        frame: pandas.DataFrame = library.DataFrame(columns, dtype=None if rows else object)
        return frame


@dataclass(frozen=True)
class Page:
    """The web page of `gpuanalyze TRACE report`. A notebook shows it."""

    html: str = field(repr=False)
    height: int = 800

    def _repr_html_(self) -> str:
        # Otherwise a link to a section of the page would lead to the notebook's address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        # The frame keeps the page's scripts and styles away from the notebook's.
        return (
            f'<iframe sandbox="allow-scripts" title="gpuinject report" style="width: 100%; '
            f'height: {self.height:d}px; border: 0" srcdoc="{html.escape(page)}"></iframe>'
        )
