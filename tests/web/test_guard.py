import re
from pathlib import Path

import pytest

import trajllm_graph.web


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:8000", "[::1]:8000", "map.example:8080"])
def test_its_own_names_are_answered(connect, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert connect(allow_hosts=["Map.example"]).get("/api/runs", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "[::"},
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_names_and_sites_are_refused(client, headers):
    response = client.post("/start_day", headers=headers)
    assert response.status_code == 403 and response.json["error"]


def test_another_site_may_link_to_the_page(client):
    with client.get("/", headers={"Sec-Fetch-Site": "cross-site"}) as page:
        policy = page.headers["Content-Security-Policy"]
    assert page.status_code == 200
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy and "http" not in policy


def test_only_the_tile_server_is_added_to_the_policy(connect):
    client = connect(tiles="https://{s}.tiles.example/{z}/{x}/{y}.png", tiles_credit="Tiles")
    assert "img-src 'self' data: https://*.tiles.example;" in client.get("/api/runs").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "status"), [("/nothing", 404), ("/start_day", 405), ("/static/../app.py", 404), ("/api/runs/..", 404)]
)
def test_every_error_is_json(client, path, status):
    response = client.get(path)
    assert response.status_code == status and response.json["error"]


def test_no_script_turns_text_into_markup():
    scripts = list((Path(trajllm_graph.web.__file__).parent / "static" / "js").glob("*.js"))
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|bindPopup|bindTooltip|divIcon|eval\(")
    assert scripts and not [script.name for script in scripts if sinks.search(script.read_text(encoding="utf-8"))]
