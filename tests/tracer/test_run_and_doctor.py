"""`gpuanalyze run`, `doctor` and `--library-path`, which always use the default build's library."""

import json
import os
import pty
import re
import shutil
import signal
import sys

import pytest

pytestmark = pytest.mark.usefixtures("default_build_only")


def test_run_prints_the_programs_output_then_the_summary_and_keeps_its_status(bench):
    script = (
        "push name=early",
        "launch name=saxpy count=9",
        "sync",
        "pop",
        "print text=mine",
        "_exit status=3",
    )
    run = bench.analyze("run", "--", bench.app, *script, status=3)
    assert run.stdout.startswith("mine\n")
    assert "saxpy" in run.stdout
    assert run.rows("SELECT name FROM ranges") == [("early",)]
    run.assert_whole()


def test_run_keeps_the_processes_of_a_script_together(bench):
    script = f"'{bench.app}' launch sync; cd /; '{bench.app}' launch sync"
    bench.analyze("run", "--no-summary", "-o", "job.db", "sh", "-c", script)
    assert len(bench.files()) == 2
    assert bench.report("job.db", "kernels")["rows"][0]["calls"] == 2


STEP = {"SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0"}


def trace_launches(bench, count, *flags, env=None):
    script = (f"launch count={count} ns=5000000", "sync")
    return bench.analyze("run", *flags, "--", bench.app, *script, env=env)


def launches_in(bench, path):
    return bench.report(path, "kernels")["rows"][0]["calls"]


@pytest.mark.parametrize("env", [STEP, {"GPUINJECT_RUN": "x"}])
def test_outputs_that_share_a_run_id_stay_apart(bench, env):
    trace_launches(bench, 2, "-o", "before.db", env=env)
    trace_launches(bench, 60, "-o", "after.db", env=env)
    assert [launches_in(bench, path) for path in ("before.db", "after.db", ".")] == [2, 60, 60]
    assert "holds 2 runs" in bench.analyze(".").stderr
    bench.analyze("after.db", "check", "--baseline", "before.db", "--max-slowdown", "10%", status=1)


def test_ranks_join_by_their_pattern_and_say_so_if_they_have_none(bench):
    for rank in "01":
        env = STEP | {"SLURM_PROCID": rank}
        trace_launches(bench, 3, "-o", "pattern/t.%q{SLURM_PROCID}.db", env=env)
        trace_launches(bench, 3, "-o", f"shell/t.{rank}.db", env=env)
    assert launches_in(bench, "pattern/t.0.db") == 6
    for path in ("shell/t.0.db", "shell"):
        assert "of the same job, and is left out" in bench.analyze(path).stderr


def test_run_that_was_moved_aside_stays_together(bench):
    for name, count in (("old", 1), ("old", 2), ("new", 5)):
        trace_launches(bench, count, "--run", name)
    assert (launches_in(bench, "trace.1.db"), launches_in(bench, "trace.db")) == (3, 5)


def test_paths_that_share_a_process_are_not_compared(bench):
    for _ in range(2):
        trace_launches(bench, 2, "--run", "x")
    (second,) = set(bench.files()) - {"trace.db"}
    for other in (second, "."):
        assert "both include" in bench.analyze("trace.db", "diff", other, status=2).stderr
        bench.analyze("trace.db", "check", "--baseline", other, "--max-slowdown", "10%", status=2)
    bench.analyze("trace.db", "diff", "./trace.db")


@pytest.mark.parametrize("command", [("run",), ("nvprof", "--print-gpu-summary")])
def test_report_covers_processes_that_wrote_to_different_folders(bench, command):
    script = f"'{bench.app}' 'launch name=saxpy' sync; '{bench.app}' 'launch name=gemm' sync"
    run = bench.analyze(*command, "-o", "%p/t.db", "sh", "-c", script + "; true")
    assert "saxpy" in run.stdout + run.stderr
    assert "gemm" in run.stdout + run.stderr


def test_run_does_not_report_an_earlier_trace_in_place_of_its_own(bench):
    trace_launches(bench, 2, "-o", "before.db", env=STEP)
    os.utime(bench.folder / "before.db", (0, 0))
    run = bench.analyze("run", "-o", "after.db", "sh", "-c", f"'{bench.app}' launch; rm after.db", env=STEP)
    assert (run.stdout, "no trace" in run.stderr) == ("", True)


def test_every_setting_has_a_flag_and_is_in_the_manual(bench):
    source = (bench.root / "schema/settings.cpp").read_text()
    flags = re.findall(r'"(--[a-z-]+)"', source)
    help_text = bench.analyze("run", "--help").stdout
    manual = (bench.root / "docs/tracing.md").read_text()
    assert len(flags) > 10
    for flag in flags:
        variable = "GPUINJECT_" + flag[2:].upper().replace("-", "_")
        assert flag in help_text
        assert variable in help_text
        assert f"| `{variable}` | `{flag}`" in manual


def test_manual_lists_the_untraced_getters(bench):
    manual = (bench.root / "docs/tracing.md").read_text()
    getters = bench.run("init").rows("SELECT name FROM untraced_calls")
    assert getters
    assert [name for (name,) in getters if f"`{name}`" not in manual] == []


def test_flags_reach_the_tracer(bench):
    flags = ("--api", "all", "--quiet", "--no-summary", "--no-preload")
    run = bench.analyze("run", *flags, bench.app, "call name=cudaGetDevice")
    assert (run.count("api_calls"), run.stdout, run.stderr) == (1, "", "")


