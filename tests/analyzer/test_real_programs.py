"""The known answers of ordinary programs, recorded on a real GPU."""

import csv

import pytest
from support.analyzer import report, run, shared_file, text
from support.simulator import MS, US


def program(name):
    return shared_file(f"traces/programs/{name}.db.gz")


def roots(result):
    return [finding["root"] for finding in result["findings"]]


def busy_share(result):
    return result["steady"]["gpu_busy_ns"] / result["steady"]["wall_ns"]


def test_steps_are_those_that_the_programs_made():
    with shared_file("traces/programs/answers.tsv").open() as table:
        made = {
            row["case"]: int(row["steps"])
            for row in csv.DictReader(table, delimiter="\t")
            if row["steps"] != "-"
        }
    found = {case: report(program(f"{case}.slow"), "--range", "run")["steps"] for case in made}
    assert len(made) > 10
    assert found == pytest.approx(made, rel=0.02)


@pytest.mark.parametrize("options", [(), ("--range", "run")])
@pytest.mark.parametrize("case", ["gil-burst", "generate"])
def test_a_fix_is_faster_and_its_reverse_fails_the_gate(case, options):
    slow, fixed = program(f"{case}.slow"), program(f"{case}.fixed")
    result = report(slow, "diff", fixed, *options)
    assert (result["result"], result["before_ns"] > 3 * result["after_ns"]) == ("faster", True)
    run(slow, "check", "--baseline", fixed, "--max-slowdown", "50%", *options, status=1)


def test_a_first_compile_is_start_up():
    result = report(program("jax-reshape.fixed"))
    assert result["steady"]["wall_ns"] == pytest.approx(199 * MS, rel=0.1)
    assert "repeated_setup" not in [finding["cause"] for finding in result["findings"]]


def test_compiles_that_recur_are_not():
    assert report(program("jax-reshape.slow"))["steady"]["wall_ns"] == pytest.approx(12_731 * MS, rel=0.05)


def test_a_capture_without_calls_is_a_loss_and_has_no_verdict():
    trace = program("capture-without-calls")
    result = report(trace)
    assert (result["verdict"]["kind"], result["findings"], result["host_outside_cuda_ns"]) == (
        "unknown",
        [],
        0,
    )
    assert "nothing lost" not in text(trace)
    run(trace, "check", "--max-stall-time", "1s", status=1)


@pytest.mark.parametrize("name", ["event-on-default-stream", "event-after-graph"])
def test_a_wait_for_an_event_is_a_wait(name):
    result = report(program(name), "--range", "run")
    assert (result["verdict"]["kind"], result["findings"]) == ("gpu_bound", [])
    assert result["host_waiting_ns"] > 0.98 * result["wall_ns"]


def test_a_host_function():
    result = report(program("host-function"), "--range", "run")
    assert roots(result) == ["host_function"]
    assert result["findings"][0]["saving_ns"] == pytest.approx(0.8 * result["wall_ns"], rel=0.05)


def test_copies_set_the_pace_of_a_pipeline():
    fixed, waits = report(program("pipeline.fixed")), report(program("pipeline.waits"))
    assert (fixed["verdict"]["kind"], fixed["findings"]) == ("transfer_bound", [])
    assert "faster copies would help" in fixed["verdict"]["sentence"]
    assert (fixed["step_ns"], waits["step_ns"]) == pytest.approx((5980 * US, 9130 * US), rel=0.02)
    assert waits["findings"][0]["saving_ns"] == pytest.approx(63 * MS, rel=0.1)


def test_a_graphed_decoder_is_told_what_tracing_costs():
    result = report(program("decode-graph"))
    assert (result["steps"], roots(result)) == (150, ["early_wait"])
    assert result["tracer_cost_ns"] == pytest.approx(75 * MS, rel=0.25)
    assert result["findings"][0]["untraced_saving_ns"] == pytest.approx(26 * MS, rel=0.25)
    assert "--graphs sampled" in text(program("decode-graph"))


def test_steps_and_slowest_compare_with_the_same_usual_steps():
    (in_steps,) = report(program("decode-graph"), "steps")["slow"]
    (in_slowest,) = report(program("decode-graph"), "slowest")["rows"]
    assert in_steps["difference"] == in_slowest["difference"] == "cudaGraphLaunch +1.03 ms"


def test_findings_say_what_their_figures_cover():
    host_work, launches = report(program("server"))["findings"][:2]
    assert host_work["evidence"].startswith("2.94 ms at the first place, ")
    assert launches["title"].startswith("15,542 launches, copies or memsets ")


def test_marked_steps_win_among_whole_graphs():
    result = report(program("decode-whole-graphs"))
    assert (result["steps"], busy_share(result)) == (150, pytest.approx(0.87, abs=0.01))


def test_probes_of_a_cache_come_last_and_a_time_step_is_a_step():
    result = report(program("openmm"))
    assert roots(result)[1:][-1] == "failed_calls"
    assert "NOT_FOUND" in result["findings"][-1]["evidence"]
    assert report(program("openmm"), "steps")["steps"] == pytest.approx(3050, abs=3)
    assert result["steady"]["wall_ns"] / result["steps"] == pytest.approx(240 * US, rel=0.05)


def test_a_server_with_no_request_has_no_fault():
    result = report(program("server"))
    assert report(program("server"), "steps")["steps"] == 300
    assert (
        sum(finding["saving_ns"] for finding in result["findings"]) < result["steady"]["wall_ns"] < 1500 * MS
    )
    assert not any("jobs.get" in finding["source_line"] for finding in result["findings"])


def test_a_range_of_nccl_that_never_closed_owns_nothing():
    result = report(program("nccl-one-rank"), "ranges")
    (row,) = (row for row in result["rows"] if row["name"] == "ncclCommInitRankConfig")
    assert (row["host_ns"], row["kernels"], result["warnings"]) == (0, 0, [])


def test_layers_that_exchange_gradients_are_not_steps():
    assert report(shared_file("traces/programs/gloo-straggler"), "steps")["steps"] in (29, 30)


def test_a_single_marked_step_is_judged_whole():
    result = report(shared_file("traces/public/one-step-video.json.gz"))
    assert (result["steps"], 1 - busy_share(result)) == (1, pytest.approx(0.59, abs=0.01))
    assert result["findings"][0]["saving_ns"] == pytest.approx(217 * MS, rel=0.05)


def test_one_forward_pass_is_one_step():
    assert report(shared_file("traces/public/b200-forward.json.gz"))["steps"] == 1


def test_a_wait_after_each_kernel_is_found():
    finding = report(shared_file("traces/public/sync-after-each-kernel.sqlite.gz"))["findings"][0]
    assert (finding["cause"], finding["count"]) == ("early_wait", pytest.approx(5108, rel=0.05))
    assert finding["evidence"].startswith("cudaDeviceSynchronize")
