"""A city made from diaries alone: homes and stand-in places, in cells that enough households share."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trajllm_graph.city.location import region_at, timezone_at
from trajllm_graph.city.model import City
from trajllm_graph.city.stand_ins import scatter, stand_ins
from trajllm_graph.errors import InputError
from trajllm_graph.fitting.chains import MIN_HOUSEHOLDS
from trajllm_graph.geo import Plane
from trajllm_graph.vocabulary import PLACES_FOR, SCHOOLS, Activity, Category

CELL_SIZES_KM = (0.5, 1, 2, 4, 8, 16, 32, 64)
_PLACES_PER_STOP, _FEWEST, _MOST = 0.25, 60, 3000  # how many places each category gets
_SCALE = {Category.WORKPLACE: 3.0, Category.PRESCHOOL: 2.0, Category.SCHOOL: 2.0}
# The survey activity whose stops show where each category is. All others follow leisure.
_FOLLOWS = (
    {Category.WORKPLACE: "work"}
    | dict.fromkeys(SCHOOLS, "education")
    | dict.fromkeys(PLACES_FOR[Activity.SHOPPING], "shopping")
    | dict.fromkeys(PLACES_FOR[Activity.ERRAND], "errand")
)


def city_of_diaries(stops: pd.DataFrame, name: str, timezone: str | None) -> City:
    located = stops.dropna(subset=["lat", "lon"])
    if not (located["activity"] == "home").any():
        raise InputError(
            f"No home in {name} has a position (columns lat and lon). "
            "Give --city to fit the diaries to a city that you have."
        )
    lat, lon = located["lat"].to_numpy(), located["lon"].to_numpy()
    plane, timezone = Plane.around(lat, lon), timezone or timezone_at(lat, lon)
    located = located.assign(point=plane.project(lat, lon))
    homes = _cells(located[located["activity"] == "home"].drop_duplicates("day"))
    if homes.empty:
        raise InputError(
            f"No {MIN_HOUSEHOLDS} households of {name} live within {CELL_SIZES_KM[-1]} km of one another, and fewer "
            "are never written out. Give --city to fit the diaries to a city that you have."
        )
    category, points = (np.concatenate(part) for part in zip(*_places(located, homes), strict=True))
    lat, lon = plane.unproject(homes["centre"].to_numpy())
    return City(
        name=name,
        timezone=timezone,
        plane=plane,
        places=stand_ins(category, points, plane),
        homes=pd.DataFrame({"lat": lat, "lon": lon, "residents": homes["weight"], "size_km": homes["size_km"]}),
        notes=(
            f"Its homes and places are generated, in cells that {MIN_HOUSEHOLDS} or more surveyed households share.",
        ),
    ).located_in(region_at(lat, lon))


def _places(stops: pd.DataFrame, homes: pd.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each category's codes and points. Where an activity has no cell, its places follow the homes."""
    found = {activity: _cells(stops[stops["activity"] == activity]) for activity in {*_FOLLOWS.values(), "leisure"}}
    for category in list(Category)[1:]:
        cells = found[_FOLLOWS.get(category, "leisure")]
        count = int(np.clip(_PLACES_PER_STOP * cells["stops"].sum(), _FEWEST, _MOST) * _SCALE.get(category, 1))
        cells = homes if cells.empty else cells
        points = scatter(category, count, cells["centre"].to_numpy(), cells["weight"], cells["size_km"].to_numpy())
        yield np.full(count, category), points


def _cells(stops: pd.DataFrame) -> pd.DataFrame:
    """Square cells with their stops' weight. Stops in a cell with too few households go to one twice as wide."""
    kept, stops = [], stops[stops["weight"] > 0]
    for size in CELL_SIZES_KM:
        point = stops["point"].to_numpy() / size
        cells = stops.groupby([np.floor(point.real), np.floor(point.imag)])
        table = cells.agg(households=("household", "nunique"), weight=("weight", "sum"), stops=("weight", "size"))
        east, north = (table.index.get_level_values(level).to_numpy(float) + 0.5 for level in (0, 1))
        enough = table["households"].to_numpy() >= MIN_HOUSEHOLDS
        kept.append(table.assign(centre=size * (east + 1j * north), size_km=float(size))[enough])
        stops = stops[~enough[cells.ngroup().to_numpy(int)]]
    return pd.concat(kept, ignore_index=True)
