"""One quick use of every dependency. `.ci/lowest` runs this file with the lowest versions that we declare."""

import importlib
import json
import pkgutil
from contextlib import closing

import geopandas as gpd
import pytest
from click.testing import CliRunner
from distributed import Client

import trajllm_graph as tg
from tests.city.towns import assert_is_town, town
from tests.invariants import assert_feasible, assert_same_tables
from tests.llm.servers import ModelServer
from trajllm_graph.cli import trajllm
from trajllm_graph.export import FORMATS
from trajllm_graph.persona import population
from trajllm_graph.web.app import create_app
from trajllm_graph.web.options import ServerOptions
from trajllm_graph.web.service import Service


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke") / "run"
    result = CliRunner().invoke(trajllm, ["run", "--scenario", "typhoon", "--out", folder], catch_exceptions=False)
    assert "Simulated 100 synthetic people" in result.stdout
    return tg.load_run(folder)


def test_every_module_imports():
    modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(tg.__path__, "trajllm_graph.")]
    assert tg.studio in modules


def test_a_run_is_feasible_remembered_and_scored(run):
    assert_feasible(run)
    assert len(run.recall(0, "home"))
    assert "<img" in tg.evaluate(run).html()


@pytest.mark.parametrize("name", FORMATS)
def test_exports(run, tmp_path, name):
    assert run.export(name, tmp_path / f"out{FORMATS[name].suffix}").rows > 0


def test_the_map_serves_a_run(run):
    with closing(Service(ServerOptions(runs=[run.path], demo_agents=0))) as service:
        client = create_app(service).test_client()
        assert b"leaflet" in client.get("/").data
        assert len(client.post("/start_day", json={}).json["agents"]) == 10


def test_a_model_plans_a_day(tmp_path):
    with ModelServer() as server:
        usage = tg.simulate(planner="llm-day", agents=2, days=1, base_url=server.url, out=tmp_path).manifest["model"]
    assert (usage["tokens"], usage["fallbacks"]) == (server.tokens, 0)


def test_processes_and_dask_give_the_same_tables(monkeypatch):
    monkeypatch.setattr(population, "SHARD_SIZE", 5)
    options = {"agents": 10, "days": 1, "journal": 0}
    with Client(processes=False, dashboard_address="127.0.0.1:0", set_as_default=False) as client:
        assert_same_tables(tg.simulate(scheduler=client, **options), tg.simulate(workers=2, **options))


def test_a_city_is_built_from_a_workbook_and_a_geopackage(tmp_path):
    places = town()
    places.to_excel(tmp_path / "places.xlsx", index=False)
    points = gpd.points_from_xy(places["lon"], places["lat"], crs=4326).to_crs(3067)
    gpd.GeoDataFrame(places[["id", "name", "category"]], geometry=points).to_file(tmp_path / "places.gpkg")
    for name in ("places.xlsx", "places.gpkg"):
        assert_is_town(tg.build_city(tmp_path / name), places)


def test_a_city_is_built_from_an_extract(real_data, tmp_path):
    command = ["city", "build", "--places", real_data / "helsinki.osm.pbf", "--out", tmp_path, "--json"]
    result = CliRunner().invoke(trajllm, list(map(str, command)), catch_exceptions=False)
    assert json.loads(result.stdout)["timezone"] == "Europe/Helsinki"
    assert_feasible(tg.simulate(tmp_path, agents=20, days=1, journal=0))
