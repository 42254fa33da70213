import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import trajllm_graph as tg
from tests.city.towns import HELSINKI, build, town
from trajllm_graph.errors import InputError
from trajllm_graph.vocabulary import Category


def grid(folder, **columns):
    steps = np.arange(-20, 20) / 2
    lat, lon = HELSINKI.unproject((steps + 1j * steps[:, None]).ravel())
    pd.DataFrame({"lat": lat, "lon": lon} | columns).to_csv(folder / "homes.csv", index=False)
    return folder / "homes.csv"


def test_a_grid_is_kept_to_the_area_of_the_places(tmp_path):
    city = build(tmp_path, town(), homes=grid(tmp_path, pop=3000))
    homes = city.plane.project(city.homes["lat"], city.homes["lon"])
    assert 50 < len(homes) < 300
    assert abs(homes[:, None] - city.point[~city.places["stand_in"]]).min(axis=1).max() < 1.5
    assert city.homes["size_km"].iloc[0] == pytest.approx(0.5, abs=0.01)
    assert (city.category == Category.PRESCHOOL).sum() == len(homes)


def test_schools_go_where_there_are_none(tmp_path):
    lat, lon = HELSINKI.unproject(np.full(10, -2 + 0j))
    schools = pd.DataFrame({"category": "school", "lat": lat, "lon": lon})
    city = build(tmp_path, pd.concat([town(), schools]), homes=grid(tmp_path, pop=1500))
    added = city.point[(city.category == Category.SCHOOL) & city.places["stand_in"]]
    assert len(added) > 20
    assert abs(added + 2).min() > 0.7


def test_zones_are_filled_evenly(tmp_path):
    zones = [shapely.box(24.92, 60.19, 24.94, 60.21), shapely.box(24.94, 60.19, 24.96, 60.21)]
    gpd.GeoDataFrame({"asukkaat": [1000, 3000]}, geometry=zones, crs=4326).to_crs(3067).to_file(tmp_path / "z.gpkg")
    with pytest.raises(InputError, match=r"'asukkaat'.*--column residents=NAME"):
        build(tmp_path, town(), homes=tmp_path / "z.gpkg")
    homes = build(tmp_path, town(), homes=tmp_path / "z.gpkg", columns={"residents": "asukkaat"}).homes
    assert homes.groupby(homes["lon"] > 24.94)["residents"].sum().tolist() == pytest.approx([1000, 3000])
    assert len(homes) > 30
    assert homes["lat"].between(60.19, 60.21).all()


def test_another_citys_homes_are_refused(tmp_path):
    with pytest.raises(InputError, match="another city's file"):
        build(tmp_path, town(), homes=grid(tmp_path, pop=10, lat=35.0))


def test_residential_buildings_hold_residents_by_floor_area(tmp_path):
    tags = (
        [{"amenity": "cafe"}] * 30 + [{"building": "house"}] * 15 + [{"building": "house", "building:levels": "6"}] * 15
    )
    nodes = [
        {"type": "node", "id": p.Index, "lat": p.lat, "lon": p.lon, "tags": tags[p.Index]}
        for p in town(60).itertuples()
    ]
    (tmp_path / "a.json").write_text(json.dumps({"elements": nodes}))
    city = tg.build_city(tmp_path / "a.json")
    assert city.homes["residents"].tolist() == [4] * 15 + [12] * 15
    assert "tagged as residential" in city.notes[1]
