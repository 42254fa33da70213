"""Scores a run's time use against a time-use survey."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.analysis import figures
from trajllm_graph.analysis.figures import ACTIVITY_COLOURS
from trajllm_graph.analysis.provenance import MEANINGS, fingerprint, status_of
from trajllm_graph.analysis.report import ABSENT, Block
from trajllm_graph.analysis.sections import Section
from trajllm_graph.analysis.time_use import GROUPS, SCORED_USES, USES, TimeUse, read_time_use, score_time_use
from trajllm_graph.analysis.time_use_profile import tokyo_profile
from trajllm_graph.city.model import City
from trajllm_graph.geo import haversine_km

TOKYO, GREATER_TOKYO_KM = (35.68, 139.71), 100
HEADERS = ("Group", "Sleep", "Work", "Travel", "Travel minutes (real)")
METHOD = (
    "Scores are mean differences, in percentage points, between the shares of people aged 15 and over doing each "
    "thing. In brackets are the floor (sampling noise at these sizes) and the baseline (a flat line)."
)


def clock_section(path: str | Path | None, simulated: TimeUse, city: City) -> Section | None:
    """Scores against the table at `path`, or else against Tokyo's profile if the city is Tokyo or borrows its days."""
    aside = ""
    if path:
        real, source, data = read_time_use(path), fingerprint(path), Path(path).name
    else:
        (real, source), data = tokyo_profile(), "greater Tokyo's hourly profile (Statistics Bureau of Japan, 2021)"
        if haversine_km(*TOKYO, city.plane.lat, city.plane.lon) > GREATER_TOKYO_KM:
            if "survey" not in city.borrowed:
                return None
            aside = "This city borrows Tokyo's clock, so these scores say nothing about its own people. "
    scores, status = score_time_use(real, simulated), status_of(source, city, "survey")
    if scores.empty:
        return None
    scores.index = pd.Index([f"{_name(*row[:3])}: {row.activity}" for row in scores.itertuples(index=False)])
    text, draw = f"Against {data}. {aside}{MEANINGS[status]} {METHOD}", partial(_draw, real, simulated)
    return Section(data, status, scores, Block("time_use", "The clock", text, HEADERS, _rows(scores), draw))


def _name(day: str, sex: str, employed: bool) -> str:
    return f"{day.capitalize()}, {'men' if sex == 'male' else 'women'} {'in work' if employed else 'not in work'}"


def _rows(scores: pd.DataFrame) -> list[list[str]]:
    rows = []
    for group, uses in scores.groupby(GROUPS.names, sort=False):
        cells = dict.fromkeys((*SCORED_USES, "minutes"), ABSENT)
        for use in uses.itertuples():
            cells[use.activity] = f"{use.score:.1f} ({use.floor:.1f}, {use.baseline:.1f})"
            if use.activity == "travel":
                cells["minutes"] = f"{use.simulated_minutes:.0f} ({use.real_minutes:.0f})"
        rows.append([_name(*group), *cells.values()])
    return rows


def _draw(real: TimeUse, simulated: TimeUse) -> figures.Figure:
    groups = np.flatnonzero(simulated.people.reshape(-1, 4).any(axis=1).repeat(4))
    figure = figures.sheet(0.6 + 1.9 * len(groups) / 4)
    for group, ax in zip(groups, figures.panels(figure, len(groups) // 4, 4, sharey=True), strict=True):
        for use in SCORED_USES:
            colour = ACTIVITY_COLOURS[use]
            theirs, ours = (_curve(side.percent[group, USES.index(use)]) for side in (real, simulated))
            ax.fill_between(*theirs, color=colour, alpha=0.22, linewidth=0, label=f"Real {use}")
            ax.plot(*ours, color=colour, linewidth=1.3, label=f"Simulated {use}")
        ax.set(xlim=(0, 24), ylim=(0, 101), xticks=range(0, 25, 6))
        figures.percent_axis(ax.yaxis, 100)
        figures.label(ax, _name(*GROUPS[group]), "hour" if group >= groups[-4] else "")
    figures.legend(figure)
    return figure


def _curve(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line through the middle of each time slot, extended level to both midnights."""
    return np.r_[0, (np.arange(len(shares)) + 0.5) * 24 / len(shares), 24], np.pad(shares, 1, "edge")
