"""How much each profiler slows a running program."""

from collections.abc import Sequence

from workloads import programs

from bench import figures
from bench.processes import (
    FLOOR,
    NO_OPERATORS,
    NONE,
    OURS,
    PEER,
    SAMPLED_GRAPHS,
    SWITCHED,
    WHOLE_GRAPHS,
    Settings,
)
from bench.turns import SWITCHED_OFF, Turns, take_turns

VARIANTS = (NONE, FLOOR, OURS, PEER, SWITCHED)
# Each measurement's title, and the most that the tracer may add to it, in what Nsight Systems adds.
CALLS = {
    "launch": ("A tiny launch", 1.0),
    "round-trip": ("Launch, copy and wait", 1.0),
    "graph": ("A graph of 100 kernels", 1.0),
    "poll": ("A poll", 1.0),
    "nvtx": ("NVTX push and pop", 1 / 3),
}


def show(title: str, turns: Turns) -> None:
    print(f"\n{title}, with 95% intervals\n  {NONE:<28}{turns.time(NONE).text(figures.duration)}")
    for name in (name for name in turns.times if name != NONE):
        added = turns.difference(name, NONE).text(figures.duration)
        print(f"  {name:<28}adds {added:<36}{turns.ratio(name, NONE).text()} times")
    if SWITCHED in turns.times:
        added = turns.difference(SWITCHED, SWITCHED_OFF).text(figures.duration)
        print(
            f"  {'on over off, in one process':<28}adds {added:<36}{turns.ratio(SWITCHED, SWITCHED_OFF).text()} times"
        )


def show_against_peer(title: str, turns: Turns, limit: float) -> None:
    show(title, turns)
    share = turns.estimate(lambda times: (times[OURS] - times[NONE]) / (times[PEER] - times[NONE]))
    figures.surely_at_most("added time over Nsight Systems'", share, limit)


def calls_row(settings: Settings) -> None:
    turns = take_turns([str(programs.cuda_program("timed"))], [*CALLS, "polling"], settings, VARIANTS)
    for name, (title, limit) in CALLS.items():
        show_against_peer(title, turns[name], limit)
    show("A scalar read with 40 polls", turns["polling"])
    figures.surely_at_most("times the untraced read", turns["polling"].ratio(OURS, NONE), 1.5)


def time_torch(name: str, settings: Settings, variants: Sequence[str], processes: int) -> Turns:
    return take_turns(programs.python_program("torch_train"), [name], settings, variants, processes)[name]


def eager_row(settings: Settings) -> None:
    turns = time_torch("eager-step", settings, VARIANTS, 6)
    show_against_peer("An eager PyTorch training step", turns, 0.4)


def operators_row(settings: Settings) -> None:
    """Telling 2% takes many more processes than the other rows have."""
    turns = time_torch("eager-step", settings, (OURS, NO_OPERATORS), 16)
    print(f"\nAn eager step without operators takes {turns.time(NO_OPERATORS).text(figures.duration)}")
    figures.surely_at_most("time with them over that", turns.ratio(OURS, NO_OPERATORS), 1.02)


def gpu_bound_row(settings: Settings) -> None:
    turns = time_torch("gpu-bound-step", settings, (NONE, FLOOR, OURS, PEER), 4)
    show("A GPU-bound training step", turns)
    figures.surely_at_most("times the untraced step", turns.ratio(OURS, NONE), 1.01)


def decoder_row(settings: Settings) -> None:
    variants = (NONE, FLOOR, OURS, NO_OPERATORS, SAMPLED_GRAPHS, WHOLE_GRAPHS, PEER)
    turns = time_torch("graphed-decoder", settings, variants, 4)
    show_against_peer("A token of a graphed decoder", turns, 1)
    figures.surely_at_most("time over that without operators", turns.ratio(OURS, NO_OPERATORS), 1.02)
    figures.surely_at_most("sampled graphs over the untraced token", turns.ratio(SAMPLED_GRAPHS, NONE), 1.2)
