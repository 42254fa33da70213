"""What one server holds: the choices that it offers, its queues, and its runs."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

from flask import current_app

from trajllm_graph.api import simulate
from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import unknown
from trajllm_graph.export import FORMATS
from trajllm_graph.scenario.events import example_scenarios, load_scenario
from trajllm_graph.settings import Destinations, Planner, Settings, validated
from trajllm_graph.web.budget import SharedBudget
from trajllm_graph.web.forms import NewRun, at_most
from trajllm_graph.web.jobs import DEMO, Job, Jobs, Progress
from trajllm_graph.web.options import ServerOptions
from trajllm_graph.web.registry import RunRegistry
from trajllm_graph.web.worker_pool import WorkerPool

DEMO_DAYS = 7
Offer = TypeVar("Offer")


class Service:
    def __init__(self, options: ServerOptions) -> None:
        self.options, limits = options, options.limits
        self._cities = _by_name((city.name, city) for city in map(load_city, dict.fromkeys([*options.cities, "tokyo"])))
        files = [*options.scenarios, *example_scenarios().values()]
        self._scenarios = _by_name((path.stem, load_scenario(path)) for path in files)
        self._budget = SharedBudget(options)
        self.jobs = Jobs(limits)
        self.days = WorkerPool("days", 1, limits.waiting)
        self.replays = WorkerPool("replays", 2, limits.waiting)
        self.files = WorkerPool("reports and exports", 1, limits.waiting)
        try:
            self.registry = RunRegistry(options.runs, self.jobs, limits.shown_agents)
        except BaseException:
            self.close()
            raise
        if options.demo_agents:
            self.start(NewRun(agents=options.demo_agents, days=DEMO_DAYS), DEMO)

    def describe(self) -> dict[str, Any]:
        model = self._budget.describe()
        events = {"description": True, "first": True, "last": True}
        return {
            "cities": list(self._cities),
            "scenarios": [
                {"name": name, "events": [event.model_dump(include=events, by_alias=True) for event in scenario.events]}
                for name, scenario in self._scenarios.items()
            ],
            "planners": [name for name in get_args(Planner) if model or name == "survey"],
            "destinations": [name for name in get_args(Destinations) if model or name != "llm"],
            "start": Settings().start,
            "model": model,
            "limits": self.options.limits.model_dump(),
            "exports": [
                {"name": name, "description": format.description, "tables": format.tables}
                for name, format in FORMATS.items()
            ],
            "tiles": self.options.tile_layer,
            "demo": DEMO if self.options.demo_agents else None,
        }

    def city(self, name: str | None) -> City:
        return next(iter(self._cities.values())) if name is None else _offered("city", name, self._cities)

    def start(self, form: NewRun, id: str | None = None) -> Job:
        chosen: dict[str, Any] = form.model_dump(exclude={"city", "scenario"}, exclude_none=True) | {"journal": 0}
        settings, city = validated(Settings, chosen, "Request"), self.city(form.city)
        scenario = None if form.scenario is None else _offered("scenario", form.scenario, self._scenarios)
        if id != DEMO:
            self._check(settings)
        chosen |= {"city": city, "scenario": scenario}
        run = partial(self._budget.simulate, **chosen) if settings.uses_model else partial(simulate, **chosen)

        def work(folder: Path, progress: Progress) -> None:
            run(out=folder, progress=progress, workers=1)

        return self.jobs.submit(work, settings.uses_model, form.scenario, id)

    def close(self) -> None:
        for pool in (self.days, self.replays, self.files):
            pool.close()
        self.jobs.close()

    def _check(self, settings: Settings) -> None:
        limits, agent_days = self.options.limits, settings.agents * settings.days
        at_most(settings.agents, limits.agents, "agents")
        at_most(settings.days, limits.days, "days")
        at_most(agent_days, limits.agent_days, "agent-days (agents × days)")
        if settings.uses_model:
            self._budget.check()
        if settings.own_model:
            at_most(agent_days, limits.model_agent_days, "agent-days (agents × days) that each call the model")


def service() -> Service:
    """The service behind the request being answered."""
    found: Service = current_app.extensions["trajllm"]
    return found


def _by_name(offers: Iterable[tuple[str, Offer]]) -> dict[str, Offer]:
    """A name that is taken gets a number."""
    named: dict[str, Offer] = {}
    for name, offer in offers:
        named[f"{name} ({len(named) + 1})" if name.lower() in map(str.lower, named) else name] = offer
    return named


def _offered(kind: str, name: str, offers: dict[str, Offer]) -> Offer:
    for known, offer in offers.items():
        if known.lower() == name.strip().lower():
            return offer
    raise unknown(kind, name, offers)
