"""Finds and runs gpuanalyze."""

from __future__ import annotations

import importlib
import inspect
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

# Status 1 is a check that failed, which is a result like any other.
ANSWERED = (0, 1)


class AnalyzerError(Exception):
    """gpuanalyze refused. The message names the cause and the remedy."""


class TraceWarning(UserWarning):
    """Something is missing from a trace, or was left out of an answer."""


def analyzer_path() -> Path:
    """The gpuanalyze of this wheel, or of the checkout that this package lies in."""
    package = Path(__file__).resolve().parent
    for path in (package / "gpuanalyze", package.parent.parent.parent / "build" / "gpuanalyze"):
        if path.is_file():
            return path
    raise AnalyzerError(f"{package} has no gpuanalyze. Install the wheel again, or build the checkout.")


def library_path() -> Path:
    """libgpuinject.so, for CUDA_INJECTION64_PATH or LD_PRELOAD."""
    with output_of(["--library-path"]) as output:
        return Path(os.fsdecode(output.read().removesuffix(b"\n")))


def python_variable(words: Sequence[str]) -> dict[str, str]:
    """Has --scheduler use this Python's Dask."""
    wanted = "cluster" in words[:2] and any(word.startswith("--scheduler") for word in words)
    return {"GPUINJECT_PYTHON": sys.executable} if wanted else {}


def option_words(options: Mapping[str, object]) -> list[str]:
    """max_slowdown="10%" is --max-slowdown=10%. True is a flag, and a list repeats the option."""
    words = []
    for name, given in options.items():
        option = "--" + name.replace("_", "-")
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is True:
                words.append(option)
            elif value is not None and value is not False:
                unit = "ns" if name in ("start", "end") and not isinstance(value, str) else ""
                words.append(f"{option}={value}{unit}")
    return words


def warn(messages: Iterable[str]) -> None:
    """Each warning points at the line that called this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("gpuinject.", "contextlib")):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message.removeprefix("gpuanalyze: "), TraceWarning, stacklevel=level)


@contextmanager
def output_of(words: Sequence[str], standard_input: str = "") -> Iterator[IO[bytes]]:
    """What gpuanalyze prints, in a temporary file, since it can be larger than memory."""
    with tempfile.TemporaryFile() as output:
        done = subprocess.run(
            [analyzer_path(), *words],
            input=standard_input.encode(),
            stdout=output,
            stderr=subprocess.PIPE,
            env={**python_variable(words), **os.environ},
            check=False,
        )
        messages = done.stderr.decode(errors="replace").strip()
        if done.returncode not in ANSWERED:
            raise AnalyzerError(
                messages.removeprefix("gpuanalyze: ") or f"gpuanalyze ended with status {done.returncode}"
            )
        warn(messages.splitlines())
        output.seek(0)
        yield output


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"this needs {module}: pip install 'gpuinject[{extra}]'") from error
