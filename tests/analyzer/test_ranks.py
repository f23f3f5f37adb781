"""Communication, hidden or exposed, and who comes late to it."""

import random

import pytest
from support.analyzer import report, shared_file, text
from support.simulator import MS, US, Program

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


def job(path, extra_work, clock_offset=0):
    """Three ranks for 20 steps. The last one computes `extra_work` longer, and has its own clock."""
    jitter = random.Random(1)
    first = Program(pid=100, rank=0)
    ranks = [first, *(Program(first.file, pid=100 + rank, rank=rank) for rank in (1, 2))]
    ranks[2].work(clock_offset)
    for _ in range(20):
        compute = 10 * MS + jitter.randrange(MS)
        for program in ranks:
            own = compute + (extra_work if program is ranks[2] else 0)
            program.launch("compute", own)
            program.launch(ALL_REDUCE, compute + extra_work - own + 1 * MS)
            program.sync()
    return first.save(path)


@pytest.mark.parametrize("clock_offset", [0, 25 * MS, 5000 * MS])
def test_the_late_rank_is_named_whatever_its_clock(tmp_path, clock_offset):
    answer = report(job(tmp_path / "trace.db", 3 * MS, clock_offset), "ranks")
    assert (answer["late_rank"], answer["collectives"]) == ("rank 2", 20)
    assert [(row["rank"], row["late_ns"], row["waited_ns"]) for row in answer["arrivals"]] == [
        (2, 60 * MS, 0),
        (0, 0, 60 * MS),
        (1, 0, 60 * MS),
    ]
    assert answer["arrivals"][0]["clock_offset_ns"] == clock_offset
    assert [row["exposed_ns"] for row in answer["rows"]] == [80 * MS, 80 * MS, 20 * MS]


def test_a_few_microseconds_are_not_late(tmp_path):
    assert report(job(tmp_path / "trace.db", 20 * US), "ranks")["late_rank"] is None


def test_communication_behind_compute_is_hidden(tmp_path):
    program = Program()
    program.launch("compute", 4 * MS)
    program.launch("compute", 4 * MS)
    program.launch(ALL_REDUCE, 10 * MS, stream=9)
    program.launch("compute", 1 * MS, device=1)
    path = program.save(tmp_path / "trace.db")
    first, second = report(path, "ranks")["rows"]
    assert first["hidden_ns"] == pytest.approx(8 * MS, abs=10 * US)
    assert first["hidden_ns"] + first["exposed_ns"] == 10 * MS
    assert (first["queue_depth_max"], second["queue_depth_max"], second["busy_ns"]) == (3, 1, 1 * MS)
    assert first["queue_depth_mean"] == pytest.approx(2.2, abs=0.01)
    assert "Only one rank" in text(path, "ranks")


def test_real_ranks_on_one_clock_are_found_to_be_on_one_clock():
    answer = report(shared_file("traces/nsys/two-gpu-before.sqlite.gz"), "ranks")
    assert answer["collectives"] == 33
    assert all(abs(row["clock_offset_ns"]) < 100 * US for row in answer["arrivals"])
