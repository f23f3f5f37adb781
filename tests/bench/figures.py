"""Summaries of repeated measurements, and the lines that report them."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def text(self, unit: Callable[[float], str] = "{:.3f}".format) -> str:
        return f"{unit(self.value)} ({unit(self.low)} to {unit(self.high)})"


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if abs(nanoseconds) >= size:
            return f"{nanoseconds / size:.2f} {unit}"
    return f"{nanoseconds:.0f} ns"


def megabytes(size: float) -> str:
    return f"{size / 1e6:.1f} MB"


def spread(samples: Sequence[float]) -> float:
    """The interquartile range."""
    if len(samples) < 2:
        return 0.0
    low, _, high = statistics.quantiles(samples, n=4, method="inclusive")
    return high - low


def show(
    title: str, samples: Mapping[str, Sequence[float]], unit: Callable[[float], str]
) -> dict[str, float]:
    """Prints each variant's median and spread, and returns the medians."""
    print(f"\n{title}")
    medians = {name: statistics.median(values) for name, values in samples.items()}
    for name, values in samples.items():
        print(
            f"  {name:<28}{unit(medians[name]):>12}   spread {unit(spread(values)):>10}   n = {len(values)}"
        )
    return medians


def at_most(what: str, value: float, limit: float) -> None:
    print(f"  {'met   ' if value <= limit else 'MISSED'}  {what}: {value:.3f}, target at most {limit:.3g}")


def surely_at_most(what: str, figure: Estimate, limit: float) -> None:
    verdict = "met   " if figure.high <= limit else "MISSED" if figure.low > limit else "unsure"
    print(f"  {verdict}  {what}: {figure.text()}, target at most {limit:.3g}")


def at_least(what: str, value: float, limit: float) -> None:
    print(f"  {'met   ' if value >= limit else 'MISSED'}  {what}: {value:.3f}, target at least {limit:.3g}")
