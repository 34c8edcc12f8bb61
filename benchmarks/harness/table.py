"""Results as a Markdown table, which reads well in a terminal too, and as JSON."""

import dataclasses
from typing import Any

from benchmarks.harness.results import Row
from benchmarks.harness.stats import Estimate

# For each unit, the multiples that it is shown in, smallest first.
UNITS: dict[str, list[tuple[float, str]]] = {
    "ratio": [(1, "×")],
    "percent": [(1, "%")],
    "count": [(1, "")],
    "ns": [(1, " ns"), (1e3, " µs"), (1e6, " ms"), (1e9, " s")],
    "bytes": [(1, " B"), (1e3, " kB"), (1e6, " MB"), (1e9, " GB")],
}


def _scale(value: float, unit: str) -> tuple[float, str]:
    return max((step for step in UNITS[unit] if step[0] <= abs(value)), default=UNITS[unit][0])


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _quantity(value: float, unit: str) -> str:
    size, suffix = _scale(value, unit)
    return _number(value / size) + suffix


def _estimate(estimate: Estimate | None, unit: str) -> str:
    if not estimate:
        return "not run"
    text = _quantity(estimate.median, unit)
    if estimate.ci95 and estimate.ci95[0] != estimate.ci95[1]:
        size, _ = _scale(estimate.median, unit)
        text += f" [{', '.join(_number(end / size) for end in estimate.ci95)}]"
    return text


def _target(row: Row) -> str:
    if not row.target:
        return ""
    unit = "ratio" if row.target.of_peer else row.unit
    bounds = (("≥", row.target.at_least), ("≤", row.target.at_most))
    text = ", ".join(f"{sign} {_quantity(at, unit)}" for sign, at in bounds if at is not None)
    return text + (" peer" if row.target.of_peer else "")


def _result(row: Row) -> str:
    text = (row.verdict or "") + (", within noise" if row.within_noise else "")
    return f"{text}: {_estimate(row.ratio, 'ratio')}" if row.ratio else text


def to_table(rows: list[Row]) -> str:
    lines = [["Measure", "sonde", "Peer", "Target", "Result"]]
    for row in rows:
        peer = f"{row.peer_name}: {_estimate(row.peer, row.unit)}" if row.peer_name else ""
        lines.append(
            [row.measure, _estimate(row.sonde, row.unit), peer, _target(row), _result(row)]
        )
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def to_json(row: Row) -> dict[str, Any]:
    return {**dataclasses.asdict(row), "verdict": row.verdict, "within_noise": row.within_noise}
