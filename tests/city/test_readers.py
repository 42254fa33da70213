import json
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import trajllm_graph as tg
from tests.city.towns import CASES, assert_is_town, build, real_places, town
from trajllm_graph.city.readers import read_places
from trajllm_graph.errors import InputError

TAGS = {"Ramen Restaurant": "amenity=fast_food", "supermarket": "shop=supermarket", "Cafés": "amenity=cafe"}
TAGS |= {"City Park": "leisure=park"}
SQUARE = [(60.2, 24.94), (60.2, 24.941), (60.2005, 24.941), (60.2005, 24.94)]
PLACES = town(40)


def layer(places=PLACES):
    points = gpd.points_from_xy(places["lon"], places["lat"])
    return gpd.GeoDataFrame(places.drop(columns=["lat", "lon"]), geometry=points, crs=4326)


def tags(place):
    return dict([TAGS[place.category].split("=")], name=place.name)


def geojson(path, properties):
    features = [
        {"type": "Feature", "properties": properties(p), "geometry": {"type": "Point", "coordinates": [p.lon, p.lat]}}
        for p in PLACES.itertuples()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.shp.zip", "a.geojson", "a.parquet"])
def test_shapes_in_another_coordinate_system(tmp_path, name):
    shapes = layer().to_crs(3067)
    shapes.geometry = shapes.buffer(10, cap_style="square")
    shapes.to_parquet(tmp_path / name) if name.endswith("parquet") else shapes.to_file(tmp_path / name)
    assert_is_town(tg.build_city(tmp_path / name), PLACES)


def test_every_layer_of_places_in_a_geopackage(tmp_path):
    layer(PLACES[:20]).to_file(tmp_path / "a.gpkg", layer="first")
    layer().drop(columns="category").to_file(tmp_path / "a.gpkg", layer="lamps")
    layer(PLACES[20:]).to_crs(3857).to_file(tmp_path / "a.gpkg", layer="second")
    assert_is_town(tg.build_city(tmp_path / "a.gpkg"), PLACES)


def test_a_broken_shape_costs_only_its_own_place(tmp_path):
    content = json.loads(geojson(tmp_path / "a.geojson", tags).read_text())
    content["features"][0]["geometry"] = {"type": "Polygon", "coordinates": [[[24.9, 60.2], [24.91, 60.2]]]}
    (tmp_path / "a.geojson").write_text(json.dumps(content))
    assert_is_town(tg.build_city(tmp_path / "a.geojson"), PLACES[1:])


def test_projected_numbers_need_their_system_named(tmp_path):
    shapes = layer().to_crs(3067)
    shapes.to_file(tmp_path / "a.shp")
    (tmp_path / "a.prj").unlink()
    PLACES.drop(columns=["lat", "lon"]).assign(x=shapes.geometry.x, y=shapes.geometry.y).to_csv(tmp_path / "a.csv")
    for path in (tmp_path / "a.shp", tmp_path / "a.csv"):
        with pytest.raises(InputError, match=r"projected.*--crs"):
            tg.build_city(path)
        assert_is_town(tg.build_city(path, crs="EPSG:3067"), PLACES)


def test_tables_with_named_columns_or_points_as_text(tmp_path):
    names = {"category": "Art", "lat": "Breite", "lon": "Länge"}
    PLACES.rename(columns=names).assign(category="other").to_excel(tmp_path / "a.xlsx", index=False)
    assert_is_town(tg.build_city(tmp_path / "a.xlsx", columns=names), PLACES)
    assert_is_town(build(tmp_path, layer().to_wkt()), PLACES)


@pytest.mark.parametrize(
    "properties",
    [
        tags,
        lambda p: {"type": "node", "tags": tags(p)},
        lambda p: {"name": p.name, "other_tags": ",".join(f'"{k}"=>"{v}"' for k, v in tags(p).items())},
    ],
)
def test_openstreetmap_as_geojson(tmp_path, properties):
    city = tg.build_city(geojson(tmp_path / "a.geojson", properties))
    assert_is_town(city, PLACES)
    assert "OpenStreetMap" in city.credits[0]


@pytest.mark.parametrize("suffix", ["parquet", "geojson"])
@pytest.mark.parametrize(
    "schema",
    [
        lambda kind: {"categories": {"primary": kind, "alternate": ["bar"]}},
        lambda kind: {"categories": {"primary": "quux", "alternate": [kind]}},
        lambda kind: {"taxonomy": {"primary": "quux", "hierarchy": ["shopping", kind, "quux"]}, "basic_category": None},
        lambda kind: {"categories": None, "basic_category": kind},
    ],
)
def test_overture_old_and_new(tmp_path, schema, suffix):
    def properties(place):
        return {"type": "place", "names": {"primary": place.name}, **schema(place.category.lower().replace(" ", "_"))}

    path = geojson(tmp_path / f"a.{suffix}", properties)
    if suffix == "parquet":
        pd.DataFrame(map(properties, PLACES.itertuples())).assign(geometry=layer().geometry.to_wkb()).to_parquet(path)
    city = tg.build_city(path)
    assert_is_town(city, PLACES)
    assert "Overture" in city.credits[0]


@pytest.mark.parametrize(
    "shape",
    [
        {"nodes": [0, 1, 2, 3, 0, 99]},
        {"center": {"lat": 60.20025, "lon": 24.9405}},
        {"geometry": [{"lat": lat, "lon": lon} for lat, lon in SQUARE]},
        {"bounds": {"minlat": 60.2, "minlon": 24.94, "maxlat": 60.2005, "maxlon": 24.941}},
    ],
)
def test_a_way_under_each_of_overpasss_output_modes(tmp_path, shape):
    nodes = [{"type": "node", "id": n, "lat": lat, "lon": lon} for n, (lat, lon) in enumerate(SQUARE)]
    way = {"type": "way", "id": 7, "tags": {"shop": "mall", "opening_hours": "Mo 10:00-12:00"}, **shape}
    (tmp_path / "a.json").write_text(json.dumps({"elements": [way, *nodes]}))
    (row,) = read_places(tmp_path / "a.json").rows.itertuples()
    assert (row.place_id, row.kind, row.opening_hours) == ("way/7", "shop=mall", "Mo 10:00-12:00")
    assert (row.lat, row.lon) == pytest.approx((60.20025, 24.9405), abs=1e-7)


def test_an_extract_with_a_way_and_a_multipolygon(tmp_path):
    nodes = "".join(f'<node id="{n}" lat="{lat}" lon="{lon}"/>' for n, (lat, lon) in enumerate(SQUARE, 1))
    ring = "".join(f'<nd ref="{n}"/>' for n in (1, 2, 3, 4, 1))
    (tmp_path / "a.osm").write_text(
        f'<osm version="0.6">{nodes}<way id="1">{ring}</way>'
        f'<way id="2">{ring}<tag k="building" v="house"/><tag k="building:levels" v="3"/></way>'
        '<relation id="5"><member type="way" ref="1" role="outer"/><tag k="type" v="multipolygon"/>'
        '<tag k="leisure" v="park"/></relation></osm>'
    )
    rows = read_places(tmp_path / "a.osm").rows.set_index("place_id")
    assert rows["kind"].to_dict() == {"way/2": "building=house", "relation/5": "leisure=park"}
    np.testing.assert_allclose(rows["area_m2"], 55.6 * 55.3, rtol=0.01)
    assert rows.loc["way/2", "levels"] == 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.osm.pbf", "nonsense", "cannot be read as OpenStreetMap"),
        ("a.gpkg", "nonsense", "cannot be read as a file of shapes"),
        ("a.parquet", "nonsense", "cannot be read"),
        ("a.geojson", '{"type": "FeatureCollection", "features": []}', "no features"),
        ("a.json", '{"elements": [{"type": "no', "cannot be read as an Overpass reply"),
        ("a.json", '{"elements": [], "remark": "runtime error: Query timed out"}', "incomplete"),
        ("a.csv", "name,lat,lon\na,60,25\n", "no column category.*--column"),
    ],
)
def test_unreadable_files(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        tg.build_city(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "options", "timezone", "least"),
    [
        ("helsinki.osm.pbf", {}, "Europe/Helsinki", 1300),
        ("shimokitazawa_overpass.json", {}, "Asia/Tokyo", 250),
        ("tokyo_osm2014_pois.geojson", {}, "Asia/Tokyo", 11_000),
        ("tokyo_checkins_first_days.csv", {}, "Asia/Tokyo", 3000),
        ("overture_places_sample.parquet", {"bbox": "-118.8,33.7,-117.9,34.4"}, "America/Los_Angeles", 50),
    ],
)
def test_real_files(real_data, name, options, timezone, least):
    city = tg.build_city(real_data / name, **options)
    assert city.timezone == timezone
    assert len(real_places(city)) > least
    assert sum(city.report["unmapped"].values()) < 0.03 * city.report["kept"]
    assert city.credits


