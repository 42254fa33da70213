"""The endpoints. docs/map.md describes each one."""

import json
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, request
from werkzeug.exceptions import BadRequest, NotFound
from werkzeug.wsgi import FileWrapper

from trajllm_graph.errors import unknown
from trajllm_graph.export import FORMATS, export
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.settings import Model, validated
from trajllm_graph.simulation.explain import explain
from trajllm_graph.simulation.recall import memories, recall
from trajllm_graph.web.days import beside, describe_agent, diaries, pack_day, records
from trajllm_graph.web.forms import NewRun, StartDay, at_most
from trajllm_graph.web.guard import REPORT_POLICY
from trajllm_graph.web.service import service
from trajllm_graph.web.start_day import start_day

MOST_DIARIES = 50
MOST_RECALLED = 8

routes = Blueprint("routes", __name__)
Json = dict[str, Any]


@routes.post("/start_day")
def simulate_day() -> Json:
    form = _form(StartDay)
    at_most(form.agents, service().options.limits.start_day_agents, "agents at /start_day")
    return service().days.wait_for(start_day, service().city(form.city), form)


@routes.get("/api/options")
def options() -> Json:
    return service().describe()


@routes.post("/api/jobs")
def start_job() -> tuple[Json, int]:
    return service().start(_form(NewRun)).describe(), 202


@routes.get("/api/jobs/<id>")
def job(id: str) -> Json:
    return service().jobs.get(id).describe()


@routes.delete("/api/jobs/<id>")
def cancel_job(id: str) -> Json:
    return service().jobs.cancel(id).describe()


@routes.get("/api/runs")
def shared_runs() -> list[Json]:
    return list(service().registry.shared())


@routes.get("/api/runs/<id>")
def run(id: str) -> Json:
    return service().registry.get(id).describe()


@routes.get("/api/runs/<id>/basemap")
def basemap(id: str) -> Json:
    return service().registry.get(id).basemap


@routes.get("/api/runs/<id>/days/<date>")
def day(id: str, date: str) -> Response:
    run = service().registry.get(id)
    return Response(pack_day(run, run.date(date), run.sample), mimetype="application/octet-stream")


@routes.get("/api/runs/<id>/days/<date>/diaries")
def day_diaries(id: str, date: str) -> list[Json]:
    run, wanted = service().registry.get(id), request.args.get("agents", "").split(",")
    if len(wanted) > MOST_DIARIES or not all(text.strip().isdecimal() and len(text) < 12 for text in wanted):
        raise BadRequest(f"Give 1 to {MOST_DIARIES} agent ids, as ?agents=0,1,2.")
    return diaries(run, run.date(date), [run.agent(int(text)) for text in wanted])


@routes.get("/api/runs/<id>/agents/<int:agent>")
def persona(id: str, agent: int) -> Json:
    run = service().registry.get(id)
    return describe_agent(run, run.agent(agent))


@routes.get("/api/runs/<id>/agents/<int:agent>/why/<date>/<int:seq>")
def why(id: str, agent: int, date: str, seq: int) -> Json:
    run = service().registry.get(id)
    found = asdict(service().replays.wait_for(explain, run, run.agent(agent), run.date(date), seq))
    for place in found["alternatives"]:
        place["lon"] = float(beside(place["lon"], run.city.plane.lon))
    return found


@routes.get("/api/runs/<id>/agents/<int:agent>/memories")
def remembered(id: str, agent: int) -> list[Json]:
    run, replays = service().registry.get(id), service().replays
    if query := request.args.get("q", "").strip():
        return records(replays.wait_for(recall, run, run.agent(agent), query, MOST_RECALLED))
    return records(replays.wait_for(memories, run, run.agent(agent)))[::-1]


@routes.get("/api/runs/<id>/report")
def report(id: str) -> Response:
    run = service().registry.get(id)
    return _report(service().files.wait_for(lambda: run.report))


@routes.get("/api/runs/<id>/compare/<other>")
def comparison(id: str, other: str) -> Response:
    from trajllm_graph.analysis.comparison import compare

    baseline, changed = service().registry.get(id), service().registry.get(other)
    return _report(service().files.wait_for(lambda: compare(baseline, changed).html()))


@routes.get("/api/runs/<id>/export/<format>")
def exported(id: str, format: str) -> Response:
    run, table = service().registry.get(id), request.args.get("table")
    return service().files.wait_for(download, run, format, table, service().jobs.root)


def _form(model: type[Model]) -> Model:
    try:
        body = json.loads(request.get_data() or "{}")  # whatever the Content-Type, since the guard checks the Origin
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise BadRequest('The body must be a JSON object, such as {"seed": 1}.')
    return validated(model, body, "Request")


def _report(html: str) -> Response:
    return Response(html, headers={"Content-Security-Policy": REPORT_POLICY})


def download(run: SavedRun, format: str, table: str | None, scratch: Path) -> Response:
    if format not in FORMATS:
        raise NotFound(str(unknown("format", format, FORMATS)))
    if table is not None and table not in FORMATS[format].tables:
        raise NotFound(f"The {format} export has no table {table!r}.")
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        path = folder / f"synthetic-{format}{f'-{table}' if table else ''}{FORMATS[format].suffix}"
        export(run, format, path, table=table)
        response = Response(FileWrapper(path.open("rb"), 2**20), mimetype="application/octet-stream")
        response.headers.set("Content-Disposition", "attachment", filename=path.name)
        response.content_length = path.stat().st_size
        response.call_on_close(cleanup.pop_all().close)
    return response
