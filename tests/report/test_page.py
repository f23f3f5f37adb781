"""The report, used in a real browser as a person would use it."""

import re

import pytest
from support import programs
from support.analyzer import ROOT, error, report, run, shared_file
from support.browser import CTRL, SHIFT, Page
from support.server import Server
from support.simulator import MS, US, Program
from support.trace_file import TraceFile

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
TWINS = ROOT / "tests" / "recordings" / "twins"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return programs.round_trips().save(tmp_path_factory.mktemp("page") / "trace.db")


def view(page):
    """The start and the length of what the timeline shows, in nanoseconds."""
    length, unit, start = re.match(r"([\d.]+) (\S+) from ([\d.]+) s", page.text("#view")).groups()
    return float(start) * 1e9, float(length) * UNITS[unit]


def timeline_data(page):
    return page.value("JSON.parse(document.getElementById('data').textContent).timeline")


def drawing(page):
    return page.value("document.getElementById('lanes').toDataURL()")


def find(page, name):
    page.click("#search")
    page.press(*name, "Enter")


def test_a_program_that_ran_out_of_memory(open_report):
    page = open_report(TWINS.parent / "origins" / "leak-tensors.db.gz")
    assert "ran out of memory" in page.text("#warnings")
    assert page.texts(".finding header code")[0] == "memory_growth"
    assert "GPU 0 tensors, peak" in page.text("#memory") and "GPU 0 reserved, peak" in page.text("#memory")


def test_opens_on_the_verdict_and_findings_of_the_summary(open_report, trace):
    page = open_report(trace)
    summary = report(trace, "summary")
    assert page.text("#verdict-kind") == summary["verdict"]["kind"].replace("_", " ") == "wait bound"
    assert page.texts(".finding header code") == [finding["cause"] for finding in summary["findings"]]
    assert page.value("document.querySelector('.finding').getBoundingClientRect().bottom < innerHeight")
    assert page.texts(".budget strong") == ["GPU", "Host"]
    assert "10 steps, marked by the range step" in page.text("#steps")
    assert "GPU 0, peak 10.0 MB" in page.text("#memory")
    assert page.text("#thinning") == ""


def test_a_finding_leads_to_an_instance(open_report, trace):
    page = open_report(trace)
    page.click("#zoom-whole")
    whole = view(page)
    page.click(".finding button")
    assert "A typical instance of: " in page.text("#selection")
    start, length = view(page)
    assert length < whole[1] / 10
    instant = float(re.search(r"Highlighted: .* at ([\d.]+) s", page.text("#selection"))[1]) * 1e9
    assert start <= instant <= start + length
    assert page.value("document.activeElement.id") == "lanes-box"


def test_zooms_and_pans_by_keys(open_report, trace):
    page = open_report(trace)
    page.click("#zoom-whole")
    page.press("Tab")
    assert page.value("document.activeElement.id") == "lanes-box"
    whole, picture = view(page), drawing(page)
    page.press("w", "w")
    start, length = view(page)
    assert length == pytest.approx(whole[1] / 2.25, rel=0.01)
    assert drawing(page) != picture
    page.press("d")
    assert view(page)[0] > start
    page.press(*"w" * 60)
    assert view(page)[1] == 200
    page.press("0")
    assert (view(page), drawing(page)) == (whole, picture)


def test_zooms_and_pans_by_pointer(open_report, trace):
    page = open_report(trace)
    page.click("#zoom-whole")
    whole = view(page)
    y = page.box("#lanes")[1] + 10
    page.mouse("mouseWheel", 700, y, deltaX=0, deltaY=-100, modifiers=CTRL)
    start, length = view(page)
    assert length < whole[1]
    page.drag((700, y), (650, y))
    assert view(page)[0] > start
    page.drag((600, y), (700, y), SHIFT)
    assert view(page)[1] == pytest.approx(length / 10, rel=0.1)
    page.drag((700, y), (700, y))
    assert page.text("#selection strong").startswith("step ")


