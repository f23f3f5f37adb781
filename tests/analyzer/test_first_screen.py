"""The first screen of every real trace agrees with its own arithmetic."""

import re

import pytest
from support import recordings
from support.analyzer import report, text

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
TIME = r"([\d.,]+ (?:ns|µs|ms|s))\b"
# Times have three digits.
ROUNDING = 0.011


def nanoseconds(words):
    number, unit = words.split()
    return float(number.replace(",", "")) * UNITS[unit]


def line_of(screen, label):
    """With its continuation, or None."""
    found = re.search(rf"^{label} {{2,}}(.*(?:\n {{7}}.*)*)", screen, re.MULTILINE)
    return found and " ".join(found[1].split())


def parts_of(line):
    return {
        name.strip(): nanoseconds(time) for name, time in re.findall(rf"(.+?) {TIME} \(<?[\d.]+%\)", line)
    }


def check_times(screen, result):
    judged = result["steady"]["wall_ns"] or result["wall_ns"]
    gpu, host = parts_of(line_of(screen, "GPU")), parts_of(line_of(screen, "Host"))
    assert (sum(gpu.values()), sum(host.values())) == pytest.approx((judged, judged), rel=ROUNDING)
    if said := re.search(r"GPU is (busy|idle) <?([\d.]+)%", result["verdict"]["sentence"]):
        recorded = judged - gpu.get("not recorded", 0)
        assert 100 * gpu.get(said[1], 0) / recorded == pytest.approx(float(said[2]), abs=1.1)
    phases = parts_of(line_of(screen, "Time") or f"main part {judged} ns (100%)")
    assert sum(phases.values()) == pytest.approx(result["wall_ns"], rel=ROUNDING)
    in_main_part = sum(phases.get(name, 0) for name in ("main part", "other work", "with requests"))
    for name, time in phases.items():
        if steps := re.fullmatch(rf"([\d,]+) steps? of {TIME}:", name):
            assert int(steps[1].replace(",", "")) == result["steps"]
            assert result["steps"] * nanoseconds(steps[2]) == pytest.approx(time, rel=ROUNDING)
            in_main_part += time
    assert in_main_part == pytest.approx(judged, rel=ROUNDING)


def check_findings(screen, result):
    steady, findings = result["steady"], result["findings"]
    untraced_wall = steady["wall_ns"] - result["tracer_cost_ns"]
    saving = [finding for finding in findings if finding["saving_ns"] is not None]
    assert sum(finding["saving_ns"] for finding in saving) <= steady["wall_ns"]
    gains = re.findall(r"(about|over|at least) ([\d.]+)(×|%) faster$", screen, re.MULTILINE)
    for finding, (word, number, unit) in zip(saving, gains, strict=True):
        assert 0 < finding["untraced_saving_ns"] <= finding["saving_ns"]
        factor = untraced_wall / max(untraced_wall - finding["untraced_saving_ns"], 1)
        said = float(number) if unit == "×" else 1 + float(number) / 100
        assert said <= factor if word == "over" else said == pytest.approx(factor, rel=0.05)
        assert finding["note"] or finding["saving_ns"] <= 1.02 * steady["gpu_idle_ns"]
    if steady["gpu_idle_ns"] > steady["gpu_busy_ns"] and result["verdict"]["kind"] != "no_gpu_work":
        assert findings
    for finding in findings:
        if launch := re.match(rf"{TIME} on the host to issue, for {TIME}", finding["evidence"]):
            assert nanoseconds(launch[1]) >= nanoseconds(launch[2])
    if "finish faster than the host" in result["verdict"]["sentence"]:
        assert any("on the host to issue" in finding["evidence"] for finding in findings)


@pytest.mark.parametrize("trace", recordings.ALL, ids=recordings.name_of)
def test_the_first_screen_adds_up(trace):
    chosen = report(trace, "sql", "SELECT 1 FROM ranges WHERE name = 'run'")["rows"]
    for options in [(), ("--range", "run")] if chosen else [()]:
        result, screen = report(trace, *options), text(trace, *options)
        check_times(screen, result)
        check_findings(screen, result)
        if options and not result["warnings"]:
            assert result["steady"]["wall_ns"] == result["wall_ns"]
