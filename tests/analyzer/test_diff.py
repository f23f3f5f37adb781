"""diff says whether a change helped, and why."""

import random

import pytest
from support.analyzer import ROOT, error, report, shared_file, text
from support.programs import round_trips, training
from support.simulator import MS, US, Program


@pytest.fixture
def pair(tmp_path):
    return lambda before, after: (
        before.on_another_host().save(tmp_path / "before.db"),
        "diff",
        after.save(tmp_path / "after.db"),
    )


def rows(result, kind):
    return [row for row in result["rows"] if row["kind"] == kind]


def reasons(result):
    return [row["reason"] for row in result["reasons"]]


def with_status(result, status):
    return [row["cause"] for row in result["findings"] if row["status"] == status]


def test_a_slower_kernel_is_named_with_its_registers(pair):
    result = report(*pair(training(registers=32), training(kernel=3 * MS, registers=96)))
    assert (result["result"], result["per"], result["change_ns"]) == ("slower", "step", 1 * MS)
    gemm, relu = rows(result, "gpu_work")
    assert (gemm["name"], gemm["share"], gemm["within_noise"]) == ("gemm", pytest.approx(1), False)
    assert relu["within_noise"]
    assert [(row["property"], row["before"], row["after"]) for row in result["launches"]] == [
        ("registers", "32", "96")
    ]
    assert "gemm takes 2.00 ms → 3.00 ms (registers 32 → 96)" in reasons(result)[0]


def test_less_host_work_is_named_by_its_range(pair):
    result = report(*pair(training(host=10 * MS), training(host=10 * US)))
    assert result["result"] == "faster"
    assert (result["before"]["verdict"], result["after"]["verdict"]) == ("host_bound", "gpu_bound")
    assert with_status(result, "went") == ["host_work"]
    assert "outside CUDA: the range prepare takes 10.0 ms → 10.0 µs" in reasons(result)[0]
    assert [row["name"] for row in rows(result, "range")] == ["prepare"]


def test_time_in_other_calls_is_not_blamed_on_a_call_that_waited(pair):
    def program(kernel, allocating):
        run = Program()
        for _ in range(10):
            with run.range("step"):
                run.call("cudaMalloc", allocating)
                run.launch("gemm", kernel)
                run.sync()
        return run

    result = report(*pair(program(2 * MS, 100 * US), program(4 * MS, 5 * MS)))
    assert reasons(result)[0].endswith("in other calls: cudaMalloc takes 100 µs → 5.00 ms.")


def test_waiting_is_told_apart_from_a_calls_own_time(pair):
    def program(host):
        run = Program()
        for _ in range(10):
            with run.range("step"):
                run.launch("gemm", 2 * MS)
                run.copy("HtoD", 1 << 20, host=host)
                run.work(1500 * US)
        return run

    reason = reasons(report(*pair(program("pageable"), program("pinned"))))[0]
    assert "waiting: cudaMemcpyAsync waits " in reason
    assert reason.endswith("→ 0 ns.")


@pytest.mark.parametrize("marked", [True, False])
def test_length_and_start_up_make_no_difference(pair, marked):
    result = report(*pair(training(20, marked=marked), training(70, marked=marked, start_up=900 * MS)))
    assert (result["per"], result["result"], result["differs"]) == ("step", "same", False)


def test_whole_runs_can_be_asked_for(pair):
    result = report(*pair(training(20), training(40)), "--per", "run")
    assert result["after_ns"] == pytest.approx(2 * result["before_ns"], rel=0.02)


def test_time_between_marked_steps_counts(pair):
    def program(between):
        run = Program()
        for _ in range(10):
            with run.range("step"):
                run.launch("gemm", 2 * MS)
                run.sync()
            run.work(between)
        return run

    assert report(*pair(program(0), program(1 * MS)))["change_ns"] == 1 * MS


@pytest.mark.parametrize(("shift", "result"), [(60 * US, "same"), (900 * US, "slower")])
def test_a_difference_within_the_noise_of_the_steps_is_marked(pair, shift, result):
    def noisy(kernel, seed):
        dice = random.Random(seed)
        return training(kernel=kernel, jitter=lambda: dice.randrange(-400 * US, 400 * US))

    words = pair(noisy(2 * MS, 1), noisy(2 * MS + shift, 2))
    assert report(*words)["result"] == result
    assert rows(report(*words), "gpu_work")[0]["within_noise"] == (result == "same")
    assert ("within the noise" in text(*words)) == (result == "same")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("triton_poi_fused_add_mul_3", "triton_poi_fused_add_mul_17"),
        ("void each<main::{lambda(int)#1}>(int)", "void each<main::{lambda(int)#4}>(int)"),
    ],
)
def test_names_that_a_rebuild_alters_are_matched(pair, before, after):
    result = report(*pair(training(name=before), training(name=after)))
    assert len(rows(result, "gpu_work")) == 2
    assert not result["differs"]


