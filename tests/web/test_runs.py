import io
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trajllm_graph as tg
from tests.web.support import first_run, simulated, unpack
from trajllm_graph.geo import Plane
from trajllm_graph.vocabulary import Activity
from trajllm_graph.web.basemap import draw_basemap, view_bounds


def test_a_days_arrays_are_the_runs_stays(client, saved):
    day = unpack(client.get(f"{first_run(client)}/days/2025-04-08").data)
    stays = saved.read("stays", dates=saved.dates[1:2])
    assert np.repeat(day["ids"], np.diff(day["first"])).tolist() == stays["agent_id"].tolist()
    assert np.take(Activity.labels(), day["activity"]).tolist() == stays["activity"].tolist()
    for edge in ("start", "end"):
        assert (pd.Timestamp("2025-04-08 04:00+09:00") + pd.to_timedelta(day[edge], "min") == stays[edge]).all()
    np.testing.assert_allclose([day["lat"], day["lon"]], stays[["lat", "lon"]].T, atol=1e-5)


def test_a_large_run_shows_the_same_sample_every_day_and_anyone_can_be_inspected(connect):
    client = connect(limits={"shown_agents": 20})
    run = first_run(client)
    first, second = (unpack(client.get(f"{run}/days/2025-04-0{day}").data)["ids"].tolist() for day in (7, 8))
    assert (client.get(run).json["shown"], client.get(run).json["agents"]) == (20, 60)
    assert first == second and len(first) == 20 and max(first) > 40
    unseen = min(set(range(60)) - set(first))
    assert client.get(f"{run}/days/2025-04-07/diaries?agents={unseen}").json[0]["stays"]


def test_diaries_cover_the_day_with_stays_and_trips(client):
    diaries = client.get(
        f"{first_run(client)}/days/2025-04-07/diaries?agents={','.join(map(str, range(49, 9, -1)))}"
    ).json
    assert [diary["id"] for diary in diaries] == list(range(49, 9, -1))
    for diary in diaries:
        begins = [stay["trip"]["depart"] if stay["trip"] else stay["start"] for stay in diary["stays"]]
        assert [*begins, 1440] == [0] + [stay["end"] for stay in diary["stays"]]


def test_a_persona_comes_with_its_household(client, saved):
    family = saved.agents[saved.agents["household_id"] == saved.agents["household_id"].mode()[0]]
    agent = client.get(f"{first_run(client)}/agents/{family['agent_id'].iloc[0]}").json
    assert [agent["name"], *(other["name"] for other in agent["household"])] == family["name"].tolist()
    assert agent["traits"]["openness"] == pytest.approx(family["openness"].iloc[0])


def test_memories_are_listed_and_searched_without_changing_the_run(client, saved):
    before = {path: path.stat().st_mtime_ns for path in saved.path.rglob("*")}
    path = f"{first_run(client)}/agents/3/memories"
    assert [memory["text"] for memory in client.get(path).json] == saved.memories(3)["text"].tolist()[::-1]
    assert "Tuesday" in client.get(f"{path}?q=tuesday").json[0]["text"]
    assert before == {path: path.stat().st_mtime_ns for path in saved.path.rglob("*")}


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("days/2025-05-01", 404),
        ("days/2025-04-07/diaries", 400),
        ("days/2025-04-07/diaries?agents=1,-2", 400),
        ("days/2025-04-07/diaries?agents=60", 404),
        (f"agents/{10**30}", 404),
        ("agents/0/why/2025-04-07/999", 400),
        ("export/xlsx", 404),
        ("export/csv?table=../agents", 404),
    ],
)
def test_what_a_run_lacks_is_named(client, path, status):
    response = client.get(f"{first_run(client)}/{path}")
    assert response.status_code == status and response.json["error"]


def test_an_export_downloads_and_leaves_no_file(client, saved):
    with client.get(f"{first_run(client)}/export/csv?table=trips") as response:
        assert response.headers["Content-Disposition"] == "attachment; filename=synthetic-csv-trips.csv"
        assert len(pd.read_csv(io.BytesIO(response.data))) == len(saved.trips)
    assert not list(client.service.jobs.root.iterdir())


def test_reports_are_served_in_a_sandbox(client):
    run, other = first_run(client), simulated(client, agents=60, scenario="pandemic", days=3)["id"]
    for response in (client.get(f"{run}/report"), client.get(f"{run}/compare/{other}")):
        assert response.mimetype == "text/html" and "synthetic" in response.text.lower()
        assert response.headers["Content-Security-Policy"].startswith("sandbox;") and "<script" not in response.text


def test_a_folder_of_runs_shows_new_ones_and_skips_damaged_ones(connect, saved, tmp_path):
    shutil.copytree(saved.path, tmp_path / "a")
    client = connect(runs=[tmp_path])
    for name in "bc":
        shutil.copytree(saved.path, tmp_path / name)
    (tmp_path / "b" / "run.json").write_text("{")
    assert [run["name"] for run in client.get("/api/runs").json] == ["a", "c"]
    assert str(tmp_path) not in client.get("/api/runs").text + client.get(first_run(client)).text


@pytest.fixture
def on_the_date_line(town):
    city = tg.load_city(town)

    def moved(table):
        return table.assign(lon=(table["lon"] - city.plane.lon) % 360 - 180)

    return replace(city, plane=Plane(city.plane.lat, 180), places=moved(city.places), homes=moved(city.homes))


def test_alternatives_across_the_date_line_are_beside_the_map(connect, on_the_date_line):
    run = tg.simulate(on_the_date_line, agents=30, days=1, journal=0)
    stay, client = run.stays.query("activity == 'shopping' and lon < 0").iloc[0], connect(runs=[run.path])
    found = client.get(f"{first_run(client)}/agents/{stay.agent_id}/why/{stay.date}/{stay.seq}").json
    assert {round(place["lon"]) for place in found["alternatives"]} == {180}


def test_the_base_map_of_a_city_on_the_date_line_is_in_one_piece(on_the_date_line):
    city = on_the_date_line
    basemap, ((_, west), (_, east)) = draw_basemap(city), view_bounds(city)
    assert 179 < west < 180 < east < 181 and np.ptp(basemap["places"][1::2]) < 1
    assert basemap["links"] and all(basemap["settled"])


@pytest.mark.parametrize("places", [1, 3, 8])
def test_a_hamlet_along_one_road_has_a_base_map(town, places):
    city = tg.load_city(town)
    row = city.places.iloc[:places].assign(lat=city.plane.lat, lon=city.plane.lon + np.arange(places) / 1000)
    basemap = draw_basemap(replace(city, places=row, homes=city.homes.iloc[:1]))
    assert len(basemap["places"]) == 2 * places and basemap["settled"][0]


def test_generated_places_name_their_districts():
    assert "Shinjuku" in [name for name, _, _ in draw_basemap(tg.load_city("tokyo"))["districts"][:20]]
