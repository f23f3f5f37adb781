"""The exported timeline loads in the Performance panel of Chromium's developer tools."""

import json
from collections import Counter

import pytest
from support import programs
from support.analyzer import ROOT, report, shared_file, text
from support.browser import Page

LOAD = """async (content) => {
    const { TimelinePanel } = await import("./panels/timeline/timeline.js");
    const { InspectorView } = await import("./ui/legacy/legacy.js");
    await InspectorView.InspectorView.instance().showPanel("timeline");
    window.panel = TimelinePanel.TimelinePanel.instance();
    await panel.loadFromFile(new File([content], "trace.json", { type: "application/json" }));
}"""
DRAWN = "panel.getFlameChart().getMainDataProvider()"
KERNELS = f"""{DRAWN}.timelineData().entryLevels
    .map((_, index) => {DRAWN}.eventByIndex(index))
    .filter((event) => event?.cat === "kernel")
    .map((event) => event.name)"""


@pytest.mark.parametrize(
    "source",
    [
        lambda folder: programs.training().save(folder / "trace.db"),
        lambda _: ROOT / "tests/recordings/twins/torch-early_wait.slow.db.gz",
        lambda _: shared_file("traces/nsys/two-gpu-before.sqlite.gz"),
    ],
    ids=["simulated", "recorded", "two GPUs"],
)
def test_the_viewer_draws_every_kernel(browser, tmp_path, source):
    trace = source(tmp_path)
    page = Page(browser, "devtools://devtools/bundled/devtools_app.html")
    page.wait_for("document.querySelector('.root-view')")
    page.value(f"({LOAD})({json.dumps(text(trace, 'export', '--to', 'chrome', '-o', '-'))})")
    page.wait_for(f"{KERNELS}.length")
    drawn = Counter(page.value(KERNELS))
    page.screenshot(tmp_path / "viewer.png")
    page.close()
    assert drawn == {row["name"]: row["calls"] for row in report(trace, "kernels")["rows"]}
