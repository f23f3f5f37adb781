"""The five questions, from a real program to the first screen."""

import pytest

both_loads = pytest.mark.parametrize("load", ["injection", "preload"])

# Kernels, copies and launch calls, warm-up included.
KNOWN = {
    "question1.slow": (2100, 2100, 2100),
    "question2.slow": (210, 42, 210),
    "question3.failed": (0, 204, 102),
    "question4": (216, 0, 216),
    "question5": (4502, 0, 4502),
}


def calls(traced, name):
    return traced.value("SELECT count(*) FROM api_calls WHERE name = ?", name)


@both_loads
@pytest.mark.parametrize("case", KNOWN)
def test_counts_are_exact(trace, cuda_program, case, load):
    traced = trace([cuda_program("questions"), case], load)
    kernels, copies = (traced.value(f"SELECT count(*) FROM {view}") for view in ("kernels", "memcpys"))
    assert (kernels, copies, calls(traced, "cuLaunchKernel")) == KNOWN[case]
    traced.assert_nothing_lost()


def test_a_long_wait_polls_and_goes_to_another_thread(trace, cuda_program):
    traced = trace([cuda_program("questions"), "question2.slow"])
    assert calls(traced, "cuStreamQuery") == 42 * 257
    assert (
        traced.value("SELECT count(*) FROM api_calls WHERE name = 'cuStreamSynchronize' AND tid <> pid") == 42
    )


def test_getters_are_traced_only_on_request(trace, cuda_program):
    command = [cuda_program("questions"), "question2.slow"]
    assert calls(trace(command), "cuCtxGetCurrent") == 0
    assert calls(trace(command, env={"GPUINJECT_API": "all"}), "cuCtxGetCurrent") > 42 * 257


@both_loads
def test_kernels_of_a_child_process_are_found(trace, cuda_program, load):
    traced = trace([cuda_program("questions"), "question3.child"], load)
    assert traced.value("SELECT count(*) FROM kernels") == 0
    assert [row["calls"] for row in traced.report("histogram")["rows"]] == [20]


def test_run_prints_a_summary(trace, cuda_program):
    traced = trace([cuda_program("example")], "run")
    assert traced.stdout.startswith("heat after 25 steps")
    assert "read_sensor" in traced.stdout + traced.stderr
    traced.assert_nothing_lost()
