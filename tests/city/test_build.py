import json
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from tests.city.towns import CASES, assert_is_town, build, real_places, town
from trajllm_graph.cli import trajllm
from trajllm_graph.errors import InputError, TrajLLMError
from trajllm_graph.geo import Plane
from trajllm_graph.vocabulary import SCHOOLS, Category


@pytest.mark.parametrize(
    ("plane", "timezone", "country"),
    [
        (Plane(60.2, 24.94), "Europe/Helsinki", "FI"),
        (Plane(-34.6, -58.45), "America/Argentina/Buenos_Aires", "AR"),
        (Plane(-16.82, 180), "Pacific/Fiji", "FJ"),
    ],
)
def test_a_town_anywhere_gets_its_clock_and_what_it_lacks(tmp_path, plane, timezone, country):
    city = build(tmp_path, places := town(plane=plane))
    assert_is_town(city, places)
    assert (city.timezone, city.country) == (timezone, country)
    assert set(city.category[city.places["stand_in"]]) == {Category.WORKPLACE, *SCHOOLS}
    assert abs(city.point).max() < 6
    assert abs(city.plane.project(city.homes["lat"], city.homes["lon"])).max() < 6
    assert "estimate" in city.notes[1]


@pytest.mark.parametrize("plane", [Plane(60.2, 24.94), Plane(-16.82, 180)])
def test_a_small_town_without_a_school_simulates(tmp_path, plane):
    build(tmp_path, town(plane=plane), out=tmp_path / "town")
    run = tg.simulate(city=tmp_path / "town", agents=60, days=2, journal=0, out=tmp_path / "run")
    assert {"school", "workplace", "grocery"} <= set(run.stays["category"])
    assert 0 < run.trips["distance_km"].max() < 12


def test_every_row_is_accounted_for(tmp_path):
    odd = [
        ("a", "", "Bench", 60.2, 24.94),
        ("b", "", "Bus Stop", 60.2, 24.94),
        ("c", "", "Quux", 60.2, 24.94),
        ("d", "", "Home (private)", 60.2, 24.94),
        ("e", "", "cafe", None, None),
        ("f", "", "cafe", 0, 0),
        ("g", "", "cafe", 48.85, 2.35),
    ]
    places = town()
    city = build(tmp_path, pd.concat([places, places.head(3), pd.DataFrame(odd, columns=places.columns)]))
    assert_is_town(city, places)
    dropped = {"no position": 2, "unmapped": 1, "no destination": 2, "dwelling": 1, "far outlier": 1, "repeated": 3}
    assert city.report["dropped"] == dropped
    assert city.report["unmapped"] == {"Quux": 1}
    assert city.report["read"] == city.report["kept"] + sum(dropped.values())


def test_different_places_under_one_id_are_all_kept(tmp_path):
    places = town().assign(id=["same"] * 198 + ["home-1", ""])
    city = build(tmp_path, places)
    assert_is_town(city, places)
    assert city.places["place_id"].is_unique
    assert not city.places["place_id"].str.startswith("home-").any()
    assert city.report["renamed_ids"] == 198


def test_places_without_names_get_readable_ones(tmp_path):
    names = real_places(build(tmp_path, town().drop(columns=["name", "id"])))["name"]
    assert names.is_unique
    assert names.str.fullmatch("(Ramen restaurant|Supermarket|Cafés|City park) [0-9a-f]{6}").all()


@pytest.mark.parametrize("plane", [Plane(60.2, 24.94), Plane(35.68, 139.7), Plane(40.75, -73.98)])
def test_swapped_coordinates_are_named(tmp_path, plane):
    with pytest.raises(InputError, match="swapped"):
        build(tmp_path, town(plane=plane).rename(columns={"lat": "lon", "lon": "lat"}), out=tmp_path / "city")
    assert [path.name for path in tmp_path.iterdir()] == ["places.csv"]


def test_the_build_says_which_country_it_is_in(tmp_path):
    arguments = ["city", "build", "--places", str(CASES / "vienna.csv"), "--out", str(tmp_path / "city")]
    assert "It is in Vienna, Austria" in CliRunner().invoke(trajllm, arguments).output
    swap = {"lat": "lon", "lon": "lat"}
    with pytest.raises(InputError, match=r"lie in Yemen, and would lie in Vienna, Austria.*--timezone Asia/Aden"):
        tg.build_city(CASES / "vienna.csv", columns=swap)
    assert tg.build_city(CASES / "vienna.csv", columns=swap, timezone="Asia/Aden").report["region"].endswith("Yemen")


