"""Ranges that are never closed, nest very deeply or overlap."""

import random
from contextlib import ExitStack

import pytest
from support.analyzer import report, run, text
from support.file_commands import rows
from support.simulator import US, Program


def step(program):
    program.launch("scale", 20 * US)
    program.sync()
    program.work(30 * US)


def leave_open(program, count=1):
    for row in program.file.rows["raw_range"][-count:]:
        row["duration_ns"] = None


def forgets_pops(path, rounds, name=lambda number: "step", complete=1):
    program = Program(complete=complete)
    for number in range(rounds):
        with program.range(name(number)):
            program.work(1 * US)
            with program.range("forward"):
                step(program)
        leave_open(program)
    return program.save(path)


def outline(answer):
    return [(row["depth"], row["name"], row["calls"], row["kernels"]) for row in answer["rows"]]


@pytest.mark.parametrize("complete", [0, 1])
@pytest.mark.parametrize(("name", "row"), [(lambda _: "step", "step"), ("step {}".format, "step N")])
def test_a_loop_that_forgets_its_pop_keeps_its_rounds_apart(tmp_path, name, row, complete):
    path = forgets_pops(tmp_path / "trace.db", 50, name, complete)
    assert outline(report(path, "ranges")) == [(0, row, 50, 50), (1, "forward", 50, 50)]
    assert "missing pop" in text(path, "ranges")
    assert rows(path, "SELECT DISTINCT kernels, end_ns FROM range_gpu_work WHERE name LIKE 'step%'") == [
        (1, None)
    ]
    assert rows(path, "SELECT count(*) FROM work_ranges") == [(100,)]


@pytest.mark.parametrize(("kind", "own_threads"), [(1, False), (0, True), (1, True)])
def test_rounds_that_never_end_have_their_own_time(tmp_path, kind, own_threads):
    program = Program()
    for number in range(50):
        with program.thread(1000 + number * own_threads), program.range("step", kind):
            program.launch("scale", 2000 * US)
            program.sync()
        leave_open(program)
    path = program.save(tmp_path / "trace.db")
    assert outline(report(path, "ranges")) == [(0, "step", 50, 50)]
    assert rows(path, "SELECT DISTINCT kernels FROM range_gpu_work") == [(1,)]
    assert report(path)["step_ns"] == pytest.approx(2000 * US, rel=0.03)


def test_requests_under_way_at_the_end_last_until_then(tmp_path):
    program = Program()
    for _ in range(50):
        with program.range("request", kind=1):
            step(program)
    leave_open(program, 10)
    path = program.save(tmp_path / "trace.db")
    assert rows(path, "SELECT max(kernels) FROM range_gpu_work") == [(10,)]


def test_a_loop_that_forgets_two_pops_keeps_one_inside_the_other(tmp_path):
    program = Program()
    for _ in range(50):
        with program.range("step"):
            program.work(1 * US)
            with program.range("forward"):
                step(program)
        leave_open(program, 2)
    path = program.save(tmp_path / "trace.db")
    assert outline(report(path, "ranges")) == [(0, "step", 50, 50), (1, "forward", 50, 50)]


def test_steps_inside_the_first_pass_no_limit(tmp_path):
    program = Program(complete=0)
    for _ in range(50):
        with program.range("step", kind=1):
            step(program)
    leave_open(program, 50)
    result = run(program.save(tmp_path / "trace.db"), "check", "--max-step-time", "1us", status=1)
    assert "Step time cannot be measured" in " ".join(result.stdout.split())


def test_a_few_open_namesakes_are_a_recursion(tmp_path):
    path = forgets_pops(tmp_path / "trace.db", 3)
    steps = [row for row in outline(report(path, "ranges")) if row[1] == "step"]
    assert steps == [(0, "step", 1, 3), (1, "step", 1, 2), (2, "step", 1, 1)]
    assert rows(path, "SELECT kernels FROM range_gpu_work WHERE name = 'step'") == [(3,), (2,), (1,)]


def test_deep_nesting_is_cut_and_no_work_is_lost(tmp_path):
    program = Program()
    levels = [ExitStack() for _ in range(500)]
    for number, level in enumerate(levels):
        level.enter_context(program.range(f"level{number}x"))
        step(program)
    for level in reversed(levels[200:]):
        level.close()
    program.launch("late", 20 * US)
    program.sync()
    for level in reversed(levels[:200]):
        level.close()
    path = program.save(tmp_path / "trace.db")

    answer = report(path, "ranges")
    assert (len(answer["rows"]), max(row["depth"] for row in answer["rows"])) == (500, 127)
    assert sum(row["calls"] for row in answer["gpu_work"] if row["id"] == 1) == 501
    assert "more than 128 deep" in text(path, "ranges")
    assert rows(path, "SELECT range_name FROM waits WHERE awaited_name = 'late'") == [("level199x",)]
    lines = [
        line for line in text(path, "export", "--to", "folded", "-o", "-").splitlines() if line[0] == "G"
    ]
    assert sum(int(line.split()[-1]) for line in lines) == 501 * 20 * US
    assert max(line.count(";") for line in lines) == 131


def test_totals_of_overlapping_ranges_are_those_of_their_work(tmp_path):
    chance = random.Random(1)
    program = Program()
    for number in range(2500):
        with program.range("request", kind=1):
            program.launch("scale", chance.randint(1, 9) * US, stream=20 + number % 3)
    ranges = program.file.rows["raw_range"]
    ranges[:] = chance.sample(ranges, 80)
    for row in ranges:
        row["duration_ns"] = int(program.now * chance.random() ** 4)
    path = program.save(tmp_path / "trace.db")
    added_up = """SELECT range_start_ns, count(*), sum(duration_ns), min(start_ns), max(end_ns)
                  FROM work_ranges GROUP BY 1 ORDER BY 1"""
    totals = """SELECT start_ns, operations, gpu_ns, gpu_start_ns, gpu_end_ns
                FROM range_gpu_work WHERE operations > 0 ORDER BY 1"""
    expected = rows(path, added_up)
    assert max(row[1] for row in expected) > 32 * 32
    assert rows(path, totals) == expected
    assert report(path, "ranges", "--by", "name")["rows"][0]["gpu_ns"] == sum(row[2] for row in expected)
