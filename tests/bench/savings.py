"""Prints predicted against measured savings, as the table in docs/findings.md: python -m bench.savings FOLDER...

A folder holds traces named NAME.slow.* and NAME.fixed.*, each with a range called `run`.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

GPUANALYZE = Path(__file__).resolve().parents[2] / "build" / "gpuanalyze"


def summary(trace: Path) -> Any:
    command = [str(GPUANALYZE), str(trace), "summary", "--range", "run", "--format", "json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def row(slow_trace: Path) -> str | None:
    slow = summary(slow_trace)
    fixed = summary(slow_trace.with_name(slow_trace.name.replace(".slow.", ".fixed.")))
    finding = slow["findings"][0] if slow["findings"] else {"saving_ns": None}
    if finding["saving_ns"] is None:
        return None
    predicted, measured = finding["saving_ns"] / 1e6, (slow["wall_ns"] - fixed["wall_ns"]) / 1e6
    name = slow_trace.name.partition(".")[0]
    error = round(100 * (predicted / measured - 1))
    return f"| {name} | `{finding['root']}` | {'at least ' * (finding['saving_kind'] == 'at_least')}{predicted:.1f} | {measured:.1f} | {error:+}% |"


if __name__ == "__main__":
    print(
        "| Program | First root | Predicted, ms | Measured, ms | Error |\n| --- | --- | ---: | ---: | ---: |"
    )
    for folder in sys.argv[1:]:
        print("\n".join(filter(None, map(row, sorted(Path(folder).glob("*.slow.*"))))))