def test_another_kernel_is_a_difference_even_at_the_same_speed(pair):
    words = pair(training(name="gemm"), training(name="conv"))
    assert (report(*words)["result"], report(*words)["differs"]) == ("same", True)
    assert "No change in speed" in text(*words)


def test_a_finding_that_came(pair):
    assert "round_trips" in with_status(report(*pair(round_trips(trips=1), round_trips())), "came")


def test_runs_without_steps_are_compared_whole_and_say_so(pair):
    def once(duration, start_up):
        program = Program()
        program.call("cuInit", start_up)
        program.launch("solve", duration)
        program.sync()
        return program

    words = pair(once(10 * MS, 100 * MS), once(5 * MS, 300 * MS))
    assert report(*words)["change_ns"] == -5 * MS
    assert "neither run has steps" in text(*words)
    assert "NVTX" in error(*words, "--per", "step")


def test_warns_of_an_incomplete_run(pair):
    assert report(*pair(training(), Program(complete=0)))["warnings"][0].startswith("after: Incomplete")


def twin(name):
    return shared_file(f"traces/causes/{name}.sqlite.gz")


@pytest.mark.parametrize("options", [[], ["--range", "run"]], ids=["whole", "range"])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("scalar-reads", "round_trips"),
        ("mid-reduction", "early_wait"),
        ("host-work", "host_work"),
        ("pageable-async", "pageable_copy"),
        ("free-barrier", "allocation_churn"),
        ("tiny-launches", "tiny_launches"),
    ],
)
def test_names_the_change_between_real_twins(name, cause, options):
    slow, fixed = twin(f"{name}.slow"), twin(f"{name}.fixed")
    result = report(slow, "diff", fixed, *options)
    assert result["result"] == "faster"
    assert with_status(result, "went")[0] == cause
    table = [line.split("\t") for line in shared_file("traces/causes/times.tsv").read_text().splitlines()]
    traced = {row[0]: row[2] for row in table}
    speed_up = float(traced[f"{name}.slow"]) / float(traced[f"{name}.fixed"])
    assert result["before_ns"] / result["after_ns"] == pytest.approx(speed_up, rel=0.25)
    back = report(fixed, "diff", slow, *options)
    assert (back["result"], with_status(back, "came")[0]) == ("slower", cause)


def test_a_longer_queue_is_no_slower_per_step():
    result = report(
        twin("full-queue.500"), "diff", twin("full-queue.3000"), "--range", "run", "--per", "step"
    )
    assert (result["per"], result["result"], with_status(result, "came")) == ("step", "same", ["full_queue"])


def test_a_larger_batch_is_more_gpu_work():
    result = report(twin("torch-train.batch8"), "diff", twin("torch-train.batch512"), "--range", "run")
    assert (result["before"]["verdict"], result["after"]["verdict"]) == ("launch_bound", "gpu_bound")
    assert reasons(result)[0].startswith("The GPU is busy more")
    assert "blocks" in {row["property"] for row in result["launches"]}


def test_the_kernels_of_two_tools_are_matched():
    by_torch = shared_file("traces/causes/torch-train.batch8.json.gz")
    result = report(twin("torch-train.batch8"), "diff", by_torch)
    assert result["per"] == "step"
    work = rows(result, "gpu_work")
    matched = sum(min(row["before_calls"], row["after_calls"]) for row in work)
    assert matched > 0.9 * sum(row["before_calls"] for row in work)


def recorded(name):
    return ROOT / "tests/recordings/twins" / f"{name}.db.gz"


def recorded_times():
    _, *lines = (ROOT / "tests/recordings/twins/times.tsv").read_text().splitlines()
    return {name: float(traced) for name, _, _, traced in (line.split("\t") for line in lines)}


TIMES = recorded_times()
SPEED_UPS = {
    name.removesuffix(".slow"): time / TIMES[name.replace(".slow", ".fixed")]
    for name, time in TIMES.items()
    if name.endswith(".slow")
}


@pytest.mark.parametrize("name", [name for name, speed_up in SPEED_UPS.items() if speed_up > 1.1])
def test_recorded_twins_are_faster_when_fixed(name):
    result = report(recorded(f"{name}.slow"), "diff", recorded(f"{name}.fixed"))
    assert result["result"] == "faster"
    # The recorded times include the warm-up steps, and these do not.
    assert result["before_ns"] / result["after_ns"] == pytest.approx(SPEED_UPS[name], rel=0.4)
    assert reasons(result)


