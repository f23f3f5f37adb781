"""What naming operators adds to the rest of tracing."""

import sqlite3
import statistics
from contextlib import closing

from workloads import programs

from bench import figures
from bench.processes import OURS, Process, Settings, require_whole_records, variant

# From the start of each step to that of the next, and whether operators were observed in that time.
STEPS = """
    SELECT next_ns - start_ns, EXISTS (
      SELECT 1 FROM tracer_costs c WHERE kind = 'operators' AND c.start_ns < s.next_ns AND c.end_ns > s.start_ns)
    FROM (SELECT start_ns, lead(start_ns) OVER (ORDER BY start_ns) AS next_ns FROM ranges WHERE name = 'step') s
    WHERE next_ns NOT NULL ORDER BY start_ns LIMIT -1 OFFSET 1"""


def windows_row(settings: Settings) -> None:
    """Windows are rare, so a median would hide them. One process shows them without the spread between processes."""
    folder = settings.folder / "operator-windows"
    command = [*programs.python_program("torch_train"), "steps", str(round(1500 * settings.scale))]
    process = Process(command, folder, settings.cores, variant(OURS).variables)
    process.finish()
    require_whole_records(OURS, process)
    with closing(sqlite3.connect(folder / "trace.db")) as trace:
        steps = trace.execute(STEPS).fetchall()
    plain = statistics.mean(time for time, observed in steps if not observed)
    observed = [time for time, observed in steps if observed]
    print(f"\n{len(observed)} of {len(steps)} eager steps were observed")
    print(
        f"  they took {statistics.mean(observed) / plain:.2f} times the {figures.duration(plain)} of the others"
    )
    figures.at_most("added percent", 100 * (statistics.mean(time for time, _ in steps) / plain - 1), 2)
