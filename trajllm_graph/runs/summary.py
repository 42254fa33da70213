"""A run in a few figures, and one agent's day in words."""

import datetime as dt
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from trajllm_graph.errors import InputError
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.settings import as_date
from trajllm_graph.vocabulary import Mode


def summary(run: SavedRun) -> dict[str, Any]:
    """A run's headline figures, read from run.json alone."""
    manifest, settings, counts = run.manifest, run.settings, run.manifest["counts"]
    agent_days, trips = max(settings.agents * len(run.dates), 1), counts.get("trips", 0)
    return {
        "path": str(run.path),
        "synthetic": True,
        "finished": run.finished,
        "city": settings.city,
        "agents": settings.agents,
        "days": len(run.dates),
        "start": settings.start.isoformat(),
        "planner": settings.planner,
        "destinations": settings.destinations,
        "stays": counts.get("stays", 0),
        "trips": trips,
        "trips_per_day": round(trips / agent_days, 2),
        "km_per_day": round(counts.get("metres", 0) / 1000 / agent_days, 1),
        "mode_shares": {mode: round(counts.get(mode, 0) / max(trips, 1), 3) for mode in Mode.labels()},
        "repairs": counts.get("repairs", 0),
        "model": manifest.get("model"),
        "notes": manifest.get("notes", []),
    }


def agent_day(run: SavedRun, agent_id: int, date: dt.date | str | None = None) -> pd.DataFrame:
    """One row for each stay of one day (by default the first), with the trip that led to it."""
    run.shard_of(agent_id)
    dates = [day for day in run.dates if date is None or day == as_date(date)][:1]
    if not dates:
        raise InputError(f"The run has no complete day {date or 'yet'}.")
    stays, trips = (run.read(table, agents=[agent_id], dates=dates) for table in ("stays", "trips"))
    places = run.city.places[run.city.places["place_id"].isin(stays["place_id"])]
    arrivals = {
        trip.arrive: f"{trip.mode}, {trip.distance_km:.1f} km, {(trip.arrive - trip.depart).seconds // 60} min"
        for trip in trips.itertuples()
    }
    return pd.DataFrame(
        {
            "time": stays["start"].dt.strftime("%H:%M") + "–" + stays["end"].dt.strftime("%H:%M"),
            "activity": stays["activity"],
            "place": stays["place_id"].map(places.set_index("place_id")["name"]).fillna("home"),
            "trip": [arrivals.get(start, "") for start in stays["start"]],
            "decided_by": stays["decided_by"],
        }
    )


def tally(tables: dict[str, Any]) -> dict[str, int]:
    """What one day's Arrow tables add to the counts in run.json."""
    trips = tables["trips"]
    modes = {each["values"]: each["counts"] for each in trips["mode"].value_counts().to_pylist()}
    metres = round(1000 * (pc.sum(trips["distance_km"]).as_py() or 0))
    return {"stays": len(tables["stays"]), "trips": len(trips), "metres": metres, **modes}