def test_a_kernel_and_its_launch_lead_to_each_other(open_report, trace):
    page = open_report(trace)
    find(page, "getindex")
    kernel = page.text("#selection")
    assert "3.00 µs at" in kernel
    assert "grid 1×1×1 · block 256×1×1 · 32 registers" in kernel
    page.click("#selection button", "Launched by cudaLaunchKernel")
    assert page.text("#selection strong") == "cudaLaunchKernel"
    page.press("l")
    assert page.text("#selection") == kernel
    page.press("ArrowRight")
    assert "8 B" in page.text("#selection")
    page.press("ArrowUp")
    assert page.text("#selection strong") == "stall"


def test_tables_sort_by_value_and_not_by_text(open_report, tmp_path):
    program = Program()
    for name, duration in [("b", 900 * US), ("c", 2 * MS), ("a", 30 * US)]:
        program.launch(name, duration)
    page = open_report(program.save(tmp_path / "trace.db"))

    def names():
        return page.texts("#tables tbody tr td:first-child")[:3]

    assert names() == ["c", "b", "a"]
    page.click("#tables th button", "total")
    page.press("Enter")
    assert names() == ["a", "b", "c"]
    page.click("#tables th button", "kernel")
    page.press("Enter")
    assert names() == ["c", "b", "a"]
    assert page.texts("#tables th[aria-sort=descending]") == ["kernel"]


def test_every_tab_opens_by_keyboard(open_report, trace):
    page = open_report(trace)
    for section in ("#histograms", "#tables"):
        page.click(f"{section} [role=tab]")
        seen = set()
        for title in page.texts(f"{section} [role=tab]"):
            assert page.text(f"{section} [aria-selected=true]") == title
            seen.add(page.text(f"{section} [role=tabpanel]"))
            page.press("ArrowRight")
        assert len(seen) == len(page.texts(f"{section} [role=tab]")) > 3


def test_a_step_leads_to_the_timeline(open_report, trace):
    page = open_report(trace)
    page.click("#steps .target")
    assert page.text("#selection strong").startswith("Step 1: ")


def test_follows_the_colour_scheme_and_its_switch(open_report, trace):
    def brightness(page):
        return int(re.search(r"\d+", page.value("getComputedStyle(document.body).backgroundColor"))[0])

    light = open_report(trace)
    assert brightness(light) > 200
    dark = open_report(trace, scheme="dark")
    picture = drawing(dark)
    assert brightness(dark) < 50
    dark.click("#theme")
    assert brightness(dark) > 200
    assert drawing(dark) != picture


def test_fits_a_narrow_window(open_report, trace):
    page = open_report(trace, size=(420, 800))
    assert page.value("document.documentElement.scrollWidth <= innerWidth")


def test_names_stay_text(open_report, tmp_path):
    page = open_report(programs.hostile().save(tmp_path / "trace.db"))
    for title in page.texts("#tables [role=tab]"):
        page.click("#tables [role=tab]", title)
    find(page, "onerror")
    assert "<img src=x onerror=" in page.text("#selection")
    assert programs.HOSTILE_NAMES[0].decode() in page.text("#title")
    assert "bad\\xff\\xfe" in page.text("#warnings")
    assert page.value("[typeof attacked, document.images.length]") == ["undefined", 0]


def test_the_policy_refuses_a_script_that_got_in(browser, trace, tmp_path):
    path = tmp_path / "report.html"
    planted = "<script>window.attacked = 1</script></main>"
    path.write_text(run(trace, "report", "-o", "-").stdout.replace("</main>", planted))
    page = Page(browser, path.as_uri())
    assert page.value("typeof attacked") == "undefined"
    assert "Content Security Policy" in str(page.complaints())
    page.close()


def test_a_long_trace_is_merged_except_around_its_findings(open_report, tmp_path):
    steps, trips = 100, 600
    page = open_report(programs.round_trips(steps, trips).save(tmp_path / "trace.db"))
    assert re.search(r"events are merged .* Every event is kept from", page.text("#thinning"))
    stream = next(lane for lane in timeline_data(page)["lanes"] if "stream" in lane["label"])
    assert len(stream["rows"]) < steps * trips
    assert sum(max(-row[3], 1) for row in stream["rows"]) == steps * (2 * trips + 1)
    page.click(".finding button")
    assert "merged" not in page.text("#view")
    page.press("0")
    assert "partly merged" in page.text("#view")


