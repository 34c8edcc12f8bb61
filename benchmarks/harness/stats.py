"""Medians with confidence intervals that assume nothing about the shape of the noise."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    median: float
    ci95: tuple[float, float] | None  # Fewer than six values give none.
    runs: int


def estimate(values: Sequence[float]) -> Estimate:
    """The interval is between the innermost order statistics that a sign test allows."""
    ordered, count = sorted(values), len(values)
    interval = None
    outcomes = 0
    for rank in range(count // 2):
        # Each value is below the true median with a chance of one half.
        outcomes += math.comb(count, rank)
        if 2 * outcomes / 2**count > 0.05:
            break
        interval = (ordered[rank], ordered[-1 - rank])
    return Estimate(statistics.median(ordered), interval, count)


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    """Round by round, so that a change in the machine's speed between rounds cancels."""
    return [above / below for above, below in zip(numerators, denominators, strict=True)]
