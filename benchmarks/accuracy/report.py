"""The measures, their targets, and the tables."""

from dataclasses import dataclass
from math import inf

import numpy as np

from benchmarks.accuracy import scores
from benchmarks.accuracy.protocols import Figures, mean_indicators
from benchmarks.accuracy.rows import LABELS
from benchmarks.table import markdown
from models.arrays import Floats
from models.forecasting.registry import DEFAULT_METHOD

Results = dict[str, Figures]


@dataclass(frozen=True)
class Target:
    most: float = inf
    least: float = -inf

    def __contains__(self, figure: float) -> bool:
        return self.least <= figure <= self.most

    def __str__(self) -> str:
        if self.least == -inf:
            return f"≤ {self.most:g}"
        return f"≥ {self.least:g}" if self.most == inf else f"{self.least:g} to {self.most:g}"


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    decimals: int
    must: Target | None = None
    aim: Target | None = None

    def cell(self, figures: Figures) -> str:
        return f"{figures[self.key]:.{self.decimals}f}" if self.key in figures else ""


_COVERED = Target(least=86, most=94), Target(least=88, most=92)
ACCURACY = (
    Measure("place", "Place of 32", 0, Target(1)),
    Measure("rank", "Mean rank", 2),
    Measure("pi1", "PI1", 3, Target(0.99), Target(0.93)),
    Measure("pi2", "PI2", 3, Target(3.5), Target(2.89)),
    Measure("pi3", "PI3", 3, Target(1), Target(0.93)),
    Measure("mae_24", "24 h", 3, Target(0.835), Target(0.76)),
    Measure("mae_336", "336 h", 3, Target(1.165), Target(1.06)),
    Measure("mae_next", "t+1", 3, Target(0.77), Target(0.72)),
    Measure("cover_day_1", "Band, day 1", 1, *_COVERED),
    Measure("cover_week_2", "Band, days 8-14", 1, *_COVERED),
)
SPEED = (
    Measure("fit_seconds", "Fit, s", 3),
    Measure("fit_ratio", "Fit ratio", 2, Target(1.5), Target(0.5)),
    Measure("forecast_ms", "Forecast, ms", 1),
    Measure("speedup", "Times faster", 1, Target(least=50), Target(least=300)),
    Measure("memory_mb", "Peak memory, MB", 0, Target(500)),
)


def report(results: Results, teams: Floats | None) -> str:
    rows = {label: results[name] for name, label in LABELS.items() if name in results}
    parts = [_table(ACCURACY, rows | winner(teams)), _table(SPEED, rows)]
    if teams is not None:
        parts.append(
            f"Mean rank gives the official place of the first {scores.places_reproduced(teams)} "
            f"of {len(teams)} teams. The winner's is {np.min(scores.mean_ranks(teams)):.2f}."
        )
    if DEFAULT_METHOD in results:
        parts.append(_verdict(results[DEFAULT_METHOD]))
    return "\n\n".join(parts)


def winner(teams: Floats | None) -> Results:
    return {} if teams is None else {"The winning team": mean_indicators(teams[0])}


def _table(measures: tuple[Measure, ...], rows: Results) -> str:
    cells = {label: [each.cell(figures) for each in measures] for label, figures in rows.items()}
    return markdown(
        ["Forecaster", *(each.title for each in measures)],
        [
            ["*Must reach*", *(str(each.must or "") for each in measures)],
            ["*Aim for*", *(str(each.aim or "") for each in measures)],
            *([label, *row] for label, row in cells.items() if any(row)),
        ],
    )


def _verdict(figures: Figures) -> str:
    def missed(kind: str) -> str:
        titles = [
            each.title + ("" if each.key in figures else " (not measured)")
            for each in (*ACCURACY, *SPEED)
            if (target := getattr(each, kind)) and figures.get(each.key, np.nan) not in target
        ]
        return "; ".join(titles) or "nothing"

    return (
        f"Of what it must reach, `{DEFAULT_METHOD}` misses: {missed('must')}.\n"
        f"Of what it aims for, it misses: {missed('aim')}."
    )
