"""Everything that decides what a run simulates. It is stored in `run.json`, so it never holds a key."""

import datetime as dt
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Final, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeFloat, ValidationError, field_validator

from trajllm_graph.errors import InputError

MAX_AGENTS = 20_000_000
MAX_DAYS = 3660
DEFAULT_MODEL = "gpt-6-luna"
DEFAULT_BUDGET = 2.0  # dollars

Planner = Literal["survey", "llm-day", "llm-step", "llm-shared"]
Destinations = Literal["physical", "paper", "llm"]
PLUGIN: Final = "plugin"  # the name of a part that the user has plugged in
Model = TypeVar("Model", bound=BaseModel)


def as_date(value: Any) -> dt.date:
    """A date, a midnight, or any spelling with the year first; others are ambiguous."""
    if isinstance(value, dt.date) and not isinstance(value, dt.datetime):
        return value
    if match := re.fullmatch(r"(\d{4})([-/.]?)((?<=\D)\d|\d\d)\2((?<=\D)\d|\d\d)( 00:00:00\S*)?", str(value).strip()):
        with suppress(ValueError):
            return dt.date(*map(int, match.group(1, 3, 4)))
    raise InputError(f"{value} is not a date. Write it as YYYY-MM-DD.")


Date = Annotated[dt.date, BeforeValidator(as_date)]
one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    city: str = "tokyo"
    agents: int = Field(100, ge=1, le=MAX_AGENTS)
    days: int = Field(7, ge=1, le=MAX_DAYS)
    start: Date = Field(dt.date(2025, 4, 7), ge=dt.date(1900, 1, 1), le=dt.date(2200, 1, 1))
    seed: int = Field(0, ge=0, lt=2**63)
    planner: Literal[Planner, "plugin"] = "survey"
    destinations: Literal[Destinations, "plugin"] = "physical"
    journal: Annotated[int, Field(ge=0)] | Literal["all"] = 100
    embeddings: str = "hash"
    without: Annotated[tuple[Literal["habits", "traits", "together"], ...], one_or_many] = ()  # for ablations

    model: str = DEFAULT_MODEL
    temperature: float | None = Field(None, ge=0, le=2)  # None leaves it to the model
    base_url: str | None = None
    budget: float | None = Field(None, ge=0)
    max_fallback_share: float = Field(0.5, ge=0, le=1)
    concurrency: int = Field(16, ge=1, le=1024)
    timeout: float = Field(120, gt=0, le=3600)  # seconds to wait for one reply
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None  # dollars for a million prompt and reply tokens
    traced: int = Field(100, ge=0, le=MAX_AGENTS)  # agents whose days go to LangSmith, if tracing is on

    @field_validator("planner", "destinations", "journal", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.strip().lower().replace("_", "-") if isinstance(value, str) else value

    @field_validator("journal", mode="wrap")
    @classmethod
    def _one_complaint(cls, value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError("should be a number of agents, or 'all'") from None

    def changed(self, changes: dict[str, Any]) -> "Settings":
        return validated(Settings, self.model_dump() | changes, "Options")

    @property
    def last_date(self) -> dt.date:
        return self.start + dt.timedelta(self.days - 1)

    @property
    def uses_model(self) -> bool:
        return self.planner.startswith("llm-") or self.destinations == "llm"

    @property
    def uses_server(self) -> bool:
        """Whether `base_url` is called, for a model or for embeddings."""
        return self.uses_model or self.embeddings.startswith("openai:")

    @property
    def own_model(self) -> bool:
        """Whether each agent makes model calls of its own, and so keeps a live journal."""
        return self.planner in ("llm-day", "llm-step") or self.destinations == "llm"

    @property
    def journaled_agents(self) -> int:
        """How many agents, from the first, have their journal written live."""
        return self.agents if self.journal == "all" or self.own_model else self.journal


def validated(model: type[Model], values: Mapping[str, Any], source: str) -> Model:
    """Build a pydantic model, turning its first complaint into one plain message."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = " ".join(
            str(part + 1) if isinstance(part, int) else part for part in first["loc"] if "[" not in str(part)
        )
        if first["type"] == "extra_forbidden":
            raise InputError(f"{source}: {name!r} is not a known setting.") from None
        problem = first["msg"].removeprefix("Value error, ").replace("Input should", "should")
        said = isinstance(first["input"], dict) or isinstance(first.get("ctx", {}).get("error"), InputError)
        given = "" if said else f" (got {first['input']!r})"
        raise InputError(f"{source}: {name}: {problem}{given}" if name else f"{source}: {problem}") from None
