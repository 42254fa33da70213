"""Pictures of one run: what its people do, and where."""

import datetime as dt
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from trajllm_graph.analysis import figures
from trajllm_graph.analysis.figures import ACTIVITY_COLOURS, INK, MUTED
from trajllm_graph.analysis.run_facts import unfinished_notes
from trajllm_graph.analysis.stops import changes, codes_of, day_numbers, wall_minutes
from trajllm_graph.clock import DAY_START, MINUTES_PER_DAY
from trajllm_graph.runs.saved import SavedRun

MOST_AGENTS, MOST_DAYS = 5000, 31
STEP_MINUTES = 10
# From the bottom of the chart to the top.
_AWAY = ("travel", "work", "education", "escort", "errand", "shopping", "sport", "worship", "leisure")
STACKED = (*_AWAY, "meal", "home", "sleep")


def activity_chart(run: SavedRun) -> figures.Figure:
    """The share of people in each activity, through the days."""
    agents, dates, scope = _scope(run, None)
    spells, figure = _spells(run, agents, dates), figures.sheet(3.8)
    steps = len(dates) * MINUTES_PER_DAY // STEP_MINUTES
    doing = np.zeros((len(STACKED), steps + 1))
    for column, sign in (("start", 1), ("end", -1)):
        step = np.ceil((spells["day"] * MINUTES_PER_DAY + spells[column]) / STEP_MINUTES).astype(int)
        np.add.at(doing, (codes_of(spells["activity"], STACKED), step), sign)
    (ax,) = figures.panels(figure)
    hours, shares = np.arange(steps) * STEP_MINUTES / 60, doing.cumsum(axis=1)[:, :-1] / len(agents)
    ax.stackplot(hours, shares, labels=STACKED, colors=[ACTIVITY_COLOURS[name] for name in STACKED], linewidth=0)
    ax.set(xlim=(0, hours[-1]), ylim=(0, 1))
    if len(dates) == 1:
        _clock_axis(ax)
    else:
        noons = (np.arange(len(dates)) * 24 + 12 - DAY_START.hour)[:: (every := len(dates) // 11 + 1)]
        ax.set_xticks(noons, [_short(date) for date in dates[::every]])
    figures.percent_axis(ax.yaxis)
    figures.label(ax, f"What people are doing: {scope}")
    figures.legend(figure, beside=True)
    return figure


def timeline(run: SavedRun, agent: int) -> figures.Figure:
    """One agent's days, one to a row."""
    agents, dates, scope = _scope(run, agent)
    spells, figure = _spells(run, agents, dates), figures.sheet(max(1.1 + 0.3 * len(dates), 2.8))
    (ax,) = figures.panels(figure)
    for activity, each in spells.groupby("activity"):
        hours, left = (each["end"] - each["start"]) / 60, each["start"] / 60
        ax.barh(each["day"], hours, 0.75, left, color=ACTIVITY_COLOURS[activity], label=activity)
    ax.set(xlim=(0, 24), ylim=(len(dates) - 0.5, -0.5))
    ax.set_yticks(range(len(dates)), [_short(date) for date in dates])
    ax.grid(False)
    _clock_axis(ax)
    figures.label(ax, scope)
    figures.legend(figure, beside=True)
    return figure


def visit_map(run: SavedRun, agent: int | None = None) -> figures.Figure:
    """Where people go, with dots sized by visits. For one agent, its trips too."""
    agents, dates, scope = _scope(run, agent)
    stays = run.read("stays", ["agent_id", "activity", "category", "place_id", "lat", "lon"], agents, dates)
    stops = stays[changes(stays["agent_id"].to_numpy()) | changes(pd.factorize(stays["place_id"])[0])]
    stops = stops.assign(
        activity=stops["activity"].mask(stops["category"] == "home", "home"),
        point=run.city.plane.project(stops["lat"], stops["lon"]),
    )
    figure, ax = figures.city_map(run.city.point, stops["point"].to_numpy())
    if agent is not None:
        ax.plot(np.real(stops["point"]), np.imag(stops["point"]), color=MUTED, linewidth=0.7, alpha=0.6)
    elif (away := stops["category"] != "home").any():
        stops = stops[away]
    _dots(ax, stops, outlined=agent is not None)
    figures.label(ax, f"Places visited: {scope}")
    figures.legend(figure, beside=True)
    return figure


def _dots(ax: Axes, stops: pd.DataFrame, outlined: bool) -> None:
    """Draw the visits, commonest activity first so that it hides no rare one."""
    size, style = np.clip(15_000 / len(stops), 2, 45), {"edgecolors": INK, "linewidths": 0.6 * outlined, "zorder": 3}
    for activity in stops["activity"].value_counts().index:
        visits = stops["point"][stops["activity"] == activity].value_counts()
        points, colour = visits.index.to_numpy(), ACTIVITY_COLOURS[activity]
        ax.scatter(points.real, points.imag, size * np.sqrt(visits), colour).set(rasterized=not outlined, **style)
        ax.plot([], [], "o", color=colour, label=activity)


def _scope(run: SavedRun, agent: int | None) -> tuple[Sequence[int], list[dt.date], str]:
    """The agents and dates to draw, and a title that says when they are not all."""
    unfinished_notes(run)
    everyone, dates = run.settings.agents, run.dates[:MOST_DAYS]
    when = f", first {len(dates)} of {len(run.dates)} days" if len(dates) < len(run.dates) else ""
    if agent is None:
        agents = range(min(everyone, MOST_AGENTS))
        return agents, dates, f"{len(agents):,}{f' of {everyone:,}' * (len(agents) < everyone)} agents{when}"
    run.shard_of(agent)
    person = run.read("agents", ["age", "role"], [agent]).iloc[0]
    return [agent], dates, f"Agent {agent}, {person['role']}, aged {person['age']}{when}"


def _spells(run: SavedRun, agents: Sequence[int], dates: list[dt.date]) -> pd.DataFrame:
    """Stays and trips, with the day's number and minutes on the wall clock since its 04:00."""
    trips = run.read("trips", ["date", "depart", "arrive"], agents, dates).set_axis(["date", "start", "end"], axis=1)
    spells = pd.concat(
        [run.read("stays", ["date", "start", "end", "activity"], agents, dates), trips.assign(activity="travel")],
        ignore_index=True,
    )
    day = day_numbers(spells["date"])
    minutes = {
        name: wall_minutes(spells[name]) - day * MINUTES_PER_DAY - 60 * DAY_START.hour for name in ("start", "end")
    }
    return spells.assign(day=day - day.min(), **minutes)


def _clock_axis(ax: Axes) -> None:
    hours = range(2, 24, 3)
    ax.set_xticks(hours, [f"{(DAY_START.hour + hour) % 24:02}:00" for hour in hours])


def _short(date: dt.date) -> str:
    return f"{date:%a} {date.day} {date:%b}"
