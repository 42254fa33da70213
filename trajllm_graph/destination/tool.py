"""The physical model as a LangChain tool."""

from typing import Annotated

import numpy as np
from langchain_core.tools import InjectedToolArg, tool

from trajllm_graph.destination.physical import Allowed, PhysicalModel, Request
from trajllm_graph.memory.visits import Visits

# A plain JSON schema, since a generated one would have Pydantic copy the request's arrays on every call.
_SCHEMA = {
    "type": "object",
    "properties": {
        "request": {"type": "object", "description": "Each agent's activity, category, origin, heading and reach."},
        "day_number": {"type": "integer", "description": "Today, for the recency of past visits."},
    },
    "required": ["request", "day_number"],
}


@tool(args_schema=_SCHEMA)
def physical_destination(
    request: Request,
    model: Annotated[PhysicalModel, InjectedToolArg],
    visits: Annotated[Visits | None, InjectedToolArg],
    day_number: int,
    allowed: Annotated[Allowed | None, InjectedToolArg] = None,
) -> np.ndarray:
    """Choose a place of the requested category for each agent, by distance, popularity and past visits."""
    return model.sample(request, visits, day_number, allowed)
