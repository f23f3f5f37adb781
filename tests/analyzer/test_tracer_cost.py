"""The line Tracer follows the costs that the trace holds."""

import pytest
from support.analyzer import report, text
from support.simulator import MS, US, Program
from support.trace_file import TraceFile

LAUNCHES = 2000


def launching(tmp_path, unit, hooks, call_time=3 * US, gap=12 * US):
    program = Program(TraceFile(version=2))
    with program.range("run"):
        for _ in range(LAUNCHES):
            program.launch("scale", 1 * US, call_time=call_time)
            program.work(gap)
        program.sync()
    stretch = {"process_id": program.process, "start_ns": 0, "end_ns": program.now + 1 * MS}
    program.file.add("raw_tracer_cost", kind="callback", count=10, total_ns=10 * unit, **stretch)
    program.file.add(
        "raw_tracer_cost",
        kind="hooks",
        name="cudaLaunchKernel",
        count=LAUNCHES,
        total_ns=LAUNCHES * hooks,
        **stretch,
    )
    return program.save(tmp_path / f"{unit}-{hooks}-{call_time}.db")


def cost(path):
    return report(path, "--range", "run")["tracer_cost_ns"]


def test_the_cost_grows_with_what_was_measured(tmp_path):
    usual = cost(launching(tmp_path, 300, 0))
    assert cost(launching(tmp_path, 600, 0)) > 1.2 * usual
    # A host of half the speed. The first 4 µs of a gap cost nothing on any host.
    assert cost(launching(tmp_path, 600, 0, 6 * US, 20 * US)) == pytest.approx(2 * usual, rel=0.02)
    assert cost(launching(tmp_path, 300, 2 * US)) == pytest.approx(usual + LAUNCHES * 2 * US, rel=0.02)


def test_the_untraced_saving_lacks_the_tracers_share(tmp_path):
    path = launching(tmp_path, 300, 2 * US)
    result = report(path, "--range", "run")
    (finding,) = result["findings"]
    assert finding["untraced_saving_ns"] == pytest.approx(
        finding["saving_ns"] - result["tracer_cost_ns"], rel=0.02
    )
    assert "untraced" in text(path, "--range", "run")
