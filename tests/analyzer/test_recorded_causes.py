"""Verdicts, causes and savings on traces from a real GPU."""

import csv

import pytest
from support.analyzer import ROOT, report, shared_file, text

TWINS = ROOT / "tests" / "recordings" / "twins"

SHARED_ANSWERS = {
    "scalar-reads.slow": ("wait_bound", "round_trips"),
    "mid-reduction.slow": ("wait_bound", "early_wait"),
    "host-work.slow": ("host_bound", "host_work"),
    "pageable-async.slow": ("wait_bound", "pageable_copy"),
    "free-barrier.slow": ("wait_bound", "allocation_churn"),
    "tiny-launches.slow": ("launch_bound", "tiny_launches"),
    "full-queue.3000": ("gpu_bound", "full_queue"),
    "full-queue.500": ("gpu_bound", None),
    "harmless-sync": ("gpu_bound", None),
    "no-kernels": ("no_gpu_work", "failed_calls"),
    "registers": ("gpu_bound", "low_occupancy"),
    "torch-train.batch8": ("launch_bound", "tiny_launches"),
    "torch-train.batch512": ("gpu_bound", "no_tensor_cores"),
}

# The fix of the first also spares the slow first launch of each graph, and the others run whole libraries;
# docs/findings.md has the figures.
ROUGHLY_ESTIMATED = ("torch-graph_rebuild", "model-", "host-", "array-")
# Ten workers still fall behind this GPU, so these fixes remove only most of the wait.
PARTLY_FIXED = ("host-few_workers", "host-loader_in_loop")


def times_in(folder):
    with (folder / "times.tsv").open() as table:
        return {row["trace"]: row for row in csv.DictReader(table, delimiter="\t")}


def first_cause(result):
    return result["findings"][0]["root"] if result["findings"] else None


def check_twins(slow, fixed, tolerance=0.15, partly_fixed=False):
    planted = slow["findings"][0]
    measured = slow["wall_ns"] - fixed["wall_ns"]
    if planted["saving_kind"] == "at_least":
        assert measured / 2 < planted["saving_ns"] < measured
    elif planted["saving_ns"] is not None:
        assert planted["saving_ns"] == pytest.approx(measured, rel=tolerance)
    left = [f["saving_ns"] or f["concerned_ns"] for f in fixed["findings"] if f["root"] == planted["root"]]
    if partly_fixed:
        assert sum(left) > 0
        assert planted["saving_ns"] - sum(left) == pytest.approx(measured, rel=0.05)
    else:
        assert sum(left) <= fixed["wall_ns"] / 10


@pytest.mark.parametrize("name", SHARED_ANSWERS)
def test_nsight_systems_traces(name):
    def summary(trace):
        return report(shared_file(f"traces/causes/{trace}.sqlite.gz"), "summary", "--range", "run")

    result = summary(name)
    assert (result["verdict"]["kind"], first_cause(result)) == SHARED_ANSWERS[name]
    if name.endswith(".slow"):
        check_twins(result, summary(name.replace(".slow", ".fixed")))


def test_torch_profiler_trace():
    assert (
        report(shared_file("traces/causes/torch-train.batch8.json.gz"))["verdict"]["kind"] == "launch_bound"
    )


@pytest.mark.parametrize(
    "name", [name[: -len(".slow")] for name in times_in(TWINS) if name.endswith(".slow")]
)
def test_our_own_twins(name):
    slow, fixed = (
        report(TWINS / f"{name}.{twin}.db.gz", "summary", "--range", "run") for twin in ("slow", "fixed")
    )
    assert first_cause(slow) == times_in(TWINS)[f"{name}.slow"]["cause"]
    check_twins(slow, fixed, 0.25 if name.startswith(ROUGHLY_ESTIMATED) else 0.15, name in PARTLY_FIXED)


@pytest.mark.parametrize("name", times_in(TWINS))
def test_the_replay_retraces_a_real_trace_and_the_summary_fits_a_screen(name):
    result = report(TWINS / f"{name}.db.gz", "whatif", "--start", "0")
    assert result["replayed_ns"] == pytest.approx(result["measured_ns"], rel=0.01)
    lines = text(TWINS / f"{name}.db.gz").splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("question1.slow", ["round trips", "getindex"]),
        ("question2.slow", ["take turns", "outside CUDA"]),
        ("question3.failed", ["No kernel ran", "launches failed"]),
        ("question4", ["registers", "occupancy", "ncu "]),
        ("question5", ["nothing to fix on the host", "once the queue is full"]),
    ],
)
def test_the_first_screen_answers_the_question(name, words):
    screen = " ".join(text(TWINS / f"{name}.db.gz").split())
    assert [word for word in words if word not in screen] == []
