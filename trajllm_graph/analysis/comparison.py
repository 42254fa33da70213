"""Compares two runs, agent by agent where they have the same people."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from trajllm_graph.analysis.comparison_report import Comparison
from trajllm_graph.analysis.intervals import Ratios, difference
from trajllm_graph.analysis.report import counted
from trajllm_graph.analysis.run_facts import describe, unfinished_notes
from trajllm_graph.analysis.totals import (
    MEASURES,
    MODES,
    Members,
    Squares,
    Totals,
    day_totals,
    demographic_groups,
    home_areas,
)
from trajllm_graph.errors import InputError
from trajllm_graph.geo import haversine_km
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.simulation.ledger import OnProgress

SAME_CITY_KM = 200

_IDENTITY = ["household_id", "age", "sex", "home_lat", "home_lon"]


@dataclass(frozen=True)
class _Side:
    household: np.ndarray
    totals: Totals
    days: int

    def __add__(self, later: "_Side") -> "_Side":
        return _Side(self.household, self.totals + later.totals, self.days + later.days)

    def ratios(self, table: str, who: np.ndarray | slice) -> Ratios:
        """A table of the totals for some agents: per trip for modes, and otherwise per person-day."""
        totals: sparse.csr_array = getattr(self.totals, table)[who]
        per = totals.sum(axis=1) if table == "modes" else np.full(totals.shape[0], float(self.days))
        return Ratios.by_household(pd.factorize(self.household[who])[0], totals, per)


@dataclass(frozen=True)
class _Pair:
    a: _Side
    b: _Side
    paired: bool

    def change(
        self, table: str, in_a: np.ndarray | slice = slice(None), in_b: np.ndarray | slice = slice(None)
    ) -> pd.DataFrame:
        return difference(self.a.ratios(table, in_a), self.b.ratios(table, in_b), self.paired)

    def measures(self, *who: np.ndarray) -> pd.DataFrame:
        changes = pd.concat([self.change("measures", *who), self.change("modes", *who)])
        return changes.set_axis(pd.Index([*MEASURES, *(f"{mode}_share" for mode in MODES)], name="measure"))

    def by(self, level: str, a: Members, b: Members) -> pd.DataFrame:
        """The measures for each group that both runs have, or else for all."""
        names = [name for name in a if a[name].any() and b[name].any()]
        tables = {name: self.measures(a[name], b[name]).assign(people=a[name].sum()) for name in names}
        return pd.concat(tables or {"all": self.measures().assign(people=len(self.a.household))}, names=[level])


def compare(
    a: SavedRun,
    b: SavedRun,
    first: dt.date | None = None,
    last: dt.date | None = None,
    progress: OnProgress | None = None,
) -> Comparison:
    """The change from `a` to `b` over the dates that both have, from `first` (by default a fork's date) to `last`."""
    notes, dates, plane = unfinished_notes(a) + unfinished_notes(b), _common_dates(a, b, first, last), a.city.plane
    if haversine_km(plane.lat, plane.lon, b.city.plane.lat, b.city.plane.lon) > SAME_CITY_KM:
        raise InputError(f"The runs are in different cities, {a.settings.city} and {b.settings.city}.")
    places = pd.concat([run.city.places for run in (a, b)])
    squares = Squares.over(plane, plane.project(places["lat"], places["lon"]))
    paired = a.agents[_IDENTITY].equals(b.agents[_IDENTITY])
    pair, daily, changed = _add_up(a, b, dates, squares, paired, progress)
    homes = [plane.project(run.agents["home_lat"], run.agents["home_lon"]) for run in (a, b)]
    return Comparison(
        subtitle=f"Run A, “{a.path.name}”: {describe(a)}.\nRun B, “{b.path.name}”: {describe(b)}.",
        dates=dates,
        paired=paired,
        overall=pair.measures(),
        by_day=daily,
        by_group=pair.by("group", demographic_groups(a.agents), demographic_groups(b.agents)),
        by_area=pair.by("area", *(home_areas(each, homes[0]) for each in homes)),
        by_category=pair.change("categories").set_axis(pd.Index(_categories(a, b), name="category")).query("a + b > 0"),
        by_square=_named(pair.change("squares"), squares, places).query("a + b > 0"),
        squares=squares,
        places=a.city.point,
        agents_changed=int(changed.sum()) if paired else None,
        notes=notes + _notes(a, b, daily, paired),
        credits=tuple(dict.fromkeys((*a.city.credits, *b.city.credits))),
    )


def _common_dates(a: SavedRun, b: SavedRun, first: dt.date | None, last: dt.date | None) -> list[dt.date]:
    common = sorted(set(a.dates) & set(b.dates))
    if not common:
        spans = (f"{run.dates[0]} to {run.dates[-1]}" for run in (a, b))
        raise InputError(f"The runs have no date in common: they cover {' and '.join(spans)}.")
    first, last = first or min(_forks(a, b), default=common[0]), last or common[-1]
    if not (dates := [date for date in common if first <= date <= last]):
        raise InputError(f"The runs share {common[0]} to {common[-1]}, and so no date from {first} to {last}.")
    return dates


def _forks(*runs: SavedRun) -> list[dt.date]:
    return [dt.date.fromisoformat(run.manifest["forked_at"]) for run in runs if "forked_at" in run.manifest]


def _add_up(
    a: SavedRun, b: SavedRun, dates: list[dt.date], squares: Squares, paired: bool, progress: OnProgress | None
) -> tuple[_Pair, pd.DataFrame, np.ndarray]:
    """The runs' totals, each day's changes, and which agents have a day that differs."""
    households = [run.agents["household_id"].to_numpy() for run in (a, b)]
    daily, changed, whole = {}, np.zeros(a.settings.agents, bool), None
    for date in dates:
        (totals_a, hashes_a), (totals_b, hashes_b) = (
            day_totals(run, date, squares, _categories(a, b)) for run in (a, b)
        )
        day = _Pair(_Side(households[0], totals_a, 1), _Side(households[1], totals_b, 1), paired)
        differs = hashes_a != hashes_b if paired else np.ones_like(changed)
        daily[date] = day.measures().assign(agents_changed=differs.sum() if paired else np.nan)
        changed |= differs
        whole = day if whole is None else _Pair(whole.a + day.a, whole.b + day.b, paired)
        if progress:
            progress(len(daily), len(dates))
    assert whole is not None
    return whole, pd.concat(daily, names=["date"]), changed


def _named(changes: pd.DataFrame, squares: Squares, places: pd.DataFrame) -> pd.DataFrame:
    """Adds each square's centre, and the name of its most popular place."""
    lat, lon = squares.plane.unproject(squares.centres.to_numpy())
    popular = places.sort_values("popularity", ascending=False, kind="stable")
    near = popular["name"].groupby(squares.of(popular["lat"], popular["lon"])).first()
    return changes.assign(lat=lat.round(5), lon=lon.round(5), near=near).rename_axis("square")


def _notes(a: SavedRun, b: SavedRun, daily: pd.DataFrame, paired: bool) -> tuple[str, ...]:
    notes, changed = [], daily["agents_changed"].groupby("date").first()
    if not paired:
        notes.append(
            "The runs have different people, so they are compared as independent samples, with wider intervals. "
            "To pair them, give both the same city, agents and seed."
        )
    elif not changed.any():
        notes.append("The runs are identical on these dates.")
    elif not changed.iloc[0]:
        began = changed[changed > 0].index[0]
        notes.append(f"The runs are identical before {began}. To leave those days out, compare from {began} (--from).")
    common = sorted(set(a.dates) & set(b.dates))
    if a.dates != b.dates:
        notes.append(f"The runs cover different dates. They have {counted(len(common), 'day')} in common.")
    if (first := changed.index[0]) > common[0] and first in _forks(a, b):
        notes.append(f"The days before the fork on {first} are left out.")
    return tuple(notes)


def _categories(a: SavedRun, b: SavedRun) -> tuple[str, ...]:
    return tuple(dict.fromkeys(a.city.categories.labels + b.city.categories.labels))
