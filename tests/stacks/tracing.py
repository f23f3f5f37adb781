"""Runs programs on the stand-in driver, under the built tracer."""

import functools
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.analyzer import ROOT

BUILD = ROOT / "build"
DRIVER = BUILD / "standin" / "libcuda.so.1"
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]


@dataclass
class Traced:
    path: Path
    stdout: str

    def rows(self, sql, *parameters):
        with closing(sqlite3.connect(self.path)) as database:
            return database.execute(sql, parameters).fetchall()

    def calls_at(self, file, line):
        """The estimated number of calls that pass through a line, or None if none was seen."""
        return self.rows(
            "SELECT sum(weight) FROM call_stacks WHERE stack_id IN "
            "(SELECT stack_id FROM stacks WHERE file = ? AND line = ?)",
            str(file),
            line,
        )[0][0]


def trace(folder, *command, **variables):
    environment = os.environ | {
        "CUDA_INJECTION64_PATH": str(BUILD / "libgpuinject.so"),
        "STANDIN_DRIVER": str(DRIVER),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        cwd=folder,
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return Traced(folder / "trace.db", done.stdout)


def compile_cpp(source, output, *flags):
    command = ["c++", "-std=c++17", "-O2", *flags, source, DRIVER, f"-Wl,-rpath,{DRIVER.parent}", "-ldl"]
    subprocess.run([*command, "-o", output], check=True)
    return output


@functools.cache
def interpreter(version):
    """A working CPython of that version; skips the test where there is none."""
    name = f"python{version}"
    folders = [
        os.environ.get("GPUINJECT_TEST_PYTHONS"),
        ROOT / ".tools/pythons",
        Path.home() / ".pyenv/versions",
    ]
    installed = [path for folder in folders if folder for path in sorted(Path(folder).glob(f"*/bin/{name}"))]
    for path in filter(None, [*installed, shutil.which(name)]):
        if subprocess.run([path, "-c", "import ctypes"], capture_output=True, check=False).returncode == 0:
            return path
    pytest.skip(f"no {name}: set GPUINJECT_TEST_PYTHONS to a folder of installations")
