"""The commands cluster and digest, on jobs whose faults are planted."""

import gzip
import json
import math
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from support import analyzer, foreign_traces
from support.job import ALL_REDUCE, Job
from support.simulator import MS, US, Program


def cluster(folder, *options):
    return analyzer.report(folder, "cluster", *options)


def slow(report):
    return {row["rank"]: row["reason"] for row in report["slow_ranks"]}


def problems(report):
    return "\n".join(row["problem"] for row in report["left_out"])


@pytest.mark.parametrize("ranks", [2, 3, 16])
def test_a_slow_gpu_is_named_with_what_it_costs(tmp_path, ranks):
    report = cluster(Job(ranks, slower_gpu={1: 1.5}).save(tmp_path))
    assert slow(report) == {1: "gpu_work"}
    # 2 ms in each step but the first.
    assert report["slow_ranks"][0]["late_ns"] == pytest.approx(19 * 2 * MS, rel=0.03)
    assert "rank 1 on node0" in report["sentence"]
    assert not any(host["slow"] for host in report["hosts"])


def test_a_late_host_is_told_from_a_slow_gpu(tmp_path):
    job = Job(24, host_delay=dict.fromkeys(range(8, 16), 2 * MS), slower_gpu={20: 1.3})
    report = cluster(job.save(tmp_path))
    assert slow(report) == {**dict.fromkeys(range(8, 16), "host"), 20: "gpu_work"}
    assert [host["host"] for host in report["hosts"] if host["slow"]] == ["node1"]
    assert "Slow host: node1 (8 of its 8 ranks)" in analyzer.text(tmp_path, "cluster")


@pytest.mark.parametrize(
    "job",
    [
        Job(32),
        Job(32, noise=0.2),
        Job(8, pause={(3, 0): 500 * MS}),
        Job(8, pause={(0, 10): 500 * MS}),
        Job(16, clock_ahead={1: 3000 * MS}),
        Job(16, collectives=False),
    ],
    ids=["even", "noisy", "late start", "one pause", "wrong clock", "no collectives"],
)
def test_no_rank_is_blamed_without_cause(tmp_path, job):
    report = cluster(job.save(tmp_path))
    assert slow(report) == {}
    assert report["sentence"] == "No rank is slower than the others."


def test_the_neighbours_that_wait_for_a_slow_rank_are_not_blamed(tmp_path):
    assert slow(cluster(Job(16, group_size=4, slower_gpu={6: 1.4}).save(tmp_path))) == {6: "gpu_work"}


def test_ranks_that_stop_at_different_steps_are_still_compared(tmp_path):
    job = Job(4, steps=300, layers=1, slower_gpu={2: 1.5}, last_step={0: 250, 3: 280})
    assert slow(cluster(job.save(tmp_path))) == {2: "gpu_work"}


def test_with_no_collectives_steps_are_compared_and_clocks_left_alone(tmp_path):
    report = cluster(Job(16, collectives=False, slower_gpu={9: 1.5}).save(tmp_path))
    assert slow(report) == {9: "longer_steps"}
    assert report["clocks"]["method"] == "host_clocks"
    assert [host["clock_ahead_ns"] for host in report["hosts"] if host["host"] == "node1"] == [None]


def test_the_steps_of_different_programs_are_not_compared(tmp_path):
    for pid, (kernel, duration) in enumerate([("train", 9 * MS), ("evaluate", 1 * MS)], 1):
        program = Program(pid=pid, run_id="job")
        for _ in range(20):
            with program.range("step"):
                program.launch(kernel, duration)
                program.sync()
        program.save(tmp_path / f"{kernel}.db")
    report = cluster(tmp_path)
    assert [row["steps"] for row in report["ranks"]] == [20, 20]
    assert slow(report) == {} and "cannot be compared" in report["sentence"]


def test_clocks_are_aligned_by_the_ends_of_collectives(tmp_path):
    ahead = {0: 0, 1: 2500 * MS, 2: -40 * MS}
    true = cluster(Job(24, slower_gpu={9: 1.2}).save(tmp_path / "true"))
    report = cluster(Job(24, slower_gpu={9: 1.2}, clock_ahead=ahead).save(tmp_path / "skewed"))
    assert report["clocks"]["method"] == "collective_ends"
    assert {host["host"]: host["clock_ahead_ns"] for host in report["hosts"]} == {
        f"node{number}": offset for number, offset in ahead.items()
    }
    assert report["wall_ns"] == true["wall_ns"]
    assert slow(report) == {9: "gpu_work"}


