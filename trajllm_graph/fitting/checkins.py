"""Learns a city's destination model from check-ins."""

from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from trajllm_graph.city.model import City
from trajllm_graph.destination.parameters import ANCHORS, Parameters
from trajllm_graph.destination.utility import Paper, Physical, visit_quantiles
from trajllm_graph.fitting.checkins_choices import FEWEST_VENUES, Checkins, mapped_categories
from trajllm_graph.fitting.checkins_likelihood import FEWEST_CHOICES, Likelihood, require_choices
from trajllm_graph.fitting.parameter_text import rounded
from trajllm_graph.geo import BAND_KM
from trajllm_graph.vocabulary import Category

MOST_FITTED = 50_000  # choices


def fit_checkins(city: City, checkins: pd.DataFrame, source: str | None = None) -> City:
    """`city` with both presets and Eq. 4's distributions fitted to a table from `read_checkins`.

    `[distance]` and `[detour]` are kept, and so are the lengths of commutes. `source` names the data in the file.
    """
    before = Parameters.of(city)
    venues = checkins.groupby("venue_id").agg(category=("category", "first"), visits=("time", "size"))
    tables: dict[str, Any] = {
        **fitted_presets(checkins),
        "visits": visit_distributions(venues["category"], venues["visits"]),
    }
    text = with_tables(city.parameter_files["destinations"], tables, source or "check-ins")
    anchors = _same_commutes(before, Physical(**tables["physical"]))
    return city.with_parameters(destinations=with_tables(text, {"anchor_distance": anchors}))


def fitted_presets(checkins: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Fitted to the choices that agents also make, in our categories; to all choices if few are of that kind."""
    require_choices(len(checkins), "in the file")
    code = mapped_categories(checkins["category"])
    data = Checkins(checkins.assign(category=checkins["category"].mask(code >= 0, np.array(Category.labels())[code])))
    like_agents = data.is_choice & data.is_destination[data.venue]
    choices = np.flatnonzero(like_agents if like_agents.sum() >= FEWEST_CHOICES else data.is_choice)
    require_choices(len(choices), "to fit on")
    likelihood = Likelihood(data, choices, MOST_FITTED, for_a_city=True)
    require_choices(likelihood.choices, "at venues that were visited before or by others")
    utilities = {"physical": likelihood.fit(Physical), "paper": likelihood.fit(Paper)}
    return {name: {key: rounded(value) for key, value in utility} for name, utility in utilities.items()}


def visit_distributions(kinds: pd.Series, visits: pd.Series) -> dict[str, list[int]]:
    """Quantiles of visits per venue: by category where it has enough venues, and over all destinations."""
    code, counts = mapped_categories(kinds), visits.to_numpy()
    groups = {"default": counts[code > Category.HOME]}
    groups |= {category.label: counts[code == category] for category in Category if category != Category.HOME}
    return {name: visit_quantiles(each).tolist() for name, each in groups.items() if len(each) >= FEWEST_VENUES}


def with_tables(text: str, tables: dict[str, dict[str, Any]], source: str | None = None) -> str:
    """A parameter file with new values in some tables. The rest of it, and its comments, stay."""
    document: Any = tomlkit.parse(text)
    for name, values in tables.items():
        table = document.setdefault(name, tomlkit.table())
        for stale in [key for key in table if key not in values and key != "default"]:
            del table[stale]
        for key, value in values.items():
            table[key] = value
        if source:
            document.setdefault("fitted_on", tomlkit.table())[name] = source
    return tomlkit.dumps(document)


def _same_commutes(before: Parameters, after: Physical) -> dict[str, list[float]]:
    """Multipliers for workplaces and schools that undo the change in decay, band by band."""
    undo = before.physical.nearness(BAND_KM, BAND_KM) / after.nearness(BAND_KM, BAND_KM).clip(min=1e-100)
    rows = {anchor.label: undo * before.anchor_distance.get(anchor.label, 1.0) for anchor in ANCHORS}
    return {name: [rounded(each) for each in row / (row.max() or 1)] for name, row in rows.items()}
