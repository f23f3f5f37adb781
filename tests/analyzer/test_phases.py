"""Which loop is the step, and which part of a run is judged."""

import contextlib

import pytest
from support.analyzer import error, report, text
from support.simulator import MS, US, Program
from support.trace_file import TraceFile


@pytest.fixture
def analyse(tmp_path):
    return lambda program, *words: report(program.save(tmp_path / "trace.db"), *words)


def layer(program, duration=50 * US):
    return [program.launch(name, duration) for name in ("norm", "gemm", "attend", "gemm", "add")]


def called_from(program, launches, *functions):
    stack = None
    for function in functions:
        frame = program.file.intern("raw_frame", language="python", function=function, file="app.py", line=1)
        stack = program.file.intern("raw_stack", caller_id=stack, frame_id=frame)
    for launch in launches:
        program.file.add(
            "raw_call_stack", thread_id=program.thread_id(), correlation_id=launch, stack_id=stack, weight=1
        )


def test_a_single_marked_step_wins_over_its_layers_and_is_judged_whole(analyse):
    program = Program()
    with program.range("ProfilerStep#7"):
        program.work(100 * MS)
        for index in range(12):
            with program.range(f"layer {index}"):
                layer(program)
        program.sync()
    result = analyse(program)
    assert (result["steps"], result["verdict"]["kind"]) == (1, "host_bound")
    assert result["steady"]["wall_ns"] == result["wall_ns"]


@pytest.mark.parametrize("around_all", ["run", "100 steps"])
def test_ranges_without_kernels_or_around_the_loop_are_not_steps(analyse, around_all):
    program = Program()
    with program.range(around_all):
        for _ in range(10):
            with program.range("load_batch"):
                program.work(20 * MS)
                program.copy("HtoD", 1 << 20)
            layer(program)
            program.sync()
    result = analyse(program, "steps")
    assert (result["steps"], result["range"]) == (10, None)


def test_a_token_with_two_waits_is_one_step(analyse):
    program = Program()
    for _ in range(30):
        for _ in range(8):
            layer(program)
        program.copy("DtoH", 1, blocking=True)
        for name in ("norm", "gemm", "softmax", "sample"):
            program.launch(name, 400 * US)
        program.copy("DtoH", 8, blocking=True)
    assert analyse(program, "steps")["steps"] == 30


def test_stacks_tell_the_layers_of_one_pass_from_steps(tmp_path):
    def steps(caller):
        program = Program()
        called_from(program, [program.launch("embed", 50 * US)], "main", caller)
        for _ in range(24):
            called_from(program, layer(program), "main", caller, "Block.forward")
        called_from(program, [program.launch("head", 50 * US)], "main", caller)
        return report(program.save(tmp_path / f"{caller}.db"), "steps")["steps"]

    assert (steps("Model.forward"), steps("evaluate")) == (0, 24)


def test_a_wait_inside_each_layer_makes_it_no_step(analyse):
    program = Program()
    for _ in range(10):
        for _ in range(16):
            calls = [*layer(program, 400 * US), program.copy("DtoH", 64, blocking=True)]
            called_from(program, calls, "generate", "Experts.forward")
        called_from(program, [program.launch("sample", 50 * US), program.sync()], "generate")
    assert analyse(program, "steps")["steps"] == 10


def test_grids_tell_the_levels_of_a_cycle_apart(analyse):
    program = Program()
    for _ in range(12):
        for blocks in (4096, 1024, 256, 64, 16):
            program.launch("smooth", 100 * US, blocks=blocks)
            program.launch("restrict", 100 * US, blocks=blocks)
    assert analyse(program, "steps")["steps"] == 12


def test_a_tuners_trials_are_start_up_however_many(analyse):
    program = Program()
    for trial in range(60):
        program.call("cuModuleLoadData", 5 * MS)
        for _ in range(10):
            program.launch(f"trial{trial % 2}", 1 * MS)
            program.sync()
    program.call("cuModuleLoadData", 5 * MS)
    for _ in range(20):
        layer(program, 400 * US)
        program.sync()
    program.work(5000 * MS)
    program.copy("DtoH", 1 << 20, blocking=True)
    result = analyse(program)
    assert (result["steps"], result["findings"]) == (pytest.approx(20, abs=1), [])
    assert result["shut_down_ns"] > 5000 * MS