def test_a_finding_of_all_ranks_is_shared_and_one_of_a_few_is_not(tmp_path):
    report = cluster(Job(4, fetches=100, host_delay={2: 5 * MS}).save(tmp_path))
    findings = {row["cause"]: row for row in report["findings"]}
    assert (findings["round_trips"]["ranks"], findings["round_trips"]["shared"]) == (4, True)
    alone = [row for row in report["findings"] if not row["shared"]]
    assert alone and all(row["typical_file"].endswith("rank2.db") for row in alone)


def test_counts_and_totals_equal_those_of_the_full_reports(tmp_path):
    report = cluster(Job(6, noise=0.2, fetches=3).save(tmp_path))

    def exact(rows):
        return {row["name"]: [row[key] for key in ("calls", "total_ns", "min_ns", "max_ns")] for row in rows}

    assert exact(report["kernels"]) == exact(analyzer.report(tmp_path, "kernels")["rows"])
    assert exact(report["calls"]) == exact(analyzer.report(tmp_path, "api")["rows"])
    assert exact(report["kernels"])[ALL_REDUCE][0] == 6 * 20
    assert [row["calls"] for row in report["transfers"]] == [6 * 20 * 3]


@pytest.mark.parametrize("widest", [2, 5, 10])
def test_quantiles_keep_their_stated_error(tmp_path, widest):
    chance = random.Random(widest)
    durations = [round(10 ** chance.uniform(0, widest)) for _ in range(3000)]
    for rank in range(3):
        program = Program(pid=rank + 1, rank=rank, run_id="job")
        for duration in durations[rank::3]:
            program.launch("work", duration)
        program.save(tmp_path / f"{rank}.db")
    report = cluster(tmp_path)
    assert report["quantile_relative_error"] < 0.01
    for key, percent in (("median_ns", 50), ("p90_ns", 90), ("p99_ns", 99)):
        true = sorted(durations)[math.ceil(len(durations) * percent / 100) - 1]
        assert report["kernels"][0][key] == pytest.approx(true, rel=report["quantile_relative_error"])


def test_a_digest_does_not_grow_with_the_records(tmp_path):
    sizes = []
    for steps in (256, 256 * 16):
        folder = Job(1, steps=steps, layers=1).save(tmp_path / str(steps))
        sizes.append(len(analyzer.text(folder, "digest", "-o", "-")))
    assert sizes[1] < 1.25 * sizes[0] < 32_000


def test_digests_of_files_and_of_folders_merge_to_the_same_answer(tmp_path):
    traces = Job(6, ranks_per_host=2, slower_gpu={4: 1.5}, fetches=40).save(tmp_path / "traces")
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    second.mkdir()
    for rank in range(6):
        folder = first if rank % 2 else second
        analyzer.run(traces / f"trace.rank{rank}.db", "digest", "-o", folder / f"{9 - rank}.digest")
    analyzer.run(first, "digest", "-o", second / "odd ranks")
    assert cluster(second) == cluster(traces) == cluster(traces / "trace.rank3.db")


def test_digests_and_traces_in_one_folder_are_read_together(tmp_path):
    traces = Job(4, slower_gpu={1: 1.5}).save(tmp_path)
    for rank in range(3):
        analyzer.run(traces / f"trace.rank{rank}.db", "digest", "-o", traces / f"{rank}.digest")
    for rank in range(2):
        (traces / f"trace.rank{rank}.db").unlink()
    report = cluster(traces)
    assert (report["rank_count"], report["complete"], slow(report)) == (4, True, {1: "gpu_work"})


def test_unreadable_files_are_listed_and_the_rest_analysed(tmp_path):
    Job(8, slower_gpu={7: 1.5}).save(tmp_path)
    (tmp_path / "trace.rank2.db").write_bytes(b"")
    (tmp_path / "trace.rank3.db").write_text("quota exceeded")
    with closing(sqlite3.connect(tmp_path / "trace.rank4.db")) as database:
        database.execute("DROP TABLE raw_kernel")
    report = cluster(tmp_path)
    assert (report["rank_count"], report["complete"], slow(report)) == (5, False, {7: "gpu_work"})
    assert all(f"trace.rank{rank}.db" in problems(report) for rank in (2, 3, 4))
    assert "Nothing was read of ranks 2, 3, 4." in report["warnings"]
    assert "trace.rank3.db" in analyzer.text(tmp_path, "cluster")