def test_a_map_never_replaces_a_file(tmp_path):
    (mine := tmp_path / "thesis.pdf").write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        CliRunner().invoke(trajllm, ["city", "show", "--map", str(mine)], catch_exceptions=False)
    assert mine.read_text() == "mine"


def test_a_time_zone_reveals_a_swap_onto_land(tmp_path):
    rome = town(plane=Plane(41.9, 12.5))
    with pytest.raises(InputError, match="swapped"):
        build(tmp_path, rome.rename(columns={"lat": "lon", "lon": "lat"}), timezone="europe/rome")
    assert build(tmp_path, rome, timezone="UTC").country == "IT"


def test_a_continent_is_refused_with_a_box_that_works(tmp_path):
    helsinki = town()
    both = pd.concat([helsinki, town(100, Plane(48.85, 2.35))])
    with pytest.raises(InputError, match="too spread out") as refusal:
        build(tmp_path, both)
    assert_is_town(build(tmp_path, both, bbox=str(refusal.value).split("--bbox ")[1]), helsinki)


def test_a_box_across_the_date_line(tmp_path):
    places = town(plane=Plane(-16.82, 180))
    assert_is_town(build(tmp_path, places, bbox="179.99,-17,-179.99,-16"), places[places["lon"].abs() >= 179.99])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bbox": "1,2,3"}, "four numbers"),
        ({"bbox": "35,139,36,140"}, "longitude comes first"),
        ({"bbox": "60,24,61,25"}, "No place .* densest in 24"),
        ({"timezone": "Helsinki"}, "such as Europe/Helsinki"),
        ({"columns": {"category": "Sort"}}, "no column Sort"),
        ({"columns": {"categroy": "Sort"}}, "Did you mean 'category'"),
        ({"columns": {"category": "id"}}, "no place that people could visit"),
        ({"crs": "metres"}, "is not a coordinate system"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path, town(), **options)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.osm.pbf", "osmium", "geo"), ("a.gpkg", "geopandas", "geo"), ("a.xlsx", "python_calamine", "excel")],
)
def test_a_missing_reader_is_named_with_its_install_command(tmp_path, monkeypatch, name, module, extra):
    (tmp_path / name).write_text("x")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(TrajLLMError, match=rf"{module}.*pip install.*\[{extra}\]"):
        tg.build_city(tmp_path / name)


def test_build_and_show_from_the_command_line(tmp_path):
    def command(*args):
        return CliRunner().invoke(trajllm, ["city", *map(str, args)], catch_exceptions=False).stdout

    places, folder = tmp_path / "places.csv", tmp_path / "town"
    town().rename(columns={"category": "Sort"}).replace("Cafés", "Quux").to_csv(places)
    built = command("build", "--places", places, "--column", "category=Sort", "--credit", "A $urvey$", "--out", folder)
    assert all(words in built for words in ("Europe/Helsinki", "Quux", "stand-ins added: school"))
    shown = command("show", folder, "--map", tmp_path / "map.png")
    assert all(words in shown for words in ("grocery", "Borrowed", "km across", "Credit: A $urvey$"))
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    summary = json.loads(command("show", folder, "--json"))
    assert summary["categories"]["grocery"]["places"] == 50
    assert {"census", "survey", "opening hours", "popularity"} <= summary["borrowed"].keys()
    with pytest.raises(InputError, match="never overwritten"):
        command("build", "--places", places, "--out", folder)


def test_the_real_tokyo(real_data):
    from scipy.spatial import KDTree

    city = tg.build_city(real_data / "tokyo_venues.csv.gz", real_data / "tokyo_pop_500m_2015.csv.gz")
    assert (city.report["read"], city.report["unmapped"], city.timezone) == (61_858, {}, "Asia/Tokyo")
    homes = city.plane.project(city.homes["lat"], city.homes["lon"])

    def km_to(chosen):
        return KDTree(city.point[chosen].view(float).reshape(-1, 2)).query(homes.view(float).reshape(-1, 2))[0]

    assert km_to(~city.places["stand_in"]).max() <= 1
    assert np.average(km_to(city.category == Category.PRESCHOOL), weights=city.homes["residents"]) < 0.4