def test_bad_flag_stops_before_the_program_starts(bench):
    run = bench.analyze("run", "--delay", "soon", "--", bench.app, "print", status=2)
    assert "--delay: 'soon'" in run.stderr
    assert run.stdout == ""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_run_passes_a_signal_on_and_ends_by_it_after_the_summary(bench, number):
    run = bench.start_command(
        [bench.analyzer, "run", bench.app, "launch name=saxpy", "sync", "sleep ms=100000"]
    )
    run.wait_until("SELECT count(*) FROM kernels")
    run.child.send_signal(number)
    summary = run.finish(-number).stdout
    assert "saxpy" in summary and f"! The program failed: it was killed by signal {number:d} (" in summary


# Prints each signal's number, up to the last real-time signal. Pending signals are taken lowest first.
PRINT_SIGNALS = """
import os, signal, sys
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGPWR, signal.SIGRTMIN, signal.SIGRTMAX}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if "own_group" in sys.argv:
    os.setpgid(0, 0)
print(input(), flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGRTMAX:
    print(int(number), flush=True)
"""


def start_signal_printer(bench, *words, **options):
    command = [bench.analyzer, "run", sys.executable, "-c", PRINT_SIGNALS, *words]
    return bench.start_command(command, start_new_session=True, **options)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGPWR, signal.SIGRTMIN])
@pytest.mark.parametrize("group", ["same_group", "own_group"])
def test_each_signal_arrives_once(bench, number, group):
    run = start_signal_printer(bench, group)
    run.resume()
    run.read_line()
    for send in (os.kill, os.killpg):
        send(run.child.pid, number)
        assert run.read_line() == str(int(number))
    run.child.send_signal(signal.SIGRTMAX)
    assert run.child.stdout.read() == ""
    run.finish()


def test_program_reads_the_terminal_and_gets_ctrl_c_once(bench):
    keyboard, terminal = pty.openpty()
    name = os.ttyname(terminal)
    # A session's leader takes the first terminal that it opens.
    run = start_signal_printer(bench, stdin=terminal, preexec_fn=lambda: os.close(os.open(name, os.O_RDWR)))
    os.write(keyboard, b"typed\n")
    assert run.read_line() == "typed"
    os.write(keyboard, b"\x03")
    assert run.read_line() == str(int(signal.SIGINT))
    run.child.send_signal(signal.SIGRTMAX)
    assert run.child.stdout.read() == ""
    run.finish()
    os.close(keyboard)
    os.close(terminal)


def test_program_dies_with_a_killed_run(bench):
    run = bench.start_command([bench.analyzer, "run", bench.app, "print", "sleep ms=1000000"])
    run.read_line()
    # The pipes close only once the program has gone too.
    assert run.kill().stdout == ""


def test_run_says_why_there_is_no_trace(bench):
    assert "no trace" in bench.analyze("run", "true").stderr
    assert "cannot run 'no-such-program'" in bench.analyze("run", "no-such-program", status=127).stderr
    other = bench.analyze("run", bench.app, "print text=ran", env={"CUDA_INJECTION64_PATH": "/opt/other.so"})
    assert other.stdout == "ran\n"
    assert "/opt/other.so" in other.stderr
    assert bench.files() == []


@pytest.mark.parametrize("place", ["bin", "lib", "lib64"])
def test_library_is_found_beside_an_installed_program(bench, place):
    for folder in {"bin", place}:
        (bench.folder / folder).mkdir()
    program = shutil.copy(bench.analyzer, bench.folder / "bin")
    assert "libgpuinject.so is not in" in bench.start_command([program, "--library-path"]).finish(2).stderr
    library = shutil.copy(bench.library, bench.folder / place)
    assert bench.start_command([program, "--library-path"]).finish().stdout == f"{library}\n"


def doctor(bench, status, **variables):
    environment = {"LD_LIBRARY_PATH": bench.standin} | variables
    rows = json.loads(bench.analyze("doctor", "--format", "json", env=environment, status=status).stdout)[
        "rows"
    ]
    return [row for row in rows if row["status"] in ("problem", "warning")], rows


def test_doctor_traces_a_kernel_and_leaves_nothing_behind(bench):
    faults, rows = doctor(bench, 0, GPUINJECT_DELAY="1h")
    assert faults == []
    assert [row["subject"] for row in rows] == ["library", "driver", "cupti", "trial", "output", "variables"]
    assert "Stand-in GPU" in rows[3]["finding"]
    assert os.listdir(bench.folder) == []


@pytest.mark.parametrize(
    ("variables", "status", "subject", "words"),
    [
        ({"STANDIN_DRIVER_VERSION": "11080"}, 1, "driver", "CUDA 11.8"),
        ({"STANDIN_CUPTI": "none", "GPUINJECT_CUPTI": "/nowhere.so"}, 1, "cupti", "not found"),
        ({"GPUINJECT_OUTPUT": "/proc/trace.db"}, 1, "output", "cannot be written"),
        ({"CUDA_INJECTION64_PATH": "/opt/other.so"}, 1, "variables", "another tool"),
        ({"CUDA_INJECTION64_PATH": "libgpuinject.so"}, 1, "variables", "full path"),
        ({"GPUINJECT_API": "most"}, 1, "variables", "GPUINJECT_API"),
        ({"GPUINJECT_OUTPT": "x"}, 0, "variables", "GPUINJECT_OUTPT"),
        ({"CUDA_LAUNCH_BLOCKING": "1"}, 0, "variables", "every launch wait"),
    ],
)
def test_doctor_names_each_fault_with_a_remedy(bench, variables, status, subject, words):
    (fault,), _ = doctor(bench, status, **variables)
    assert fault["subject"] == subject
    assert words in fault["finding"]
    assert fault["remedy"]
