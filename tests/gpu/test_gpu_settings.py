"""Every setting of the tracer keeps all calls and all work of three windows, and a capture keeps nothing else."""

import re
import subprocess

import pytest
from workloads import programs

ROUNDS = 100
CALLS = ("cuMemcpyDtoHAsync", "cudaStreamSynchronize")
# Starting CUDA can take seconds, and a delay or a duration counts from then.
START_UP_MS = 4000
IN_TEST_OF_SERVERS = {"--sample"}
# The flags, the program's arguments, the windows recorded, and how often the work outside them is.
CASES = [
    ([], [], 3, 5),
    (["--output", "trace.db", "--run", "named", "--quiet"], [], 3, 5),
    (["--api", "all"], [], 3, 5),
    (["--stacks", "all"], [], 3, 5),
    (["--operators", "off"], [], 3, 5),
    (["--operators", "all", "--tensors"], [], 3, 5),
    (["--stacks", "off"], [], 3, 5),
    (["--graphs", "whole"], [], 3, 5),
    (["--graphs", "sampled"], [], 3, 5),
    (["--clocks", "off", "--thread-states", "off"], [], 3, 5),
    (["--counters"], [], 3, 5),
    (["--counters", "--capture-range", "window"], [], 3, 0),
    (["--unified-memory"], [], 3, 5),
    (["--max-size", "100MB", "--queue-size", "1MB", "--overflow", "drop"], [], 3, 5),
    (["--journal", "wal"], [], 3, 5),
    (["--journal", "rollback", "--cupti", programs.find_cupti()], [], 3, 5),
    (["--capture", "profiler-api"], [], 3, 0),
    (["--capture", "profiler-api", "--graphs", "whole", "--api", "all"], [], 3, 0),
    (["--capture-range", "window"], [], 3, 0),
    (["--capture-range", "window", "--graphs", "whole"], [], 3, 0),
    (["--capture-range", "window", "--graphs", "sampled"], [], 3, 0),
    (["--capture-range", "window/2", "--stacks", "off"], [], 1, 0),
    (["--keep-last", "1min", "--keep-slow", "win*/1ms", "--max-slow", "2"], [], 3, 5),
    (["--delay", f"{START_UP_MS}ms"], [START_UP_MS], 3, 4),
    (["--duration", f"{START_UP_MS}ms"], [0, START_UP_MS], 3, 4),
    (["--duration", f"{START_UP_MS}ms", "--graphs", "whole"], [0, START_UP_MS], 3, 4),
]


@pytest.mark.parametrize(("flags", "pauses", "windows", "outside"), CASES, ids=str)
def test_calls_and_work_are_exact(trace, cuda_program, binaries, flags, pauses, windows, outside):
    traced = trace([binaries.analyzer, "run", *flags, "--", cuda_program("windows"), *pauses], load="none")
    calls = dict(traced.rows("SELECT name, count(*) FROM api_calls GROUP BY name"))
    assert [calls.get(name) for name in CALLS] == [windows * ROUNDS] * len(CALLS)
    assert calls.get("cudaMemsetAsync", 0) == outside
    assert calls["cudaGraphLaunch"] == windows * ROUNDS + outside
    launched = """SELECT count(*) FROM (SELECT name, correlation_id FROM kernels UNION ALL
        SELECT 'inside', correlation_id FROM graph_runs) k JOIN api_calls USING (correlation_id) WHERE k.name LIKE ?"""
    assert traced.value(launched, "inside%") == 2 * windows * ROUNDS + outside
    assert traced.value(launched, "outside%") == outside
    assert traced.value("SELECT count(*) FROM memcpys") == windows * ROUNDS
    assert traced.value("SELECT count(*) FROM synchronizations WHERE kind = 'stream'") == windows * ROUNDS
    last_wait = traced.value("SELECT max(end_ns) FROM api_calls WHERE name LIKE '%Synchronize'")
    assert traced.value("SELECT max(end_ns) FROM kernels") < last_wait + 1_000_000
    traced.assert_nothing_lost()
    # Other tests may have the GPU, or its counters, at the same time.
    warnings = [each for each in traced.report("summary")["warnings"] if "hardware counters" not in each]
    assert [each.split(":")[0] for each in warnings] == ["Graphs were sampled"] * ("sampled" in flags)
    if "--clocks" in flags:
        assert (
            traced.value("SELECT (SELECT count(*) FROM gpu_clocks) + (SELECT count(*) FROM thread_states)")
            == 0
        )
    elif pauses:
        assert traced.value("SELECT min(sm_mhz) FROM gpu_clocks") > 0


def test_no_setting_is_left_out(binaries):
    text = subprocess.run(
        [binaries.analyzer, "run", "--help"], capture_output=True, text=True, check=True
    ).stdout
    settings = {
        flag
        for entry in re.split(r"\n(?=  -)", text)
        if "GPUINJECT_" in entry
        for flag in re.findall(r"--[a-z-]+", entry)[:1]
    }
    assert len(settings) > 10
    assert settings <= {flag for flags, *_ in CASES for flag in flags} | IN_TEST_OF_SERVERS
