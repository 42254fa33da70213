"""The paper's endpoint: a day of activities for a few agents, from a given time."""

import datetime as dt
from typing import Any

import pandas as pd

from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_START
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import simulate_frames
from trajllm_graph.web.forms import StartDay


def start_day(city: City, form: StartDay) -> dict[str, Any]:
    """Activities from the start time until the day ends at 04:00, or for 24 hours if that is sooner."""
    settings = Settings(agents=form.agents, days=1, seed=form.seed, journal=0)
    begin = pd.Timestamp(dt.datetime.combine(settings.start, form.start_time), tz=city.timezone)
    if form.start_time < DAY_START:  # the small hours belong to the day before
        settings = settings.model_copy(update={"start": settings.start - dt.timedelta(days=1), "days": 2})
    agents, stays, _ = simulate_frames(city, settings)
    answer: dict[int, dict[str, Any]] = {
        agent.agent_id: {"name": agent.name, "age": agent.age, "gender": agent.sex, "occupation": agent.occupation}
        | {"activities": []}
        for agent in agents.itertuples()
    }
    stays = _between(_joined_overnight(stays), begin, begin + pd.Timedelta(hours=24))
    for agent_id, activity in zip(stays["agent_id"], _as_in_the_paper(stays), strict=True):
        answer[agent_id]["activities"].append(activity)
    return {"agents": answer}


def _joined_overnight(stays: pd.DataFrame) -> pd.DataFrame:
    """Make one stay of a night's sleep or shift that the change of day at 04:00 cuts in two."""
    same = stays[["agent_id", "activity", "place_id"]]
    begins = (same != same.shift()).any(axis=1) | (stays["date"] == stays["date"].shift())
    return stays.assign(end=stays["end"].groupby(begins.cumsum()).transform("last"))[begins]


def _between(stays: pd.DataFrame, begin: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
    stays = stays[(stays["end"] > begin) & (stays["start"] < end)]
    return stays.assign(start=stays["start"].clip(lower=begin), end=stays["end"].clip(upper=end))


def _as_in_the_paper(stays: pd.DataFrame) -> list[dict[str, Any]]:
    columns = {
        "activityType": stays["activity"],
        "locationType": stays["category"],
        "startTime": stays["start"].dt.strftime("%H:%M"),
        "endTime": stays["end"].dt.strftime("%H:%M"),
        "locationId": stays["place_id"],
        "lat": stays["lat"],
        "lng": stays["lon"],
    }
    return list(pd.DataFrame(columns).to_dict("records"))
