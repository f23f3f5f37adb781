"""Fixtures for the tests that need a real GPU. They need only the two built binaries, and nvcc."""

import importlib.util
import json
import os
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from workloads import programs


def pytest_configure(config):
    config.addinivalue_line("markers", "long: takes a minute or so, and needs the GPU to itself")


@pytest.fixture(autouse=True)
def real_gpu():
    if programs.gpu_name() is None:
        pytest.skip("no NVIDIA GPU")


@pytest.fixture
def binaries():
    return SimpleNamespace(library=programs.built("libgpuinject.so"), analyzer=programs.ANALYZER)


@pytest.fixture
def cuda_program():
    if programs.find_nvcc() is None:
        pytest.skip("no nvcc")
    return programs.cuda_program


@pytest.fixture
def needs():
    def skip_without(module):
        if importlib.util.find_spec(module) is None:
            pytest.skip(f"{module} is not installed")

    return skip_without


@dataclass
class Traced:
    path: Path
    returncode: int
    stdout: str
    stderr: str

    def rows(self, sql, *parameters):
        assert self.path.exists(), self.stderr
        with closing(sqlite3.connect(self.path)) as database:
            return database.execute(sql, parameters).fetchall()

    def value(self, sql, *parameters):
        return self.rows(sql, *parameters)[0][0]

    def text(self, *arguments):
        command = [programs.built("gpuanalyze"), self.path, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def report(self, *arguments):
        return json.loads(self.text(*arguments, "--format", "json"))

    def assert_nothing_lost(self):
        assert self.rows("SELECT kind, count, detail FROM losses") == []
        assert self.rows("SELECT complete FROM processes") == [(1,)]


@pytest.fixture
def trace(binaries, tmp_path_factory):
    """Runs a command under the tracer, in a folder of its own."""

    def run(command, load="injection", env=None, check=True, timeout=120):
        folder = tmp_path_factory.mktemp("trace")
        variables, prefix = {
            "injection": ({"CUDA_INJECTION64_PATH": str(binaries.library)}, []),
            "none": ({}, []),
            "preload": ({"LD_PRELOAD": str(binaries.library)}, []),
            "run": ({}, [binaries.analyzer, "run", "--"]),
        }[load]
        result = subprocess.run(
            [str(word) for word in [*prefix, *command]],
            cwd=folder,
            env=os.environ | variables | (env or {}),
            capture_output=True,
            text=True,
            check=False,
            timeout=timeout,
        )
        assert not check or result.returncode == 0, result.stderr
        return Traced(folder / "trace.db", result.returncode, result.stdout, result.stderr)

    return run
