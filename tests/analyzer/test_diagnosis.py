"""Verdicts, causes and savings on simulated programs, whose right answers are known."""

import re

import pytest
from analyzer.twin_programs import STEPS, TWINS
from support.analyzer import report, run, text
from support.simulator import MS, US, Program
from support.trace_file import TraceFile


def looped(step, *arguments, steps=STEPS):
    program = Program()
    with program.range("run"):
        for _ in range(steps):
            step(program, *arguments)
        program.sync()
    return program


def summary(program, tmp_path, *options, name="trace.db"):
    return report(program.save(tmp_path / name), "summary", *options)


def causes(result):
    return [finding["cause"] for finding in result["findings"]]


@pytest.mark.parametrize(("step", "verdict", "cause"), TWINS)
def test_the_planted_cause_comes_first_with_what_its_fix_saves(tmp_path, step, verdict, cause):
    slow = summary(looped(step, False), tmp_path, "--range", "run", name="slow.db")
    fixed = summary(looped(step, True), tmp_path, "--range", "run", name="fixed.db")
    assert (slow["verdict"]["kind"], causes(slow)[0]) == (verdict, cause)
    assert slow["findings"][0]["saving_ns"] == pytest.approx(slow["wall_ns"] - fixed["wall_ns"], rel=0.1)
    assert all(f["saving_ns"] < fixed["wall_ns"] / 10 for f in fixed["findings"] if f["cause"] == cause)
    assert sum(finding["saving_ns"] or 0 for finding in slow["findings"]) < slow["wall_ns"]


def test_a_healthy_program_has_nothing_to_fix(tmp_path):
    def step(program):
        program.launch("model", 800 * US)
        program.copy("DtoH", 4, blocking=True)

    path = looped(step).save(tmp_path / "trace.db")
    assert (report(path)["verdict"]["kind"], report(path)["findings"]) == ("gpu_bound", [])
    assert "nothing to fix on the host" in text(path)


@pytest.mark.parametrize(
    ("name", "config", "expected"),
    [
        ("solve", {"blocks": 4}, ["small_grid"]),
        ("solve", {"registers": 128}, ["low_occupancy"]),
        ("solve", {"threads": 64, "shared": 48 << 10}, ["low_occupancy"]),
        ("solve", {"registers": 64, "local": 2048}, ["low_occupancy"]),
        ("solve", {"blocks": 4, "registers": 128}, ["small_grid"]),
        ("sm90_xmma_gemm_bf16", {"registers": 168}, []),
        ("solve", {}, []),
    ],
)
def test_a_kernel_that_underuses_the_gpu_gets_no_saving(tmp_path, name, config, expected):
    result = summary(looped(lambda program: program.launch(name, 2 * MS, **config)), tmp_path)
    assert (result["verdict"]["kind"], causes(result)) == ("gpu_bound", expected)
    assert all(finding["saving_ns"] is None for finding in result["findings"])


def test_the_ncu_command_holds_only_an_identifier(tmp_path):
    name = "void ns::evolve<float>(float*); rm -rf $HOME"
    result = summary(looped(lambda program: program.launch(name, 2 * MS, registers=128)), tmp_path)
    assert result["findings"][0]["advice"].endswith("ncu --set full -c 1 -k regex:evolve ./app")


def test_small_grids_side_by_side_are_fine(tmp_path):
    def step(program):
        for stream in range(20, 28):
            program.launch("solve", 2 * MS, stream=stream, blocks=16)
        program.sync()

    assert causes(summary(looped(step), tmp_path)) == []


@pytest.mark.parametrize(("launches", "expected"), [(3000, ["full_queue"]), (500, [])])
def test_a_full_queue_is_an_explanation(tmp_path, launches, expected):
    result = summary(looped(lambda program: program.launch("math", 300 * US), steps=launches), tmp_path)
    assert (result["verdict"]["kind"], causes(result)) == ("gpu_bound", expected)


def test_failed_calls_come_first_and_probes_are_not_failures(tmp_path):
    def step(program):
        program.call("cudaLaunchKernel", result=9)
        program.call("cudaPointerGetAttributes", result=1)
        program.launch("model", 1 * MS)
        program.work(10 * MS)

    result = summary(looped(step), tmp_path)
    assert causes(result) == ["failed_calls", "host_work"]
    assert (result["verdict"]["kind"], result["findings"][0]["count"]) == ("host_bound", STEPS)


def test_a_trace_with_no_kernels_says_why(tmp_path):
    failed = summary(looped(lambda program: program.call("cudaLaunchKernel", result=9)), tmp_path)
    assert failed["verdict"]["kind"] == "no_gpu_work"
    assert "30 of 30 launches failed" in failed["verdict"]["sentence"]
    unseen = summary(looped(lambda program: program.call("cudaLaunchKernel")), tmp_path, name="unseen.db")
    assert "older than the GPU" in unseen["verdict"]["sentence"]
    assert unseen["warnings"] == ["No kernel was recorded for 30 launches."]


