"""A city's destinations.toml, checked."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from trajllm_graph.city.model import City
from trajllm_graph.destination.utility import TOP_SHARES, Paper, Physical
from trajllm_graph.errors import unknown
from trajllm_graph.geo import DISTANCE_EDGES_KM
from trajllm_graph.settings import validated
from trajllm_graph.vocabulary import SCHOOLS, Activity, Category

BANDS = len(DISTANCE_EDGES_KM) + 1
ANCHORS = {Category.WORKPLACE: Activity.WORK} | dict.fromkeys(SCHOOLS, Activity.EDUCATION)


def _not_all_zero(multipliers: list[float]) -> list[float]:
    if not any(multipliers):
        raise ValueError("at least one multiplier must be above 0")
    return multipliers


Multipliers = Annotated[
    list[Annotated[float, Field(ge=0, le=1e12)]],
    Field(min_length=BANDS, max_length=BANDS),
    AfterValidator(_not_all_zero),
]
Quantiles = Annotated[
    list[Annotated[float, Field(gt=0, le=1e12)]], Field(min_length=len(TOP_SHARES), max_length=len(TOP_SHARES))
]
_KEYS = {
    "distance": Activity.labels(),
    "detour": Activity.labels(),
    "anchor_distance": [anchor.label for anchor in ANCHORS],
    "visits": ["default", *Category.labels()],
}


class Parameters(BaseModel):
    """data/defaults/destinations.toml explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    fitted_on: dict[str, str] = {}
    openness: float = Field(0.0, ge=-3, le=3)
    physical: Physical
    paper: Paper
    visits: dict[str, Quantiles] = {}
    distance: dict[str, Multipliers] = {}
    anchor_distance: dict[str, Multipliers] = {}
    detour: dict[str, Annotated[float, Field(ge=0, le=10)]] = {}

    @classmethod
    def of(cls, city: City) -> "Parameters":
        return validated(cls, city.parameters("destinations"), f"destinations.toml of the city {city.name}")

    @field_validator(*_KEYS)
    @classmethod
    def _known_keys(cls, table: dict[str, Any], info: Any) -> dict[str, Any]:
        for key in table:
            if key not in _KEYS[info.field_name]:
                raise unknown("key", key, _KEYS[info.field_name])
        return table
