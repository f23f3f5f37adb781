"""Profiling windows, and files that join ranks."""

import json

import pytest
from support.analyzer import report
from support.file_commands import analyze, refusal, rows, write_json
from support.foreign_traces import gpu_event, host_event, nsys_kernel, torch_steps, write_nsys

START, MINUTE = 10**12, 60 * 10**6


def rank_events(rank, start=START):
    return torch_steps(
        start, pid=500 + rank, device=rank, late=1500 * rank, last_kernel="ncclDevKernel_AllReduce"
    )


def write_rank(path, rank, start=START):
    header = {"distributedInfo": {"rank": rank}, "host_name": "node", "baseTimeNanoseconds": 10**18}
    return write_json(path, {**header, "traceEvents": rank_events(rank, start)})


def late_ranks(path, command="ranks"):
    return {
        row["rank"]: row["late_ns"] / 10**6
        for row in report(path, command)["rows" if command == "ranks" else "ranks"]
    }


@pytest.fixture
def windows(tmp_path):
    for name, start in [("a", START + 2 * MINUTE), ("b", START), ("c", START + MINUTE)]:
        write_json(tmp_path / f"{name}.json", torch_steps(start))
    return tmp_path


def test_windows_are_one_process_with_nothing_recorded_between(windows):
    summary = report(windows)
    assert (summary["processes"], summary["steps"], summary["kernels_run"]) == (1, 18, 72)
    assert (summary["verdict"]["kind"], summary["findings"], summary["warnings"]) == ("gpu_bound", [], [])
    assert (summary["gpu_busy_ns"], summary["gpu_idle_ns"]) == (18 * 4_960_000, 18 * 40_000)
    assert rows(windows, "SELECT count(*), max(queue_ns) < 5e6 FROM launches") == [(72, 1)]
    assert rows(windows, "SELECT (SELECT count(*) FROM threads), count(*) FROM streams") == [(1, 1)]
    assert rows(windows, "SELECT idle_ns < 18 * 40000 FROM sync_stalls") == [(1,)]
    assert "0.8% of the time" in analyze(windows, "gaps").stdout
    assert report(windows / "a.json")["steps"] == 6


def test_windows_count_once_beside_their_export_and_are_not_replaced(windows):
    analyze(windows, "export", "-o", windows / "all.db", "--redact")
    for path in (windows, windows / "all.db"):
        assert [report(path)[key] for key in ("processes", "kernels_run", "gpu_idle_ns")] == [
            1,
            72,
            18 * 40_000,
        ]
    assert "being read" in refusal(windows, "merge", "-o", windows / "c.json", "--force")


def test_a_window_that_is_cut_short_spares_the_later_ones(windows):
    (windows / "b.json").write_text((windows / "b.json").read_text()[:-20])
    summary = report(windows)
    assert (summary["processes"], summary["complete"], summary["steps"] >= 17) == (1, False, True)


def test_processes_with_one_pid_at_one_time_stay_apart(tmp_path):
    for start in (START, START + 100):
        write_json(tmp_path / f"{start}.json", torch_steps(start))
    assert report(tmp_path)["processes"] == 2


@pytest.mark.parametrize(("next_id", "processes"), [(2, 1), (1, 2)])
def test_exports_are_windows_only_if_their_ids_go_on(tmp_path, next_id, processes):
    for start, correlation in [(10**6, 1), (10**9, next_id)]:
        tables = {"CUPTI_ACTIVITY_KIND_KERNEL": [nsys_kernel(start, start + 500, correlation)]}
        write_nsys(tmp_path / f"{start}.sqlite", tables)
    assert report(tmp_path)["processes"] == processes


def test_each_rank_has_its_windows(tmp_path):
    for rank in range(2):
        for window in range(2):
            write_rank(tmp_path / f"{rank}.{window}.json", rank, START + window * MINUTE)
    assert late_ranks(tmp_path) == {0: 0, 1: 12 * 1.5}
    # It counts from the end of the first collective.
    assert late_ranks(tmp_path, "cluster") == {0: 0, 1: 11 * 1.5}
    assert [row["steps"] for row in report(tmp_path, "cluster")["ranks"]] == [12, 12]


def joined(spelling):
    return [
        {**event, "pid": spelling.format(rank=rank, pid=event["pid"])}
        for rank in range(2)
        for event in rank_events(rank)
    ]


@pytest.mark.parametrize(
    "spelling", ["[TP0{rank}] {pid}", "[TP00-PP0{rank}] {pid}", "rank{rank}_{pid}", "{pid} (Rank {rank})"]
)
def test_ranks_in_one_file_are_told_apart(tmp_path, spelling):
    events = sorted(joined(spelling), key=lambda event: event["ts"])
    path = write_json(tmp_path / "all.json", {"distributedInfo": {"rank": 0}, "traceEvents": events})
    assert rows(
        path,
        "SELECT rank, p.pid, device, count(*) FROM kernels JOIN processes p USING (process_id) GROUP BY 1",
    ) == [
        (0, 500, 0, 24),
        (1, 501, 1, 24),
    ]
    assert report(path)["warnings"] == []
    assert late_ranks(path) == {0: 0, 1: 6 * 1.5}


def test_unlabelled_processes_are_told_apart_unless_they_are_mixed(tmp_path):
    events = joined("{pid}")
    path = write_json(tmp_path / "all.json", events)
    assert rows(path, "SELECT pid, device, count(*) FROM launches GROUP BY 1, 2") == [
        (500, 0, 24),
        (501, 1, 24),
    ]
    assert report(path)["warnings"] == []
    write_json(path, sorted(events, key=lambda event: event["ts"]))
    assert rows(path, "SELECT code FROM notes") == [("several_processes",)]


@pytest.mark.parametrize("originals", [[0, 1], [1]])
@pytest.mark.parametrize("header", [{}, {"baseTimeNanoseconds": 10**18, "host_name": "node"}])
def test_a_joined_file_beside_its_originals_counts_once(tmp_path, originals, header):
    (tmp_path / "merged.json").write_text(json.dumps({**header, "traceEvents": joined("[TP0{rank}] {pid}")}))
    for rank in originals:
        write_rank(tmp_path / f"rank{rank}.json", rank)
    assert [report(tmp_path)[key] for key in ("processes", "kernels_run")] == [2, 48]
    if header:
        cluster = report(tmp_path, "cluster")
        assert (len(cluster["ranks"]), cluster["warnings"]) == (2, [])


@pytest.mark.parametrize(("correlation", "busy_us"), [(5, 900), (None, 100)], ids=["backlog", "none"])
def test_a_window_that_opens_on_a_backlog_is_busy_until_its_first_work(tmp_path, correlation, busy_us):
    events = [
        host_event("cuda_runtime", "cudaLaunchKernel", START, 8, correlation=100),
        gpu_event("kernel", "launched_here", START + 800, 100, correlation=100),
    ]
    if correlation:
        events.append(gpu_event("kernel", "launched_before", START + 700, 100, correlation=correlation))
    summary = report(write_json(tmp_path / "trace.json", {"traceEvents": events}))
    assert summary["gpu_busy_ns"] == busy_us * 1000