def test_start_up_is_set_apart_and_does_not_decide_the_verdict(tmp_path):
    program = Program()
    program.call("cudaFree", 400 * MS)
    for step in range(STEPS):
        if step == 0:
            program.work(900 * MS)
            program.call("cuModuleLoadData", 50 * MS)
            program.call("cudaMalloc", 20 * MS)
        program.launch("forward", 2 * MS)
        program.launch("backward", 3 * MS)
        program.sync()
    program.work(500 * MS)
    program.call("cudaDeviceReset", 100 * MS)
    result = summary(program, tmp_path)
    assert (result["verdict"]["kind"], result["findings"]) == ("gpu_bound", [])
    assert result["start_up_ns"] == pytest.approx(1375 * MS, rel=0.01)
    assert result["shut_down_ns"] == pytest.approx(600 * MS, rel=0.01)


def test_a_hole_is_not_an_idle_gpu(tmp_path):
    program = Program()
    for step in range(STEPS):
        program.launch("model", 2 * MS)
        program.sync()
        if step == 15:
            hole = {"start_ns": program.now, "end_ns": program.now + 500 * MS}
            program.file.add("raw_loss", process_id=program.process, kind="dropped", count=750, **hole)
            program.work(500 * MS)
    result = summary(program, tmp_path)
    assert (result["verdict"]["kind"], result["findings"]) == ("gpu_bound", [])
    assert result["gpu_unrecorded_ns"] == 500 * MS
    assert "750 records" in result["warnings"][0]
    assert report(tmp_path / "trace.db", "gaps")["idle_ns"] < 1 * MS


