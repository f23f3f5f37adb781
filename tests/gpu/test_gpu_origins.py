"""Operators, modules, graphs' nodes and tensors, on the programs of workloads/origins.py."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from recordings import record_origins
from support.origin_checks import CHECKS
from workloads import programs

ORIGINS = programs.python_program("origins")


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    if programs.gpu_name() is None:
        pytest.skip("no NVIDIA GPU")
    for module in ("torchvision", "jax"):
        pytest.importorskip(module)
    folder = tmp_path_factory.mktemp("origins", numbered=False)
    record_origins.main(folder, tmp_path_factory.mktemp("scratch"))
    return folder


@pytest.fixture
def ask(recordings):
    def answer(name, *words):
        path = next(recordings.glob(f"{name}.db.gz"), recordings / name)
        return json.loads(subprocess.check_output([programs.ANALYZER, path, *words, "--format", "json"]))

    return answer


@pytest.mark.long
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_fresh_recordings(ask, check):
    check(ask)


@pytest.mark.long
def test_totals_agree_with_torch_profiler(ask, trace):
    theirs = json.loads(trace([*ORIGINS, "transformer", "--profile"], load="none").stdout)
    ours = {
        row["operator"]: row["gpu_ns"] for row in ask("transformer", "operators", "--range", "run")["rows"]
    }
    errors = {name: ours[name] / ns - 1 for name, ns in theirs.items() if ns > 0.005 * sum(theirs.values())}
    print({name: round(error, 4) for name, error in errors.items()})
    assert len(errors) > 10
    assert max(map(abs, errors.values())) <= 0.05


def test_no_setting_changes_a_loss(trace, needs):
    needs("torch")
    settings = [{"GPUINJECT_OPERATORS": value} for value in ("off", "sampled", "all")] + [
        {"GPUINJECT_TENSORS": "on"}
    ]
    with ThreadPoolExecutor() as pool:
        untraced = pool.submit(trace, [*ORIGINS, "seeded"], load="none")
        runs = list(pool.map(lambda env: trace([*ORIGINS, "seeded"], env=env), settings))
    losses = untraced.result().stdout.splitlines()[-1]
    assert len(set(losses.split())) > 10
    assert [run.stdout.splitlines()[-1] for run in runs] == [losses] * 4
    recorded = "SELECT avg(correlation_id IN (SELECT correlation_id FROM call_origins)) FROM kernels"
    off, sampled, everything, _ = (run.value(recorded) for run in runs)
    assert off == 0 < sampled < 0.5 < 0.99 < everything
    assert [run.value("SELECT count(*) > 0 FROM tensors") for run in runs] == [0, 0, 0, 1]


@pytest.mark.long
def test_memory_is_bounded_while_graphs_are_rebuilt(cuda_program, trace):
    # The shorter run must outlast a few commits, since records wait in memory for the next.
    few, many = (int(trace([cuda_program("graphs"), rebuilds]).stdout) for rebuilds in (150_000, 1_500_000))
    print("resident pages", few, many)
    assert many < 1.1 * few


def test_nested_tensors_and_a_checkpoint(trace, needs):
    needs("torch")
    run = trace(programs.python_program("odd_torch"), env={"GPUINJECT_OPERATORS": "all"})
    query = "SELECT DISTINCT backward, module FROM origins WHERE backward GLOB 'Tanh*' OR module GLOB '*.0'"
    rows = run.rows(query)
    assert ("TanhBackward0", "block.1") in rows
    assert {module for _, module in rows} == {"block.0", "block.1"}
