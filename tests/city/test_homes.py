import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import shapely

import trajllm_graph as tg
from tests.city.towns import CASES, HELSINKI, build, real_places, town
from trajllm_graph.errors import InputError
from trajllm_graph.geo import Plane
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
    assert "floor area of 30 buildings" in city.notes[1]


def test_buildings_of_no_stated_use_house_people_too(tmp_path):
    points = gpd.GeoSeries(gpd.points_from_xy(*town(90)[["lon", "lat"]].to_numpy().T), crs=4326).to_crs(3067)
    side = np.repeat([10, 10, 10, 3, 80], [40, 20, 20, 5, 5])
    tags = {"amenity": ["cafe"] * 40 + [None] * 50, "building": [None] * 40 + ["house"] * 20 + ["yes"] * 30}
    gpd.GeoDataFrame(tags, geometry=points.buffer(side / 2, cap_style="square")).to_file(tmp_path / "a.gpkg")
    assert tg.build_city(tmp_path / "a.gpkg").homes["residents"].round().tolist() == [4] * 20 + [2] * 20


def test_buildings_mapped_in_one_corner_do_not_house_everyone(tmp_path):
    corner = town(50).assign(category="", building="house", lat=60.2, lon=24.91 + np.arange(50) / 1e5)
    assert "where the places are" in build(tmp_path, pd.concat([town(), corner])).notes[1]


def test_helsinkis_buildings_follow_its_population_grid(real_data):
    assert len(tg.build_city(real_data / "helsinki.osm.pbf").homes) > 300
    cells = gpd.read_file(real_data / "helsinki_population_grid_2020.gpkg").to_crs(4326)
    city = tg.build_city(real_data / "helsinki_larger.osm.pbf")
    homes, places = (
        gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table["lon"], table["lat"]), crs=4326).sjoin(cells)
        for table in (city.homes, real_places(city))
    )
    real = cells["population"][places["index_right"].unique()]
    ours = homes.groupby("index_right")["residents"].sum().reindex(real.index, fill_value=0)
    assert abs(ours / ours.sum() - real / real.sum()).sum() / 2 < 0.35


def test_residents_without_a_position_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"15,660 of its 31,438 residents have no position.*row 1 "):
        tg.build_city(CASES / "vienna.csv", homes=CASES / "homes-blank-lat.csv")
    homes = town(10).assign(pop=100, lat=[60.2] * 9 + [0], lon=[24.94] * 9 + [0])
    homes.to_csv(tmp_path / "h.csv")
    gpd.GeoDataFrame(homes[["pop"]], geometry=gpd.points_from_xy(homes["lon"], homes["lat"]), crs=4326).to_file(
        tmp_path / "h.gpkg"
    )
    for name in ("h.csv", "h.gpkg"):
        with pytest.raises(InputError, match=r"100 of its 1,000 residents have no position.*row 10 "):
            build(tmp_path, town(), homes=tmp_path / name)
    with pytest.raises(InputError, match="counts no residents"):
        build(tmp_path, town(), homes=grid(tmp_path, pop=0))
    homes.assign(pop=[100] * 9 + [1]).to_csv(tmp_path / "h.csv")
    assert "the 900 of its 901 residents" in build(tmp_path, town(), homes=tmp_path / "h.csv").notes[1]


def raster(path, crs, step, values, plane=HELSINKI, **options):
    """Square `values`, of one band or several, centred on the plane's origin."""
    x, y = pyproj.Transformer.from_crs(4326, crs or 4326, always_xy=True).transform(plane.lon, plane.lat)
    bands, side = values.reshape(-1, *values.shape[-2:]), values.shape[-1]
    transform = rasterio.Affine(step, 0, x - step * side / 2, 0, -step, y + step * side / 2)
    with rasterio.open(path, "w", "GTiff", side, side, len(bands), crs, transform, "float32", **options) as file:
        file.write(bands)
    return path


@pytest.mark.parametrize(
    ("crs", "step", "empty", "nodata", "size_km"),
    [
        ("EPSG:4326", 1 / 1200, -99999, -99999, 0.065),  # WorldPop
        ("ESRI:54009", 100, -200, None, 0.1),  # GHSL
        ("EPSG:3067", 250, 65535, 65535, 0.25),
        ("EPSG:3857", 200, np.nan, None, 0.1),
    ],
)
def test_a_raster_in_any_system(tmp_path, crs, step, empty, nodata, size_km):
    values = np.full((400, 400), float(empty))
    values[199:201, 199:201], values[0, 0] = [[30, 30], [10, 10]], 1e6
    city = build(tmp_path, town(), homes=raster(tmp_path / "pop.TIF", crs, step, values, nodata=nodata))
    points = HELSINKI.project(city.homes["lat"], city.homes["lon"])
    assert city.homes["residents"].tolist() == [30, 30, 10, 10]
    assert abs(points.mean()) < 0.002 and points[0].imag > 0 and points[0].real < points[1].real
    assert city.homes["size_km"].tolist() == pytest.approx([size_km] * 4, rel=0.02)


def test_only_the_citys_part_of_a_world_raster_is_read_also_at_the_date_line(tmp_path):
    grid = {"width": 432_000, "height": 216_000, "transform": rasterio.Affine(1 / 1200, 0, -180, 0, -1 / 1200, 90)}
    blocks = {"tiled": True, "blockxsize": 1024, "blockysize": 1024, "sparse_ok": True, "compress": "deflate"}
    with rasterio.open(tmp_path / "w.tif", "w", count=1, crs="EPSG:4326", dtype="uint8", **grid, **blocks) as file:
        for column, people in ((0, 3), (431_999, 5)):
            file.write(np.full((1, 1), people), 1, window=((128_184, 128_185), (column, column + 1)))
    homes = build(tmp_path, town(plane=Plane(-16.82, 180)), homes=tmp_path / "w.tif").homes
    assert dict(zip(homes["residents"], homes["lon"].round(), strict=True)) == {3: -180, 5: 180}
    assert homes["size_km"].tolist() == pytest.approx([0.09] * 2, abs=0.002)


def test_rasters_that_need_more_said(tmp_path):
    values, path = np.ones((200, 200)), tmp_path / "pop.tif"
    for options, message, remedy in (
        ((None, 0.002, values), "names no coordinate system", {"crs": "EPSG:4326"}),
        (("EPSG:3067", 100, np.stack([values * 2, values])), "has 2 bands", {"columns": {"residents": "2"}}),
        (("EPSG:3067", 100, values, Plane(60.2, 25.12)), "% of the places lie beyond", {"bbox": "24.95,60,25,61"}),
    ):
        with pytest.raises(InputError, match=message):
            build(tmp_path, town(), homes=raster(path, *options))
        assert set(build(tmp_path, town(), homes=path, **remedy).homes["residents"]) == {1}
    path.write_bytes(raster(path, "EPSG:3067", 100, values).read_bytes()[:50_000])
    with pytest.raises(InputError, match="cannot be read as a raster"):
        build(tmp_path, town(), homes=path)
