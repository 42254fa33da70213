"""A run as the writers see it: the chosen days, one at a time, with every place's name and position."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from trajllm_graph.errors import InputError
from trajllm_graph.export.formats import Progress
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.text import NOTICE, one_line

VISIT_COLUMNS = ["agent_id", "activity", "category", "place_id", "lat", "lon", "start", "end"]


class Source:
    def __init__(
        self,
        run: SavedRun | str | Path,
        dates: Iterable[dt.date | str] | dt.date | str | None,
        progress: Progress | None,
    ) -> None:
        self.run = run if isinstance(run, SavedRun) else SavedRun(Path(run))
        self.dates = _chosen(self.run, dates)
        self.progress: Progress = progress or (lambda done, total: None)
        self.zone = ZoneInfo(self.run.city.timezone)

    @cached_property
    def credit(self) -> str:
        """One printable line that says what the file is, and whose data it rests on."""
        return one_line(" ".join([NOTICE, *(credit.rstrip(". ") + "." for credit in self.run.city.credits)]))

    @cached_property
    def places(self) -> pd.DataFrame:
        """`name`, `category`, `lat` and `lon` of the city's places and the agents' homes, by id."""
        homes = self.run.read("agents", ["home_id", "home_lat", "home_lon"]).drop_duplicates("home_id")
        homes = homes.set_axis(["place_id", "lat", "lon"], axis=1).assign(name="home", category="home")
        places = pd.concat([self.run.city.places[list(homes)], homes])
        return places.astype(dict.fromkeys(["place_id", "name", "category"], str)).set_index("place_id")

    @cached_property
    def midnight(self) -> int:
        """The Unix time at which the first date begins, from which traffic simulators count."""
        return int(dt.datetime.combine(self.dates[0], dt.time(), self.zone).timestamp())

    def rows(self, place_ids: pd.Series) -> np.ndarray:
        """The row of `places` for each id."""
        codes, distinct = pd.factorize(place_ids)
        rows = self.places.index.get_indexer(distinct)
        if (rows < 0).any():
            raise InputError(f"{self.run.path} is damaged: its city has no place {distinct[rows.argmin()]!r}.")
        return np.asarray(rows[codes])

    def days(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        for done, date in enumerate(self.dates):
            self.progress(done, len(self.dates))
            yield self.run.read(table, columns and list(columns), dates=[date])
        self.progress(len(self.dates), len(self.dates))

    def stays(self) -> Iterator[pd.DataFrame]:
        for stays in self.days("stays"):
            names = self.places["name"].array.take(self.rows(stays["place_id"]))
            stays.insert(list(stays).index("place_id") + 1, "place_name", names)
            yield stays

    def trips(self) -> Iterator[pd.DataFrame]:
        for trips in self.days("trips"):
            for end in ("origin", "destination"):
                rows = self.rows(trips[f"{end}_id"])
                for axis in ("lat", "lon"):
                    trips[f"{end}_{axis}"] = self.places[axis].to_numpy()[rows]
            yield trips


def unix_seconds(times: pd.Series) -> np.ndarray:
    return np.asarray(times.to_numpy("datetime64[s]").astype(np.int64))


def begins_anew(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Whether each row differs from the one before it in any of `columns`."""
    anew = np.arange(len(table)) == 0
    for column in columns:
        anew[1:] |= np.diff(pd.factorize(table[column])[0]) != 0
    return anew


def merged(stays: pd.DataFrame, same: Sequence[str] = ("agent_id", "place_id")) -> pd.DataFrame:
    """Stays that follow each other with the `same` values as one, which keeps all but its `end` from the first."""
    first = begins_anew(stays, same)
    first[1:] |= unix_seconds(stays["start"])[1:] != unix_seconds(stays["end"])[:-1]
    return stays[first].assign(end=stays["end"].array[np.roll(first, -1)]).reset_index(drop=True)


def purposes(visits: pd.DataFrame) -> pd.Series:
    """What a visit was for: at home it is `home`, at a workplace `work`, and elsewhere its first activity."""
    purpose = visits["activity"].astype(str)
    return purpose.mask(visits["category"] == "home", "home").mask(visits["category"] == "workplace", "work")


def _chosen(run: SavedRun, dates: Iterable[dt.date | str] | dt.date | str | None) -> list[dt.date]:
    known = {date.isoformat(): date for date in run.dates}
    if not known:
        raise InputError(f"{run.path} has no finished day yet, so there is nothing to export.")
    wanted = [dates] if isinstance(dates, str | dt.date) else [] if dates is None else list(dates)
    labels = {f"{date:%Y-%m-%d}" if isinstance(date, dt.date) else str(date).strip() for date in wanted}
    if missing := sorted(labels - set(known)):
        raise InputError(f"The run has no day {missing[0]!r}. Its days are {min(known)} to {max(known)}.")
    return [known[label] for label in sorted(labels or known)]