def test_digests_that_do_not_belong_are_left_out(tmp_path):
    traces = Job(4).save(tmp_path / "traces")
    for rank in range(3):
        analyzer.run(traces / f"trace.rank{rank}.db", "digest", "-o", tmp_path / f"{rank}.digest")
    analyzer.run(traces / "trace.rank3.db", "digest", "--start", "10ms", "-o", tmp_path / "filtered.digest")
    whole = (tmp_path / "0.digest").read_text()
    (tmp_path / "copy.digest").write_text(whole)
    (tmp_path / "cut.digest").write_text(whole[:500])
    (tmp_path / "newer.digest").write_text(whole.replace("digest 2", "digest 3", 1))
    (tmp_path / "count.digest").write_text(whole.replace('"count":20', '"count":-1'))
    report = cluster(tmp_path)
    assert report["rank_count"] == 3
    for expected in (
        "copy.digest repeats rank 0",
        "cut.digest is a damaged digest",
        "count.digest is a damaged digest",
        "newer.digest was digested by another version",
        "filtered.digest was made with --start=10000000ns",
    ):
        assert expected in problems(report)
    assert "cannot be filtered" in analyzer.error(tmp_path, "cluster", "--end", "1s")


def test_a_folder_with_nothing_readable_is_refused(tmp_path):
    assert "holds no trace or digest" in analyzer.error(tmp_path, "cluster")
    assert "absent.db" in analyzer.error(tmp_path / "absent.db", "cluster")
    (tmp_path / "trace.db").write_text("text")
    assert "trace.db" in analyzer.error(tmp_path, "digest", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_digest_never_replaces_its_trace(tmp_path):
    trace = Job(1).save(tmp_path) / "trace.rank0.db"
    before = trace.read_bytes()
    assert "one of the files to read" in analyzer.error(trace, "digest", "-o", trace, "--force")
    assert trace.read_bytes() == before


def test_a_merged_file_and_gzipped_files_give_the_same_ranks(tmp_path):
    traces = Job(4, slower_gpu={3: 1.5}).save(tmp_path / "traces")
    analyzer.run(traces, "merge", "-o", tmp_path / "all.db")
    (tmp_path / "packed").mkdir()
    for trace in traces.iterdir():
        with trace.open("rb") as plain, gzip.open(tmp_path / "packed" / f"{trace.name}.gz", "wb") as packed:
            shutil.copyfileobj(plain, packed)
    answers = [
        [{**row, "file": None} for row in cluster(path)["ranks"]]
        for path in (traces, tmp_path / "all.db", tmp_path / "packed")
    ]
    assert answers[0] == answers[1] == answers[2]
    assert [row["slow"] for row in answers[0]] == [False, False, False, True]


def test_a_folder_of_torch_profiler_traces_is_a_job(tmp_path):
    for rank in range(3):
        (tmp_path / f"rank{rank}.pt.trace.json").write_text(json.dumps(foreign_traces.torch_trace(rank)))
    report = cluster(tmp_path)
    assert [row["rank"] for row in report["ranks"]] == [0, 1, 2]
    assert sum(row["calls"] for row in report["kernels"]) == sum(
        row["calls"] for row in analyzer.report(tmp_path, "kernels")["rows"]
    )


def test_filters_apply_to_each_file(tmp_path):
    for rank in range(3):
        program = Program(pid=rank + 1, rank=rank, run_id="job")
        program.launch("setup", 50 * US)
        program.sync()
        with program.range("train" if rank else "other"):
            program.launch("step", 50 * US)
        program.save(tmp_path / f"{rank}.db")
    report = cluster(tmp_path, "--range", "train")
    assert [(row["name"], row["calls"]) for row in report["kernels"]] == [("step", 2)]
    assert "0.db" in problems(report)


def test_choosing_kernels_does_not_hide_a_slow_rank(tmp_path):
    assert slow(cluster(Job(4, slower_gpu={1: 1.3}).save(tmp_path), "--kernel", "layer")) == {1: "gpu_work"}


def test_a_job_with_a_rank_missing_is_not_given_the_all_clear(tmp_path):
    Job(4, slower_gpu={1: 1.3}).save(tmp_path)
    (tmp_path / "trace.rank1.db").unlink()
    report = cluster(tmp_path)
    assert (report["complete"], report["sentence"]) == (
        False,
        "None is slow among the 3 ranks that can be compared.",
    )
