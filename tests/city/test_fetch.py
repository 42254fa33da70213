import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import osmnx
import pytest
import shapely
from click.testing import CliRunner

import trajllm_graph as tg
from tests.city.towns import real_places, town
from trajllm_graph.cli import trajllm
from trajllm_graph.errors import TrajLLMError

CORNERS = [(60.2, 24.94), (60.2, 24.941), (60.2005, 24.941), (60.2005, 24.94)]
ELEMENTS = [
    *(
        {"type": "node", "id": p.Index, "lat": p.lat, "lon": p.lon, "tags": {"amenity": "cafe"}}
        for p in town(30).itertuples()
    ),
    *({"type": "node", "id": n, "lat": lat, "lon": lon} for n, (lat, lon) in enumerate(CORNERS, 100)),
    {"type": "way", "id": 7, "nodes": [100, 101, 102, 103, 100], "tags": {"shop": "mall", "opening_hours": "24/7"}},
]


def found(shape):
    place = {"display_name": "Town, Finland", "importance": 1, "lat": "60.2", "lon": "24.94", "boundingbox": [0] * 4}
    return 200, [place | {"geojson": shapely.geometry.mapping(shape)}]


@pytest.fixture
def osm(tmp_path, monkeypatch):
    """Nominatim and Overpass on loopback. Pauses are recorded rather than waited out."""
    replies = {
        "/search": found(shapely.box(24.8, 60.1, 25.1, 60.3)),
        "/status": (200, "a\nb\nc\nd\n2 slots available now.\n"),
        "/interpreter": (200, {"elements": ELEMENTS}),
    }
    mock = SimpleNamespace(replies=replies, paths=[], agents=set(), pauses=[], queries=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
            mock.queries += form.get("data", [])
            mock.paths.append(urlsplit(self.path).path)
            mock.agents.add(self.headers["User-Agent"])
            status, body = replies[mock.paths[-1]]
            self.send_response(status)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_POST = do_GET

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(socket, "getaddrinfo", socket.getaddrinfo)  # OSMnx replaces it
    for module in (osmnx._nominatim, osmnx._overpass):
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=mock.pauses.append))
    with HTTPServer(("127.0.0.1", 0), Handler) as mock.server:
        threading.Thread(target=mock.server.serve_forever, args=[0.01], daemon=True).start()
        mock.url = f"http://127.0.0.1:{mock.server.server_port}"
        mock.fetch = lambda **options: tg.fetch_city("Town", nominatim_url=mock.url, overpass_url=mock.url, **options)
        yield mock
        mock.server.shutdown()


def test_a_fetch_names_itself_paces_itself_and_asks_once(osm, tmp_path):
    urls = ["--nominatim-url", osm.url, "--overpass-url", osm.url]
    result = CliRunner().invoke(trajllm, ["city", "fetch", "Town", *urls, "--out", str(tmp_path / "town"), "--json"])
    assert json.loads(result.stdout)["report"]["kept"] == 31
    city = tg.load_city(tmp_path / "town")
    assert (city.name, city.timezone, city.credits) == (
        "Town",
        "Europe/Helsinki",
        ("© OpenStreetMap contributors, ODbL",),
    )
    assert real_places(city).set_index("place_id").loc["way/7", "opening_hours"] == "24/7"
    assert osm.fetch().places.equals(city.places)
    assert osm.paths == ["/search", "/status", "/interpreter"]
    assert all(agent.startswith("trajllm-graph/") for agent in osm.agents)
    assert osm.pauses[0] >= 1
    assert "trajllm" not in osmnx.settings.http_user_agent


def test_the_query_states_the_boundary_once_and_places_keep_within_it(osm, tmp_path):
    notched = shapely.box(24.8, 60.1, 25.1, 60.3) - shapely.box(24.94, 60.2, 25.2, 60.4)
    osm.replies["/search"] = found(notched)
    places = real_places(osm.fetch())
    assert 15 < len(places) < 31 and not ((places["lat"] > 60.2) & (places["lon"] > 24.94)).any()
    (query,) = osm.queries
    assert query.count("poly:") == query.count("[bbox:60.100000,24.800000,60.300000,25.100000]") == 1
    assert "|school|" in query and "apartments" in query and "|yes" not in query
    osm.fetch(bbox="24.9,60.15,25,60.25")
    assert "|yes" in osm.queries[1] and "poly:" not in osm.queries[1]
    town().assign(pop=10).to_csv(tmp_path / "homes.csv")
    osm.fetch(homes=tmp_path / "homes.csv")
    assert "apartments" not in osm.queries[2]


def test_a_place_without_a_boundary_and_a_box(osm):
    osm.replies["/search"] = found(shapely.Point(24.94, 60.2))
    assert osm.fetch().report["kept"] == 31
    osm.paths.clear()
    assert 5 < osm.fetch(bbox="24.94,60.1,25,60.3").report["kept"] < 25
    assert "/search" not in osm.paths


@pytest.mark.parametrize(
    ("path", "reply", "message"),
    [
        ("/search", (200, []), "knows no place called 'Town'"),
        ("/search", (403, "blocked"), "answered 403"),
        ("/search", (200, "<html>Sign in</html>"), "Cannot fetch"),
        ("/search", found(shapely.box(20, 60, 30, 70)), "limit for a fetch"),
        ("/interpreter", (200, {"elements": []}), "no places in Town, Finland"),
        ("/interpreter", (200, {"elements": ELEMENTS, "remark": "runtime error: Query timed out."}), "incomplete"),
        ("/interpreter", (429, "busy"), "answered 429"),
    ],
)
def test_a_failed_fetch_says_why_and_leaves_nothing(osm, tmp_path, path, reply, message):
    osm.replies[path] = reply
    with pytest.raises(TrajLLMError, match=message):
        osm.fetch(out=tmp_path / "town")
    assert not (tmp_path / "town").exists()
    assert osm.paths.count(path) <= 3


def test_a_server_that_is_down(osm):
    osm.server.shutdown()
    osm.server.server_close()
    for options in ({}, {"bbox": "24.9,60.1,25,60.3"}):
        with pytest.raises(TrajLLMError, match=r"Cannot fetch from 127\.0\.0\.1"):
            osm.fetch(**options)
