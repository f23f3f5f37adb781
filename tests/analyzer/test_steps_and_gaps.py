"""Steps are found with and without annotations, and idle time is split by what the host did."""

import contextlib
import random

import pytest
from support.analyzer import report, text
from support.simulator import MS, US, Program


def training(steps=25, marked=False, waits=True, layers=6):
    program = Program()
    for name in ("init_weights", "init_weights", "fill"):
        program.launch(name, 50 * US)
    for step in range(steps):
        with program.range(f"iteration {step}") if marked else contextlib.nullcontext():
            program.work(100 * MS if step == 0 else 300 * US)
            program.copy("HtoD", 1 << 20)
            for name in ["norm", "gemm", "gelu"] * layers + ["loss"] + ["gemm_backward", "add"] * layers:
                program.launch(name, 20 * US)
            if step == 12:
                program.call("cudaMalloc", 4 * MS)
            program.launch("adam", 200 * US)
            if waits:
                program.sync()
    return program


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize("marked", [True, False])
def test_steps_are_the_iterations_and_not_the_layers(tmp_path, marked, waits):
    result = report(training(marked=marked, waits=waits).save(tmp_path / "trace.db"), "steps")
    assert (result["steps"], result["warm_up_steps"]) == (25, 1)
    assert result["range"] == ("iteration" if marked else None)
    assert {(row["kernels"], row["copies"]) for row in result["rows"]} == {(32, 1)}


def test_a_slow_step_is_explained(tmp_path):
    slow = report(training().save(tmp_path / "trace.db"), "steps")["slow"]
    assert [row["step"] for row in slow] == [1, 13]
    assert slow[0]["difference"].startswith("outside CUDA +99.7 ms")
    assert slow[1]["difference"] == "cudaMalloc +4.00 ms (1 more)"


def test_frequent_sequences_are_listed(tmp_path):
    sequences = report(training().save(tmp_path / "trace.db"), "steps")["sequences"]
    assert "norm → gemm → gelu" in sequences[0]["kernels"]


def test_host_work_divides_one_repeated_kernel_into_steps(tmp_path):
    program = Program()
    for _ in range(10):
        program.work(5 * MS)
        for _ in range(4):
            program.launch("relax", 100 * US)
    assert report(program.save(tmp_path / "trace.db"), "steps")["steps"] == 10


def test_a_program_without_a_loop_has_no_steps(tmp_path):
    program = Program()
    for index in range(40):
        program.launch(f"stage{index}", 100 * US)
    assert "No steps were found" in text(program.save(tmp_path / "trace.db"), "steps")


def test_idle_time_is_split_by_what_the_host_was_doing(tmp_path):
    program = Program()
    for _ in range(10):
        for _ in range(50):
            program.launch("op", 1 * US)
            program.work(36 * US)
        program.sync()
        with program.range("load"):
            program.work(7 * MS)
        program.call("cudaMemGetInfo", 3 * MS)
        overhead = {"start_ns": program.now, "duration_ns": 1 * MS, "kind": 1}
        program.file.add("raw_overhead", thread_id=program.thread_id(), **overhead)
        program.work(1 * MS)
    program.launch("op", 1 * US)
    result = report(program.save(tmp_path / "trace.db"), "gaps")
    idle = {row["activity"]: row["idle_ns"] for row in result["rows"]}
    expected = {
        "launching": 20 * MS,
        "outside_cuda": 70 * MS,
        "other_calls": 30 * MS,
        "tracer": 10 * MS,
        "waiting": 0,
    }
    assert idle == pytest.approx(expected, abs=1 * MS)
    assert sum(idle.values()) == result["idle_ns"] == sum(row["idle_ns"] for row in result["lengths"])
    assert (result["places"][0]["where"], result["places"][0]["count"]) == ("range load", 10)


def test_the_loop_with_most_of_the_kernels_wins_over_the_one_with_most_calls(tmp_path):
    program = Program()
    for name in ["scale", "shift", "squash"] * 50:
        program.launch(name, 2 * US)
    for _ in range(20):
        program.launch_graph([("scale", 2 * US)] * 150)
    assert report(program.save(tmp_path / "trace.db"), "steps")["steps"] == 20


def test_a_graph_is_the_same_step_whichever_of_its_branches_starts_first(tmp_path):
    program, order = Program(), random.Random(0)
    for _ in range(60):
        program.launch_graph([(name, 90 * US) for name in order.sample(["left", "middle", "right"], 3)])
        program.launch("update", 90 * US)
    assert report(program.save(tmp_path / "trace.db"), "steps")["steps"] == 60


def test_two_graphs_that_begin_and_end_alike_are_parts_of_one_step(tmp_path):
    program = Program()
    for _ in range(30):
        for direction in ("forward", "backward"):
            program.launch_graph([("zero", 5 * US), *[(direction, 200 * US)] * 28, ("add", 5 * US)])
    assert report(program.save(tmp_path / "trace.db"), "steps")["steps"] == 30


@pytest.mark.parametrize("waiting_half", [0, 1])
def test_two_halves_of_like_length_are_one_step_if_only_one_waits(tmp_path, waiting_half):
    program = Program()
    for half in range(40):
        for name in ["norm", "project", "attend"] + [f"half{half % 2}_{index}" for index in range(20)]:
            program.launch(name, 50 * US)
            program.work(30 * US)
        if half % 2 == waiting_half:
            program.sync()
    result = report(program.save(tmp_path / "trace.db"), "steps")
    assert {row["kernels"] for row in result["rows"]} == {46}


@pytest.mark.parametrize("kernels_in_last", [4, 10, 16])
def test_a_step_that_the_trace_cuts_short_is_not_counted(tmp_path, kernels_in_last):
    program = Program()
    for kernels in [24] * 10 + [kernels_in_last]:
        for index in range(kernels):
            program.launch(f"layer{index}", 100 * US)
    result = report(program.save(tmp_path / "trace.db"), "steps")
    assert [row["kernels"] for row in result["rows"]] == [24] * 10


def test_the_steps_of_xla_are_its_modules_and_not_their_thunks(tmp_path):
    program = Program()
    for _ in range(10):
        with program.range("XlaModule:#hlo_module=jit_step#"):
            for _ in range(4):
                with program.range("Thunk:#hlo_op=command_buffer#"):
                    program.launch("fusion", 1 * MS)
        program.sync()
    assert len(report(program.save(tmp_path / "t.db"), "steps")["rows"]) == 10
