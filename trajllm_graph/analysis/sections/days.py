"""Days, against a travel survey."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.analysis import figures
from trajllm_graph.analysis.day_scores import INTERVAL_EDGES_MIN, MOST_TRIPS, Days
from trajllm_graph.analysis.matching import like_the_survey
from trajllm_graph.analysis.provenance import MEANINGS, fingerprint, status_of
from trajllm_graph.analysis.report import Block
from trajllm_graph.analysis.sections import DIVERGENCE, DIVERGENCE_HEADERS, Section, divergence_rows, divergences
from trajllm_graph.analysis.stops import SURVEY_ACTIVITIES
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.geo import DISTANCE_EDGES_KM

TITLES = {
    "trips": "Trips a day",
    "hour": "Departure hour",
    "length": "Trip length",
    "radius": "Daily radius of gyration",
    "chain": "Chain of activities",
    "hour_activity": "Hour × activity",
    "length_activity": "Length × activity",
    "interval_activity": "Interval × activity",
}
CHAINS_DRAWN = 10

# Each panel's unit and ticks.
_SINGLE = {
    "trips": (
        "trips",
        {**{float(trips): str(trips) for trips in range(0, MOST_TRIPS, 2)}, MOST_TRIPS: f"{MOST_TRIPS}+"},
    ),
    "hour": ("hour", figures.HOUR_TICKS),
    "length": ("km", figures.edge_ticks(DISTANCE_EDGES_KM)),
    "radius": ("km", figures.edge_ticks(DISTANCE_EDGES_KM)),
}
_JOINT = {
    "hour_activity": ("departure hour", figures.HOUR_TICKS),
    "length_activity": ("trip length, km", figures.edge_ticks(DISTANCE_EDGES_KM, 2)),
    "interval_activity": ("interval, min", figures.edge_ticks(INTERVAL_EDGES_MIN, 2)),
}


def days_section(path: str | Path, survey: pd.DataFrame, stops: pd.DataFrame, ages: np.ndarray, city: City) -> Section:
    """Score a run's `stops` against a survey's. `ages` holds the age of each of the run's agents."""
    stops, matched = like_the_survey(stops, survey, ages, city)
    if stops.empty:
        raise InputError(f"The run has no day like those of {path}. {matched}")
    real = Days.of(survey)
    simulated, status = Days.of(stops, like=real), status_of(fingerprint(path), city, "survey")
    scores, data = divergences(real, simulated), Path(path).name
    sizes = f"{len(simulated):,} simulated days against the {len(real):,} of {data}."
    if unplaced := len(real.observed["hour"].cell) - len(real.observed["length"].cell):
        sizes += f" Of its trips, {unplaced:,} lack a position, and so a length."
    text = f"{sizes} {matched}{MEANINGS[status]} {DIVERGENCE}"
    rows, draw = divergence_rows(scores, TITLES), partial(_draw, real, simulated)
    return Section(data, status, scores, Block("diaries", "Days of travel", text, DIVERGENCE_HEADERS, rows, draw))


def _draw(survey: Days, run: Days) -> figures.Figure:
    real, simulated, figure = survey.histograms(), run.histograms(), figures.sheet(9.6)
    top, middle, bottom = figure.subfigures(3, 1, squeeze=False, height_ratios=[2.1, 2.5, 4.4], hspace=0.04).flat
    for ax, (name, (unit, ticks)) in zip(figures.panels(top, 1, 4), _SINGLE.items(), strict=True):
        figures.real_and_simulated(ax, real[name], simulated[name], ticks)
        figures.label(ax, TITLES[name], unit)
    (ax,) = figures.panels(middle)
    chains = [" → ".join(SURVEY_ACTIVITIES[int(digit)] for digit in chain) for chain in survey.chains[:CHAINS_DRAWN]]
    figures.real_and_simulated_rows(ax, real["chain"][: len(chains)], simulated["chain"][: len(chains)], chains)
    figures.label(ax, "The commonest chains", "share of days")
    axes = iter(figures.panels(bottom, len(_JOINT), len(SURVEY_ACTIVITIES), sharey="row"))
    for name, (unit, ticks) in _JOINT.items():
        for column, (activity, ax) in enumerate(zip(SURVEY_ACTIVITIES, axes, strict=False)):
            figures.real_and_simulated(ax, real[name][:, column], simulated[name][:, column], ticks, dots=False)
            figures.label(ax, activity.capitalize() if name == "hour_activity" else "", unit)
    figures.legend(figure)
    return figure
