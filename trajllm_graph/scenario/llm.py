"""Turns a sentence into a scenario file, for its user to read before running it."""

import datetime as dt
from typing import Any

import tomlkit

from trajllm_graph.city.model import City
from trajllm_graph.llm import schema
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.question import Question
from trajllm_graph.scenario.events import EFFECTS, Scenario, load_scenario
from trajllm_graph.scenario.places import with_new_places
from trajllm_graph.vocabulary import Category, Mode, Role

_NUMBER: schema.Schema = {"type": "number"}
_DATE: schema.Schema = {"type": "string", "pattern": "^20[0-9][0-9]-[01][0-9]-[0-3][0-9]$"}
_HOURS: schema.Schema = {"type": "string", "pattern": "^[0-2][0-9]:[0-5][0-9]-[0-2][0-9]:[0-5][0-9]$"}
_VENUE = schema.choice(Category.labels()[1:])
_SITE = {"name": schema.text(60), "lat": _NUMBER, "lon": _NUMBER}
_EVENT = schema.fields(
    description=schema.text(200),
    **{"from": _DATE, "to": schema.optional(_DATE)},
    hours=schema.optional(_HOURS),
    area=schema.optional(schema.fields(lat=_NUMBER, lon=_NUMBER, radius_km=_NUMBER)),
    roles=schema.listing(schema.choice(Role.labels()), len(Role), 0),
    share=_NUMBER,
    close=schema.listing(_VENUE, len(Category), 0),
    at_home=schema.listing(schema.choice(["work", "education"]), 2, 0),
    curfew={"type": "boolean"},
    stop=schema.listing(schema.choice(Mode.labels()[1:]), len(Mode), 0),
    slow=schema.listing(schema.fields(mode=schema.choice(Mode.labels()), speed=_NUMBER), len(Mode), 0),
    weather=_NUMBER,
    open=schema.listing(schema.fields(**_SITE, category=_VENUE, attraction=_NUMBER), 8, 0),
    crowd=schema.optional(schema.fields(**_SITE, share=_NUMBER)),
)


def scenario_from(sentence: str, city: City, start: dt.date, llm: Llm) -> Scenario:
    def read(reply: dict[str, Any]) -> Scenario:
        scenario = load_scenario({"event": [_event(written) for written in reply["events"]]})
        with_new_places(city, scenario)  # which refuses sites outside the city
        return scenario

    facts = {"city": city.name, **vars(city.plane), "start": f"{start:%A} {start}", "sentence": sentence}
    facts |= {"categories": _VENUE["enum"], "modes": Mode.labels(), "roles": Role.labels()}
    return llm.insist(Question("scenario", facts, schema.fields(events=schema.listing(_EVENT, 6)), read, 300))


def scenario_toml(scenario: Scenario, sentence: str) -> str:
    document = tomlkit.document()
    document.add(tomlkit.comment(f"Written by a model from: {schema.one_line(sentence)}"))
    document.add(tomlkit.comment("Check its dates, coordinates and effects before you run it."))
    document.add(tomlkit.nl())
    document.update(scenario.model_dump(by_alias=True, exclude_defaults=True))
    return tomlkit.dumps(document)


def _event(written: dict[str, Any]) -> dict[str, Any]:
    if not any(written[effect] for effect in EFFECTS):
        raise ValueError("an event has no effect")
    who = {"roles": written.pop("roles"), "share": written.pop("share") or 1}
    return written | {"who": who, "slow": {slowed["mode"]: slowed["speed"] for slowed in written["slow"]}}
