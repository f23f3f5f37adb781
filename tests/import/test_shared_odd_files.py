"""The right answers of the optional folders of odd and public traces."""

import pytest
from support.analyzer import report, text
from support.file_commands import refusal, shared_trace

PLAIN = {"kernels_run": 32, "steps": 8, "verdict": "gpu_bound", "findings": 0, "warnings": 0}
TWO_RANKS = {"kernels_run": 80, "processes": 2, "warnings": 0}
SUMMARIES = {
    **{
        f"odd-files/{name}.json": PLAIN
        for name in ("quote-call", "quote-dict", "quote-list", "nested-list-quotes", "na-only")
    },
    "odd-files/overwritten.json": {"kernels_run": 20, "warnings": 1},
    "odd-files/two-windows": {
        **PLAIN,
        "processes": 1,
        "steps": 16,
        "kernels_run": 64,
        "gpu_busy_ms": 64,
        "gpu_idle_ms": 1,
    },
    "odd-files/ranks-and-merged": TWO_RANKS,
    "odd-files/merged-ranks.json": TWO_RANKS,
    "odd-files/impossible-dur.json": {"wall_ms": 32, "warnings": 1},
    "odd-files/ts-zero-start-only.json": {"gpu_busy_ms": 31, "warnings": 1},
    "odd-files/gpu-clock-early.json": {**PLAIN, "wall_ms": 32, "gpu_idle_ms": 0, "warnings": 1},
    "odd-files/tail-kernels-dropped.json": {"kernels_run": 12, "steps": 3, "findings": 0},
    "odd-files/buffer-request.json": {**PLAIN, "tracer_cost_ms": 30},
    "odd-files/hip-launches.json": {"launch_calls": 32, "verdict": "launch_bound"},
    "odd-files/one-marked-step.json": {"steps": 1, "step_ms": 132, "gpu_idle_ms": 100},
    "public/two-windows-resnet": {"processes": 1, "steps": 12},
    "public/amd.json.gz": {"launch_calls": 14, "warnings": 0},
    "public/range-profiler.json.gz": {"kernels_run": 77},
}


@pytest.mark.parametrize("name", SUMMARIES)
def test_summary(name):
    summary = report(shared_trace(name))
    summary |= {
        key[:-2] + "ms": round(value / 1e6)
        for key, value in summary.items()
        if key.endswith("_ns") and value is not None
    }
    summary |= {
        "verdict": summary["verdict"]["kind"],
        **{key: len(summary[key]) for key in ("findings", "warnings")},
    }
    assert {key: summary[key] for key in SUMMARIES[name]} == SUMMARIES[name]


def test_communication():
    for name in ("ranks-and-merged", "merged-ranks.json"):
        assert [row["late_ns"] for row in report(shared_trace(f"odd-files/{name}"), "ranks")["rows"]] == [
            0,
            24e6,
        ]
    alone = report(shared_trace("odd-files/other-collective.json"), "ranks")
    assert (alone["collectives"], alone["rows"][0]["exposed_ns"]) == (8, 24e6)
    assert report(shared_trace("public/b200-forward.json.gz"), "ranks")["collectives"] > 0


def test_what_is_named():
    assert "legacy autograd" in refusal(shared_trace("odd-files/legacy-autograd.json"))
    assert "feed.py:40 in read_batch" in text(shared_trace("odd-files/host-function-unnamed.json"), "gaps")
