import itertools

import pytest

import trajllm_graph as tg


def test_the_answer_has_the_papers_shape_and_is_a_real_simulation(client, town):
    answer = client.post("/start_day", json={"numAgents": 10, "startTime": "08:00"}).json
    run = tg.simulate(town, agents=10, days=1, journal=0)
    assert list(answer) == ["agents"] and list(answer["agents"]) == [str(id) for id in range(10)]
    for id, agent in answer["agents"].items():
        persona, stays = run.agents.iloc[int(id)], run.stays[run.stays["agent_id"] == int(id)]
        activities = agent.pop("activities")
        assert agent == {
            "name": persona["name"],
            "age": persona.age,
            "gender": persona.sex,
            "occupation": persona.occupation,
        }
        later = stays[stays["end"] > "2025-04-07 08:00+09:00"]
        assert activities == [
            {
                "activityType": stay.activity,
                "locationType": stay.category,
                "startTime": max(f"{stay.start:%d %H:%M}", "07 08:00")[3:],
                "endTime": f"{stay.end:%H:%M}",
                "locationId": stay.place_id,
                "lat": stay.lat,
                "lng": stay.lon,
            }
            for stay in later.itertuples()
        ]


@pytest.mark.parametrize(
    ("start", "end"), [("00:00", "00:00"), ("03:59", "03:59"), ("04:00", "04:00"), ("23:59", "04:00")]
)
def test_activities_run_in_order_from_the_start_time(client, start, end):
    def since_start(time):
        return (int(time[:2]) * 60 + int(time[3:]) - int(start[:2]) * 60 - int(start[3:])) % 1440

    days = [
        agent["activities"] for agent in client.post("/start_day", json={"startTime": start}).json["agents"].values()
    ]
    assert sum(day[0]["startTime"] == start for day in days) >= 8  # the others are on their way
    for day in days:
        times = [since_start(stay[edge]) for stay in day for edge in ("startTime", "endTime")][:-1]
        assert times == sorted(times) and day[-1]["endTime"] == end
        assert not any(
            a["endTime"] == "04:00" and a["activityType"] == b["activityType"] for a, b in itertools.pairwise(day)
        )


def test_what_forms_and_curl_send_is_understood(client):
    usual = client.post("/start_day", json={"numAgents": 10, "startTime": "08:00"}).json
    assert client.post("/start_day").json == usual
    assert client.post("/start_day", data='{"numAgents": "10", "startTime": "8:00"}').json == usual
    assert client.post("/start_day", json={"seed": 1}).json != usual


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"numAgents": 0}', 400, "numAgents"),
        ('{"numAgents": 2.5}', 400, "numAgents"),
        ('{"numAgents": true}', 400, "whole number"),
        ('{"numAgents": NaN}', 400, "numAgents"),
        ('{"numAgents": 1000000}', 422, "at most 2,000"),
        ('{"startTime": "25:00"}', 400, "HH:MM"),
        ('{"startTime": 800}', 400, "HH:MM"),
        ('{"agentCount": 3}', 400, "agentCount"),
        ('{"city": "../town"}', 400, "Unknown city"),
        ("[]", 400, "JSON object"),
        ("{", 400, "JSON object"),
        pytest.param("[" * 10_000, 400, "JSON object", id="deep"),
        pytest.param(" " * 20_000, 413, "exceeds", id="long"),
    ],
)
def test_a_bad_request_gets_a_clear_refusal(client, body, status, words):
    response = client.post("/start_day", data=body)
    assert response.status_code == status and words in response.json["error"]
