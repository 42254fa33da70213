"""Each format is read back by the tool that it is for."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import trajllm_graph as tg
from trajllm_graph.export import matsim as matsim_export
from trajllm_graph.export.geometry import line_ends
from trajllm_graph.geo import haversine_km

READERS = {"geoparquet": (".parquet", gpd.read_parquet), "geojson": (".geojson", gpd.read_file)}


@pytest.mark.parametrize("format", READERS)
def test_geopandas_reads_points_and_lines(awkward, exported, format):
    suffix, read = READERS[format]
    stays, trips = (read(exported(awkward, format, suffix, table=table)) for table in ("stays", "trips"))
    stays = stays.sort_values(["agent_id", "date", "seq"])
    assert stays.crs.equals("EPSG:4326", ignore_axis_order=True)
    assert np.allclose(stays.get_coordinates(), awkward.stays[["lon", "lat"]], rtol=0, atol=1e-6)
    assert pd.to_datetime(stays["start"], utc=True).tolist() == awkward.stays["start"].tolist()
    lon1, lat1, lon2, lat2 = trips.get_coordinates().to_numpy().reshape(-1, 4).T
    assert len(trips) == len(awkward.trips)
    assert np.allclose(haversine_km(lat1, lon1, lat2, lon2), trips["distance_km"], atol=1e-3)


def test_a_trip_over_the_date_line_takes_the_short_way():
    trip = {"origin_lon": [179.9], "origin_lat": [-16.8], "destination_lon": [-179.9], "destination_lat": [-16.7]}
    assert line_ends(pd.DataFrame(trip)).tolist() == [[[179.9, -16.8], [180.1, -16.7]]]


def test_kepler_trips_have_a_time_at_each_point(awkward, exported):
    features = json.loads(exported(awkward, "kepler", ".json").read_bytes())["features"]
    points = np.array([feature["geometry"]["coordinates"] for feature in features])
    assert points.shape == (len(awkward.trips), 2, 4) and (points[:, :, 2] == 0).all()
    assert sorted(points[:, 0, 3]) == sorted(time.timestamp() for time in awkward.trips["depart"])
    assert (points[:, 1, 3] > points[:, 0, 3]).all()


@pytest.mark.filterwarnings("ignore")
def test_trackintel_finds_the_same_trips(awkward, exported):
    import trackintel as ti

    staypoints = ti.read_staypoints_csv(exported(awkward, "trackintel"), index_col="id", crs="EPSG:4326")
    triplegs = ti.read_triplegs_csv(exported(awkward, "trackintel", table="trips"), index_col="id", crs="EPSG:4326")
    assert len(staypoints) == len(awkward.trips) + len(awkward.agents)  # a night at home is one staypoint
    trips = ti.preprocessing.generate_trips(staypoints, triplegs)[2]
    assert sorted(trips["started_at"]) == sorted(awkward.trips["depart"])
    assert trips[["origin_staypoint_id", "destination_staypoint_id"]].notna().all(axis=None)


@pytest.mark.filterwarnings("ignore")
def test_movingpandas_drops_no_point(awkward, exported):
    import movingpandas as mpd

    points = pd.read_csv(exported(awkward, "points"), parse_dates=["datetime"])
    assert points.groupby("uid")["datetime"].is_monotonic_increasing.all()
    tracks = mpd.TrajectoryCollection(points, "uid", t="datetime", x="lng", y="lat", crs="EPSG:4326")
    assert len(tracks) == len(awkward.agents) and sum(track.size() for track in tracks) == len(points)
    track = max(tracks, key=lambda track: track.size())
    km = awkward.trips.loc[awkward.trips["agent_id"] == track.id, "distance_km"].sum()
    assert track.get_length() / 1000 == pytest.approx(km, rel=0.01)


def test_matsim_tools_read_whole_plans(awkward, exported, monkeypatch):
    import matsim
    import pyproj

    monkeypatch.setattr(matsim_export, "_AGENT_DAYS_AT_ONCE", 50)
    path = exported(awkward, "matsim", ".xml.gz")
    for person, plan in matsim.plan_reader(str(path)):
        tags = [element.tag for element in plan]
        assert tags == ["activity", "leg"] * (len(tags) // 2) + ["activity"]
        assert "end_time" not in plan[-1].attrib and "start_time" not in plan[0].attrib
        assert [each.get("end_time") for each in plan[:-1:2]] == [leg.get("dep_time") for leg in plan[1::2]]
        agent = awkward.agents.iloc[int(person.get("id"))]
        home = pyproj.Proj("EPSG:32654")(agent["home_lon"], agent["home_lat"])
        assert (float(plan[0].get("x")), float(plan[0].get("y"))) == pytest.approx(home, abs=0.1)
    plans = matsim.plan_reader_dataframe(str(path))
    assert plans.persons["age"].astype(int).tolist() == awkward.agents["age"].tolist()
    assert plans.legs["mode"].tolist() == awkward.trips["mode"].replace("transit", "pt").tolist()
    midnight = pd.Timestamp("2025-10-24", tz="Europe/Helsinki")
    assert (midnight + pd.to_timedelta(plans.legs["dep_time"]) == awkward.trips["depart"]).all()


def test_matsim_names_its_coordinate_system(week, exported):
    root = ET.parse(exported(week, "matsim", ".xml", crs="epsg:6677", dates="2025-04-09")).getroot()
    assert root.find("attributes/attribute[@name='coordinateReferenceSystem']").text == "EPSG:6677"
    assert len(root.findall("person")) == len(week.agents)
    assert all(abs(float(activity.get("x"))) < 1e5 for activity in root.iter("activity"))
    assert all("04:00:00" <= leg.get("dep_time") < "28:00:00" for leg in root.iter("leg"))


def test_a_matsim_plan_begins_with_an_activity_even_if_the_day_begins_with_a_trip(tmp_path, exported):
    (tmp_path / "closed.toml").write_text('[[event]]\nfrom = 2025-04-08\nclose = ["workplace"]\n')
    run = tg.simulate(agents=300, days=2, journal=0, scenario=tmp_path / "closed.toml")  # night shifts end at 04:00
    plans = list(ET.parse(exported(run, "matsim", ".xml", dates="2025-04-08")).iter("plan"))
    sent_home = [plan for plan in plans if plan[0].get("end_time") == "04:00:00"]
    assert sent_home and all(plan[0].get("type") == "work" for plan in sent_home)
    assert sum(len(plan) // 2 for plan in plans) == len(run.read("trips", dates=run.dates[1:]))


@pytest.mark.skipif(not (shutil.which("sumo") and shutil.which("osmium")), reason="needs SUMO and osmium-tool")
def test_the_documented_steps_end_in_a_sumo_simulation(real_data, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "exports.md").read_text(encoding="utf-8")
    steps = manual.partition("## SUMO")[2].split("```")[1].replace("\\\n", "").split("\n$ ")[1:]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUMO_HOME", os.environ.get("SUMO_HOME", "/usr/share/sumo"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copy(real_data / "helsinki.osm.pbf", tmp_path)

    def arrivals(steps):
        for step in steps:
            subprocess.run(shlex.split(step), check=True)
        arrived = ET.parse("tripinfo.xml")
        return len(arrived.findall("tripinfo")), len(arrived.findall("personinfo"))

    vehicles, persons = arrivals(steps)
    run = tg.load_run("runs/helsinki")
    departures = [float(trip.get("depart")) for trip in ET.parse("trips.rou.xml").getroot()]
    assert departures == sorted(departures) and len(departures) == len(run.trips)
    driven = run.trips["mode"].isin(["car", "bike"]).sum()
    assert vehicles >= 0.6 * driven > 0  # the extract's edge cuts one-way streets
    assert persons >= 0.9 * (len(run.trips) - driven) > 0

    Path("trips.rou.xml").unlink()
    run.export("sumo", "trips.rou.xml", persons=True)
    assert arrivals(steps[-2:])[1] >= 0.9 * len(run.trips)
