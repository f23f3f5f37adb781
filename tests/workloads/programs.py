"""Finds and builds what the real-GPU tests, the benchmarks and the recordings run."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent
ROOT = WORKLOADS.parents[1]
BUILD = Path(os.environ.get("GPUINJECT_BUILD_DIR", ROOT / "build")).resolve()
LIBRARY = BUILD / "libgpuinject.so"
ANALYZER = BUILD / "gpuanalyze"

NVCC_FLAGS = ["-std=c++17", "-O2", "-g", "-arch=native", "-ldl", "-lpthread"]


class SetupError(Exception):
    """Something needed is missing or failed; the message says what."""


@functools.cache
def gpu_name() -> str | None:
    if shutil.which("nvidia-smi") is None:
        return None
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    result = subprocess.run(query, capture_output=True, text=True, check=False)
    names = result.stdout.splitlines()
    return names[0] if result.returncode == 0 and names else None


def cuda_home() -> Path:
    return Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def find_nvcc() -> str | None:
    return shutil.which("nvcc") or shutil.which(cuda_home() / "bin/nvcc")


def find_nsys() -> str | None:
    """$NSYS, else the one on the PATH, else the one inside Nsight Compute."""
    bundled = sorted(Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-*/nsys"))
    return os.environ.get("NSYS") or shutil.which("nsys") or (str(bundled[-1]) if bundled else None)


def find_cupti() -> Path | None:
    """Prefers the copy in Python's wheels, which is the one that PyTorch expects."""
    places = [(Path(folder), "nvidia/*/lib") for folder in sys.path]
    places += [(cuda_home(), folder) for folder in ("extras/CUPTI/lib64", "lib64", "lib")]
    return next((path for top, folder in places for path in top.glob(f"{folder}/libcupti.so.*")), None)


def built(name: str) -> Path:
    if not (BUILD / name).exists():
        raise SetupError(f"{BUILD / name} is missing: build the project, or set GPUINJECT_BUILD_DIR")
    return BUILD / name


def injected(library: Path) -> dict[str, str]:
    """The variables that load the tracer or one of the benchmark's clients."""
    variables = {"CUDA_INJECTION64_PATH": str(library), "NVTX_INJECTION64_PATH": str(library)}
    cupti = find_cupti()
    return variables | ({"BENCH_CUPTI": str(cupti)} if cupti else {})


def cuda_program(source: str | Path) -> Path:
    """Compiles a workload by its name, or any .cu file, unless it is up to date."""
    path = source if isinstance(source, Path) else WORKLOADS / f"{source}.cu"
    inputs = [path, *sorted(WORKLOADS.glob("*.cuh"))]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in inputs) + repr(NVCC_FLAGS).encode())
    program = BUILD / "workloads" / path.stem
    program.parent.mkdir(parents=True, exist_ok=True)
    with program.with_suffix(".stamp").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != digest.hexdigest() or not program.exists():
            _compile(path, program)
            stamp.truncate(0)
            stamp.write(digest.hexdigest())
    return program


def _compile(source: Path, program: Path) -> None:
    nvcc = find_nvcc()
    if nvcc is None:
        raise SetupError("nvcc is missing: install the CUDA toolkit, or set CUDA_HOME")
    command = [nvcc, str(source), "-o", str(program), *NVCC_FLAGS]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SetupError(f"nvcc could not compile {source}:\n{result.stdout}{result.stderr}")


def python_program(name: str) -> list[str]:
    return [sys.executable, str(WORKLOADS / f"{name}.py")]


def build_all() -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(cuda_program, WORKLOADS.glob("*.cu")))
