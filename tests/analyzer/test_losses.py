"""'Nothing lost' is checked against the records, and a stretch that lacks some is not judged."""

import pytest
from support.analyzer import report, run, text
from support.simulator import MS, US, Program

LOST_STEPS = range(10, 20)


def forget_launches(rows, ids):
    rows["raw_call"][:] = [row for row in rows["raw_call"] if row["correlation_id"] not in ids]


def forget_waits(rows, ids):
    forget_launches(rows, {launch + 1 for launch in ids})


def forget_kernels(rows, ids):
    rows["raw_kernel"][:] = [row for row in rows["raw_kernel"] if row["correlation_id"] not in ids]


def forget_durations(rows, ids):
    for row in rows["raw_kernel"]:
        if row["correlation_id"] in ids:
            row.update(start_ns=None, duration_ns=None)


def outlast_the_stream(rows, ids):
    next(row for row in rows["raw_kernel"] if row["correlation_id"] == min(ids))["duration_ns"] = 3000 * MS


def start_before_the_launch(rows, ids):
    next(row for row in rows["raw_kernel"] if row["correlation_id"] == min(ids))["start_ns"] -= 500 * MS


@pytest.mark.parametrize(
    "spoil",
    [
        forget_launches,
        forget_waits,
        forget_kernels,
        forget_durations,
        outlast_the_stream,
        start_before_the_launch,
    ],
)
def test_a_loss_is_told_gives_no_finding_and_passes_no_gate(tmp_path, spoil):
    program = Program()
    program.work(600 * MS)
    launches = []
    for _ in range(30):
        launches.append(program.launch("solve", 2 * MS))
        program.sync()
    assert "nothing lost" in text(program.save(tmp_path / "whole.db"))
    spoil(program.file.rows, {launches[step] for step in LOST_STEPS})
    (tmp_path / "spoilt").mkdir()
    trace = program.save(tmp_path / "spoilt" / "trace.db")
    result = report(trace)
    assert (result["verdict"]["kind"], result["findings"], len(result["warnings"])) == ("gpu_bound", [], 1)
    assert result["wall_ns"] < 62 * MS
    assert "nothing lost" not in text(trace)
    run(trace, "check", "--max-stall-time", "10s", status=1)


def captured_graphs():
    program = Program()
    program.call("cuDriverGetVersion")
    program.work(1000 * MS)
    start = program.now
    for _ in range(20):
        program.launch_graph([("node", 100 * US)] * 10)
        program.sync(stream=7)
    program.file.add("raw_capture", process_id=program.process, start_ns=start, end_ns=program.now)
    return program


def test_time_outside_a_capture_is_not_part_of_the_trace(tmp_path):
    result = report(captured_graphs().save(tmp_path / "trace.db"))
    assert (result["wall_ns"], result["warnings"]) == (pytest.approx(20 * MS, rel=0.05), [])


def test_a_graph_that_ends_after_the_wait_for_it_has_no_valid_times(tmp_path):
    program = captured_graphs()
    for row in program.file.rows["raw_kernel"][-10:]:
        row["duration_ns"] += 90 * MS
    result = report(program.save(tmp_path / "trace.db"))
    assert result["warnings"] == ["Recorded with no valid times: 10 of the GPU's operations."]
    assert result["wall_ns"] == pytest.approx(20 * MS, rel=0.05)
