"""The population, against the city's census."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.analysis import figures
from trajllm_graph.analysis.histograms import FLOOR_RESAMPLES, jsd
from trajllm_graph.analysis.report import Block
from trajllm_graph.analysis.sections import DIVERGENCE_HEADERS, Section, divergence_rows
from trajllm_graph.analysis.time_use import SEXES
from trajllm_graph.city.model import City

TITLES = {"age_sex": "Age × sex", "employment": "Employment × age × sex", "industry": "Workers' industry"}
METHOD = (
    "Scores are Jensen-Shannon divergences. The floor is a random sample of as many people, which drawing by quota can "
    "beat, and the baseline is an even spread."
)

Pair = tuple[np.ndarray, np.ndarray]  # the census's weights, and the run's counts


def census_section(agents: pd.DataFrame, city: City, drawn: bool) -> Section:
    """`drawn` tells whether the agents were drawn from this census."""
    census = city.parameters("census")
    pairs = {
        "age_sex": (_by_sex(census["age_sex"]), _counts(agents, census["age_sex"]["from_age"])),
        "employment": _employment(agents, census["employment"]),
        "industry": _industries(agents, census["industries"]),
    }
    scores = pd.DataFrame([_score(*pair) for pair in pairs.values()], list(pairs), ["score", "floor", "baseline"])
    data = "the default census, which is Tokyo's" if "census" in city.borrowed else "the city's census"
    origin = "They were drawn from it. " if drawn else ""
    text, draw = (
        f"{len(agents):,} people against {data}. {origin}{METHOD}",
        partial(_draw, pairs["age_sex"], census["age_sex"]["from_age"]),
    )
    block = Block("census", "The population", text, DIVERGENCE_HEADERS, divergence_rows(scores, TITLES), draw)
    return Section(data, "fitted" if drawn else "unknown", scores, block)


def _by_sex(table: dict[str, Any]) -> np.ndarray:
    return np.array([table[sex] for sex in SEXES], float)


def _counts(agents: pd.DataFrame, from_age: list[int]) -> np.ndarray:
    """People by [sex, age band]."""
    return np.array([np.histogram(agents["age"][agents["sex"] == sex], [*from_age, np.inf])[0] for sex in SEXES])


def _employment(agents: pd.DataFrame, rates: dict[str, Any]) -> Pair:
    """People in and out of work. The census's rates are applied to the run's own ages."""
    everyone, working = (_counts(people, rates["from_age"]) for people in (agents, agents[agents["employed"]]))
    return everyone * np.array([_by_sex(rates), 1 - _by_sex(rates)]), np.array([working, everyone - working])


def _industries(agents: pd.DataFrame, weights: dict[str, float]) -> Pair:
    counts = agents["industry"][agents["employed"]].astype(str).value_counts()
    listed = counts.reindex(weights, fill_value=0).to_numpy()
    return np.array([*weights.values(), 0.0]), np.r_[listed, counts.sum() - listed.sum()]


def _score(weights: np.ndarray, counts: np.ndarray) -> tuple[float, float, float]:
    shares = weights.ravel() / (weights.sum() or 1)
    samples = np.random.default_rng(0).multinomial(counts.sum(), shares, FLOOR_RESAMPLES)
    return (
        jsd(weights, counts),
        float(np.mean([jsd(shares, sample) for sample in samples])),
        jsd(shares, shares * 0 + 1),
    )


def _draw(age_sex: Pair, from_age: list[int]) -> figures.Figure:
    figure, (real, simulated) = figures.sheet(2.6), (side / max(side.sum(), 1e-9) for side in age_sex)
    for row, ax in enumerate(figures.panels(figure, 1, 2, sharey=True)):
        ticks = figures.edge_ticks(np.array(from_age[1:]), len(from_age) // 10 + 1)
        figures.real_and_simulated(ax, real[row], simulated[row], ticks)
        figures.label(ax, ("Men", "Women")[row], "age")
    figures.legend(figure)
    return figure
