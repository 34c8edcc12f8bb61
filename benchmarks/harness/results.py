"""A row of results, its target and its verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.harness.stats import Estimate, estimate, ratios


@dataclass(frozen=True)
class Target:
    at_least: float | None = None
    at_most: float | None = None
    of_peer: bool = False  # The bounds are on sonde's value divided by the peer's.

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.at_least is None else self.at_least,
            math.inf if self.at_most is None else self.at_most,
        )

    def holds(self, value: float) -> bool:
        return self.bounds[0] <= value <= self.bounds[1]


@dataclass(frozen=True)
class Row:
    measure: str
    unit: str  # One of table.UNITS.
    sonde: Estimate | None
    peer_name: str | None
    peer: Estimate | None
    ratio: Estimate | None  # sonde's value over the peer's, where the target is about that.
    target: Target | None

    @property
    def judged(self) -> Estimate | None:
        return self.ratio if self.target and self.target.of_peer else self.sonde

    @property
    def verdict(self) -> str | None:
        if not self.target:
            return None
        if not self.judged:
            return "unmeasured"
        return "met" if self.target.holds(self.judged.median) else "missed"

    @property
    def within_noise(self) -> bool:
        """Whether the confidence interval leaves room for the opposite verdict."""
        if not (self.target and self.judged and self.judged.ci95):
            return False
        low, high = self.judged.ci95
        if self.verdict == "met":
            return not (self.target.holds(low) and self.target.holds(high))
        return low <= self.target.bounds[1] and high >= self.target.bounds[0]


def row(
    measure: str,
    unit: str,
    sonde: Sequence[float],
    peer_name: str | None = None,
    peer: Sequence[float] = (),
    target: Target | None = None,
) -> Row:
    """Takes one value for each round, or none from a tool that could not run."""
    ratio = estimate(ratios(sonde, peer)) if sonde and peer and target and target.of_peer else None
    ours, theirs = (estimate(values) if values else None for values in (sonde, peer))
    return Row(measure, unit, ours, peer_name, theirs, ratio, target)
