"""The benchmarks behind the manual's figures start on a machine that has only Python."""

import subprocess
import sys

from support.analyzer import ROOT


def test_benchmarks_need_no_installed_package():
    command = [sys.executable, "-S", "-m", "bench", "--help"]
    done = subprocess.run(command, cwd=ROOT / "tests", capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert "folder" in done.stdout
