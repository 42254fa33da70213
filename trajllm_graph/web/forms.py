"""What a visitor may send."""

import datetime as dt
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from werkzeug.exceptions import UnprocessableEntity

from trajllm_graph.settings import Destinations, Planner

_CLOCK_TIME = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")


def _clock_time(text: Any) -> dt.time:
    if not isinstance(text, str) or not (match := _CLOCK_TIME.fullmatch(text.strip())):
        raise ValueError("should be a time from 00:00 to 23:59, as HH:MM")
    return dt.time(int(match[1]), int(match[2]))


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a whole number")
    return value


Whole = Annotated[int, BeforeValidator(_not_boolean)]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    city: str | None = None
    seed: Whole = Field(0, ge=0, lt=2**63)


class StartDay(Form):
    agents: Whole = Field(10, ge=1, alias="numAgents")
    start_time: Annotated[dt.time, BeforeValidator(_clock_time)] = Field(dt.time(8), alias="startTime")


class NewRun(Form):
    agents: Whole = Field(1_000, ge=1)
    days: Whole = Field(1, ge=1)
    start: dt.date | None = None
    planner: Planner = "survey"
    destinations: Destinations = "physical"
    scenario: str | None = None


def at_most(asked: int, limit: int, what: str) -> None:
    if asked > limit:
        raise UnprocessableEntity(
            f"This server simulates at most {limit:,} {what}, and you asked for {asked:,}. For more, use `trajllm run`."
        )
