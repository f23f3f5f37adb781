"""Each way to install runs the main job, against the stand-in CUPTI. ccache spares most of the compiling.

$GPUINJECT_WHEEL and $GPUINJECT_TARBALL name finished packages to test instead of new ones.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.analyzer import ROOT

BUILD = ROOT / "build"
RECORDING = ROOT / "tests" / "recordings" / "example.cupti.gz"
NOT_SOURCES = shutil.ignore_patterns(".*", "build", "build-*", "dist", "shared", "__pycache__", "*.db")
# A machine with nothing of ours on its paths.
BARE = {"PATH": os.defpath, "LC_ALL": "C.UTF-8"}


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def main_build_setting(name):
    return re.search(f"^{name}:[A-Z]+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


def check_main_job(program, prefix, folder):
    library = Path(run(program, "--library-path", env=BARE).strip())
    assert library.is_file() and library.resolve().is_relative_to(prefix.resolve())

    replay = [BUILD / "standin" / "standin_app", "replay file=example.cupti.gz"]
    shutil.copy(RECORDING, folder)
    assert "read_sensor" in run(program, "run", "--", *replay, cwd=folder, env=BARE)
    counts = json.loads(RECORDING.with_name("example.json").read_text())["counts"]
    kernels = json.loads(run(program, "trace.db", "kernels", "--format", "json", cwd=folder, env=BARE))
    assert sum(row["calls"] for row in kernels["rows"]) == counts["kernels"]
    summary = json.loads(run(program, "trace.db", "--format", "json", cwd=folder, env=BARE))
    assert summary["complete"] and summary["findings"][0]["cause"] == "round_trips"

    (folder / "nvprof").symlink_to(program)
    assert "GPU activities" in run("./nvprof", "-i", "trace.db", "--log-file", "%1", cwd=folder, env=BARE)

    assert ".TH" in (prefix / "share/man/man1/gpuanalyze.1").read_text()
    assert "stalls" in (prefix / "share/bash-completion/completions/gpuanalyze").read_text()
    listing = next(prefix.glob("**/THIRD_PARTY.md"))
    for notice in re.findall(r"`([^`]+\.txt)`", listing.read_text()) if shutil.which("dpkg") else []:
        assert "copyright" in next(listing.parent.glob(f"third-party/{notice}")).read_text().lower()


def check_pip_install(requirement, folder):
    """Returns the folder of the installed package."""
    prefix = folder / "new environment"
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    run(sys.executable, "-m", "pip", "--python", prefix / "bin/python", "install", requirement, cwd=folder)
    check_main_job(prefix / "bin/gpuanalyze", prefix, folder)
    script = "import gpuinject; print(gpuinject.open('trace.db').report()['findings'][0]['cause'])"
    assert run(prefix / "bin/python", "-c", script, cwd=folder, env=BARE) == "round_trips\n"
    (package,) = prefix.glob("lib/*/site-packages/gpuinject")
    assert (package / "py.typed").exists()
    return package


@pytest.fixture
def sources(tmp_path, monkeypatch):
    # pip would call the compiler by another name, which ccache takes for another compiler.
    monkeypatch.setenv("CXX", main_build_setting("CMAKE_CXX_COMPILER"))
    return shutil.copytree(ROOT, tmp_path / "sources", ignore=NOT_SOURCES)


def test_a_wheel_in_a_new_environment(sources, tmp_path):
    wheel = os.environ.get("GPUINJECT_WHEEL")
    if wheel is None:
        # With the headers of the main build, the tracer need not be compiled again.
        headers = main_build_setting("GPUINJECT_CUDA_FOUND_IN")
        setting = f"--config-settings=cmake.define.GPUINJECT_CUDA_ROOT={headers}"
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, setting, sources)
        (wheel,) = tmp_path.glob("gpuinject-*-py3-none-*.whl")
    shutil.rmtree(sources)
    package = check_pip_install(Path(wheel).resolve(), tmp_path)
    earned = run(ROOT / "scripts/platform-tag", package / "gpuanalyze", package / "libgpuinject.so").strip()
    assert Path(wheel).stem.split("-")[-1] in (earned, f"linux_{platform.machine()}")


def test_a_git_url_builds_with_the_headers_of_nvidias_wheels(sources, tmp_path, monkeypatch):
    git = ["git", "-C", sources, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Sources"]):
        run(*git, *words)
    monkeypatch.setenv("PIP_LOG", str(tmp_path / "pip.log"))
    check_pip_install(f"git+{sources.as_uri()}", tmp_path)
    assert re.search("CUDA headers: .*/site-packages/nvidia/cu13", (tmp_path / "pip.log").read_text())


def test_the_tarball_from_a_moved_folder(tmp_path):
    tarball = os.environ.get("GPUINJECT_TARBALL")
    if tarball is None:
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path / "packed")
        (tarball,) = tmp_path.glob("packed/*.tar.gz")
    run("tar", "-C", tmp_path, "-xf", Path(tarball).resolve())
    (unpacked,) = tmp_path.glob("gpuinject-*")
    prefix = unpacked.rename(tmp_path / "moved here")
    (tmp_path / "link").symlink_to(prefix / "bin/gpuanalyze")
    check_main_job(tmp_path / "link", prefix, tmp_path)


def test_cmake_install(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    check_main_job(tmp_path / "prefix/bin/gpuanalyze", tmp_path / "prefix", tmp_path)


def test_the_analyzer_alone_builds_with_no_cuda(sources):
    # Any search for CUDA would now fail.
    (sources / "cmake/CudaHeaders.cmake").unlink()
    shutil.rmtree(sources / "inject")
    run("cmake", "--preset", "analyzer", cwd=sources)
    run("cmake", "--build", "build", cwd=sources)
    assert not re.search(r"/cuda[-\d.]*/|/nvidia/", run("ninja", "-C", sources / "build", "-t", "deps"))
    assert "kernels" in run(sources / "build/gpuanalyze", "schema")


def test_no_portable_tag_is_given_to_a_binary_that_needs_other_libraries():
    refused = subprocess.run(
        [ROOT / "scripts/platform-tag", BUILD / "unit_tests"], capture_output=True, text=True, check=False
    )
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "libstdc++" in refused.stderr or "library folder" in refused.stderr