def test_many_long_names_do_not_swell_the_page(open_report, tmp_path):
    program = Program()
    for number in range(4000):
        with program.range(f"{number}{'<' * 900}"):
            program.launch(f"k{number}_{'x' * 900}", 5 * US)
    page = open_report(program.save(tmp_path / "trace.db"))
    assert "of 4,000 rows; this page holds the first" in page.text("#tables")


def test_says_which_lanes_it_leaves_out(open_report, tmp_path):
    file = TraceFile()
    for rank in range(100):
        program = Program(file, pid=100 + rank, rank=rank)
        program.launch("gemm", 1 * MS)
        program.sync()
    page = open_report(file.save(tmp_path / "trace.db"))
    assert re.search(r"Left out: \d+ lanes", page.text("#thinning"))


def test_an_incomplete_trace_without_records_says_so(open_report, tmp_path):
    page = open_report(Program(complete=0).save(tmp_path / "trace.db"))
    assert "Incomplete" in page.text("#warnings")
    page.click("#zoom-in")


@pytest.mark.parametrize(
    "name",
    ["nsys/two-gpu-before.sqlite.gz", "torch-profiler/cpu-only.json.gz", "torch-profiler/nccl.json.gz"],
)
def test_real_traces_open(open_report, name):
    page = open_report(shared_file(f"traces/{name}"))
    page.click("#zoom-whole")
    page.press("Tab", "w", "ArrowDown", "ArrowDown", "Enter")
    assert " at " in page.text("#selection")


def test_replaces_no_file_unasked(trace, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("mine")
    assert "--force" in error(trace, "report", "-o", path)
    assert path.read_text() == "mine"


def test_counters_are_drawn_as_tracks_under_the_lanes(open_report, trace):
    height = "document.getElementById('tracks').height"
    assert open_report(trace).value(height) == 0
    page = open_report(TWINS / "cuda-strided.slow.db.gz")
    assert page.value(height) > 0
    picture = "document.getElementById('tracks').toDataURL()"
    page.click("#zoom-whole")
    whole = page.value(picture)
    page.press("Tab", "w", "w")
    assert page.value(picture) != whole


def test_thread_states_get_a_bar_of_their_own(open_report):
    page = open_report(TWINS / "array-busy_logger.slow.db.gz")
    assert page.texts(".budget strong") == ["GPU", "Host", "Why"]


def test_a_latency_leads_to_its_request(open_report, tmp_path):
    server = Server(mark="<b>request")
    server.serve(30, before=lambda server: server.spend("gc", "infer"))
    trace = server.save(tmp_path / "server.db")
    (slow,) = report(trace, "slowest")["rows"]
    page = open_report(trace)
    assert len(page.texts("#latencies .dot")) == 30
    assert "collecting garbage, at serve.py:7 in infer" in page.text("#latencies li")
    for target in ("#latencies .dot.slow", "#latencies button"):
        page.click("#zoom-whole")
        page.click(target)
        assert "<b>request 16: " in page.text("#selection")
        start, length = view(page)
        assert start < slow["start_ns"] < start + length < start + 3 * slow["duration_ns"]


def test_a_kernel_of_a_graph_shows_its_module_and_stack(open_report):
    page = open_report(ROOT / "tests" / "recordings" / "origins" / "decoder.db.gz")
    find(page, "gelu")
    assert "transformer.h.0.mlp.gelu · aten::gelu · bf16[1,8,4096]" in page.text("#selection")
    assert re.search(r"origins.py:\d+ in forward ← .* in decoder ←", page.text("#selection"))
    page.click("#tables [role=tab]", "Modules")
    assert {"transformer", "h.*", "mlp", "c_fc"} <= {cell.strip() for cell in page.texts("#tables td.text")}


def test_a_kernel_of_a_sampled_graph_is_marked_as_an_estimate(open_report):
    page = open_report(ROOT / "tests" / "recordings" / "graphs" / "edits.db.gz")
    find(page, "lengthy (est")
    assert page.text("#selection strong") == "lengthy (estimated)"
