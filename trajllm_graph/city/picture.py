"""A city's summary, and its map: in characters for a terminal, or as an image."""

from pathlib import Path
from typing import Any

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.files import new_file
from trajllm_graph.vocabulary import SCHOOLS, Category

_SHADES = np.array(list(" .:+*#@"))
_IMAGE_FORMATS = (".png", ".svg", ".pdf", ".jpg")
_BORROWED = {
    "census": "ages, sexes, employment, industries and households (Tokyo's)",
    "survey": "what people do and when",
    "travel": "modes and speeds",
    "destinations": "how far people go, and how they choose",
}


def describe_city(city: City) -> dict[str, Any]:
    """What `trajllm city show` prints."""
    places, stand_ins = (
        np.bincount(city.category, weights, len(city.categories)) for weights in (None, city.places["stand_in"])
    )
    return {
        "name": city.name,
        "timezone": city.timezone,
        "country": city.country,
        "calendar": city.calendar.model_dump(),
        "centre": vars(city.plane),
        "places": len(city.places),
        "residents": round(city.homes["residents"].sum()),
        "categories": {
            label: {"places": int(places[code]), "stand_ins": int(stand_ins[code]), "hours": facts.hours}
            for code, (label, facts) in enumerate(city.categories.facts.items())
            if code != Category.HOME
        },
        "borrowed": _borrowed(city),
        "notes": list(city.notes),
        "credits": list(city.credits),
        "report": city.report,
    }


def text_map(city: City, width: int = 72, height: int = 26) -> str:
    """The density of places, in characters that are about twice as tall as they are wide."""
    low, high = _frame(city.point)
    step = max((high - low).real / width, (high - low).imag / height / 2)
    columns, rows = (np.arange(np.ceil(span / step) + 1) for span in ((high - low).real, (high - low).imag / 2))
    point = (city.point - low) / step
    counts = np.histogram2d(point.imag / 2, point.real, [rows, columns])[0][::-1]
    shade = np.ceil((counts / max(counts.max(), 1)) ** 0.45 * (len(_SHADES) - 1)).astype(int)
    lines = ("".join(row).rstrip() for row in _SHADES[shade])
    return "\n".join((*lines, f"Places, from few (.) to many (@). North is up; {(high - low).real:.1f} km across."))


def save_map(city: City, path: str | Path) -> None:
    """Draw the places, the workplaces and schools, and the homes side by side."""
    from matplotlib.figure import Figure

    path = Path(path)
    if path.suffix.lower() not in _IMAGE_FORMATS:
        raise InputError(f"{path} should end in one of {', '.join(_IMAGE_FORMATS)}.")
    if path.exists():
        raise InputError(f"{path} already exists, and is never overwritten. Choose another --map.")
    figure = Figure(figsize=(15, 5.8), layout="constrained")
    visited, anchors, homes = figure.subplots(1, 3, sharex=True, sharey=True)
    is_anchor = np.isin(city.category, (Category.WORKPLACE, *SCHOOLS))
    _draw_places(visited, city, ~is_anchor, "Places to visit")
    _draw_places(anchors, city, is_anchor, "Workplaces and schools")
    _draw_homes(homes, city)
    low, high = _frame(city.point)
    for axes in figure.axes[:3]:
        axes.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect="equal", xlabel="km east")
    visited.set_ylabel("km north")
    figure.suptitle(city.name, fontweight="bold", parse_math=False)
    figure.supxlabel("; ".join(city.credits), fontsize="x-small", wrap=True, parse_math=False)
    with new_file(path) as scratch:
        figure.savefig(scratch, dpi=110)


def _borrowed(city: City) -> dict[str, str]:
    """Each thing that comes from the defaults, and what it decides."""
    borrowed = {name: _BORROWED.get(name, f"the {name.split('.')[-1]} table") for name in city.borrowed}
    if usual := int((city.places["opening_hours"] == "").sum()):
        borrowed["opening hours"] = f"the category's usual hours, at {usual:,} places"
    if unknown := int(city.places["popularity"].isna().sum()):
        borrowed["popularity"] = f"a default distribution of visits, at {unknown:,} places"
    return borrowed


def _frame(points: np.ndarray) -> tuple[complex, complex]:
    """The corners of a map that holds nearly all the points."""
    (west, east), (south, north) = (np.quantile(axis, [0.001, 0.999]) for axis in (points.real, points.imag))
    margin = (0.03 * max(east - west, north - south) + 0.05) * (1 + 1j)
    return complex(west, south) - margin, complex(east, north) + margin


def _draw_places(axes: Any, city: City, shown: np.ndarray, title: str) -> None:
    size = float(np.clip(20_000 / max(shown.sum(), 1), 0.5, 14))
    for label, colour, stand_in in (("generated", "#d55e00", True), ("real", "#0072b2", False)):
        points = city.point[shown & (city.places["stand_in"] == stand_in).to_numpy()]
        if len(points):
            axes.scatter(
                points.real, points.imag, size, colour, lw=0, label=f"{len(points):,} {label}", rasterized=True
            )
    if shown.any():
        axes.legend(loc="lower right", markerscale=np.sqrt(30 / size))
    axes.set_title(title)


def _draw_homes(axes: Any, city: City) -> None:
    from matplotlib.collections import PolyCollection

    points, size_km = city.plane.project(city.homes["lat"], city.homes["lon"]), city.homes["size_km"].to_numpy()
    corners = points[:, None] + np.maximum(size_km, 0.01)[:, None] * np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2
    squares = PolyCollection(list(np.dstack([corners.real, corners.imag])), cmap="YlGnBu", lw=0, rasterized=True)
    density = city.homes["residents"] / np.maximum(size_km, 0.01) ** 2
    squares.set(array=density, clim=(0, density.quantile(0.99)), antialiased=False)
    axes.figure.colorbar(axes.add_collection(squares), label="residents per km²", shrink=0.6)
    axes.set_title("Homes")
