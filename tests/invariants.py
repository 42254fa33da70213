"""What must hold of every run, whoever planned it. Checked from the tables alone."""

import numpy as np
import pandas as pd

from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.vocabulary import PLACES_FOR, Category

FASTEST_KM_H = {"walk": 8, "bike": 30, "transit": 110, "car": 130}


def assert_feasible(run):
    assert_days_covered(run)
    assert_trips_possible(run)
    assert_places_open(run)
    assert_joint_stays_agree(run)
    assert_no_small_child_alone(run)


def assert_same_tables(a, b):
    for table in ("agents", "stays", "trips"):
        pd.testing.assert_frame_equal(getattr(a, table), getattr(b, table))


def timeline(run):
    """Stays and trips as one table, in order: each runs from one place to another (the same, for a stay)."""
    stays = run.stays.assign(origin_id=run.stays.place_id, destination_id=run.stays.place_id, trip=False)
    trips = run.trips.rename(columns={"depart": "start", "arrive": "end"}).assign(trip=True)
    columns = ["agent_id", "date", "start", "end", "origin_id", "destination_id", "trip"]
    return pd.concat([stays[columns], trips[columns]]).sort_values(["agent_id", "start"], ignore_index=True)


def assert_days_covered(run):
    parts = timeline(run)
    assert (parts.end > parts.start).all()
    before = parts.groupby("agent_id").shift().dropna()
    after = parts.loc[before.index]
    assert (before.end == after.start).all()
    assert (before.destination_id == after.origin_id).all()
    days = parts.groupby(["agent_id", "date"]).agg(start=("start", "min"), end=("end", "max"))
    assert len(days) == len(run.agents) * len(run.dates)
    assert (days.start.dt.strftime("%H:%M") == "04:00").all()
    assert (days.end.dt.strftime("%H:%M") == "04:00").all()
    assert list(days.start.dt.date) == list(days.index.get_level_values("date"))
    like = {
        label: Category(code) for label, code in zip(run.city.categories.labels, run.city.categories.like, strict=True)
    }
    allowed = {
        (activity.label, label) for activity, kinds in PLACES_FOR.items() for label in like if like[label] in kinds
    }
    assert set(zip(run.stays.activity, run.stays.category, strict=True)) <= allowed


def assert_trips_possible(run):
    trips = run.trips
    assert (trips.origin_id != trips.destination_id).all()
    speed = trips.distance_km / ((trips.arrive - trips.depart).dt.total_seconds() / 3600)
    assert (speed <= trips["mode"].map(FASTEST_KM_H).astype(float)).all()


def assert_places_open(run):
    hours, index = OpeningHours(run.city), pd.Index(run.city.places.place_id)
    for date, stays in run.stays[run.stays.category != "home"].groupby("date"):
        day = run.city.day(date)
        start, end = ((stays[name] - day.start).dt.total_seconds().to_numpy(int) // 60 for name in ("start", "end"))
        places = index.get_indexer(stays.place_id)
        assert (places >= 0).all()
        assert (hours.on(day).closes(places, start) >= end).all()


def assert_joint_stays_agree(run):
    joint = run.stays.dropna(subset="joint_id").groupby("joint_id")
    assert (joint.agent_id.nunique() >= 2).all()
    assert (joint.agent_id.nunique() == joint.size()).all()
    assert (joint[["place_id", "start", "end"]].nunique() == 1).all(axis=None)


def assert_no_small_child_alone(run):
    """At every minute a small child is at preschool, or in the same place or on the same trip as one of its adults."""
    agents, parts = run.agents, timeline(run)
    trip = parts.origin_id + ">" + parts.destination_id + parts.start.astype(str) + parts.end.astype(str)
    parts["where"] = pd.factorize(trip.where(parts.trip, parts.origin_id))[0]
    parts["minutes"] = (parts.end - parts.start).dt.total_seconds().astype(int) // 60
    parts["in_class"] = ~parts.trip & (parts.origin_id == agents.school_id.to_numpy()[parts.agent_id])
    by_agent = parts.groupby("agent_id")

    def each_minute(agent_id, column):
        own = by_agent.get_group(agent_id)
        return np.repeat(own[column].to_numpy(), own.minutes)

    for child in agents[agents.age < 7].itertuples():
        adults = agents.agent_id[(agents.household_id == child.household_id) & (agents.age >= 18)]
        where = each_minute(child.agent_id, "where")
        minded = np.any([each_minute(adult, "where") == where for adult in adults], axis=0)
        assert (minded | each_minute(child.agent_id, "in_class")).all(), f"child {child.agent_id} is alone"
