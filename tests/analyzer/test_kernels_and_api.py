"""The full tables of kernels and calls, and the counts of the histogram."""

import statistics

import pytest
from support.analyzer import error, report, shared_file, text
from support.simulator import MS, US, Program


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.db"


@pytest.mark.parametrize(
    "durations",
    [[7], [10, 20], [1000 * n for n in range(1, 201)], [5, 6 * 10**9, 9 * 10**9, 5 * 10**9]],
    ids=["one", "two", "many", "longer than 32 bits"],
)
def test_statistics_are_exact(path, durations):
    program = Program()
    for duration in durations:
        program.launch("work", duration)
        program.call("cudaMalloc", duration)
    program.save(path)
    rows = report(path, "kernels")["rows"] + report(path, "api")["rows"]
    checked = [row for row in rows if row["name"] in ("work", "cudaMalloc")]
    assert len(checked) == 2
    for row in checked:
        assert (row["calls"], row["total_ns"]) == (len(durations), sum(durations))
        assert (row["min_ns"], row["max_ns"]) == (min(durations), max(durations))
        assert row["median_ns"] == statistics.median(durations)
        assert row["p99_ns"] == (198_000 if len(durations) == 200 else max(durations))
        assert row["stddev_ns"] == (round(statistics.stdev(durations)) if len(durations) > 1 else 0)


def test_a_name_has_one_row_and_a_row_for_each_configuration(path):
    program = Program()
    program.launch("work", 3 * MS, blocks=528, registers=102)
    program.launch("work", 2 * MS, blocks=132, shared=100_000)
    program.launch("work", 1 * MS, blocks=1056)
    answer = report(program.save(path), "kernels")
    assert [(row["name"], row["calls"]) for row in answer["rows"]] == [("work", 3)]
    assert [(row["occupancy"], row["occupancy_limit"], row["waves"]) for row in answer["configs"]] == [
        (0.25, "registers", 2),
        (0.25, "shared memory", 0.5),
        (1, None, 1),
    ]
    assert report(path, "kernels", "--by", "config")["rows"] == answer["configs"]
    sizes = report(path, "kernels", "--by", "size")["rows"]
    assert [row["threads"] for row in sizes] == [132 * 256, 528 * 256, 1056 * 256]
    assert sizes[0]["per_million_threads_ns"] == round(2 * MS * 1e6 / (132 * 256))


def test_queue_time_runs_from_the_end_of_the_launch(path):
    program = Program()
    program.launch("first", 5 * MS)
    program.launch("second", 1 * MS)
    first, second = report(program.save(path), "kernels", "--by", "launch")["rows"]
    assert (first["launch_mean_ns"], first["queue_mean_ns"]) == (4 * US, 2 * US)
    assert second["queue_mean_ns"] == 5 * MS + 3 * US - 4200


def test_a_graph_launch_is_one_call_and_many_kernels(path):
    program = Program()
    for _ in range(10):
        with program.range("step"):
            program.launch_graph([("a", 5 * US)] * 3 + [("b", 9 * US)])
            program.launch("b", 9 * US)
            program.sync()
    program.call("cudaLaunchKernel", result=9)
    answer = report(program.save(path), "histogram")
    assert (answer["kernels"], answer["launch_calls"], answer["failed_launch_calls"]) == (50, 21, 1)
    assert [(row["name"], row["calls"], row["in_graphs"], row["per_step"]) for row in answer["rows"]] == [
        ("a", 30, 30, 3),
        ("b", 20, 10, 2),
    ]
    assert answer["rows"][0]["where"] == "range step"
    assert [(row["name"], row["calls"], row["kernels"]) for row in answer["launches"]] == [
        ("cudaLaunchKernel", 11, 10),
        ("cudaGraphLaunch", 10, 40),
    ]
    steps = report(path, "histogram", "--by", "step")["rows"]
    assert [(row["launch_calls"], row["calls"]) for row in steps] == [(2, 5)] * 10
    assert "1 to 10" in text(path, "histogram", "--by", "step")
    assert report(path, "kernels", "--kernel", "^a$")["rows"][0]["launch_mean_ns"] == 2 * US


