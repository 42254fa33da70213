"""The result of comparing two runs, and how it is shown."""

import datetime as dt
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.analysis import comparison_plots as plots
from trajllm_graph.analysis.intervals import CONFIDENCE, is_clear
from trajllm_graph.analysis.report import ABSENT, Block, Report, counted, figure_text, plain
from trajllm_graph.analysis.totals import MODES, Squares

LARGEST_SHOWN = 10
# Each measure's title, and the factor and decimals that it is shown with.
SHOWN = {
    "trips": ("Trips", 1, 2),
    "km": ("Kilometres", 1, 2),
    "travel_minutes": ("Minutes of travel", 1, 1),
    "hours_at_home": ("Hours at home", 1, 2),
    "visits": ("Visits", 1, 2),
    **{f"{mode}_share": (f"{mode.capitalize()}, % of trips", 100, 1) for mode in MODES},
}
HEADLINE = {name: SHOWN[name][0] for name in ("trips", "km", "hours_at_home")}
_CHANGE_HEADERS = ("A", "B", "Change", f"{CONFIDENCE:.0%} interval")


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Report):
    """Each table has `a`, `b`, their `change` and its interval from `low` to `high`, per person and day.

    Mode shares are fractions of trips. `by_category` and `by_square` count visits.
    """

    title = "Comparison of two runs"
    dates: list[dt.date]
    paired: bool
    overall: pd.DataFrame
    by_day: pd.DataFrame
    by_group: pd.DataFrame
    by_area: pd.DataFrame
    by_category: pd.DataFrame
    by_square: pd.DataFrame
    squares: Squares
    places: np.ndarray
    agents_changed: int | None

    def to_dict(self) -> dict[str, Any]:
        by_day = self.by_day.rename(index=str, level="date")
        tables = {"by_day": by_day} | {
            name: getattr(self, name) for name in ("by_group", "by_area", "by_category", "by_square")
        }
        return {
            "synthetic": True,
            "runs": self.subtitle.splitlines(),
            "from": str(self.dates[0]),
            "to": str(self.dates[-1]),
            "paired": self.paired,
            "confidence": CONFIDENCE,
            "agents_changed": self.agents_changed,
            "notes": list(self.notes),
            "overall": plain(self.overall, "index"),
            "square_km": self.squares.side_km,
            **{name: plain(table.reset_index()) for name, table in tables.items()},
        }

    def blocks(self) -> list[Block]:
        areas = "By where people live: the most central fifth of homes, and eight sectors around it."
        return [
            self._overall(),
            self._map(),
            self._categories(),
            _breakdown("groups", "By group", "The change per person and day.", self.by_group),
            _breakdown("areas", "By home area", areas, self.by_area),
        ]

    def _overall(self) -> Block:
        rows = [[SHOWN[name][0], *_cells(row, *SHOWN[name][1:])] for name, row in self.overall.iterrows()]
        changed = f" Something changed for {counted(self.agents_changed or 0, 'agent')}." if self.paired else ""
        text = (
            f"B minus A, per person and day, over {counted(len(self.dates), 'day')} from {self.dates[0]}.{changed} "
            "Intervals treat each household as one draw, and * marks those that leave out zero. They measure the "
            "simulation's own noise, and not whether real people would respond this way."
        )
        draw, tag = partial(plots.daily, self.by_day, HEADLINE), "paired" if self.paired else "unpaired"
        return Block("days", "The change", text, ("Measure", *_CHANGE_HEADERS), rows, draw, tag)

    def _map(self) -> Block:
        rows = [
            [f"{row['near']} ({row['lat']:.3f}, {row['lon']:.3f})", *_cells(row, 1000, 1)]
            for _, row in _largest(self.by_square).iterrows()
        ]
        text = (
            f"Visits a day per 1,000 people, in squares of {self.squares.side_km:g} km. With so many squares, some "
            "intervals leave out zero by chance. The table has the largest changes."
        )
        draw = partial(plots.difference_map, self.by_square, self.squares, self.places)
        return Block("map", "Where visits changed", text, ("Square with", *_CHANGE_HEADERS), rows, draw)

    def _categories(self) -> Block:
        rows = [[name.replace("_", " "), *_cells(row, 1000, 1)] for name, row in _largest(self.by_category).iterrows()]
        text = "Visits a day per 1,000 people, for the kinds of place that changed most."
        text = text if rows else "No kind of place gained or lost visits."
        return Block("categories", "By kind of place", text, ("Category", *_CHANGE_HEADERS), rows)


def _largest(changes: pd.DataFrame) -> pd.DataFrame:
    return changes[changes["change"] != 0].sort_values("change", key=abs, ascending=False).head(LARGEST_SHOWN)


def _breakdown(name: str, title: str, text: str, changes: pd.DataFrame) -> Block:
    measures = (*HEADLINE, "visits", "transit_share", "car_share")
    rows = [
        [
            group,
            f"{table['people'].iloc[0]:,}",
            *(_brief(table.loc[group, each], *SHOWN[each][1:]) for each in measures),
        ]
        for group, table in changes.groupby(level=0, sort=False)
    ]
    headers = ("", "People", *(SHOWN[each][0] for each in measures))
    return Block(name, title, text, headers, rows, partial(plots.intervals, changes, HEADLINE))


def _cells(row: pd.Series, factor: int, decimals: int) -> list[str]:
    a, b = (figure_text(row[side] * factor, f".{decimals}f") for side in "ab")
    form = f"+.{_enough(decimals, row, factor)}f"
    change, low, high = (figure_text(row[name] * factor, form) for name in ("change", "low", "high"))
    return [a, b, change + _star(row), ABSENT if low == ABSENT else f"{low} to {high}"]


def _brief(row: pd.Series, factor: int, decimals: int) -> str:
    form = f".{_enough(decimals, row, factor)}f"
    margin = figure_text((row["high"] - row["change"]) * factor, form)
    return f"{figure_text(row['change'] * factor, '+' + form)} ±{margin}{_star(row)}"


def _enough(decimals: int, row: pd.Series, factor: int) -> int:
    """The number of decimals to show: up to two more, if a narrow interval would round to nothing."""
    margin = (row["high"] - row["change"]) * factor
    return int(np.clip(np.ceil(-np.log10(margin / 2)), decimals, decimals + 2)) if margin > 0 else decimals


def _star(row: pd.Series) -> str:
    return "*" if is_clear(row) else ""
