"""Runs the shipped tracer against the stand-in CUPTI. GPUINJECT_BUILD_DIR selects a sanitizer build."""

import json
import os
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUINJECT_BUILD_DIR", ROOT / "build")).resolve()
PATIENCE_S = 120
FOREIGN_PREFIXES = (
    "GPUINJECT_",
    "CUDA_INJECTION",
    "NVTX_INJECTION",
    "SLURM_",
    "PMI",
    "OMPI_",
    "TORCHELASTIC_",
)


class Trace:
    def __init__(self, path):
        self.path = path

    def rows(self, sql):
        with closing(sqlite3.connect(f"file:{self.path}?mode=rw", uri=True, timeout=PATIENCE_S)) as database:
            return database.execute(sql).fetchall()

    def value(self, sql):
        return self.rows(sql)[0][0]

    def count(self, view):
        return self.value(f"SELECT count(*) FROM {view}")

    def process(self, column):
        return self.value(f"SELECT {column} FROM processes")

    def notes(self):
        return dict(self.rows("SELECT code, message FROM notes"))

    def losses(self):
        return dict(self.rows("SELECT kind, sum(count) FROM losses GROUP BY kind"))

    def assert_sound(self):
        assert self.value("PRAGMA integrity_check") == "ok"

    def assert_whole(self):
        assert (self.process("complete"), self.losses(), self.notes()) == (1, {}, {})

    def wait_until(self, sql):
        deadline = time.monotonic() + PATIENCE_S
        while not (self.path.exists() and self.value(sql)):
            assert time.monotonic() < deadline, f"never true: {sql}"
            time.sleep(0.02)


class Run(Trace):
    """A running program, and the trace that it writes by default."""

    def __init__(self, command, folder, environment, **options):
        super().__init__(folder / "trace.db")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.child = subprocess.Popen(command, cwd=folder, env=environment, text=True, **(pipes | options))

    def read_line(self):
        return self.child.stdout.readline().strip()

    def resume(self):
        """Ends a `pause`."""
        self.child.stdin.write("\n")
        self.child.stdin.flush()

    def finish(self, status=0):
        self.stdout, self.stderr = self.child.communicate(timeout=PATIENCE_S)
        assert "Sanitizer" not in (self.stderr or ""), self.stderr
        assert self.child.returncode == status, self.stderr
        return self

    def kill(self):
        self.child.kill()
        return self.finish(-9)

    def told(self, code):
        """The note with this code, which must be on stderr too, once."""
        message = self.notes()[code]
        assert self.stderr.count(message) == 1, self.stderr
        return message


class Bench:
    root = ROOT
    library = BUILD / "libgpuinject.so"
    standin = BUILD / "standin"
    app = standin / "standin_app"
    analyzer = ROOT / "build/gpuanalyze"

    def __init__(self, folder):
        self.folder = folder
        self.runs = []
        self.sanitized = "GPUINJECT_SANITIZER:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()

    def environment(self, load, variables):
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(FOREIGN_PREFIXES)
        }
        sanitizers = {
            "ASAN_OPTIONS": "detect_leaks=0:handle_segv=0:verify_asan_link_order=0",
            "TSAN_OPTIONS": "die_after_fork=0:handle_segv=0:atexit_sleep_ms=0:report_signal_unsafe=0:"
            f"suppressions='{ROOT}/tests/tracer/tsan.supp'",
        }
        loading = {
            "injection": {"CUDA_INJECTION64_PATH": self.library},
            "preload": {"LD_PRELOAD": self.library},
        }
        return inherited | sanitizers | loading.get(load, {}) | (variables or {})

    def start_command(self, command, load=None, env=None, folder=None, **options):
        self.runs.append(Run(command, folder or self.folder, self.environment(load, env), **options))
        return self.runs[-1]

    def start(self, *script, load="injection", **options):
        return self.start_command([self.app, *script], load, **options)

    def run(self, *script, status=0, **options):
        return self.start(*script, **options).finish(status)

    def analyze(self, *words, status=0, **options):
        return self.start_command([self.analyzer, *words], **options).finish(status)

    def report(self, *words):
        return json.loads(self.analyze(*words, "--format", "json").stdout)

    def trace(self, name):
        return Trace(self.folder / name)

    def traces(self):
        return [Trace(path) for path in sorted(self.folder.glob("*.db"))]

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def skip_if_sanitized(self, reason):
        if self.sanitized:
            pytest.skip(f"under a sanitizer: {reason}")


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path)
    yield made
    for run in made.runs:
        if run.child.returncode is None:
            run.child.kill()
            run.child.communicate()


@pytest.fixture
def default_build_only(bench):
    bench.skip_if_sanitized("the analyzer loads the default build's library")
