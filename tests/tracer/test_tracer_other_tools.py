"""Beside another tool, or with a CUPTI that fails, the program runs and the user is told what is missing."""

import shutil

import pytest

WORK = ("launch count=50", "sync")
NO_CUPTI_LOADED = {"STANDIN_CUPTI": "none"}
CUPTI_PATH = "SELECT value FROM raw_fact WHERE name = 'cupti'"


def test_earlier_subscriber_is_named(bench):
    run = bench.run("other_tool_subscribes name=Kineto", *WORK, "print text=done")
    assert "done" in run.stdout
    assert "Kineto" in run.told("cupti_in_use")
    assert (run.process("complete"), list(run.losses())) == (0, ["not_traced"])
    assert "Kineto" in bench.analyze("trace.db").stdout


def test_later_subscriber_is_refused_and_nothing_is_lost(bench):
    run = bench.run(*WORK, "other_tool_subscribes name=Kineto", *WORK)
    assert run.stdout == "subscribed with result 39\n"
    assert run.count("kernels") == 100
    run.assert_whole()


def test_other_injected_tool_is_named_by_the_preloaded_tracer(bench):
    run = bench.run(
        "push name=x", *WORK, load="preload", env={"CUDA_INJECTION64_PATH": "/opt/libToolsInjection64.so"}
    )
    assert "another tool holds CUPTI" in run.stderr
    assert "libToolsInjection64.so" in run.stderr
    assert bench.files() == []


def test_other_tools_call_to_its_own_entry_point_reaches_it(bench):
    source = """#include <stdio.h>
        int InitializeInjection(void) { return puts("theirs"); }
        int InitializeInjectionNvtx2(void* table) { return InitializeInjection(); }"""
    (bench.folder / "tool.c").write_text(source)
    bench.start_command(["cc", "-shared", "-fPIC", "tool.c", "-o", "tool.so"]).finish()
    theirs = dict.fromkeys(("CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"), bench.folder / "tool.so")
    run = bench.run("push name=x", *WORK, load="preload", env=theirs)
    assert (run.stdout, bench.traces()) == ("theirs\ntheirs\n", [])


@pytest.mark.parametrize("cupti", ["12", "13"])
def test_tool_that_takes_buffers_in_use_is_noticed(bench, cupti):
    run = bench.run(
        "launch ns=-1", "print", "other_tool_takes_buffers", "launch count=500", env={"STANDIN_CUPTI": cupti}
    )
    assert "torch.profiler" in run.told("buffers_taken")
    assert run.process("complete") == 0
    hole_ns = run.value("SELECT start_ns FROM losses WHERE kind = 'taken_over' AND end_ns IS NULL")
    assert run.process("origin_unix_ns") + hole_ns <= int(run.stdout)


@pytest.mark.parametrize("in_flight", [(), ("launch ns=-1",)])
def test_tool_that_takes_buffers_is_noticed_while_the_program_runs(bench, in_flight):
    run = bench.start(*WORK, "pause", *in_flight, "other_tool_takes_buffers", "print", "pause")
    run.wait_until("SELECT end_ns > (SELECT max(end_ns) FROM synchronizations) + 300e6 FROM processes")
    run.resume()
    taken_unix_ns = int(run.read_line())
    run.wait_until("SELECT count(*) FROM notes WHERE code = 'buffers_taken'")
    assert run.kill().process("origin_unix_ns + end_ns") <= taken_unix_ns
    assert run.count("kernels") == 50


def test_tool_that_took_buffers_first_is_reported(bench):
    run = bench.run("other_tool_takes_buffers", *WORK)
    assert "gets none" in run.told("foreign_buffers")
    assert run.count("kernels") == 50


def test_times_on_another_tools_clock_are_not_believed(bench):
    run = bench.run("record kind=CONCURRENT_KERNEL name=k contextId=1 start=5000000000 end=5000000100")
    assert "clock" in run.told("foreign_clock")
    assert run.rows("SELECT start_ns, duration_ns FROM kernels") == [(None, None)]
    assert run.losses() == {"no_times": 1}


def test_missing_cupti_is_explained(bench):
    run = bench.run(*WORK, env=NO_CUPTI_LOADED | {"GPUINJECT_CUPTI": "/nowhere/libcupti.so"})
    assert "/nowhere/libcupti.so" in run.told("cupti_missing")
    assert run.process("complete") == 0


