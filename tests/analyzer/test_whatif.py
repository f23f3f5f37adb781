"""The replay, through the whatif command."""

import pytest
from analyzer.twin_programs import TWINS
from support.analyzer import error, report
from support.simulator import MS, US, Program


def pipeline(fast_gemm=False, load=3 * MS):
    """Two streams joined by an event, so that only one of two kernels is on the critical path."""
    program = Program()
    for _ in range(20):
        with program.range("load"):
            program.work(load)
        program.launch("gemm", 2 * MS if fast_gemm else 4 * MS, stream=20)
        program.launch("filter", 3 * MS, stream=21)
        program.wait_for_stream(21, 20)
        program.launch("combine", 1 * MS, stream=21)
        program.sync(stream=21)
    return program


def wall(program, path):
    return report(program.save(path), "summary")["wall_ns"]


@pytest.mark.parametrize("step", [twin[0] for twin in TWINS])
def test_an_unchanged_replay_gives_the_measured_time(tmp_path, step):
    program = Program()
    for _ in range(10):
        step(program, False)
    result = report(program.save(tmp_path / "trace.db"), "whatif", "--start", "0")
    assert result["replayed_ns"] == pytest.approx(result["measured_ns"], rel=0.001)
    assert sum(piece["share"] for piece in result["critical_path"]) == pytest.approx(1)


def test_a_faster_kernel_helps_only_until_another_is_critical(tmp_path):
    result = report(pipeline().save(tmp_path / "trace.db"), "whatif", "--faster", "gemm=2")
    assert result["predicted_ns"] == pytest.approx(
        wall(pipeline(fast_gemm=True), tmp_path / "fast.db"), rel=0.01
    )
    on_path = [piece["name"] for piece in result["critical_path"] if piece["kind"] == "GPU work"]
    assert on_path == ["filter", "combine"]


def test_a_kernel_off_the_critical_path_is_worth_nothing(tmp_path):
    assert (
        report(pipeline().save(tmp_path / "trace.db"), "whatif", "--faster", "filter=10")["saving_ns"]
        < 100 * US
    )


def test_a_range_without_its_host_work(tmp_path):
    result = report(pipeline().save(tmp_path / "trace.db"), "whatif", "--no-host-work", "load")
    assert result["predicted_ns"] == pytest.approx(wall(pipeline(load=0), tmp_path / "fast.db"), rel=0.01)


def test_the_launch_queue_limits_how_far_the_host_runs_ahead(tmp_path):
    def program(wait):
        result = Program()
        for _ in range(2000):
            result.launch("math", 100 * US)
            if wait:
                result.sync()
        result.work(400 * MS)
        result.launch("math", 100 * US)
        return result

    result = report(program(True).save(tmp_path / "trace.db"), "whatif", "--no-waits", "--start", "0")
    assert result["predicted_ns"] == pytest.approx(wall(program(False), tmp_path / "fast.db"), rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--faster", "conv=2"], "no kernel or copy matches 'conv'"),
        (["--faster", "gemm=-1"], "positive factor"),
        (["--no-host-work", "lod"], "Did you mean 'load'?"),
        (["--fix", "late_rank"], "cannot tell"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(tmp_path, options, message):
    assert message in error(pipeline().save(tmp_path / "trace.db"), "whatif", *options)
