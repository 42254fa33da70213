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

from trajllm_graph.destination.choice import Destinations
from trajllm_graph.errors import InputError
from trajllm_graph.graph.agent_day import agent_day_graph
from trajllm_graph.graph.shard_day import cohort_of, run_day
from trajllm_graph.graph.tracing import untraced
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.stays import Stays
from trajllm_graph.scenario.events import stored_scenario
from trajllm_graph.scenario.places import first_new_place
from trajllm_graph.schedule.progress import Choice, Position
from trajllm_graph.simulation.shard import Shard
from trajllm_graph.today import Today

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
    if run.plugged_in.keys() & {"planner", "destinations", "nodes"}:
        return Explanation("unknown", f"{company}A plugin took part in this day, so it is not replayed for weights.")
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


@dataclass(frozen=True)
class _Watched(Destinations):
    """Notes the odds whenever one of `party` draws `place`."""

    today: Today
    party: list[int]
    place: int
    limit: int
    draws: list[_Draw]

    def find(self, position: Position, choice: Choice) -> np.ndarray:
        places, agent_ids = super().find(position, choice), self.today.people.agent_id[position.row]
        for i in np.flatnonzero((places == self.place) & np.isin(agent_ids, self.party)):
            minute = int(position.minute[i]) if position.step[i] >= 0 else None
            self.draws.append(_Draw(int(agent_ids[i]), minute, *self._odds(position[i : i + 1], choice[i : i + 1])))
        return places

    def _odds(self, position: Position, choice: Choice) -> tuple[int, list[Alternative]]:
        today, (request, allowed) = self.today, self.request(position, choice)
        places, chances = today.world.models.physical.probabilities(request, self.habits, today.day.number, allowed)
        order = np.argsort(-chances, kind="stable")
        order = order[(np.arange(len(order)) < self.limit) | (places[order] == self.place)]
        shown = places[order]
        table = today.city.places.iloc[shown][["place_id", "name", "lat", "lon"]].assign(
            km=np.abs(today.city.point[shown] - request.origin),
            visits=today.visits.count(np.repeat(request.row, len(shown)), shown),
            probability=chances[order],
            chosen=shown == self.place,
        )
        rows: list[Any] = table.to_dict("records")
        return len(places), [Alternative(**row) for row in rows]


def _draw_again(run: SavedRun, stay: pd.Series, party: list[int], limit: int) -> _Draw | None:
    """The draw that gave this stay its place, if simulating the day again gives the same stay."""
    today = Shard.restored(run, run.shard_of(stay["agent_id"]), run.dates.index(stay["date"])).today()
    place, rows = run.city.place_index(stay["place_id"]), np.array([today.row_of(stay["agent_id"])])
    watched = _Watched(**vars(today.destinations), today=today, party=party, place=place, limit=limit, draws=[])
    vars(today)["destinations"] = watched
    with untraced():
        lived = agent_day_graph().invoke(cohort_of(run_day(today, until="plan_together"), rows), context=today)
    again, start = Stays.of(lived["stays"]), (stay["start"] - today.day.start) // pd.Timedelta(minutes=1)
    same = again[(again.start == start) & (again.place == place)]
    if not len(same):
        return None
    minute = int(same.depart[0]) if pd.isna(stay["joint_id"]) else None
    matching = [draw for draw in watched.draws if draw.minute == minute]
    return matching[-1] if matching else None
