"""Builds a city from a file of places and, if there are any, files of homes and of population."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from trajllm_graph.city import homes as housing
from trajllm_graph.city.census import read_population, with_census
from trajllm_graph.city.extent import Box, local_timezone
from trajllm_graph.city.folder import save_city
from trajllm_graph.city.location import known_timezone, region_at
from trajllm_graph.city.mapping import CategoryMap
from trajllm_graph.city.model import City
from trajllm_graph.city.places import Selection
from trajllm_graph.city.readers import Source, raster, read_places
from trajllm_graph.city.stand_ins import with_stand_ins
from trajllm_graph.errors import InputError
from trajllm_graph.files import refuse_existing, user_path
from trajllm_graph.geo import Plane


def build_city(
    places: str | Path | Source,
    homes: str | Path | None = None,
    population: str | Path | None = None,
    *,
    out: str | Path | None = None,
    name: str | None = None,
    timezone: str | None = None,
    bbox: str | Sequence[float] | None = None,
    categories: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    crs: str | None = None,
    credits: Sequence[str] = (),
) -> City:
    """Build a city from your files. Its `report` says what was kept, dropped and could not be mapped.

    Args:
        places: A file of places, in any format that docs/cities.md lists.
        homes: Where people live, as a table, a map file or a population raster. By default it is estimated.
        population: A census table. By default, Tokyo's figures are borrowed.
        out: A new folder to save the city in.
        name: By default, that of the folder or the file.
        timezone: By default it follows from the positions.
        bbox: West, south, east and north: only what lies inside is kept.
        categories: A TOML file that extends the mappings from the source's kinds of place to categories.
        columns: The heading of each column that is not recognised, as in `{"category": "Art"}`.
        crs: The coordinate system of positions that are not latitudes and longitudes.
        credits: Lines that credit the data, which its runs and exports carry.

    Example:
        >>> city = tg.build_city("helsinki.osm.pbf", out="cities/helsinki")  # needs that file
    """
    if out is not None:
        refuse_existing(Path(out))
    box, mapping = None if bbox is None else Box.parse(bbox), CategoryMap(categories)
    timezone, columns = timezone and known_timezone(timezone), dict(columns or {})
    residents_column = columns.pop("residents", None)
    source = places if isinstance(places, Source) else read_places(places, columns, crs)
    selection = Selection(source, mapping, box)
    lat, lon = (selection.places[column].to_numpy() for column in ("lat", "lon"))
    zone, plane = local_timezone(source.name, lat, lon, timezone), Plane.around(lat, lon)
    region = region_at(lat, lon)
    dwellings, note = _homes(selection, plane, homes, residents_column, crs)
    city = City(
        name=name or Path(out or source.name).resolve().name.split(".")[0],
        timezone=timezone or zone,
        plane=plane,
        places=with_stand_ins(selection.places, dwellings, plane),
        homes=dwellings,
        credits=(*source.credits, *credits),
        notes=(f"Places are from {Path(source.name).name}.", note),
        report=selection.report() | {"region": str(region or "no country")},
    ).located_in(region)
    city = city if population is None else with_census(city, read_population(population), Path(population).name)
    if out is not None:
        save_city(city, out)
    return city


def _homes(
    selection: Selection, plane: Plane, path: str | Path | None, column: str | None, crs: str | None
) -> tuple[pd.DataFrame, str]:
    """The best homes to be had, and a note of where they come from."""
    points = plane.project(selection.places["lat"], selection.places["lon"])
    if path is not None:
        whole = not raster.is_raster(path := user_path(path))
        if whole:
            everyone = housing.homes_from_file(path, plane, column, crs)
        else:
            everyone = raster.read_cells(path, points, plane, column, crs)
        homes = housing.near_places(everyone, points, plane)
        if homes.empty:
            raise InputError(
                f"Nobody in {path} lives near the places, which are at latitude {plane.lat}, longitude {plane.lon}. "
                "Is it another city's file, or are latitude and longitude swapped in one of the two?"
            )
        total = f" of its {everyone['residents'].sum():,.0f}" if whole else ""
        kept = f"{homes['residents'].sum():,.0f}{total}"
        return homes, f"Homes are from {path.name}: the {kept} residents who live among the places."
    homes = housing.near_places(housing.homes_from_buildings(selection.dwellings), points, plane)
    if housing.are_well_mapped(homes, points, plane):
        return homes, f"Homes are an estimate from the floor area of {len(homes):,} buildings. --homes does better."
    homes = housing.estimated_homes(points, plane)
    return homes, "Homes are an estimate from where the places are. --homes does better."
