"""The look of every plot. Nothing here touches pyplot or its global settings, so a server's threads can draw."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

# The live map gives each family the colour of its main activity.
ACTIVITY_COLOURS = {
    "sleep": "#443f94",
    "home": "#4f82d0",
    "meal": "#d0450b",
    "work": "#f59e1b",
    "education": "#f4ef4a",
    "shopping": "#22c49a",
    "errand": "#0b6b53",
    "escort": "#aeeedb",
    "leisure": "#f0b0f0",
    "sport": "#b953b9",
    "worship": "#5e205e",
    "travel": "#222222",
}
MODE_COLOURS = {"walk": "#009e73", "bike": "#e69f00", "transit": "#0072b2", "car": "#d55e00"}

REAL, SIMULATED = "#b8c4d6", "#0072b2"
FEWER, MORE = "#b35806", "#2166ac"
INK, MUTED, RULE, BACKDROP = "#1c2430", "#5b6675", "#dfe4eb", "#cfcfcf"

WIDTH_INCHES = 10
FONT_SIZE = 9
MAP_ASPECT = 1.15
MOST_PLACES_DRAWN = 100_000
HOUR_TICKS = {hour - 0.5: str(hour) for hour in range(0, 25, 6)}


class Figure(matplotlib.figure.Figure):
    """A Matplotlib figure that shows itself in Jupyter."""

    def _repr_png_(self) -> bytes:
        return self.encoded("png", dpi=110)

    def encoded(self, form: str, dpi: int) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format=form, dpi=dpi)
        return file.getvalue()

    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.encoded("svg", dpi=140)).decode()


def sheet(height: float, width: float = WIDTH_INCHES) -> Figure:
    """An empty figure, marked synthetic."""
    figure = Figure(figsize=(width, height), layout=ConstrainedLayoutEngine(hspace=0.07, wspace=0.05))
    figure.supxlabel("Simulated data is synthetic", x=0.995, ha="right", fontsize=FONT_SIZE - 2, color=MUTED)
    return figure


def panels(parent: matplotlib.figure.FigureBase, rows: int = 1, columns: int = 1, **options: Any) -> list[Axes]:
    axes = list(parent.subplots(rows, columns, squeeze=False, **options).ravel())
    for ax in axes:
        ax.spines[["top", "right", "left"]].set_visible(False)
        ax.spines["bottom"].set_color(MUTED)
        ax.tick_params(which="both", length=0, pad=4, labelsize=FONT_SIZE - 0.5, labelcolor=MUTED)
        ax.grid(axis="y", color=RULE, linewidth=0.7)
        ax.set_axisbelow(True)
    return axes


def label(ax: Axes, title: str, x: str = "") -> None:
    ax.set_title(title, loc="left", fontsize=FONT_SIZE + 0.5, fontweight="bold", color=INK, parse_math=False)
    ax.set_xlabel(x, fontsize=FONT_SIZE - 0.5, color=MUTED)


def legend(figure: Figure, beside: bool = False) -> None:
    """One legend for all panels, with each name once."""
    named = {name: mark for ax in figure.axes for mark, name in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(
        named.values(),
        named,
        loc="outside right upper" if beside else "outside upper right",
        ncols=1 if beside else max(len(named), 1),
        frameon=False,
        fontsize=FONT_SIZE,
        handlelength=1.2,
        columnspacing=1.2,
        handletextpad=0.5,
    )


def percent_axis(axis: Any, whole: float = 1) -> None:
    axis.set_major_formatter(PercentFormatter(whole, decimals=0))
    axis.get_major_locator().set_params(nbins=5, steps=[1, 2, 5, 10])


def log_axes(ax: Axes) -> None:
    ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(NullLocator())


def edge_ticks(edges: np.ndarray, every: int = 1) -> dict[float, str]:
    """Ticks for the edges between bins."""
    return {bin + 0.5: f"{edges[bin]:g}" for bin in range(every - 1, len(edges), every)}


def real_and_simulated(
    ax: Axes, real: np.ndarray, simulated: np.ndarray, ticks: Mapping[float, str], dots: bool = True
) -> None:
    """Real shares as bars, under the simulated ones as a line. Bin `i` is drawn at `i`."""
    bins = np.arange(len(real))
    ax.bar(bins, real, width=0.86, color=REAL, label="Real")
    ax.plot(
        bins,
        simulated,
        "o-" if dots else "-",
        color=SIMULATED,
        markersize=3,
        linewidth=1.3,
        label="Simulated",
        clip_on=False,
    )
    ax.set_xticks(list(ticks), list(ticks.values()))
    percent_axis(ax.yaxis)


def real_and_simulated_rows(ax: Axes, real: np.ndarray, simulated: np.ndarray, names: Sequence[str]) -> None:
    """Real and simulated shares, for bins that have names and no order."""
    rows = np.arange(len(real))
    ax.barh(rows, real, height=0.72, color=REAL, label="Real")
    ax.plot(simulated, rows, "o", color=SIMULATED, markersize=4.5, label="Simulated", clip_on=False)
    ax.set_yticks(rows, names, parse_math=False)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.grid(False)
    ax.grid(axis="x", color=RULE, linewidth=0.7)
    percent_axis(ax.xaxis)


def city_map(points: np.ndarray, focus: np.ndarray) -> tuple[Figure, Axes]:
    """The city's places as faint dots, framed on the points in `focus`, with a scale bar."""
    low, high = (complex(edge(focus.real), edge(focus.imag)) for edge in (np.min, np.max))
    half = 0.54 * max((high - low).real / MAP_ASPECT, (high - low).imag, 1) * complex(MAP_ASPECT, 1)
    low, high = (low + high) / 2 - half, (low + high) / 2 + half
    figure = sheet(7, 7 * MAP_ASPECT + 0.8)
    (ax,) = panels(figure)
    points = points[abs(points - (low + half)) < abs(half)]
    points, dot = points[:: len(points) // MOST_PLACES_DRAWN + 1], np.clip(300 / np.sqrt(len(points) + 1), 1.3, 5)
    ax.plot(points.real, points.imag, ".", color=BACKDROP, ms=dot, markeredgewidth=0, rasterized=True, zorder=0)
    ax.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect="equal")
    ax.set_axis_off()
    km, corner = 10 ** np.floor(np.log10(half.real * 0.6)), low + half / 25
    ax.plot([corner.real, corner.real + km], [corner.imag] * 2, color=INK, linewidth=2, solid_capstyle="butt")
    ax.annotate(f"{km:g} km", (corner.real, corner.imag), (0, 4), textcoords="offset points", fontsize=FONT_SIZE - 1)
    return figure, ax
