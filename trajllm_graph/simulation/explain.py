"""Why an agent went to a place.

A run stores no weights. Since every draw is a hash, the day is simulated again from the habits of that morning, and
the weights are read off the very request that the physical model was given. They are shown only if the day comes out
as it was stored. No model is called, and nothing is written.
"""

import datetime as dt
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from trajllm_graph.activity.planner import Choice, Position
from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.destination.choosing import destination_request
from trajllm_graph.errors import InputError
from trajllm_graph.graph.context import World
from trajllm_graph.graph.day import live_day
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.scenario.events import stored_scenario
from trajllm_graph.scenario.places import first_new_place
from trajllm_graph.simulation.shard import Shard

Kind = Literal["drawn", "joint", "anchor", "stayed", "scenario", "model", "unknown"]


@dataclass(frozen=True)
class Alternative:
    place_id: str
    name: str
    lat: float
    lon: float
    km: float  # from where the chooser was
    visits: int  # as the chooser remembered them that morning
    probability: float
    chosen: bool


@dataclass(frozen=True)
class Explanation:
    kind: Kind
    summary: str
    reason: str | None = None  # a model's own words
    candidates: int = 0  # the places that had any chance
    alternatives: list[Alternative] = field(default_factory=list)  # the likeliest, and the one chosen


def explain(run: SavedRun, agent_id: int, date: dt.date, seq: int, limit: int = 6) -> Explanation:
    """Why the agent's stay number `seq` of that date took place where it did."""
    run.shard_of(agent_id)
    stays = run.read("stays", agents=[agent_id], dates=[date]).set_index("seq")
    if seq not in stays.index:
        raise InputError(f"Agent {agent_id} has no stay {seq} on {date}.")
    stay, party = stays.loc[seq], _party(run, stays.loc[seq])
    reason = None if pd.isna(stay["reason"]) else stay["reason"]
    if plain := _without_a_draw(run, stays, seq, party):
        return Explanation(*plain, reason)
    company = _company(run, party, agent_id)
    if run.settings.uses_model:
        return Explanation(
            "model", f"{company}A model took part in this day, so it is not replayed for weights.", reason
        )
    if draw := _draw_again(run, stay, party, limit):
        drawn = f"{run.agents['name'].iloc[draw.agent_id]} drew it" if company else "Drawn"
        summary = (
            f"{company}{drawn} by distance, popularity and habit from the places of this kind that were open and "
            f"within reach ({draw.candidates:,}). Their chances:"
        )
        return Explanation("joint" if company else "drawn", summary, reason, draw.candidates, draw.alternatives)
    if stay["decided_by"] == "scenario" and stay["place_id"] in _scenario_places(run):
        return Explanation("scenario", "An event of the scenario drew a crowd here.")
    return Explanation("unknown", f"{company}This day did not come out the same when replayed, so it has no weights.")


def _scenario_places(run: SavedRun) -> set[str]:
    first = first_new_place(run.city, stored_scenario(run.manifest["scenario"]))
    return set(run.city.places["place_id"].iloc[first:])


def _party(run: SavedRun, stay: pd.Series) -> list[int]:
    """Everyone who shares the stay."""
    if pd.isna(stay["joint_id"]):
        return [int(stay["agent_id"])]
    day = run.layout.read_part("stays", run.dates.index(stay["date"]), run.shard_of(stay["agent_id"]))
    return sorted(
        set(day["agent_id"].to_numpy()[day["joint_id"].fill_null(-1).to_numpy() == stay["joint_id"]].tolist())
    )


def _company(run: SavedRun, party: list[int], agent_id: int) -> str:
    others = run.agents["name"].iloc[[other for other in party if other != agent_id]]
    return f"A joint plan with {', '.join(others)}. " if len(others) else ""


def _without_a_draw(run: SavedRun, stays: pd.DataFrame, seq: int, party: list[int]) -> tuple[Kind, str] | None:
    stay = stays.loc[seq]
    agent, place = run.agents.iloc[stay["agent_id"]], stay["place_id"]
    company = _company(run, party, stay["agent_id"])
    if stay["category"] == "home":
        return "anchor", "Their own home: no place had to be chosen."
    if company and stay["category"] == "preschool":
        return "joint", f"{company}It is the child's own preschool."
    for column, activities, kind in (
        ("work_id", ("work", "meal"), "workplace"),
        ("school_id", ("education",), "school"),
    ):
        if place == agent[column] and stay["activity"] in activities:
            return "anchor", f"Their own {kind}, which is part of the persona and the same every day."
    if seq - 1 in stays.index and stays.loc[seq - 1, "place_id"] == place and not company:
        return "stayed", "They were here already, and stayed on."
    return None


@dataclass
class _Draw:
    agent_id: int
    minute: int | None  # of setting off; None for a joint plan, which is drawn before the day begins
    candidates: int
    alternatives: list[Alternative]


class _WatchedWorld(World):
    """A world that notes the odds whenever one of `party` draws `place`."""

    def __init__(self, world: World, party: list[int], place: int, limit: int) -> None:
        vars(self).update(vars(world), journaled=np.zeros_like(world.journaled))
        self._party, self._place, self._limit = party, place, limit
        self.draws: list[_Draw] = []

    def find_place(self, terrain: Terrain, position: Position, choice: Choice) -> np.ndarray:
        places, agent_ids = super().find_place(terrain, position, choice), self.people.agent_id[position.row]
        for i in np.flatnonzero((places == self._place) & np.isin(agent_ids, self._party)):
            minute = int(position.minute[i]) if position.step[i] >= 0 else None
            odds = self._odds(terrain, position[i : i + 1], choice[i : i + 1])
            self.draws.append(_Draw(int(agent_ids[i]), minute, *odds))
        return places

    def _odds(self, terrain: Terrain, position: Position, choice: Choice) -> tuple[int, list[Alternative]]:
        request, allowed = destination_request(terrain, self.pace, position, choice)
        places, chances = self.physical.probabilities(request, self.habits, terrain.day.number, allowed)
        order = np.argsort(-chances, kind="stable")
        order = order[(np.arange(len(order)) < self._limit) | (places[order] == self._place)]
        shown = places[order]
        table = self.city.places.iloc[shown][["place_id", "name", "lat", "lon"]].assign(
            km=np.abs(self.city.point[shown] - request.origin),
            visits=self.visits.count(np.repeat(request.row, len(shown)), shown),
            probability=chances[order],
            chosen=shown == self._place,
        )
        rows: list[Any] = table.to_dict("records")
        return len(places), [Alternative(**row) for row in rows]


def _draw_again(run: SavedRun, stay: pd.Series, party: list[int], limit: int) -> _Draw | None:
    """The draw that gave this stay its place, if simulating the day again gives the same stay."""
    shard = Shard.restored(run, run.shard_of(stay["agent_id"]), run.dates.index(stay["date"]))
    place = int(np.argmax(run.city.places["place_id"] == stay["place_id"]))
    shard.world = world = _WatchedWorld(shard.world, party, place, limit)
    again = live_day(shard.prepare(), np.flatnonzero(world.people.agent_id == stay["agent_id"]))
    start = (stay["start"] - shard.day.start) // pd.Timedelta(minutes=1)
    same = again[(again.start == start) & (again.place == place)]
    if not len(same):
        return None
    minute = int(same.depart[0]) if pd.isna(stay["joint_id"]) else None
    matching = [draw for draw in world.draws if draw.minute == minute]
    return matching[-1] if matching else None
