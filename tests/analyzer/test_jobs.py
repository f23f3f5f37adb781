"""Jobs of several ranks and hosts, read as one trace."""

import re

import pytest
from support.analyzer import error, report, run
from support.job import Job
from support.simulator import MS


def test_clocks_that_disagree_change_no_budget(tmp_path):
    true = report(Job(6, ranks_per_host=2).save(tmp_path / "true"))
    folder = Job(6, ranks_per_host=2, clock_ahead={1: 100 * MS, 2: -30 * MS}).save(tmp_path / "skewed")
    skewed = report(folder)
    assert (skewed["verdict"]["kind"], skewed["findings"]) == ("gpu_bound", [])
    for key in ("wall_ns", "gpu_busy_ns", "host_waiting_ns"):
        assert skewed[key] == pytest.approx(true[key], rel=0.001)
    assert "up to 130 ms apart" in run(folder).stderr
    ahead = {row["rank"]: row["clock_offset_ns"] for row in report(folder, "ranks")["arrivals"]}
    assert [ahead[rank] for rank in (1, 2, 4)] == pytest.approx([0, 100 * MS, -30 * MS], abs=1000)


def test_sql_keeps_the_recorded_times(tmp_path):
    folder = Job(4, ranks_per_host=2, clock_ahead={1: 100 * MS}).save(tmp_path)
    query = "SELECT count(*) AS waits FROM waits JOIN api_calls USING (pid, correlation_id, start_ns)"
    assert report(folder, "sql", query)["rows"] == [{"waits": 4 * 20}]


def test_hosts_that_share_no_collectives_keep_their_clocks(tmp_path):
    folder = Job(2, ranks_per_host=1, collectives=False, clock_ahead={1: 500 * MS}).save(tmp_path)
    assert report(folder)["wall_ns"] > 500 * MS


def test_a_late_rank_is_not_blamed_on_what_all_ranks_do(tmp_path):
    result = report(Job(4, slower_gpu={1: 1.3}, fetches=30).save(tmp_path))
    late, trips = result["findings"]
    assert (late["cause"], trips["cause"]) == ("late_rank", "round_trips")
    assert int(re.search(r"its kernels take (\d+)% longer$", late["evidence"])[1]) == pytest.approx(30, abs=1)
    assert late["advice"].endswith("summary --rank 1")


def test_one_rank_is_chosen_though_its_pid_repeats(tmp_path):
    folder = Job(4, ranks_per_host=2, slower_gpu={3: 2}).save(tmp_path)
    assert report(folder, "--pid", "1001")["processes"] == 2
    (layer,) = report(folder, "kernels", "--rank", "3", "--kernel", "layer")["rows"]
    assert (layer["calls"], layer["total_ns"]) == (80, pytest.approx(160 * MS, rel=0.01))
    assert "has no rank 4; it has: rank 0" in error(folder, "--rank", "4")
