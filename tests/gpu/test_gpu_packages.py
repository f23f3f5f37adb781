"""The packages that $GPUINJECT_WHEEL and $GPUINJECT_TARBALL name, freshly installed, on real programs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

STEPS = 50
PROGRAM = f"""
import gpuinject, torch
values = torch.ones(1000, device="cuda")
values.cos().sum().item()
with gpuinject.capture():
    for _ in range({STEPS}):
        values.sin().sum().item()
values.tan().sum().item()
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def installed(needs, tmp_path):
    """The bin folder of an environment that has the wheel, and sees this one's PyTorch."""
    needs("torch")
    if "GPUINJECT_WHEEL" not in os.environ:
        pytest.skip("GPUINJECT_WHEEL names no wheel")
    prefix = tmp_path / "environment"
    run(sys.executable, "-m", "venv", prefix)
    run(prefix / "bin/pip", "install", "--no-index", Path(os.environ["GPUINJECT_WHEEL"]).resolve())
    (packages,) = prefix.glob("lib/*/site-packages")
    borrowed = [folder for folder in sys.path if folder.endswith("-packages")]
    (packages / "borrowed.pth").write_text("\n".join(borrowed) + "\n")
    return prefix / "bin"


@pytest.mark.parametrize("capture", ["all", "profiler-api"])
def test_the_wheel_traces_pytorch(installed, tmp_path, capture):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    here = {"cwd": tmp_path, "env": variables}
    analyzer = installed / "gpuanalyze"
    assert run(analyzer, "--library-path", **here).startswith(str(installed.parent.resolve()))
    assert "GPU" in run(
        analyzer, "run", "--capture", capture, "--", installed / "python", "-c", PROGRAM, **here
    )

    script = "import gpuinject, json; t = gpuinject.open('trace.db'); print(json.dumps([t.report(), t.report('kernels')]))"
    summary, kernels = json.loads(run(installed / "python", "-c", script, **here))
    counts = [
        sum(row["calls"] for row in kernels["rows"] if f"{name}_kernel" in row["name"])
        for name in ("cos", "sin", "tan")
    ]
    assert summary["complete"]
    assert counts == ([1, STEPS, 1] if capture == "all" else [0, STEPS, 0])


def test_the_tarball_traces_from_a_moved_folder(cuda_program, tmp_path):
    if "GPUINJECT_TARBALL" not in os.environ:
        pytest.skip("GPUINJECT_TARBALL names no tarball")
    run("tar", "-C", tmp_path, "-xf", Path(os.environ["GPUINJECT_TARBALL"]).resolve())
    (unpacked,) = tmp_path.glob("gpuinject-*")
    analyzer = unpacked.rename(tmp_path / "moved here") / "bin/gpuanalyze"
    assert run(analyzer, "--library-path").startswith(str(tmp_path.resolve() / "moved here"))
    run(analyzer, "doctor")
    assert "read_sensor" in run(analyzer, "run", "--", cuda_program("example"), cwd=tmp_path)
    summary = json.loads(run(analyzer, "trace.db", "--format", "json", cwd=tmp_path))
    assert summary["complete"] and summary["findings"][0]["cause"] == "round_trips"