@pytest.mark.parametrize(
    ("slow_step", "options", "is_judged"), [(0, (), False), (1, (), True), (0, ("--range", "run"), True)]
)
def test_only_what_comes_before_the_loop_and_outside_a_chosen_range_is_set_aside(
    analyse, slow_step, options, is_judged
):
    program = Program()
    with program.range("run"):
        for step in range(9):
            program.work(500 * MS if step == slow_step else 0)
            layer(program, 400 * US)
            program.sync()
    assert (analyse(program, *options)["steady"]["wall_ns"] > 500 * MS) == is_judged


def test_processes_that_follow_each_other_are_judged_over_the_whole_run(analyse):
    file = TraceFile()
    for index in range(4):
        program = Program(file, pid=100 + index, uuid="the same")
        program.work(index * 1000 * MS)
        program.call("cuInit", 300 * MS)
        for _ in range(20):
            program.launch("solve", 5 * MS)
            program.sync()
    result = analyse(program)
    assert (result["verdict"]["kind"], result["steady"]["wall_ns"]) == ("host_bound", result["wall_ns"])
    assert result["findings"][0]["saving_ns"] == pytest.approx(3 * 900 * MS, rel=0.02)


@pytest.mark.parametrize("marked", [True, False])
def test_a_few_microseconds_between_launches_change_little(tmp_path, marked):
    def summary(gap):
        program = Program()
        for _ in range(10):
            with program.range("step") if marked else contextlib.nullcontext():
                for _ in range(50):
                    program.launch("scale", 5 * US)
                    program.work(gap * US)
                program.sync()
        return report(program.save(tmp_path / f"{gap}.db"))

    results = [summary(gap) for gap in range(85, 526, 10)]
    assert [result["verdict"]["kind"] for result in results[:4]] == ["launch_bound"] * 4
    assert results[-1]["verdict"]["kind"] == "host_bound"
    shares = [result["host_launching_ns"] / result["wall_ns"] for result in results]
    assert max(abs(left - right) for left, right in zip(shares, shares[1:], strict=False)) < 0.12


def test_each_describes_the_line_that_is_named(tmp_path):
    program = Program()
    for _ in range(20):
        for function, kernel, pause in (("log", 8 * MS, 6 * MS), *[("check", 300 * US, 200 * US)] * 2):
            program.launch(function, kernel)
            called_from(program, [program.sync()], function)
            program.work(pause)
    finding = report(program.save(tmp_path / "trace.db"))["findings"][0]
    assert finding["where"] == "app.py:1 in log"
    assert finding["evidence"].startswith(
        "cudaDeviceSynchronize waits 8.00 ms for log; the GPU then idles for 6.01 ms"
    )


@pytest.mark.parametrize(("retried", "position"), [(True, -1), (False, 0)])
def test_a_failure_that_the_program_got_over_comes_last(tmp_path, retried, position):
    program = Program()
    program.call("cudaMalloc", result=2)
    if retried:
        program.call("cudaMalloc")
    for _ in range(20):
        program.launch("solve", 1 * MS)
        program.work(5 * MS)
    path = program.save(tmp_path / "trace.db")
    findings = report(path)["findings"]
    assert (len(findings), findings[position]["cause"]) == (2, "failed_calls")
    assert "cudaErrorMemoryAllocation" in text(path)


def test_an_empty_range_is_refused(tmp_path):
    program = Program()
    program.launch("solve", 1 * MS)
    assert "--range" in error(program.save(tmp_path / "trace.db"), "--range", "")


@pytest.mark.parametrize(
    ("name", "is_step"),
    [
        ("swarm_step", True),
        ("playerIter", True),
        ("timestep 3", True),
        ("criterion", False),
        ("warm_up_step", False),
    ],
)
def test_a_name_is_read_by_its_words(analyse, name, is_step):
    program = Program()
    with program.range(name):
        for _ in range(4):
            layer(program)
    assert analyse(program, "steps")["steps"] == (1 if is_step else 4)


def test_a_loop_over_streams_is_inside_the_step(analyse):
    program = Program()
    for _ in range(20):
        for stream in range(10, 14):
            program.copy("HtoD", 20 << 20, host="pageable", stream=stream)
            program.launch("filter", 1 * MS, stream=stream)
        program.sync()
    assert analyse(program, "steps")["steps"] == 20


@pytest.mark.parametrize(("loading_step", "advice"), [(4, []), (25, ["nothing"])])
def test_code_that_one_step_loads_is_no_fault(analyse, loading_step, advice):
    program = Program()
    for step in range(50):
        for _ in range(5 if step == loading_step else 0):
            program.call("cuLibraryLoadData", 20 * MS)
            program.launch("adam", 10 * US)
        layer(program, 400 * US)
        program.sync()
    assert [finding["advice"].split(",")[0] for finding in analyse(program)["findings"]] == advice
