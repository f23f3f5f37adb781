"""Runs the built gpuanalyze."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GPUANALYZE = ROOT / "build" / "gpuanalyze"


def run(*words, env=None, status=0):
    """The finished process, whose exit status must be `status`."""
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "COLUMNS": "100", **(env or {})}
    command = [GPUANALYZE, *map(str, words)]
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
