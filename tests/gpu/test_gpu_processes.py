"""Every process of a real job gets a file, and other tools are named."""

import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from workloads import programs

TORCH = programs.python_program("torch_processes")
SIN_KERNELS = "SELECT count(*) FROM kernels WHERE name LIKE '%sin_kernel%'"
UNTRACED = ["env", "-u", "CUDA_INJECTION64_PATH"]
LOADS = ["injection", "preload"]


def in_each_file(traced, sql):
    values = []
    for path in traced.path.parent.glob("*.db"):
        with closing(sqlite3.connect(path)) as database:
            values.append(database.execute(sql).fetchone()[0])
    return sorted(values)


def assert_one_complete_run(traced, files):
    assert in_each_file(traced, "SELECT complete FROM processes") == [1] * files, traced.stderr
    assert len(set(in_each_file(traced, "SELECT run_id FROM processes"))) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_get_a_file_each_and_their_parent_none(trace, needs, method):
    needs("torch")
    traced = trace([*TORCH, method], load="preload")
    assert_one_complete_run(traced, 2)
    assert in_each_file(traced, SIN_KERNELS) == [10, 10]


@pytest.mark.parametrize("load", LOADS)
def test_workers_forked_after_cuda_write_nothing(trace, needs, load):
    needs("torch")
    traced = trace([*TORCH, "data_loader"], load=load)
    assert_one_complete_run(traced, 1)
    assert traced.value(SIN_KERNELS) == 10


@pytest.mark.parametrize("load", LOADS)
def test_torchrun_is_one_run(trace, needs, load):
    needs("torch")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    traced = trace([*torchrun, "--nproc-per-node=2", TORCH[1], "work"], load=load)
    assert_one_complete_run(traced, 2)
    assert in_each_file(traced, SIN_KERNELS) == [10, 10]
    assert in_each_file(traced, "SELECT rank FROM processes") == [0, 1]


@pytest.mark.parametrize("load", LOADS)
def test_mpirun_is_one_run(trace, cuda_program, load):
    if shutil.which("mpirun") is None:
        pytest.skip("no mpirun")
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    traced = trace(["mpirun", "-n", "2", cuda_program("endings"), "return"], load=load, env=as_root)
    assert_one_complete_run(traced, 2)
    assert in_each_file(traced, "SELECT rank FROM processes") == [0, 1]
    assert in_each_file(traced, "SELECT count(*) FROM kernels") == [500, 500]


@pytest.mark.parametrize("case", ["profiler_first", "profiler_second"])
def test_torch_profiler_either_leaves_cupti_to_us_or_is_named(trace, needs, case):
    needs("torch")
    traced = trace([*TORCH, case])
    assert "profiler saw 10" in traced.stdout
    notes = traced.rows("SELECT message FROM notes")
    if traced.value("SELECT complete FROM processes"):
        assert traced.value(SIN_KERNELS + " AND duration_ns > 0") == 10
    else:
        assert any("torch.profiler" in message and message in traced.stderr for (message,) in notes)


@pytest.fixture
def nsys():
    if programs.find_nsys() is None:
        pytest.skip("no nsys")
    return [
        programs.find_nsys(),
        "profile",
        "--trace=cuda",
        "--sample=none",
        "--cpuctxsw=none",
        "-o",
        "theirs",
    ]


def test_nsight_systems_keeps_cupti_and_is_named(trace, cuda_program, nsys):
    traced = trace([*nsys, cuda_program("endings"), "return"], load="preload", check=False)
    assert "another tool holds CUPTI" in traced.stdout + traced.stderr
    assert list(traced.path.parent.glob("theirs.*"))


def test_run_under_nsight_systems_leaves_it_alone(trace, cuda_program, binaries, nsys):
    traced = trace(
        [*UNTRACED, *nsys, binaries.analyzer, "run", cuda_program("endings"), "return"], check=False
    )
    assert "another tool holds CUPTI" in traced.stdout + traced.stderr
    assert not traced.path.exists()


def test_doctor_finds_this_machine_ready(trace, binaries):
    assert "ready" in trace([*UNTRACED, binaries.analyzer, "doctor"]).stdout
