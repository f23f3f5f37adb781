"""Traces of --graphs sampled: whole launches get the kernels of the last sample, and these are marked as estimates."""

import pytest
from support.analyzer import ROOT, report, run, text
from support.simulator import LEGACY_STREAM, US, Program

NODES = [("brief", 1 * US), ("lengthy", 3 * US)] * 20
SAMPLE_NS = 80 * US + 39 * 300


class Server(Program):
    def __init__(self):
        super().__init__()
        self.file.add(
            "raw_fact", process_id=self.process, kind="variable", name="GPUINJECT_GRAPHS", value="sampled"
        )

    def request(self, whole_ns=None, nodes=NODES):
        with self.range("request"):
            if whole_ns:
                self.enqueue("raw_graph_run", whole_ns, LEGACY_STREAM, 0, self.now + 8 * US, graph=1)
                self.call("cudaGraphLaunch", 8 * US)
            else:
                self.launch_graph(nodes)
            self.sync()

    def requests(self, count, whole_ns=SAMPLE_NS):
        for _ in range(count):
            self.request(whole_ns)


def query(path, sql):
    return [tuple(row.values()) for row in report(path, "sql", sql)["rows"]]


@pytest.fixture
def changed(tmp_path):
    server = Server()
    server.request()
    server.requests(9)
    server.request(nodes=[("other", 10 * US)])
    server.requests(4, 20 * US)
    return server.save(tmp_path / "trace.db")


def test_each_whole_launch_has_the_kernels_of_the_last_sample_at_its_own_length(changed):
    expected = [("brief", 200, 200 * US), ("lengthy", 200, 600 * US), ("other", 5, 90 * US)]
    kernels = report(changed, "kernels")
    assert sorted((row["name"], row["calls"], row["total_ns"]) for row in kernels["rows"]) == expected
    assert query(changed, "SELECT name, calls, total_ns FROM kernel_summary ORDER BY 1") == expected
    assert "are exact, but the times of 364 operations" in kernels["warnings"][0]


def test_estimates_are_marked_in_sql_and_exports(changed, tmp_path):
    assert query(changed, "SELECT count(*), sum(estimated) FROM work_ranges") == [(405, 364)]
    assert "estimated_kernels" in report(changed, "sql", "SELECT count(*) FROM kernels")["warnings"][0]
    for name in ("flames.folded", "events.json"):
        assert "estimates" in run(changed, "export", "-o", tmp_path / name).stderr
    assert "estimates" in report(tmp_path / "events.json", "kernels")["warnings"][0]


def test_launches_whose_sample_was_dropped_are_not_passed_off_as_counted(tmp_path):
    server = Server()
    server.requests(7)
    server.request()
    server.requests(3)
    (warning,) = report(server.save(tmp_path / "trace.db"), "kernels")["warnings"]
    assert "leave out the kernels of 7 launches" in warning
    assert "exact" not in warning


def test_slowest_blames_neither_a_kernel_for_an_estimate_nor_the_program_for_a_sample(tmp_path):
    server = Server()
    server.request()
    server.requests(50, 45 * US)
    server.request(2000 * US)
    server.requests(50, 45 * US)
    server.request()
    server.requests(50, 45 * US)
    path = server.save(tmp_path / "trace.db")
    assert [row["root"] for row in report(path, "slowest", "--range", "request")["rows"]] == [
        "slow_kernels",
        "tracing",
        "tracing",
    ]
    assert "lengthy" not in text(path, "slowest", "--range", "request")


def test_a_lone_sample_of_a_small_graph_is_put_down_to_tracing(tmp_path):
    server = Server()
    server.request()
    server.requests(50)
    server.request(nodes=[(name, 3 * ns) for name, ns in NODES])
    server.requests(50, SAMPLE_NS)
    rows = report(server.save(tmp_path / "trace.db"), "slowest", "--range", "request")["rows"]
    assert [row["root"] for row in rows] == ["tracing"]


def test_reports_say_what_whole_graphs_hide(changed, tmp_path):
    program = Program(pid=200)
    for _ in range(20):
        program.enqueue("raw_graph_run", 2000 * US, LEGACY_STREAM, 0, program.now + 8 * US, graph=1)
        program.call("cudaGraphLaunch", 8 * US)
        program.sync()
    whole = program.save(tmp_path / "whole.db")
    for words in ([whole], [whole, "operators"], [changed, "diff", whole]):
        assert "--graphs sampled" in " ".join(text(*words).split()), words


def test_a_range_inside_a_graph_warns_of_its_replays():
    trace = ROOT / "tests/recordings/origins/decoder.db.gz"
    assert "replayed outside it" in report(trace, "kernels", "--range", "choose")["warnings"][0]
    assert report(trace, "kernels", "--range", "run")["warnings"] == []


def test_the_setting_is_not_advised_where_it_is_in_use(tmp_path):
    def advice(program):
        for _ in range(200):
            program.launch_graph([("tiny", 500)] * 100)
            program.sync()
        return text(program.save(tmp_path / f"{type(program).__name__}.db"))

    assert "--graphs sampled" in advice(Program())
    assert "--graphs sampled" not in advice(Server())


def test_the_few_kernels_beside_whole_graphs_do_not_give_the_roles(tmp_path):
    server = Server()
    server.requests(20)
    server.launch(
        "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<long> >()", 2 * US
    )
    server.requests(20)
    (role,) = report(server.save(tmp_path / "trace.db"))["roles"]
    assert (role["role"], role["share"]) == (
        "elementwise",
        pytest.approx(2 * US / (40 * SAMPLE_NS), rel=0.01),
    )


def test_a_recording_has_the_counts_that_its_kernels_made_themselves():
    trace = ROOT / "tests/recordings/graphs/edits.db.gz"
    counts = {"brief()": 20620, "lengthy()": 20240}
    assert {row["name"]: row["calls"] for row in report(trace, "kernels")["rows"]} == counts
    assert dict(query(trace, "SELECT name, calls FROM kernel_summary")) == counts
    assert report(trace, "steps")["steps"] >= 999
