import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import trajllm_graph as tg
from tests.llm.servers import ModelServer, Raw
from tests.web.support import ended, simulated
from trajllm_graph.errors import InputError


def blocked(client):
    """Start a job that waits, with its folder made, until the event is set."""
    started, release = threading.Event(), threading.Event()

    def work(folder, progress):
        folder.mkdir()
        progress(1, 4)
        started.set()
        release.wait(60)
        progress(2, 4)

    job = client.service.jobs.submit(work)
    started.wait(60)
    return job, release


def test_a_job_makes_the_run_that_was_asked_for_and_lists_it_to_nobody(client):
    job = simulated(client, agents=12, days=2, start="2025-04-10", seed=5, destinations="paper", scenario="typhoon")
    run = client.get(f"/api/runs/{job['id']}").json
    assert (job["state"], job["progress"]) == ("done", 1) and len(job["id"]) >= 22
    assert (run["city"], run["agents"], run["scenario"]) == ("Town", 12, "typhoon")
    assert run["settings"] == {"seed": 5, "planner": "survey", "destinations": "paper"}
    assert [(day["date"], bool(day["events"])) for day in run["calendar"]] == [
        ("2025-04-10", True),
        ("2025-04-11", False),
    ]
    assert job["id"] not in client.get("/api/runs").text


@pytest.mark.parametrize(
    ("form", "status", "words"),
    [
        ({"agents": 20_001}, 422, "20,000 agents"),
        ({"days": 32}, 422, "31 days"),
        ({"agents": 20_000, "days": 11}, 422, "agent-days"),
        ({"start": "9999-12-31"}, 400, "start"),
        ({"planner": "llm-day"}, 403, "no model"),
        ({"destinations": "llm"}, 403, "no model"),
        ({"scenario": "pyproject.toml"}, 400, "Unknown scenario"),
        *(
            ({name: "x"}, 400, name)
            for name in ("out", "personas", "model", "base_url", "budget", "embeddings", "cache")
        ),
    ],
)
def test_what_a_visitor_may_not_choose_is_refused(client, form, status, words):
    response = client.post("/api/jobs", json=form)
    assert response.status_code == status and words in response.json["error"]


def test_a_city_is_chosen_by_name_and_never_by_path(client, town):
    assert client.post("/api/jobs", json={"city": str(town)}).status_code == 400


def test_jobs_queue_up_to_a_limit_and_can_be_cancelled_waiting_or_running(connect):
    client = connect(limits={"running": 1, "waiting": 1})
    running, release = blocked(client)
    waiting, refused = (client.post("/api/jobs", json={"agents": 5}) for _ in range(2))
    assert client.get(f"/api/jobs/{running.id}").json["progress"] == 0.25
    assert (waiting.status_code, waiting.json["state"]) == (202, "queued")
    assert refused.status_code == 429 and refused.headers["Retry-After"]
    assert client.get(f"/api/runs/{waiting.json['id']}").status_code == 409
    assert client.post("/start_day").status_code == 200

    assert client.delete(f"/api/jobs/{waiting.json['id']}").json["state"] == "cancelled"
    client.delete(f"/api/jobs/{running.id}")
    release.set()
    assert ended(client, running.describe())["state"] == "cancelled" and not running.folder.exists()
    assert simulated(client, agents=5)["state"] == "done"


def test_old_results_are_deleted_and_all_go_when_the_server_stops(connect):
    client = connect(limits={"kept": 1})
    older, newer = (simulated(client, agents=3)["id"] for _ in range(2))
    assert client.get(f"/api/runs/{older}").status_code == 404
    assert [folder.name for folder in client.service.jobs.root.iterdir()] == [newer]
    client.service.jobs.get(newer).used -= 3601
    assert client.get(f"/api/runs/{newer}").status_code == 404
    client.service.close()
    assert not client.service.jobs.root.exists()


def test_a_crash_is_logged_and_not_shown(client, caplog):
    job = ended(client, client.service.jobs.submit(lambda folder, progress: 1 / 0).describe())
    assert job["state"] == "failed" and "division" not in job["error"] and "division" in caplog.text


def test_the_opening_week_is_shared_and_cannot_be_cancelled(connect):
    client = connect(demo_agents=5, limits={"days": 1})
    assert client.delete("/api/jobs/demo").status_code == 403
    ended(client, {"id": "demo"})
    assert [(run["name"], run["days"]) for run in client.get("/api/runs").json] == [("Town", 7), ("three-days", 3)]


def test_twenty_visitors_at_once_each_get_their_own_result(serve, town):
    url, city = serve(), tg.load_city(town)

    def visit(seed):
        with httpx.Client(base_url=url, timeout=300, verify=False) as visitor:
            day = visitor.post("start_day", json={"numAgents": 2, "seed": seed}).raise_for_status().json()
            id = visitor.post("api/jobs", json={"agents": 2, "seed": seed}).raise_for_status().json()["id"]
            while (agent := visitor.get(f"api/runs/{id}/agents/0")).status_code == 409 and "failed" not in agent.text:
                time.sleep(0.5)
            return day["agents"]["0"]["name"], agent.raise_for_status().json()["name"]

    with ThreadPoolExecutor(20) as pool:
        names = list(pool.map(visit, range(20)))
    assert names == [(tg.make_personas(city, agents=2, seed=seed)["name"][0],) * 2 for seed in range(20)]


def test_the_budget_is_a_total_over_all_visitors(connect):
    form = {"agents": 2, "planner": "llm-day"}
    with ModelServer() as model:
        client = connect(model="mock", base_url=model.url, price=(1, 1), budget=0.012)
        first = simulated(client, **form)
        others = [client.post("/api/jobs", json=form | {"seed": seed}).json for seed in range(1, 9)]
        errors = {ended(client, job)["error"] for job in others if "id" in job}
    assert first["state"] == "done" and any(error and "budget" in error for error in errors)
    assert 0 < model.tokens / 1e6 <= 0.012
    assert client.get("/api/options").json["model"]["dollars_left"] == pytest.approx(0.012 - model.tokens / 1e6)
    assert model.address not in client.get("/api/options").text + client.get(f"/api/runs/{first['id']}").text
    assert client.post("/api/jobs", json=form | {"agents": 201}).status_code == 422


def test_a_failing_model_does_not_give_its_address_away(connect):
    with ModelServer(lambda call: Raw(status=401)) as model:
        job = simulated(connect(model="mock", base_url=model.url, price=(1, 1), budget=1), agents=2, planner="llm-day")
    assert job["error"] == "The simulation stopped because the model failed."


def test_a_model_of_unknown_price_is_refused_at_the_start(connect):
    with pytest.raises(InputError, match="--price"):
        connect(model="mock", budget=1)
