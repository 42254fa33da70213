"""A run's laws of mobility, beside the published ones."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from trajllm_graph.analysis import figures
from trajllm_graph.analysis.figures import MUTED, SIMULATED
from trajllm_graph.analysis.laws import JUMP_OFFSET_KM, Laws, measure_laws
from trajllm_graph.analysis.report import Block, figure_text
from trajllm_graph.analysis.sections import Section

ENOUGH_DAYS = 30
DATA = "González et al. 2008, Song et al. 2010 and Schneider et al. 2013, quoted second-hand"
# Each measure's title and published value.
MEASURES = {
    "jump_exponent": ("Jump length: exponent β", 1.75),
    "median_jump_km": ("Jump length: median, km", np.nan),
    "median_radius_km": ("Radius of gyration: median, km", np.nan),
    "rank_exponent": ("Visits by rank: exponent ζ", 1.2),
    "exploration_scale": ("Chance of a new place: scale", 0.6),
    "exploration_exponent": ("Chance of a new place: exponent", 0.21),
    "growth_exponent": ("Distinct places over time: exponent", 0.6),
    "motif_share": ("Share of days in the 17 commonest motifs", 0.9),
    "places_mu": ("Places a day: lognormal μ", 1.0),
    "places_sigma": ("Places a day: lognormal σ", 0.5),
}
_PUBLISHED = {name: value for name, (_, value) in MEASURES.items()}
_PANELS = {
    "jump": ("Jump length, density", "km"),
    "radius": ("Radius of gyration, density", "km"),
    "rank": ("Share of visits, by rank", "rank of the place"),
    "exploration": ("Chance of a new place", "places known"),
    "growth": ("Distinct places", "days"),
    "places": ("Places a day, share of days", "places"),
}
_SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "jump": lambda km: (km + JUMP_OFFSET_KM) ** -_PUBLISHED["jump_exponent"],
    "rank": lambda rank: rank ** -_PUBLISHED["rank_exponent"],
    "exploration": lambda known: _PUBLISHED["exploration_scale"] * known ** -_PUBLISHED["exploration_exponent"],
    "growth": lambda days: days ** _PUBLISHED["growth_exponent"],
    "places": lambda n: np.exp(-(((np.log(n) - _PUBLISHED["places_mu"]) / _PUBLISHED["places_sigma"]) ** 2) / 2) / n,
}


def laws_section(stops: pd.DataFrame, days: int) -> Section:
    laws = measure_laws(stops)
    scores = pd.DataFrame({"simulated": laws.measures, "published": _PUBLISHED})
    short = f" Rank, exploration and growth need {ENOUGH_DAYS} days or more to settle; this run has {days}."
    text = (
        f"Published values ({DATA}) come from phone records of whole countries, so they are a sanity check and no "
        f"target, and have no floor.{short if days < ENOUGH_DAYS else ''}"
    )
    rows = [[MEASURES[name][0], *(figure_text(value, ".2f") for value in row)] for name, row in scores.iterrows()]
    headers = ("Measure", "Simulated", "Published")
    block = Block("laws", "Laws of mobility", text, headers, rows, partial(_draw, laws))
    return Section(DATA, "not fitted", scores, block)


def _draw(laws: Laws) -> figures.Figure:
    figure = figures.sheet(5.2)
    for (name, titles), ax in zip(_PANELS.items(), figures.panels(figure, 2, 3), strict=True):
        curve = laws.curves[name][laws.curves[name] > 0]
        figures.label(ax, *titles)
        if curve.empty:
            continue
        ax.plot(curve, "o", color=SIMULATED, markersize=3.5, label="Simulated")
        if name in _SHAPES:
            ax.plot(curve.index, _published(name, curve), "--", color=MUTED, linewidth=1.2, label="Published shape")
        if name == "places":
            figures.percent_axis(ax.yaxis)
            ax.locator_params("x", integer=True)
        else:
            figures.log_axes(ax)
    figures.legend(figure)
    return figure


def _published(name: str, curve: pd.Series) -> np.ndarray:
    """The published curve. One that is known only up to a factor is given the simulated one's total."""
    shape = _SHAPES[name](curve.index.to_numpy(float))
    return shape if name == "exploration" else shape * curve.sum() / shape.sum()
