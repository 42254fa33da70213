"""The physical model as a LangChain tool."""

from typing import Annotated, Any

import numpy as np
from langchain_core.tools import InjectedToolArg, tool


@tool
def physical_destination(
    request: Any,
    model: Annotated[Any, InjectedToolArg],
    visits: Annotated[Any, InjectedToolArg],
    day_number: int,
    allowed: Annotated[Any, InjectedToolArg] = None,
) -> np.ndarray:
    """Choose a place of the requested category for each agent, by distance, popularity and past visits."""
    return model.sample(request, visits, day_number, allowed)
