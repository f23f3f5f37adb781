"""summary, ranks and cluster name the same late rank and the same clocks."""

from pathlib import Path

import pytest
from support.analyzer import report, run, shared_file
from support.job import Job
from support.simulator import MS, US


def late_ranks(path):
    """The pid that each of the three calls late, or None."""
    findings = [row for row in report(path, "summary")["findings"] if row["cause"] == "late_rank"]
    ranks = report(path, "ranks")
    arrivals = [row for row in ranks["arrivals"] if row["name"] == ranks["late_rank"]]
    return [
        rows[0]["pid"] if rows else None
        for rows in (findings, arrivals, report(path, "cluster")["slow_ranks"])
    ]


@pytest.mark.parametrize(("name", "pid"), [("two-gpu-before", 145), ("two-gpu-after", 148)])
def test_real_jobs(name, pid):
    assert late_ranks(shared_file(f"traces/nsys/{name}.sqlite.gz")) == [pid] * 3


def test_one_slip_of_a_real_rank_is_no_late_rank(tmp_path):
    for rank in range(2):
        (tmp_path / f"{rank}.json.gz").symlink_to(
            shared_file(f"traces/torch-profiler/sampled-rank-{rank}.json.gz")
        )
    assert late_ranks(tmp_path) == [None] * 3


JOBS = {
    "even": (Job(4), None),
    "noisy": (Job(8, noise=0.2), None),
    "one pause": (Job(4, pause={(1, 10): 500 * MS}), None),
    "slow GPU": (Job(4, slower_gpu={2: 1.3}), 2),
    "slow host": (Job(2, host_delay={1: 1 * MS}), 1),
    "neighbours": (Job(8, group_size=4, slower_gpu={6: 1.4}), 6),
    "long": (Job(3, steps=1200, layers=1, slower_gpu={1: 1.3}), 1),
    "long with a pause": (Job(3, steps=1200, layers=1, pause={(1, 611): 500 * MS}), None),
    "long with neighbours": (Job(8, steps=150, group_size=4, slower_gpu={6: 1.4}), 6),
}


@pytest.mark.parametrize(("job", "rank"), JOBS.values(), ids=JOBS)
def test_generated_jobs(tmp_path, job, rank):
    assert late_ranks(job.save(tmp_path)) == [None if rank is None else 1000 + rank] * 3


def test_ranks_that_take_turns_are_a_finding_that_names_none(tmp_path):
    (finding,) = report(Job(8, noise=0.2).save(tmp_path))["findings"]
    assert (finding["cause"], finding["saving_ns"]) == ("uneven_ranks", None)


@pytest.mark.parametrize("steps", [20, 1000])
@pytest.mark.parametrize("late_starter", [0, 1])
@pytest.mark.parametrize("ahead", [0, 7 * MS, -2500 * MS])
def test_a_trace_that_starts_late_is_no_clock_offset(tmp_path, steps, late_starter, ahead):
    job = Job(2, steps, ranks_per_host=1, first_step={late_starter: 3}, clock_ahead={1: ahead})
    folder = job.save(tmp_path)
    by_ranks = {row["rank"]: row["clock_offset_ns"] for row in report(folder, "ranks")["arrivals"]}
    by_cluster = {row["host"]: row["clock_ahead_ns"] for row in report(folder, "cluster")["hosts"]}
    assert (by_ranks, by_cluster) == ({0: 0, 1: ahead}, {"node0": 0, "node1": ahead})
    assert report(folder)["wall_ns"] == pytest.approx(report(folder, "cluster")["wall_ns"], abs=1 * US)


@pytest.mark.parametrize(("ahead", "found"), [(0, 0), (2500 * MS, None)])
def test_samples_of_windows_that_only_overlap_give_the_offset_or_none(tmp_path, ahead, found):
    job = Job(2, 1500, ranks_per_host=1, first_step={1: 333}, last_step={0: 1211}, clock_ahead={1: ahead})
    hosts = {row["host"]: row["clock_ahead_ns"] for row in report(job.save(tmp_path), "cluster")["hosts"]}
    assert hosts["node1"] in (found, ahead)


def test_a_digest_of_version_1_is_still_read():
    answer = report(Path(__file__).parents[1] / "formats" / "v1.digest", "cluster")
    assert [(row["rank"], row["reason"]) for row in answer["slow_ranks"]] == [(2, "gpu_work")]
    assert {row["host"]: row["clock_ahead_ns"] for row in answer["hosts"]} == {"node0": 0, "node1": 40 * MS}


def test_digests_give_the_answer_of_their_traces(tmp_path):
    traces = Job(4, 600, ranks_per_host=2, layers=1, slower_gpu={3: 1.5}).save(tmp_path / "traces")
    run(traces, "digest", "-o", tmp_path / "job.digest")
    assert report(tmp_path / "job.digest", "cluster") == report(traces, "cluster")
