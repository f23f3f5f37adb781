"""Runs the twins that a program's arguments name: [--wait] NAME.slow|NAME.fixed ...

With --wait it prints `ready` and reads a line before it starts CUDA, so that many can import their libraries
at once and still have the GPU to themselves.
"""

import sys
import time
from collections.abc import Callable

Step = Callable[[], object]
Twin = Callable[[bool], tuple[int, Step]]  # from whether it is fixed, to a number of steps and one of them


def run_twins(
    twins: list[Twin], sync: Step, push: Callable[[str], object], pop: Step, reset: Step = lambda: None
) -> None:
    by_name = {twin.__name__: twin for twin in twins}
    for case in sys.argv[1:]:
        if case == "--wait":
            print("ready", flush=True)
            sys.stdin.readline()
            continue
        name, _, variant = case.partition(".")
        if name not in by_name or variant not in ("slow", "fixed"):
            sys.exit(f"{case} is not NAME.slow or NAME.fixed, with a NAME among {', '.join(by_name)}")
        reset()
        steps, step = by_name[name](variant == "fixed")
        step()
        step()
        sync()
        push("run")
        start = time.monotonic_ns()
        for _ in range(steps):
            step()
        sync()
        end = time.monotonic_ns()
        pop()
        print("run_ns", end - start, flush=True)
