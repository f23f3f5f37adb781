"""Places in traces that were recorded on a real GPU."""

import pytest
from support.analyzer import ROOT, report, text

TWINS = ROOT / "tests/recordings/twins"


@pytest.mark.parametrize(
    "name, command, file, code",
    [
        ("torch-round_trips", "stalls", "torch_twins.py", ".item()"),
        ("torch-small_uploads", "stalls", "torch_twins.py", 'torch.tensor(box, device="cuda")'),
        ("torch-allocation_churn", "stalls", "torch_twins.py", "empty_cache()"),
        ("torch-host_work", "gaps", "torch_twins.py", "perf_counter()"),
        ("torch-tiny_launches", "histogram", "torch_twins.py", "tanh_()"),
        ("cuda-round_trips", "stalls", "twins.cu", "cudaMemcpy("),
        ("cuda-tiny_launches", "histogram", "twins.cu", "<<<"),
    ],
)
def test_the_slow_line_comes_first(name, command, file, code):
    trace = TWINS / f"{name}.slow.db.gz"
    place = report(trace, command, "--range", "run")["places"][0]
    assert place["where"].startswith(f"{file}:")
    assert code in place["source_line"]
    assert report(trace, "summary", "--range", "run")["findings"][0]["where"].startswith(place["where"])


def test_whole_stack_runs_from_cuda_through_the_framework_to_the_script():
    trace = TWINS / "torch-allocation_churn.slow.db.gz"
    frames = report(trace, "stalls", "--range", "run", "--stacks")["places"][0]["stack"].splitlines()
    assert frames[0].endswith("in cudaFree")
    assert any(frame.startswith("libc10_cuda.so in") for frame in frames)
    assert frames[-1].endswith("in <module>")


def test_folded_gpu_time_adds_up_to_the_kernels():
    trace = TWINS / "torch-tiny_launches.slow.db.gz"
    lines = text(trace, "export", "--to", "folded", "--time", "gpu", "-o", "-", "--range", "run").splitlines()
    assert all(";torch_twins.py:" in line for line in lines)
    kernels = report(trace, "kernels", "--range", "run")["rows"]
    assert sum(int(line.split()[-1]) for line in lines) == sum(row["total_ns"] for row in kernels)