def ranks(delays, **program_options):
    """Ranks that each work for their delay on the host, compute, and meet in a collective."""
    file = TraceFile()
    programs = [Program(file, pid=100 + rank, rank=rank, **program_options) for rank in range(len(delays))]
    for step in range(STEPS):
        for program, delay in zip(programs, delays):
            with program.range("load"):
                program.work(delay + step * step * US // 20)
            program.launch("model", 3 * MS)
        met = max(program.end for program in programs) + 200 * US
        for program in programs:
            program.launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", met - program.end, blocks=8)
            program.sync()
    return programs[0]


def test_a_late_rank_is_one_finding_with_its_own_reason(tmp_path):
    slow = summary(ranks([0, 0, 5 * MS, 0]), tmp_path)
    even = summary(ranks([0, 0, 0, 0]), tmp_path, name="even.db")
    assert (slow["verdict"]["kind"], causes(slow)) == ("communication_bound", ["late_rank"])
    assert slow["findings"][0]["title"].startswith("rank 2 ")
    assert slow["findings"][0]["where"] == "range load"
    assert slow["findings"][0]["saving_ns"] == pytest.approx(slow["wall_ns"] - even["wall_ns"], rel=0.1)
    assert (even["verdict"]["kind"], causes(even)) == ("gpu_bound", [])


@pytest.mark.parametrize(
    ("start_of_second", "expected"), [(0, ["shared_gpu"]), (500 * MS, ["repeated_setup"])]
)
def test_processes_share_a_gpu_only_if_they_run_at_the_same_time(tmp_path, start_of_second, expected):
    file = TraceFile()
    for rank in range(2):
        program = Program(file, pid=100 + rank, rank=rank, uuid="the same")
        program.work(rank * start_of_second)
        for _ in range(STEPS):
            program.launch("model", 4 * MS)
            program.sync()
    assert causes(summary(program, tmp_path)) == expected


def test_a_saving_below_the_tracers_own_cost_is_no_finding(tmp_path):
    def step(program):
        for _ in range(100):
            program.launch("void at::native::add<float>()", 2 * US)
            program.work(10 * US)
        program.work(150 * US)

    result = summary(looped(step), tmp_path)
    assert result["tracer_cost_ns"] > STEPS * 150 * US
    assert causes(result) == ["tiny_launches"]


def test_a_trace_that_spills_to_disk_gives_the_same_answer(tmp_path):
    program = Program()
    for _ in range(60_000):
        program.launch("pick", 2 * US)
        program.copy("DtoH", 8, blocking=True)
    path = program.save(tmp_path / "trace.db")
    spilling = {"GPUANALYZE_MEMORY_MB": "2", "TMPDIR": str(tmp_path)}
    assert report(path, env=spilling) == report(path)
    refused = run(path, env={**spilling, "TMPDIR": str(tmp_path / "absent")}, status=2)
    assert "Set TMPDIR" in refused.stderr


def two_phases(first_host_work, marked=False):
    program = Program()
    for _ in range(40):
        with program.range("step" if marked else "other"):
            program.work(first_host_work)
            program.launch("train", 20 * MS)
            program.sync()
    for _ in range(1000):
        program.launch("pick", 3 * US)
        program.copy("DtoH", 4, blocking=True)
    return program


@pytest.mark.parametrize("marked", [False, True])
def test_a_long_phase_with_few_launches_is_not_start_up(tmp_path, marked):
    healthy = summary(two_phases(0, marked).on_another_host(), tmp_path, name="healthy.db")
    assert (healthy["verdict"]["kind"], healthy["start_up_ns"]) == ("gpu_bound", 0)
    slow = summary(two_phases(30 * MS, marked), tmp_path, name="slow.db")
    assert (slow["verdict"]["kind"], slow["findings"][0]["cause"]) == ("host_bound", "host_work")
    run(
        tmp_path / "slow.db",
        "check",
        "--baseline",
        tmp_path / "healthy.db",
        "--max-slowdown",
        "10%",
        status=1,
    )


def test_many_slow_steps_at_the_start_are_no_warm_up(tmp_path):
    program = Program()
    for step in range(100):
        program.work(50 * MS if step < 30 else 0)
        program.launch("model", 5 * MS)
        program.sync()
    (finding,) = summary(program, tmp_path)["findings"]
    assert (finding["cause"], finding["count"]) == ("host_work", pytest.approx(30, abs=1))


def test_a_program_with_no_loop_keeps_its_host_work(tmp_path):
    program = Program()
    program.call("cudaMalloc", 200 * MS)
    program.work(2000 * MS)
    program.launch("solve", 20 * MS)
    program.sync()
    result = summary(program, tmp_path)
    assert (result["verdict"]["kind"], result["start_up_ns"]) == ("host_bound", 200 * MS)


def test_kernels_that_fill_the_gpu_gain_nothing_from_overlapping(tmp_path):
    def step(program):
        for stream in (20, 21):
            program.launch("solve", 4 * MS, stream=stream)
            program.sync(stream=stream)

    assert causes(summary(looped(step), tmp_path)) == []


def test_a_stray_kernel_on_another_gpu_or_in_another_process_changes_nothing(tmp_path):
    program = looped(lambda program: program.launch("model", 5 * MS), steps=100)
    program.launch("probe", 10 * US, device=1)
    bystander = Program(program.file, pid=200)
    for _ in range(2):
        bystander.launch("probe", 10 * US)
        bystander.work(700 * MS)
    result = summary(program, tmp_path)
    assert (result["verdict"]["kind"], causes(result)) == ("gpu_bound", [])


def test_churn_counts_allocations(tmp_path):
    def step(program):
        for name in ["cudaMalloc"] * 50 + ["cudaFree"] * 50:
            program.call(name, 100 * US)
        program.launch("model", 1 * MS)
        program.sync()

    (finding,) = summary(looped(step, steps=3), tmp_path, "--range", "run")["findings"]
    assert (finding["cause"], finding["count"]) == ("allocation_churn", 150)


def test_a_slow_first_launch_is_loading_and_not_launching(tmp_path):
    program = Program()
    program.call("cudaMalloc", 40 * MS)
    for name in ("fill", "scale", "sum"):
        program.launch(name, 2 * US, call_time=17 * MS)
    result = summary(program, tmp_path)
    assert result["verdict"]["kind"] == "driver_bound"
    assert result["host_launching_ns"] < 1 * MS


def test_a_wait_that_empties_the_queue_is_charged_with_the_idle_time_up_to_the_next(tmp_path):
    def step(program):
        for pause in ([20 * US] * 9 + [200 * US]) * 5:
            program.launch("small", 5 * US)
            program.work(pause)
        program.launch("large", 12 * MS)
        program.copy("DtoH", 4, blocking=True)

    result = summary(looped(step), tmp_path, "--range", "run")
    (finding,) = result["findings"]
    assert finding["cause"] == "early_wait"
    later_ms = float(re.search(r"and ([\d.]+) ms more before the next wait", finding["evidence"])[1])
    assert later_ms * MS * STEPS == pytest.approx(result["gpu_idle_ns"], rel=0.05)
    share = finding["untraced_saving_ns"] / (result["wall_ns"] - result["tracer_cost_ns"])
    assert result["verdict"]["sentence"].endswith(f"though the fixes below are worth {share:.0%}.")


def test_uneven_host_work_gives_its_mean_beside_the_costly_stretches(tmp_path):
    def step(program):
        for pause in [200 * US] * 9 + [20 * MS]:
            program.work(pause)
            program.launch("kernel", 10 * US)

    evidence = summary(looped(step), tmp_path, "--range", "run")["findings"][0]["evidence"]
    assert evidence.startswith("2.11 ms on average (the costly ones about 20.0 ms)")
