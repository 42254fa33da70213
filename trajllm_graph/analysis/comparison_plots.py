"""The figures of a comparison."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import AsinhNorm, ListedColormap
from matplotlib.ticker import MaxNLocator

from trajllm_graph.analysis import figures
from trajllm_graph.analysis.figures import FEWER, INK, MORE, MUTED, SIMULATED
from trajllm_graph.analysis.intervals import is_clear
from trajllm_graph.analysis.totals import Squares

_FADING = ListedColormap([(MORE if step > 0 else FEWER, abs(step)) for step in np.linspace(-1, 1, 101)])
_CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


def daily(by_day: pd.DataFrame, titles: Mapping[str, str]) -> figures.Figure:
    figure = figures.sheet(2.6)
    for ax, (measure, title) in zip(figures.panels(figure, 1, len(titles)), titles.items(), strict=True):
        days = by_day.xs(measure, level="measure")
        at, every = np.arange(len(days)), (len(days) + 3) // 4
        ax.axhline(0, color=INK, linewidth=0.7)
        ax.plot(at, days["change"], "o", color=SIMULATED, markersize=4, label="Change")
        ax.vlines(at, days["low"], days["high"], color=SIMULATED, alpha=0.45, linewidth=3, label="Interval")
        ax.set_xticks(at[::every], [f"{date:%a}\n{date.day} {date:%b}" for date in days.index[::every]])
        figures.label(ax, title)
    figures.legend(figure)
    return figure


def intervals(changes: pd.DataFrame, titles: Mapping[str, str]) -> figures.Figure:
    groups = changes.index.unique(0)
    figure, rows = figures.sheet(0.9 + 0.2 * len(groups)), np.arange(len(groups))
    for ax, (measure, title) in zip(figures.panels(figure, 1, len(titles), sharey=True), titles.items(), strict=True):
        each = changes.xs(measure, level="measure")
        colours = np.where(is_clear(each), np.where(each["change"] > 0, MORE, FEWER), MUTED)
        ax.axvline(0, color=INK, linewidth=0.7)
        ax.hlines(rows, each["low"], each["high"], colors=list(colours), linewidth=1.5)
        ax.scatter(each["change"], rows, 16, colours, zorder=3)
        ax.set_yticks(rows, groups)
        ax.set_ylim(len(groups) - 0.5, -0.5)
        ax.locator_params("x", nbins=5)
        figures.label(ax, title)
    return figure


def difference_map(changes: pd.DataFrame, squares: Squares, places: np.ndarray) -> figures.Figure:
    centres, change = squares.centres.to_numpy()[changes.index], 1000 * changes["change"].to_numpy()
    corners = centres[:, None] + squares.side_km * _CORNERS
    figure, ax = figures.city_map(places, corners.ravel() if len(changes) else places)
    shown, largest = change != 0, abs(change).max(initial=0) or 1
    tiles = PolyCollection(
        list(np.stack([corners.real, corners.imag], axis=-1)[shown]),
        array=change[shown],
        cmap=_FADING,
        norm=AsinhNorm(largest / 5, -largest, largest),
        linewidths=0,
    )
    ax.add_collection(tiles, autolim=False)
    clear = centres[is_clear(changes)]
    ax.plot(clear.real, clear.imag, ".", color=INK, markersize=3, label="The interval leaves out zero")
    bar = figure.colorbar(tiles, shrink=0.55, aspect=28, ticks=MaxNLocator(6, symmetric=True), format="{x:g}")
    bar.set_label("Change in visits a day per 1,000 people", fontsize=figures.FONT_SIZE, color=MUTED)
    bar.ax.tick_params(length=0, labelsize=figures.FONT_SIZE - 0.5, labelcolor=MUTED)
    bar.minorticks_off()
    bar.ax.spines[:].set_visible(False)
    figures.legend(figure)
    return figure
