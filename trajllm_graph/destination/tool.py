"""One agent's choice of a place, as a LangChain tool with plain arguments."""

from dataclasses import replace
from typing import Any

import numpy as np
from langchain_core.tools import StructuredTool, ToolException
from pydantic import BaseModel, Field

from trajllm_graph.clock import clock_minutes
from trajllm_graph.destination.choice import Destinations
from trajllm_graph.errors import InputError
from trajllm_graph.schedule.progress import Choice, Position
from trajllm_graph.text import one_line
from trajllm_graph.vocabulary import AT_HOME, NOWHERE, Activity, Decider


class Outing(BaseModel):
    """Choose a real place for the person to go to, by distance, popularity, opening hours and their past visits."""

    activity: str = Field(description=f"What they go to do: {', '.join(Activity.labels())}.")
    category: str = Field(description="The kind of place, such as restaurant, cafe, grocery, gym or museum.")
    minutes: int = Field(60, description="The time that they have, including the trip there.")
    leaving_at: str | None = Field(None, description="When they set off, as HH:MM. By default, now.")
    from_place: str | None = Field(None, description="The place_id of where they set off, or home. By default, here.")


def destination_tool(destinations: Destinations, position: Position, next_anchor: int = AT_HOME) -> StructuredTool:
    """The tool for the one agent at `position`. A mistaken argument is answered with a message that says why."""
    constraints, travel, places = destinations.constraints, destinations.travel, destinations.travel.city.places

    def physical_destination(
        activity: str, category: str, minutes: int = 60, leaving_at: str | None = None, from_place: str | None = None
    ) -> dict[str, Any]:
        try:
            now = _moved(destinations, position, leaving_at, from_place)
            values = Activity.parse(activity), travel.city.categories.code(category), now.minute[0] + minutes
        except InputError as error:
            raise ToolException(str(error)) from None
        choice = Choice.of_entries(
            now.row, now.entry, [np.array([each]) for each in (*values, Decider.LLM)], travel.people
        )
        choice.next_anchor[:] = next_anchor
        if not constraints.allows(now.row, choice.activity, choice.category)[0]:
            return {
                "place": None,
                "why": f"This person cannot go to a place of the category {category} for {activity}.",
            }
        (place,) = found = destinations.find(now, choice) if choice.place[0] == NOWHERE else choice.place
        if place == NOWHERE:
            return {"place": None, "why": "No such place is open within reach."}
        km = round(abs((travel.point(now.row, found) - travel.point(now.row, now.place)).item()), 1)
        if place == AT_HOME:
            return {"place": "home", "place_id": "home", "km": km}
        name, place_id, lat, lon = places[["name", "place_id", "lat", "lon"]].iloc[place]
        return {"place": one_line(name), "place_id": place_id, "km": km, "lat": float(lat), "lon": float(lon)}

    return StructuredTool(
        name="physical_destination",
        description=Outing.__doc__ or "",
        args_schema=Outing,
        func=physical_destination,
        handle_tool_error=True,
    )


def find_with_tool(destinations: Destinations, position: Position, choice: Choice) -> np.ndarray:
    """`Destinations.find` for one agent, through the tool, so that a trace shows the question and its answer."""
    arguments = {
        "activity": Activity(choice.activity[0]).label,
        "category": destinations.travel.city.categories.labels[choice.category[0]],
        "minutes": int(choice.until[0] - position.minute[0]),
    }
    answer = destination_tool(destinations, position, choice.next_anchor[0]).invoke(arguments)
    return np.array([destinations.travel.city.place_index(answer["place_id"]) if answer["place"] else NOWHERE])


def _moved(destinations: Destinations, position: Position, time: str | None, place_id: str | None) -> Position:
    travel = destinations.travel
    if time is not None:
        position = replace(position, minute=travel.day.minutes_at[[clock_minutes(time)]])
    if place_id is not None:
        position = replace(position, place=np.array([travel.city.place_index(place_id)]))
    return position
