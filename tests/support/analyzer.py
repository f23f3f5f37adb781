"""Runs the built gpuanalyze."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GPUANALYZE = ROOT / "build" / "gpuanalyze"


def alone(word):
    """gpuanalyze unpacks every trace beside a gzipped one to find its run. In these folders, each is a run."""
    if not isinstance(word, Path) or word.suffix != ".gz" or word.parent.name not in ("twins", "programs"):
        return word
    link = ROOT / "build" / "alone" / word.parent.name / word.stem / word.name
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(os.path.relpath(word, link.parent))
    return link


def run(*words, env=None, status=0):
    """The finished process, whose exit status must be `status`."""
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "COLUMNS": "100", **(env or {})}
    command = [GPUANALYZE, *(str(alone(word)) for word in words)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300, check=False)
    assert done.returncode == status, done.stderr
    return done


def text(*words, env=None):
    return run(*words, env=env).stdout


def report(*words, env=None):
    return json.loads(text(*words, "--format", "json", env=env))


def error(*words):
    """The message of a command that must be refused."""
    done = run(*words, status=2)
    assert done.stdout == ""
    return done.stderr


def shared_file(name):
    """A file in the optional folder of real traces beside the checkout."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path
