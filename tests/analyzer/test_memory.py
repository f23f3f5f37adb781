"""Copies, allocations and page faults."""

from support.analyzer import report, text
from support.simulator import MEMORY_KINDS, MS, Program


def allocate(program, address, size, kind="device", free=False):
    program.work(1 * MS)
    program.file.add(
        "raw_allocation",
        process_id=program.process,
        time_ns=program.now,
        correlation_id=program.call("cudaFree" if free else "cudaMalloc"),
        is_free=free,
        memory_kind=MEMORY_KINDS[kind],
        device=0,
        address=address,
        bytes=size,
    )


def test_copies_by_direction_kind_and_size(tmp_path):
    program = Program()
    with program.range("load"):
        program.copy("HtoD", 5_000_000, host="pageable")
    for size in (8, 999, 1000, 5_000_000):
        program.copy("HtoD", size)
    answer = report(program.save(tmp_path / "trace.db"), "memory")
    pageable, pinned = answer["rows"]
    assert (pageable["name"], pageable["src_kind"], pageable["where"]) == (
        "memcpy HtoD",
        "pageable",
        "range load",
    )
    assert pageable["bytes_per_second"] == round(5_000_000 / 501_500 * 1e9)
    assert (pinned["calls"], pinned["bytes"]) == (4, 5_002_007)
    assert [(row["from_bytes"], row["to_bytes"], row["calls"]) for row in answer["sizes"][1:]] == [
        (0, 1000, 2),
        (1000, 10_000, 1),
        (10**6, 10**7, 1),
    ]


def churn(path):
    program = Program()
    allocate(program, 0x9000, 77, free=True)
    with program.range("setup"):
        allocate(program, 0x1000, 1000)
    allocate(program, 0x2000, 5000)
    allocate(program, 0x2000, None, free=True)
    with program.range("step"):
        allocate(program, 0x2000, 300)
        allocate(program, 0x3000, 40, kind="pinned")
        allocate(program, 0x3000, 40, kind="pinned", free=True)
    return program.save(path)


def spaces(answer):
    keys = ("allocations", "frees", "peak_bytes", "never_freed_bytes")
    return {row["memory"]: tuple(row[key] for key in keys) for row in answer["allocations"]}


def test_peak_and_what_was_never_freed(tmp_path):
    answer = report(churn(tmp_path / "trace.db"), "memory")
    assert spaces(answer) == {"GPU 0": (3, 2, 6000, 1300), "pinned": (1, 1, 40, 0)}
    assert [(row["bytes"], row["address"], row["where"]) for row in answer["never_freed"]] == [
        (1000, "0x1000", "range setup"),
        (300, "0x2000", "range step"),
    ]
    levels = [row["peak_bytes"] for row in answer["over_time"] if row["memory"] == "GPU 0"]
    assert (levels[0], max(levels), levels[-1]) == (0, 6000, 1300)


def test_earlier_allocations_count_towards_the_peak_in_a_range(tmp_path):
    answer = report(churn(tmp_path / "trace.db"), "memory", "--range", "step")
    assert spaces(answer)["GPU 0"] == (1, 0, 1300, 300)


def test_page_faults_and_migrations(tmp_path):
    program = Program()
    program.call("cudaMallocManaged")
    assert "no page faults" in report(program.save(tmp_path / "without.db"), "memory")["warnings"][0]
    for kind, amount in ((4, 30), (4, 12), (1, 65536)):
        program.file.add(
            "raw_unified_memory",
            process_id=program.process,
            start_ns=MS,
            duration_ns=50,
            kind=kind,
            amount=amount,
        )
    rows = report(program.save(tmp_path / "with.db"), "memory")["unified_memory"]
    assert [(row["name"], row["faults"], row["bytes"], row["total_ns"]) for row in rows] == [
        ("bytes_to_device", None, 65536, 50),
        ("gpu_faults", 42, None, 100),
    ]


def test_a_source_without_allocations_says_how_to_get_them(tmp_path):
    program = Program(source="nsys")
    program.copy("HtoD", 8)
    assert "--cuda-memory-usage=true" in text(program.save(tmp_path / "trace.db"), "memory")
