import shutil

import pytest
from support.analyzer import run
from support.browser import Browser, Page


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not installed; scripts/setup installs it")
    started = Browser(program, tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the page of a trace. Each page must end with a silent console and no request."""
    pages = []

    def open_page(trace, *options, **display):
        path = tmp_path / f"report{len(pages)}.html"
        run(trace, "report", "-o", path, *options)
        assert path.stat().st_size < 10_000_000
        pages.append(Page(browser, path.as_uri(), **display))
        return pages[-1]

    yield open_page
    for page in pages:
        page.settle()
        page.close()
        assert page.complaints() == []
        assert page.requests() == []
