"""The destination model's predictions of held-out check-ins."""

from functools import partial
from typing import Any

import pandas as pd

from trajllm_graph.analysis import figures
from trajllm_graph.analysis.figures import MUTED, REAL, SIMULATED
from trajllm_graph.analysis.report import Block, figure_text
from trajllm_graph.analysis.sections import Section

PRESETS = ("physical", "paper")
HEADERS = ("Model", "Perplexity", "Top 1", "Top 5", "Perplexity, destinations only")


def next_place_section(data: str, result: dict[str, Any]) -> Section:
    """`result` is what `fitting.checkins_score.score_checkins` returns."""
    scores = pd.DataFrame.from_dict(result["models"], orient="index")[["perplexity", "top1", "top5"]].astype(float)
    chosen = result["destinations_only"]
    scores["destinations_only"] = pd.Series(
        {name: each["perplexity"] for name, each in chosen["models"].items()}, dtype=float
    )
    text = (
        f"Each model is fitted to the check-ins of {data} before {result['split']}, and gives a probability to every "
        f"venue of the right category for {result['scored']:,} later ones. Lower perplexity is better, and 1 is "
        f"certainty. The last column keeps the {chosen['scored']:,} that are not at stations, homes or roads, which "
        "agents never choose. The first two models are the simulator's presets, and the rest are for comparison. "
        "This score has no real-against-real floor."
    )
    rows = [[_title(name), *map(figure_text, row, (".2f", ".3f", ".3f", ".2f"))] for name, row in scores.iterrows()]
    block = Block("next_place", "The next place", text, HEADERS, rows, partial(_draw, scores))
    return Section(data, "held out", scores, block)


def _title(model: str) -> str:
    return f"{model} preset" if model in PRESETS else model.replace("_", " ")


def _draw(scores: pd.DataFrame) -> figures.Figure:
    figure, colours = figures.sheet(2.8), [SIMULATED if name in PRESETS else REAL for name in scores.index]
    titles = {"perplexity": "Perplexity (lower is better)", "top1": "Right at the first guess"}
    for ax, (column, title) in zip(figures.panels(figure, 1, 2, sharey=True), titles.items(), strict=True):
        bars = ax.barh([_title(name) for name in scores.index], scores[column].fillna(0), height=0.7, color=colours)
        ax.bar_label(bars, fmt="{:.3g}", padding=3, fontsize=figures.FONT_SIZE - 0.5, color=MUTED)
        ax.set(ylim=(len(scores) - 0.4, -0.6), xticks=[], xmargin=0.1)
        ax.grid(False)
        figures.label(ax, title)
    return figure