def test_library_that_is_not_cupti_is_explained(bench):
    run = bench.run(*WORK, env=NO_CUPTI_LOADED | {"GPUINJECT_CUPTI": "libm.so.6"})
    assert "not CUPTI 12 or later" in run.told("cupti_too_old")


def test_cupti_older_than_the_gpu_is_explained(bench):
    run = bench.run("fault name=silence_kind value=10", *WORK)
    assert "older than the GPU" in run.told("no_kernel_records")
    assert run.losses() == {"no_kernel_record": 50}


def test_launches_without_kernels_are_counted_unless_they_failed_or_were_captured(bench):
    run = bench.run(*WORK, "call name=cudaLaunchKernel times=3", "call name=cudaLaunchKernel result=9")
    assert run.losses() == {"no_kernel_record": 3}
    bench.run(*WORK, "call name=cudaStreamBeginCapture", "call name=cudaLaunchKernel").assert_whole()


def test_refused_kind_is_a_loss(bench):
    run = bench.run("fault name=refuse_kind value=1", *WORK, "copy")
    assert run.told("kind_refused").startswith("copies are not traced")
    assert (run.count("kernels"), list(run.losses())) == (50, ["not_traced"])


def test_records_that_cupti_drops_are_counted(bench):
    run = bench.run(*WORK, "fault name=dropped value=12")
    assert run.rows("SELECT kind, count, end_ns > start_ns FROM losses") == [("dropped", 12, 1)]
    run.told("cupti_dropped")


def test_fatal_error_in_cupti_keeps_earlier_work(bench):
    run = bench.run(*WORK, "fault name=fatal", *WORK)
    assert "the stand-in has failed" in run.told("cupti_failed")
    assert (run.count("kernels"), run.process("complete")) == (50, 0)


def test_loaded_cupti_is_used_before_any_other(bench):
    run = bench.run(
        *WORK, env={"STANDIN_CUPTI": "12", "GPUINJECT_CUPTI": bench.standin / "cupti13/libcupti.so.13"}
    )
    assert run.value(CUPTI_PATH).endswith("libcupti.so.12")


def test_cupti_is_not_newer_than_the_driver(bench):
    folders = f"{bench.standin}/cupti13:{bench.standin}/cupti12"
    variables = {
        "LD_LIBRARY_PATH": folders,
        "STANDIN_DRIVER_VERSION": "12080",
        "VIRTUAL_ENV": "",
        "CONDA_PREFIX": "",
    }
    run = bench.run("launch", env=NO_CUPTI_LOADED | variables)
    assert run.value(CUPTI_PATH) == f"{bench.standin}/cupti12/libcupti.so.12"


def test_applications_own_cupti_comes_before_the_library_path(bench):
    packages = bench.folder / "site-packages"
    for folder in ("framework", "nvidia/cu13/lib"):
        (packages / folder).mkdir(parents=True)
    shutil.copy(bench.standin / "libcuda.so.1", packages / "framework")
    own = shutil.copy(bench.standin / "cupti13/libcupti.so.13", packages / "nvidia/cu13/lib")
    run = bench.run(
        *WORK, env=NO_CUPTI_LOADED | {"LD_LIBRARY_PATH": f"{packages}/framework:{bench.standin}/cupti13"}
    )
    assert (run.value(CUPTI_PATH), run.count("kernels")) == (own, 50)


def test_library_exports_only_entry_points_and_needs_only_the_c_library(bench):
    bench.skip_if_sanitized("the library needs the sanitizer's runtime")
    symbols = bench.start_command(["nm", "-D", "--defined-only", "-j", bench.library]).finish().stdout.split()
    assert [name for name in symbols if not name.startswith(("InitializeInjection", "exec", "fexec"))] == [
        "_Exit",
        "_exit",
    ]
    dynamic = bench.start_command(["readelf", "-d", bench.library]).finish().stdout
    needed = [line.split("[")[1] for line in dynamic.splitlines() if "(NEEDED)" in line]
    assert all(name.startswith(("libc.", "libm.", "libdl.", "libpthread.", "ld-linux")) for name in needed)
    assert "NODELETE" in dynamic
