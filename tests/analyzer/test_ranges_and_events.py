"""The tree of ranges, and the listing in time order."""

from support.analyzer import report, text
from support.simulator import MS, US, Program


def training(path, step_name=lambda step: "step"):
    program = Program()
    for step in range(6):
        with program.range(step_name(step)):
            with program.range("forward"), program.range("linear"):
                program.launch("gemm", 4 * MS)
                program.launch("bias", 1 * MS)
            with program.range("backward"), program.range("linear"):
                program.launch("gemm", 2 * MS)
            with program.range("log"):
                program.work(20 * US)
            program.sync()
    return program.save(path)


def outline(answer):
    return [(" " * row["depth"] + row["name"], row["calls"], row["gpu_ns"] // MS) for row in answer["rows"]]


def test_work_belongs_to_the_range_that_launched_it(tmp_path):
    answer = report(training(tmp_path / "trace.db"), "ranges")
    assert outline(answer) == [
        ("step", 6, 42),
        (" forward", 6, 30),
        ("  linear", 6, 30),
        (" backward", 6, 12),
        ("  linear", 6, 12),
        (" log", 6, 0),
    ]
    step, forward, linear, backward, _, log = answer["rows"]
    assert (linear["parent"], linear["top_operation"]) == (forward["id"], "gemm")
    assert (forward["projection_ns"], log["host_ns"]) == (6 * (5 * MS + 1 * US), 120 * US)
    assert step["self_ns"] == step["host_ns"] - forward["host_ns"] - backward["host_ns"] - log["host_ns"]
    work = [(row["name"], row["calls"]) for row in answer["gpu_work"] if row["id"] == step["id"]]
    assert work == [("gemm", 12), ("bias", 6)]


def test_top_keeps_the_heaviest_rows_and_by_name_flattens(tmp_path):
    path = training(tmp_path / "trace.db")
    assert [row[0] for row in outline(report(path, "ranges", "--top", 4))] == [
        "step",
        " forward",
        "  linear",
        " backward",
    ]
    assert "2 more rows" in text(path, "ranges", "--top", 4)
    assert ("linear", 12, 42) in outline(report(path, "ranges", "--by", "name"))


def test_counters_are_grouped_but_recurring_numbers_are_not(tmp_path):
    counted = training(tmp_path / "counted.db", lambda step: f"ProfilerStep#{step}")
    assert outline(report(counted, "ranges"))[0] == ("ProfilerStep#N", 6, 42)
    layers = training(tmp_path / "layers.db", lambda step: f"layer {step % 5}")
    assert outline(report(layers, "ranges"))[0] == ("layer 0", 2, 14)


def test_filters_keep_the_enclosing_ranges(tmp_path):
    path = training(tmp_path / "trace.db")
    assert outline(report(path, "ranges", "--kernel", "bias")) == [
        ("step", 6, 6),
        (" forward", 6, 6),
        ("  linear", 6, 6),
    ]
    step, log = report(path, "ranges", "--range", "log/2")["rows"]
    assert (step["calls"], step["host_ns"], log["host_ns"]) == (1, 20 * US, 20 * US)


def test_no_ranges_says_how_to_add_them(tmp_path):
    program = Program()
    program.launch("work", MS)
    assert "nvtxRangePush" in text(program.save(tmp_path / "trace.db"), "ranges")


def test_events_are_in_the_order_in_which_they_ran(tmp_path):
    program = Program()
    with program.range("queue"):
        program.launch("long", 5 * MS)
        program.launch("behind", 1 * MS)
    program.copy("HtoD", 64, stream=9)
    other = Program(program.file, pid=200)
    other.work(1 * MS)
    other.launch("elsewhere", 1 * MS)
    path = program.save(tmp_path / "trace.db")
    rows = report(path, "events")["rows"]
    assert [
        (row["name"], row["pid"], row["call"], row["range"], row["stream"], row["bytes"]) for row in rows
    ] == [
        ("long", 100, "cudaLaunchKernel", "queue", 7, None),
        ("memcpy HtoD", 100, "cudaMemcpyAsync", None, 9, 64),
        ("elsewhere", 200, "cudaLaunchKernel", None, 7, None),
        ("behind", 100, "cudaLaunchKernel", "queue", 7, None),
    ]
    behind = rows[-1]
    assert behind["call_start_ns"] + behind["call_duration_ns"] + behind["queue_ns"] == behind["start_ns"]
    both = report(path, "events", "--calls")["rows"]
    assert [row for row in both if row["kind"] != "call"] == rows
    assert len(both) == 8
    assert [row["start_ns"] for row in both] == sorted(row["start_ns"] for row in both)
