"""`gpuanalyze run`, `doctor` and `--library-path`, which always use the default build's library."""

import json
import os
import re
import shutil
import signal

import pytest


@pytest.fixture(autouse=True)
def default_build_only(bench):
    bench.skip_if_sanitized("these test the analyzer")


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
    assert "saxpy" in run.finish(-number).stdout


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
