"""The real CUPTI: other clients of it, other versions of it, and its optional counters."""

import os

import pytest
from workloads import programs

# Other versions to try, such as those in the wheels of nvidia-cuda-cupti-cu12, separated by colons.
OTHER_CUPTIS = [path for path in os.environ.get("OTHER_CUPTIS", "").split(":") if path]


def notes(traced):
    return dict(traced.rows("SELECT code, message FROM notes"))


def beside_other_tool(trace, cuda_program, mode):
    cupti = str(programs.find_cupti())
    traced = trace([cuda_program("other_tool"), mode, cupti], env={"GPUINJECT_CUPTI": cupti}, timeout=30)
    assert "result: 200" in traced.stdout
    return traced


def test_earlier_subscriber_keeps_cupti_and_the_user_is_told(trace, cuda_program):
    traced = beside_other_tool(trace, cuda_program, "subscribe")
    assert "subscribed: 0" in traced.stdout
    assert notes(traced)["cupti_in_use"] in traced.stderr
    assert traced.value("SELECT complete FROM processes") == 0


def test_tool_that_takes_the_buffers_is_noticed(trace, cuda_program):
    traced = beside_other_tool(trace, cuda_program, "take-buffers")
    assert notes(traced)["buffers_taken"] in traced.stderr
    assert traced.value("SELECT count(*) FROM kernels") == 100
    assert traced.rows("SELECT kind FROM losses") == [("taken_over",)]


def test_unified_memory_is_counted_or_its_absence_explained(trace, cuda_program):
    traced = trace(
        [cuda_program("other_tool"), "managed"], env={"GPUINJECT_UNIFIED_MEMORY": "on"}, timeout=30
    )
    assert "result: 200" in traced.stdout
    print(notes(traced), traced.rows("SELECT kind, count(*), sum(amount) FROM unified_memory GROUP BY kind"))
    assert traced.value("SELECT count(*) FROM unified_memory") > 0 or "unified_memory_refused" in notes(
        traced
    )


@pytest.mark.skipif(not OTHER_CUPTIS, reason="OTHER_CUPTIS names no library")
@pytest.mark.parametrize("cupti", OTHER_CUPTIS or [None])
def test_other_version_of_cupti(trace, cuda_program, cupti):
    traced = trace([cuda_program("endings"), "capture"], env={"GPUINJECT_CUPTI": cupti}, timeout=30)
    assert traced.value("SELECT value FROM raw_fact WHERE name = 'cupti'") == cupti, traced.stderr
    assert notes(traced) == {}
    launched = "kernels k JOIN api_calls a USING (correlation_id) WHERE a.name = 'cudaLaunchKernel'"
    assert traced.value(f"SELECT count(k.duration_ns) FROM {launched}") == 536
    assert traced.value("SELECT count(*) FROM devices WHERE multiprocessors > 0") > 0
    traced.assert_nothing_lost()