def test_bins_by_duration_include_their_start_and_keep_empty_ones(path):
    program = Program()
    for duration in (1000, 1999, 2000, 10_000):
        program.launch("work", duration)
    rows = report(program.save(path), "histogram", "--by", "duration")["rows"]
    assert [(row["from_ns"], row["to_ns"], row["calls"]) for row in rows] == [
        (1000, 2000, 2),
        (2000, 5000, 1),
        (5000, 10_000, 0),
        (10_000, 20_000, 1),
    ]


def test_over_time_launches_run_ahead_of_kernels(path):
    program = Program()
    for _ in range(20):
        program.launch("work", 1 * MS)
    rows = report(program.save(path), "histogram", "--by", "time")["rows"]
    assert (rows[0]["launch_calls"], rows[0]["calls"]) == (20, 1)
    assert sum(row["calls"] for row in rows) == 20


def test_an_unfinished_kernel_is_counted_but_not_timed(path):
    program = Program()
    program.launch("work", 1 * MS)
    program.launch("hangs", 1 * MS)
    program.file.rows["raw_kernel"][-1]["duration_ns"] = None
    row = report(program.save(path), "kernels")["rows"][1]
    assert (row["name"], row["calls"], row["untimed"], row["min_ns"]) == ("hangs", 1, 1, None)
    assert report(path, "events")["rows"][1]["duration_ns"] is None
    assert report(path, "histogram")["kernels"] == 2


@pytest.mark.parametrize("command", ["kernels", "histogram", "events", "ranks"])
def test_no_kernels_says_why(path, command):
    program = Program()
    program.call("cudaLaunchKernel", result=9)
    answer = report(program.save(path), command)
    assert answer["rows"] == []
    assert "1 of 1 launch failed" in answer["warnings"][-1]


def test_calls_by_thread_and_failures(path):
    program = Program()
    program.call("cudaMalloc", 9 * US, result=2)
    program.call("cuStreamQuery", 2 * US, result=600)
    with program.thread(101):
        program.call("cudaMalloc", 5 * US)
    answer = report(program.save(path), "api", "--by", "thread")
    assert [(row["name"], row["tid"], row["failed"]) for row in answer["rows"]] == [
        ("cudaMalloc", 100, 1),
        ("cudaMalloc", 101, 0),
        ("cuStreamQuery", 100, 0),
    ]
    assert [(row["name"], row["result"], row["calls"]) for row in answer["failures"]] == [
        ("cudaMalloc", 2, 1)
    ]


def test_real_kernels_at_nine_sizes():
    rows = report(shared_file("traces/causes/registers.sqlite.gz"), "kernels", "--by", "size")["rows"]
    assert [(row["short_name"], row["registers"], row["occupancy"]) for row in rows] == (
        [("evolve", 102, 0.25)] * 9 + [("saxpy", 16, 1)] * 9
    )


def test_polls_that_the_source_left_out_are_mentioned():
    answer = report(shared_file("traces/causes/scalar-reads.slow.sqlite.gz"), "api")
    assert answer["unlisted_polls"] > 0
    assert "recorded no call" in answer["warnings"][-1]


@pytest.mark.parametrize(
    "pattern", [r"(a*)*(a*)*\1\2\1b", "((a{1,900}){1,900}){1,900}b", "(" * 60_000 + "a"], ids=len
)
def test_a_pattern_that_would_never_end_is_refused(tmp_path, pattern):
    program = Program()
    program.launch("a" * 3000, 1 * MS)
    assert "takes too long to match" in error(
        program.save(tmp_path / "trace.db"), "kernels", "--kernel", pattern
    )


@pytest.mark.parametrize("pattern", [".*a.*b$", "(a+)+b$", r"(7)\1", r"_\d{2}a"])
def test_patterns_cope_with_long_names(tmp_path, pattern):
    program = Program()
    for name in ("k_77" + "a" * 10_000 + "b", *(f"k{digit}" + "a" * 2000 for digit in range(9))):
        program.launch(name, 1 * MS)
    found = report(program.save(tmp_path / "trace.db"), "kernels", "--kernel", pattern)["rows"]
    assert [row["name"][:4] for row in found] == ["k_77"]