def test_steps_that_the_user_insists_on_come_with_a_warning():
    words = (recorded("question1.fixed"), "diff", recorded("question1.slow"), "--per", "step")
    assert "They may not be the same steps" in " ".join(text(*words).split())


def test_steady_gpu_work_is_not_lost_in_the_hosts_noise(pair):
    def noisy(kernel):
        dice, program = random.Random(kernel), Program()
        for _ in range(20):
            with program.range("step"):
                program.work(dice.randrange(4 * MS))
                program.launch("gemm", kernel)
                program.sync()
        return program

    budgets = report(*pair(noisy(800 * US), noisy(400 * US)))["budgets"]
    assert [row["within_noise"] for row in budgets if row["part"] == "gpu_busy"] == [False]


def test_batching_is_not_taken_for_a_shorter_run(pair):
    def program(trips, kernel):
        run = Program()
        for _ in range(trips):
            run.launch("getindex", kernel)
            run.copy("DtoH", 8, blocking=True)
        return run

    result = report(*pair(program(2000, 1 * US), program(20, 4 * US)))
    assert (result["per"], result["result"]) == ("run", "faster")


def test_overlap_is_named_as_the_reason(pair):
    def program(streams):
        run = Program()
        for _ in range(10):
            with run.range("step"):
                for stream in streams:
                    run.launch("part", 1 * MS, stream=stream)
                run.sync()
        return run

    assert "overlaps more" in reasons(report(*pair(program([20, 20]), program([20, 21]))))[0]


@pytest.mark.parametrize(
    "source",
    [
        lambda: recorded("torch-round_trips.slow"),
        lambda: recorded("question3.failed"),
        lambda: twin("scalar-reads.slow"),
        lambda: twin("registers"),
        lambda: shared_file("traces/nsys/two-gpu-before.sqlite.gz"),
        lambda: shared_file("traces/torch-profiler/cpu-only.json.gz"),
    ],
)
def test_a_trace_does_not_differ_from_itself(source):
    result = report(source(), "diff", source())
    assert (result["differs"], result["reasons"], result["launches"]) == (False, [], [])
    assert all(row["change_ns"] == 0 and row["within_noise"] for row in result["rows"])
    assert result["sentence"].startswith("No difference")


def test_two_stretches_of_equal_length_are_compared_by_their_steps():
    """Both are 300 ms long. The first holds 68 attention kernels and the second 60."""
    before, after = (shared_file(f"traces/nsys/two-gpu-{side}.sqlite.gz") for side in ("before", "after"))
    result = report(before, "diff", after)
    assert result["result"] == "slower"
    assert result["after_ns"] / result["before_ns"] == pytest.approx(68 / 60, rel=0.04)
    assert reasons(result)[0].startswith("The GPU idles more")
    assert "nccl" in rows(result, "gpu_work")[0]["short_name"]


def test_runs_of_different_lengths_give_the_step_and_the_total(pair):
    result = report(*pair(training(20), training(70)))
    assert result["total_after_ns"] == pytest.approx(3.5 * result["total_before_ns"], rel=0.05)
    assert result["sentence"].startswith("Each step takes as long")
    assert result["sentence"].endswith("with 20 → 70 steps.")


def test_a_chosen_range_that_occurs_once_is_compared_whole(pair):
    def solve(iterations):
        program = Program()
        with program.range("solve"):
            for _ in range(iterations):
                program.launch("relax", 2 * MS)
                program.sync()
        return program

    result = report(*pair(solve(20), solve(40)), "--range", "solve")
    assert (result["per"], result["result"]) == ("run", "slower")


def test_slow_steps_that_recur_are_no_noise(pair):
    pauses = iter([0] * 7 + [60 * MS] + [0] * 7 + [60 * MS] + [0] * 4)
    assert report(*pair(training(), training(jitter=lambda: next(pauses))))["result"] == "slower"


def test_fewer_and_larger_steps_are_compared_whole(pair):
    result = report(*pair(training(80, blocks=1000), training(20, kernel=3 * MS, blocks=4000)))
    assert (result["per"], result["result"]) == ("run", "faster")


def test_a_finding_that_went_shows_its_saving_beside_the_one_that_came(pair):
    result = report(*pair(training(host=10 * MS), training(host=5 * US)))
    (went,) = (reason for reason in reasons(result) if " went" in reason)
    assert went.endswith("It was to save 10.0 ms a step, and the time fell by 10.0 ms.")
