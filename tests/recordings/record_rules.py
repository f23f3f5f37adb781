"""Traces the cases of CUDA's rules of synchronisation: python3 -m recordings.record_rules FILE."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import programs

from recordings.record_twins import compress

CASES = ["events", "copies", "host_functions", "pipelines", "rebuilt_graphs"]


def main(target: Path) -> None:
    variables = os.environ | programs.injected(programs.built("libgpuinject.so"))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([programs.cuda_program("rules"), *CASES], cwd=folder, env=variables, check=True)
        compress(Path(folder) / "trace.db", target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
