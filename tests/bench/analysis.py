"""The rows that need no GPU: the analyzer on long traces, and the writer."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from workloads import programs
from workloads.programs import SetupError

from bench import figures
from bench.long_export import repeat_export
from bench.processes import PEER_SUMMARY, Finished, Process, Settings, nsys

RECORDS = 10_000_000
WRITER_LAUNCHES = 5_000_000

Command = Sequence[str | Path]


@functools.cache
def long_export(seed: Path | None, folder: Path, records: int) -> tuple[Path, int]:
    if seed is None:
        raise SetupError("this row needs --seed, a SQLite export of Nsight Systems with NVTX ranges")
    path = folder / f"{records}.sqlite"
    return path, repeat_export(seed, path, records)


def export_of(settings: Settings, records: int) -> tuple[Path, int]:
    return long_export(settings.seed, settings.folder, round(records * settings.scale))


def run(command: Command, settings: Settings) -> Finished:
    return Process(command, settings.folder, settings.cores).finish()


def imported(export: Path, settings: Settings) -> Path:
    trace = export.with_suffix(".db")
    if not trace.exists():
        run([programs.built("gpuanalyze"), export, "export", "--to", "sqlite", "-o", trace], settings)
    return trace


def compare(
    title: str, commands: Mapping[str, Command], settings: Settings
) -> tuple[dict[str, float], dict[str, float]]:
    """Runs the commands in turn, and returns the medians of their times and of their peak memory."""
    rounds = [
        {name: run(line, settings) for name, line in commands.items()} for _ in range(settings.rounds or 3)
    ]
    times = {name: [each[name].duration_ns for each in rounds] for name in commands}
    peaks = {name: [each[name].peak_bytes for each in rounds] for name in commands}
    return (
        figures.show(f"{title}: time", times, figures.duration),
        figures.show(f"{title}: peak memory", peaks, figures.megabytes),
    )


def summary_row(settings: Settings) -> None:
    export, records = export_of(settings, RECORDS)
    trace = imported(export, settings)
    sizes = {"gpuinject": [trace.stat().st_size], "Nsight Systems": [export.stat().st_size]}
    medians = figures.show(f"{records:,} records: file", sizes, figures.megabytes)
    figures.at_most("size over Nsight Systems'", medians["gpuinject"] / medians["Nsight Systems"], 0.5)
    commands: dict[str, Command] = {
        "summary": [programs.built("gpuanalyze"), trace, "summary"],
        "import and summary": [programs.built("gpuanalyze"), export, "summary"],
        "nsys stats": [nsys(), *PEER_SUMMARY, export],
        "nsys analyze": [nsys(), "analyze", export],
    }
    times, _ = compare(f"Summary of {records:,} records", commands, settings)
    theirs = times["nsys stats"] + times["nsys analyze"]
    figures.at_least("times faster", theirs / times["summary"], 50)
    figures.at_least("times faster with the import", theirs / times["import and summary"], 15)


def ranges_row(settings: Settings) -> None:
    export, records = export_of(settings, RECORDS)
    commands: dict[str, Command] = {
        "ranges": [programs.built("gpuanalyze"), imported(export, settings), "ranges"],
        "nvtx_gpu_proj_sum": [nsys(), "stats", "-r", "nvtx_gpu_proj_sum", export],
    }
    times, peaks = compare(f"Ranges of {records:,} records", commands, settings)
    figures.at_least("times faster", times["nvtx_gpu_proj_sum"] / times["ranges"], 30)
    figures.at_most("memory over Nsight Systems'", peaks["ranges"] / peaks["nvtx_gpu_proj_sum"], 0.25)


def scaling_row(settings: Settings) -> None:
    exports = [export_of(settings, records) for records in (RECORDS, 10 * RECORDS)]
    traces = {f"{records:,} records": imported(export, settings) for export, records in exports}
    small, large = traces
    for report in ("summary", "ranges"):
        commands = {name: [programs.built("gpuanalyze"), trace, report] for name, trace in traces.items()}
        times, peaks = compare(f"Scaling of {report}", commands, settings)
        figures.at_most("growth in time", times[large] / times[small], 12)
        figures.at_most("GB of memory", peaks[large] / 1e9, 2)


def writer_row(settings: Settings) -> None:
    rates: dict[str, list[float]] = {"writer": [], "bare": []}
    launches = str(round(WRITER_LAUNCHES * settings.scale))
    for mode in list(rates) * (settings.rounds or 3):
        path = settings.folder / "written.db"
        process = Process([programs.built("bench_writer"), mode, path, launches], path.parent, settings.cores)
        process.finish()
        rates[mode].append(float(process.log.read_text()))
        path.unlink()
    medians = figures.show("Million records stored a second", rates, lambda rate: f"{rate / 1e6:.2f}")
    figures.at_least("the writer over a bare insert loop", medians["writer"] / medians["bare"], 0.9)
