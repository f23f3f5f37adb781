"""CUDA's rules of synchronisation, as a real GPU followed them in tests/workloads/rules.cu."""

import gzip

import pytest
from support.analyzer import ROOT, report, run
from support.simulator import MS

STEPS = 20
KERNEL = 2 * MS
# The call that waits for the long kernel. Where the call in question does not, the last one of the step does.
LAST = "cudaDeviceSynchronize"
WAITS = {
    "legacy event": "cudaEventSynchronize",
    "legacy event beside a non-blocking stream": LAST,
    "event behind the legacy stream": "cudaEventSynchronize",
    "event on another stream": LAST,
    "per-thread event behind the legacy stream": "cudaEventSynchronize",
    "per-thread event beside a stream": LAST,
    "event behind a legacy event": "cudaEventSynchronize",
    "event behind an event": "cudaEventSynchronize",
    "legacy stream": "cudaStreamSynchronize",
    "stream behind the legacy stream": LAST,
    "context event": "cudaEventSynchronize",
    "event after a graph": "cudaEventSynchronize",
    "stream after a graph": "cudaStreamSynchronize",
    "pageable to device": "cudaMemcpy",
    "async pageable to device": LAST,
    "pinned to device": "cudaMemcpy",
    "async pinned to device": LAST,
    "device to pageable": "cudaMemcpy",
    "async device to pageable": "cudaMemcpyAsync",
    "device to pinned": "cudaMemcpy",
    "async device to pinned": LAST,
    "device to device": LAST,
    "async device to device": LAST,
    "pageable to pageable": "cudaMemcpy",
    "async pageable to pageable": "cudaMemcpyAsync",
    "pageable to pinned": "cudaMemcpy",
    "async pageable to pinned": "cudaMemcpyAsync",
    "pinned to pinned": "cudaMemcpy",
    "async pinned to pinned": "cudaMemcpyAsync",
    "memset of device": LAST,
    "memset of pinned": "cudaMemset",
    "free": "cudaFree",
    "batch": LAST,
}


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "trace.db"
    path.write_bytes(gzip.decompress((ROOT / "tests/recordings/rules/rules.db.gz").read_bytes()))
    return path


def roots(result):
    return [finding["root"] for finding in result["findings"]]


@pytest.mark.parametrize("rule", WAITS)
def test_the_call_that_blocked_is_a_wait(rules, rule):
    sql = f"SELECT name, sum(duration_ns) AS ns FROM waits WHERE range_name = '{rule}' GROUP BY 1 ORDER BY 2 DESC"
    longest = report(rules, "sql", sql)["rows"][0]
    assert longest["name"] == WAITS[rule]
    assert longest["ns"] > 0.8 * STEPS * KERNEL
    assert "slow_call" not in roots(report(rules, "--range", rule))


@pytest.mark.parametrize("rule", WAITS)
def test_the_wait_ends_sooner_with_a_faster_kernel(rules, rule):
    result = report(rules, "whatif", "--range", rule, "--faster", "slow=2")
    assert result["replayed_ns"] == pytest.approx(result["measured_ns"], rel=0.01)
    assert result["saving_ns"] == pytest.approx(STEPS * KERNEL / 2, rel=0.1)


@pytest.mark.parametrize("rule", ["host function", "host function and wait", "callback", "host node"])
def test_a_host_function_holds_its_stream(rules, rule):
    result = report(rules, "--range", rule)
    (finding,) = result["findings"]
    assert (result["verdict"]["kind"], finding["cause"], finding["root"]) == (
        "host_bound",
        "host_work",
        "host_function",
    )
    assert finding["saving_ns"] == pytest.approx(STEPS * 2 * KERNEL, rel=0.1)
    assert finding["where"].startswith("rules.cu:")
    for name in ("host_work", "host_function"):
        assert report(rules, "whatif", "--range", rule, "--fix", name)["saving_ns"] >= finding["saving_ns"]
        run(rules, "check", "--range", rule, "--forbid", name, status=1)


def test_copies_set_the_pace_of_a_pipeline(rules):
    result = report(rules, "--range", "pipeline")
    assert (result["verdict"]["kind"], roots(result)) == ("transfer_bound", [])


@pytest.mark.parametrize(
    ("rule", "root"),
    [("pipeline with waits", "early_wait"), ("pipeline with legacy events", "serialized_streams")],
)
def test_no_fix_beats_the_copy_engine(rules, rule, root):
    result = report(rules, "--range", rule)
    assert roots(result) == [root]
    uploads = next(row["total_ns"] for row in result["gpu_work"] if row["name"] == "memcpy HtoD")
    (finding,) = result["findings"]
    assert result["wall_ns"] - finding["saving_ns"] >= uploads
    assert finding["saving_ns"] == pytest.approx(
        result["wall_ns"] - report(rules, "--range", "pipeline")["wall_ns"], rel=0.3
    )
    assert finding["note"].endswith("more of its work would overlap")


@pytest.mark.parametrize("rule", ["rebuilt graph", "rebuilt graph of long kernels"])
def test_a_rebuilt_graph_comes_before_the_wait_beside_it(rules, rule):
    assert roots(report(rules, "--range", rule))[0] == "repeated_setup"