@pytest.mark.parametrize(
    "names",
    [
        ["OBJECTID", "Business Name", "Business Type", "POINT_Y", "POINT_X"],
        ["no", "facility_name", "locationType", "decimalLatitude", "decimalLongitude"],
        ["id", "name", "venue_type", "Y_COORD", "X_COORD"],
    ],
)
def test_other_usual_column_names(tmp_path, names):
    assert_is_town(build(tmp_path, PLACES.set_axis(names, axis=1)), PLACES)


def test_unknown_column_names_are_not_taken_for_a_published_layout(tmp_path):
    PLACES.set_axis(["nr", "nimi", "laji", "leveys", "pituus"], axis=1).to_csv(
        tmp_path / "p.tsv", sep="\t", index=False
    )
    with pytest.raises(InputError, match=r"no column lat.*'leveys'.*--column lat=NAME"):
        read_places(tmp_path / "p.tsv")


@pytest.mark.parametrize("name", ["p.geojson", "p.geojsonl"])
def test_a_feature_that_gdal_would_skip_is_refused(tmp_path, name):
    layer().to_file(tmp_path / name)
    assert len(read_places(tmp_path / name).rows) == 40
    lines = (tmp_path / name).read_text("utf-8").splitlines()
    lines[20] = lines[20].replace('"Feature"', '"Place"') if name == "p.geojson" else lines[20][:30]
    (tmp_path / name).write_text("\n".join(lines), "utf-8")
    with pytest.raises(InputError, match="1 of its 40 features cannot be read"):
        read_places(tmp_path / name)


