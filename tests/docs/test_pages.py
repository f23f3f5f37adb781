"""The manual's queries run, and its links lead somewhere."""

import gzip
import re
import sqlite3

import pytest
from support.analyzer import ROOT, report, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "cookbook.md").read_text(), re.DOTALL)
RECORDING = ROOT / "tests" / "recordings" / "twins" / "cuda-pageable_copy.slow.db.gz"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cookbook")
    (folder / "trace.db").write_bytes(gzip.decompress(RECORDING.read_bytes()))
    run(folder / "trace.db", "export", "--to", "sqlite", "-o", folder / "exported.db")
    return folder / "exported.db"


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_a_cookbook_query_gives_the_same_rows_here_and_in_stock_sqlite(exported, query):
    stock = sqlite3.connect(exported).execute(query).fetchall()
    ours = report(RECORDING, "sql", query)["rows"]
    assert stock
    assert len(ours) == len(stock)
    assert tuple(ours[0].values()) == pytest.approx(stock[0])


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
