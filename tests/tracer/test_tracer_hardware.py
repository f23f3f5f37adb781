"""Counters and clocks, against the stand-in."""

import pytest

WORK = ("launch count=4 ns=50000000", "sync")
COUNTERS = {"GPUINJECT_COUNTERS": "on"}


def with_nvml(bench):
    return {"LD_LIBRARY_PATH": str(bench.standin / "nvml")}


def test_counters_cover_the_kernels_and_what_the_chip_lacks_is_null(bench):
    run = bench.run(*WORK, env=COUNTERS)
    run.assert_whole()
    assert run.rows("SELECT DISTINCT dram_read, warps, l1, float64 FROM gpu_counters") == [
        (0.9, 0.01, 0.01, None)
    ]
    first, last = run.rows("SELECT min(start_ns), max(end_ns) FROM kernels")[0]
    assert run.value("SELECT min(start_ns) FROM gpu_counters") < first + 1_000_000
    assert run.value("SELECT max(end_ns) FROM gpu_counters") > last - 1_000_000
    assert bench.report("trace.db", "kernels")["rows"][0]["limit"] == "memory"


def test_counters_are_off_unless_asked_for_and_nvml_may_be_missing(bench):
    run = bench.run(*WORK)
    run.assert_whole()
    assert (run.count("gpu_counters"), run.count("gpu_clocks")) == (0, 0)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"STANDIN_COUNTERS": "35"}, "NVreg_RestrictProfilingToAdminUsers=0"),
        ({"STANDIN_COUNTERS": "26"}, "dcgmi profile --pause"),
        ({"STANDIN_COUNTERS": "27"}, "a newer libcupti"),
        ({"STANDIN_CUPTI": "12"}, "older than CUDA 12.6"),
    ],
)
def test_without_counters_the_trace_goes_on_and_says_why(bench, variables, words):
    run = bench.run(*WORK, env=COUNTERS | variables)
    assert words in run.told("counters_unavailable")
    assert (run.count("kernels"), run.count("gpu_counters"), run.losses()) == (4, 0, {})
    assert "--counters" not in bench.analyze("trace.db", "summary").stdout


def test_a_shared_gpu_is_told_of(bench):
    run = bench.run(*WORK, env=COUNTERS | with_nvml(bench) | {"STANDIN_GPU_USERS": "2"})
    assert "other processes" in run.told("counters_shared")


def test_only_a_capture_has_counters(bench):
    run = bench.run(*WORK, env=COUNTERS | {"GPUINJECT_CAPTURE": "profiler-api"})
    assert run.count("gpu_counters") == 0


@pytest.mark.parametrize(("setting", "rows"), [("on", [(1000, 2000, 3000, None, 64)]), ("off", [])])
def test_clocks(bench, setting, rows):
    run = bench.start(
        "launch count=1 ns=1000", "print", "pause", env=with_nvml(bench) | {"GPUINJECT_CLOCKS": setting}
    )
    run.read_line()
    run.wait_until("SELECT count(*) FROM " + ("gpu_clocks" if rows else "kernels"))
    run.resume()
    run.finish().assert_whole()
    assert run.rows("SELECT DISTINCT sm_mhz, max_sm_mhz, memory_mhz, watts, reasons FROM gpu_clocks") == rows
