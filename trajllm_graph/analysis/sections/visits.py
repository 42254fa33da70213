"""A run's visits, against check-ins."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.analysis import figures
from trajllm_graph.analysis.day_scores import BANDS
from trajllm_graph.analysis.histograms import Observed, Sample
from trajllm_graph.analysis.provenance import MEANINGS, fingerprint, status_of
from trajllm_graph.analysis.report import Block
from trajllm_graph.analysis.sections import DIVERGENCE, DIVERGENCE_HEADERS, Section, divergence_rows, divergences
from trajllm_graph.analysis.stops import changes, codes_of, wall_minutes
from trajllm_graph.city.checkins import read_checkins
from trajllm_graph.city.mapping import CategoryMap
from trajllm_graph.city.model import City
from trajllm_graph.clock import MINUTES_PER_DAY
from trajllm_graph.errors import InputError
from trajllm_graph.geo import DISTANCE_EDGES_KM, distance_band, haversine_km
from trajllm_graph.vocabulary import SCHOOLS, Category

CHOSEN = tuple(c.label for c in Category if c not in (Category.HOME, Category.WORKPLACE, *SCHOOLS))
AREA_KM = 4
CATEGORIES_DRAWN = 10
TITLES = {
    "hour": "Hour of arrival",
    "jump": "Distance from the last visit",
    "category": "Kind of place",
    "area": "Area of the city",
}
CAVEAT = (
    "Only places that agents choose count: no homes, workplaces, schools or stations. People check in at few of the "
    "places that they visit, so even a perfect model stays above the floor."
)


def visits_section(path: str | Path, timezone: str | None, stays: pd.DataFrame, city: City) -> Section:
    theirs = _read_visits(path, timezone)
    ours = _chosen(stays.rename(columns={"agent_id": "user", "place_id": "venue_id", "start": "time"}))
    areas = pd.Index(np.unique(_area(city.point)))
    same_city = (areas.get_indexer(_area(city.plane.project(theirs["lat"], theirs["lon"]))) >= 0).mean() > 0.5
    real, simulated = (_sample(visits, city, areas if same_city else None) for visits in (theirs, ours))
    scores, data = divergences(real, simulated), Path(path).name
    status = status_of(fingerprint(path), city, "destinations")
    elsewhere = "" if same_city else "Most of them are outside this city, so areas are not compared. "
    sizes = f"{len(ours):,} visits against {len(theirs):,} check-ins of {data}."
    text = f"{sizes} {elsewhere}{CAVEAT} {MEANINGS[status]} {DIVERGENCE}"
    rows, draw = divergence_rows(scores, TITLES), partial(_draw, real, simulated)
    return Section(data, status, scores, Block("checkins", "Visits", text, DIVERGENCE_HEADERS, rows, draw))


def _read_visits(path: str | Path, timezone: str | None) -> pd.DataFrame:
    checkins, mapping = read_checkins(path, timezone), CategoryMap()
    categories = {kind: mapping.category(kind) for kind in checkins["category"].unique()}
    visits = _chosen(checkins.assign(category=checkins["category"].map(categories)).sort_values(["user", "time"]))
    if visits.empty:
        raise InputError(f"{path} has no check-ins at the kinds of place that agents choose, such as shops or cafes.")
    return visits


def _chosen(visits: pd.DataFrame) -> pd.DataFrame:
    """Arrivals at places of the chosen kinds."""
    visits = visits[changes(pd.factorize(visits["user"])[0]) | changes(pd.factorize(visits["venue_id"])[0])]
    return visits[visits["category"].isin(CHOSEN)]


def _area(points: np.ndarray) -> np.ndarray:
    return np.asarray(np.round(points / AREA_KM))


def _sample(visits: pd.DataFrame, city: City, areas: pd.Index | None) -> Sample:
    """Visits, clustered by user and day. A jump joins two of a user's visits within 24 hours."""
    minute, lat, lon = wall_minutes(visits["time"]), visits["lat"].to_numpy(), visits["lon"].to_numpy()
    each, new_user = np.arange(len(visits)), changes(pd.factorize(visits["user"])[0])
    km = haversine_km(np.roll(lat, 1), np.roll(lon, 1), lat, lon)
    km[new_user | (minute - np.roll(minute, 1) > MINUTES_PER_DAY) | (km == 0)] = np.nan
    observed = {
        "hour": Observed(each, minute // 60 % 24, (24,)),
        "jump": Observed.where_known(km, each, distance_band(km), BANDS),
        "category": Observed(each, codes_of(visits["category"], CHOSEN), (len(CHOSEN),)),
    }
    if areas is not None:
        area = areas.get_indexer(_area(city.plane.project(lat, lon)))
        observed["area"] = Observed(each[area >= 0], area[area >= 0], (len(areas),))
    return Sample(np.ones(len(visits)), np.cumsum(new_user | changes(minute // MINUTES_PER_DAY)) - 1, observed)


def _draw(checkins: Sample, run: Sample) -> figures.Figure:
    real, simulated, figure = checkins.histograms(), run.histograms(), figures.sheet(3)
    hour, jump, category = figures.panels(figure, 1, 3)
    figures.real_and_simulated(hour, real["hour"], simulated["hour"], figures.HOUR_TICKS)
    figures.real_and_simulated(jump, real["jump"], simulated["jump"], figures.edge_ticks(DISTANCE_EDGES_KM))
    top = np.argsort(-np.maximum(real["category"], simulated["category"]))[:CATEGORIES_DRAWN]
    names = [CHOSEN[code].replace("_", " ") for code in top]
    figures.real_and_simulated_rows(category, real["category"][top], simulated["category"][top], names)
    for ax, name, unit in ((hour, "hour", "hour"), (jump, "jump", "km"), (category, "category", "share of visits")):
        figures.label(ax, TITLES[name], unit)
    figures.legend(figure)
    return figure