def test_a_shapefile_with_names_cut_short_or_a_part_missing(tmp_path):
    places = layer().rename(columns={"category": "business_t"}).assign(opening_ho="Mo-Fr 09:00-12:00")
    places.to_file(tmp_path / "p.shp")
    city = tg.build_city(tmp_path / "p.shp")
    assert_is_town(city, PLACES)
    assert city.report["own_hours"] == len(PLACES)
    (tmp_path / "p.dbf").unlink()
    with pytest.raises(InputError, match=r"needs its p\.dbf"):
        read_places(tmp_path / "p.shp")


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("part", ["p.shp", "p.shx", "p.dbf"])
def test_a_shapefile_that_is_cut_short_is_refused(tmp_path, part, zipped):
    (folder := tmp_path / "shapes").mkdir()
    layer().to_file(folder / "p.shp")
    (folder / part).write_bytes((folder / part).read_bytes()[:-50])
    with pytest.raises(InputError, match=f"cut short: {part} has"):
        tg.build_city(shutil.make_archive(tmp_path / "p", "zip", folder) if zipped else folder / "p.shp")


def test_a_shapefile_with_another_ones_table_is_refused(tmp_path):
    layer().to_file(tmp_path / "p.shp")
    layer(PLACES[:20]).to_file(tmp_path / "q.shp")
    (tmp_path / "q.dbf").replace(tmp_path / "p.dbf")
    with pytest.raises(InputError, match="differ in their number of features"):
        tg.build_city(tmp_path / "p.shp")


def test_stray_quotes_are_refused():
    with pytest.raises(InputError, match=r"line 102: a quotation mark.*line 202.*101 rows"):
        tg.build_city(CASES / "stray-quotes.csv")


LABELS = ["Dining and Drinking > Cafe, Coffee, and Tea House > Coffee Shop", "Health and Medicine > Doctor's Office"]


@pytest.mark.parametrize("cell", [LABELS, json.dumps(LABELS), str(LABELS), f"[{', '.join(LABELS)}]", ";".join(LABELS)])
def test_foursquares_lists_of_labels(tmp_path, cell):
    places = PLACES.drop(columns="category").assign(fsq_category_labels=[cell] * 39 + [None])
    places.to_parquet(tmp_path / "plain.parquet")
    layer(places).to_parquet(tmp_path / "shapes.parquet")
    for name in ("plain.parquet", "shapes.parquet"):
        assert read_places(tmp_path / name).rows["kind"].tolist() == ["|".join(LABELS)] * 39 + [""]
    assert set(real_places(tg.build_city(tmp_path / name))["category"]) == {"cafe"}


def test_a_building_is_a_place_unless_that_place_is_tagged_too(tmp_path):
    tagged = [{"building": kind} for kind in ("school", "hospital", "supermarket")]
    tagged += [{"building": "church", "historic": "yes"}, {"building": "retail", "shop": "vacant"}]
    nodes = [{"lat": 60.2 + n / 100, "tags": each} for n, each in enumerate(tagged)]
    nodes += [{"lat": 60.2001, "tags": {"amenity": "school", "name": "Named"}}]
    elements = [{"type": "node", "id": n, "lon": 24.94, **each} for n, each in enumerate(nodes)]
    (tmp_path / "a.json").write_text(json.dumps({"elements": elements}))
    city = tg.build_city(tmp_path / "a.json")
    assert real_places(city)["category"].tolist() == ["medical", "grocery", "worship", "school"]
    assert city.report["dropped"] == {"no destination": 1, "building of another place": 1}
