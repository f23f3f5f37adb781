"""check passes only what it has measured to be within the limits."""

import json

import pytest
from support.analyzer import ROOT, error, run
from support.programs import round_trips, training
from support.simulator import MS, Program


def broken(trace, *options):
    """The messages of the checks that failed; there must be some."""
    result = json.loads(run(trace, "check", *options, "--format", "json", status=1).stdout)
    assert not result["passed"]
    return {row["check"]: row["message"] for row in result["rows"] if not row["passed"]}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """20 steps of 1 ms on the host, then 2.1 ms on the GPU in 2 launches, and a wait."""
    return training().on_another_host().save(tmp_path_factory.mktemp("check") / "trace.db")


@pytest.mark.parametrize(
    ("option", "enough", "too_little"),
    [
        ("--max-gpu-idle", "34%", "30%"),
        ("--max-stall-time", "43ms", "41ms"),
        ("--max-stall-time", "70%", "65%"),
        ("--max-stall-idle", "21ms", "18ms"),
        ("--max-waits-per-step", "1", "0"),
        ("--max-launches-per-step", "2", "1.9"),
        ("--max-step-time", "3.2ms", "3ms"),
        ("--max-wall-time", "63ms", "61ms"),
    ],
)
def test_each_limit_holds_and_breaks(trace, option, enough, too_little):
    assert "Passed 2 checks" in run(trace, "check", option, enough).stdout
    assert list(broken(trace, option, too_little)) == [option[2:]]
    assert f"over the limit of {too_little}" in run(trace, "check", option, too_little, status=1).stdout


def test_a_slowdown_is_per_step_and_explained(trace, tmp_path):
    slower = training(steps=8, kernel=2_500_000).save(tmp_path / "slower.db")
    run(slower, "check", "--baseline", trace, "--max-slowdown", "17%")
    message = broken(slower, "--baseline", trace, "--max-slowdown", "15%")["max-slowdown"]
    assert "+16.1%" in message
    assert "gemm takes 2.00 ms → 2.50 ms" in message
    run(trace, "check", "--baseline", slower, "--max-slowdown", "0%")
    run(trace, "check", "--baseline", trace, "--max-slowdown", "0%")


def test_a_forbidden_cause(tmp_path):
    path = round_trips().save(tmp_path / "trace.db")
    run(path, "check", "--forbid", "page_faults,late_rank")
    assert "Found round_trips" in broken(path, "--forbid", "page_faults,round_trips")["forbid"]


def killed():
    program = training()
    program.file.rows["raw_process"][0]["complete"] = 0
    return program


def lossy():
    program = training()
    program.file.add("raw_loss", process_id=program.process, kind="dropped", count=3)
    return program


def only_failed_launches():
    program = Program()
    program.copy("HtoD", 1024)
    program.call("cudaLaunchKernel", result=9)
    return program


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (killed, "incomplete"),
        (lossy, "Lost 3 records"),
        (Program, "empty"),
        (only_failed_launches, "No kernel ran"),
    ],
)
def test_an_unusable_trace_or_baseline_never_passes(trace, tmp_path, make, reason):
    bad = make().save(tmp_path / "bad.db")
    assert reason in broken(bad)["trace"]
    assert reason in broken(trace, "--baseline", bad, "--max-slowdown", "1000000%")["baseline"]


def test_a_filter_that_leaves_no_kernel_does_not_pass(trace):
    assert "empty" in broken(trace, "--kernel", "absent")["trace"]


def test_a_limit_per_step_fails_without_steps(trace, tmp_path):
    program = Program()
    program.launch("solve", 1 * MS)
    once = program.save(tmp_path / "once.db")
    assert "no steps" in broken(once, "--max-waits-per-step", "100")["max-waits-per-step"]
    against = ["--baseline", trace, "--max-slowdown", "10%"]
    assert "no steps" in broken(once, *against, "--per", "step")["max-slowdown"]


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("torch-tiny_launches.slow", ["--max-launches-per-step", "10"]),
        ("torch-tiny_launches.slow", ["--max-step-time", "100us"]),
        ("question1.slow", ["--max-waits-per-step", "2"]),
    ],
)
def test_the_faulty_loop_does_not_pass_for_the_step(name, limit):
    (message,) = broken(ROOT / f"tests/recordings/twins/{name}.db.gz", *limit).values()
    assert "a loop inside a step" in message


def test_a_limit_per_step_says_which_steps(trace):
    assert "20 steps, marked by the range step" in run(trace, "check", "--max-waits-per-step", "1").stdout


def test_twice_the_work_is_a_slowdown(tmp_path):
    def program(times):
        made = Program()
        for name in "abcd" * times:
            made.launch(name, 10 * MS)
        return made

    once = program(1).on_another_host().save(tmp_path / "once.db")
    message = broken(program(2).save(tmp_path / "twice.db"), "--baseline", once, "--max-slowdown", "10%")
    assert "+100.0%" in message["max-slowdown"]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--max-slowdown", "10%"], "--baseline"),
        (["--baseline", "other.db"], "--max-slowdown"),
        (["--baseline", "absent.db", "--max-slowdown", "10%"], "absent.db"),
        (["--max-gpu-idle", "0.2"], "such as 10%"),
        (["--max-step-time", "5"], "with its unit"),
        (["--max-waits-per-step", "nan"], "a number"),
        (["--forbid", "round_trip"], "Did you mean 'round_trips'?"),
        (["--forbid", ""], "no cause"),
    ],
)
def test_wrong_usage_is_not_a_failed_check(trace, options, advice):
    assert advice in error(trace, "check", *options)
