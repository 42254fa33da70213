"""Check-ins as choices of a venue, each with what an agent in the user's place would have known."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trajllm_graph.city.mapping import CategoryMap
from trajllm_graph.columns import Columns, ranges
from trajllm_graph.destination.utility import FrequencyMap, Known, Utility, visit_quantiles
from trajllm_graph.destination.weights import relative_popularity
from trajllm_graph.geo import Plane
from trajllm_graph.memory.visits import Visits
from trajllm_graph.vocabulary import Category

FEWEST_VENUES = 10  # in a category, for a check-in there to count as a choice
LONGEST_GAP = pd.Timedelta(hours=24)  # since the user's last check-in
DAY_BEGINS = pd.Timedelta(hours=4)
_PAIRS_AT_ONCE = 2**17


@dataclass
class Remembered(Columns):
    """The venues of its category that the user remembers at each choice."""

    choice: np.ndarray
    venue: np.ndarray
    count: np.ndarray
    days_ago: np.ndarray


@dataclass
class Options(Columns):
    """One row for each venue that a choice could have fallen on, choice by choice."""

    choice: np.ndarray  # the row of the check-in
    venue: np.ndarray
    km: np.ndarray
    anchor_km: np.ndarray
    chosen: np.ndarray
    count: np.ndarray
    days_ago: np.ndarray


class Checkins:
    """A table from `read_checkins` as arrays in time order. Popularity counts the check-ins before `split`."""

    def __init__(self, table: pd.DataFrame, split: pd.Timestamp | None = None) -> None:
        table = table.sort_values("time", kind="stable", ignore_index=True)
        self.user, self.venue = pd.factorize(table["user"])[0], pd.factorize(table["venue_id"])[0]
        self.before_split = np.ones(len(table), bool) if split is None else (table["time"] < split).to_numpy()
        self._day = (table["time"] - DAY_BEGINS).to_numpy().astype("datetime64[D]").astype(int)
        self._describe_venues(table.drop_duplicates("venue_id"))
        self.visits = np.bincount(self.venue[self.before_split], minlength=len(self.point))
        self.popularity = relative_popularity(self.visits, self.category)
        self.frequency = FrequencyMap([visit_quantiles(self.visits[each]) for each in self._by_category()])
        self._follow_users(table["time"])

    def options(self, choices: np.ndarray) -> Iterator[Options]:
        """Every venue of its category for each of these check-ins, a block of choices at a time."""
        remembered = self._remembered(choices)
        block = self.rivals[self.venue[choices]].cumsum() // _PAIRS_AT_ONCE
        for some in np.split(choices, np.flatnonzero(np.diff(block)) + 1):
            yield self._options(some, remembered[slice(*remembered.choice.searchsorted([some[0], some[-1] + 1]))])

    def others_popularity(self, options: Options) -> np.ndarray:
        """Popularity without the chooser's own check-ins, which would give the choice away in fitting."""
        own = Visits(self.user.max() + 1, 1, bucket=len(self.user) + 1)
        counted = np.flatnonzero(self.before_split)
        own.add(self.user[counted], self.venue[counted], np.zeros_like(counted), 0)
        own_share = own.count(self.user[options.choice], options.venue) / np.maximum(self.visits[options.venue], 1)
        return self.popularity[options.venue] * (1 - own_share)

    def _describe_venues(self, venues: pd.DataFrame) -> None:
        self.point = Plane.around(venues["lat"], venues["lon"]).project(venues["lat"], venues["lon"])
        self.category, names = pd.factorize(venues["category"])
        self.is_destination = ~np.isin(mapped_categories(pd.Series(names)), [-1, Category.HOME])[self.category]
        sizes = np.bincount(self.category)
        self.rivals, self._first = sizes[self.category], np.append(0, sizes.cumsum())
        self._members = np.argsort(self.category, kind="stable")
        self._rank = np.argsort(self._members) - self._first[self.category]  # of each venue in its category

    def _by_category(self) -> list[np.ndarray]:
        return np.split(self._members, self._first[1:-1])

    def _follow_users(self, time: pd.Series) -> None:
        """Each check-in's last venue and most visited venue so far, which stands for home; and which are choices."""
        venue = pd.Series(self.venue)
        so_far = venue.groupby([self.user, self.venue]).cumcount()
        top = venue.where(so_far == so_far.groupby(self.user).cummax()).groupby(self.user).ffill()
        self._last, self._top = (each.groupby(self.user).shift().fillna(-1).to_numpy(int) for each in (venue, top))
        soon = (time.groupby(self.user).diff() <= LONGEST_GAP).to_numpy()
        self.is_choice = soon & (self._last != self.venue) & (self.rivals[self.venue] >= FEWEST_VENUES)

    def _remembered(self, choices: np.ndarray) -> Remembered:
        """Replays the days through the simulator's own memory, which learns of a visit when its day ends."""
        visits, parts = Visits(self.user.max() + 1, len(self._first) - 1), []
        category = self.category[self.venue]
        for rows in np.split(np.arange(choices[-1] + 1), np.flatnonzero(np.diff(self._day[: choices[-1] + 1])) + 1):
            today, asked = self._day[rows[0]], choices[slice(*choices.searchsorted([rows[0], rows[-1] + 1]))]
            asker, counts = visits.known(self.user[asked], category[asked])
            parts.append(Remembered(asked[asker], counts.place, counts.count, today - counts.day))
            visits.add(self.user[rows], self.venue[rows], category[rows], today)
        return Remembered.concat(parts)

    def _options(self, choices: np.ndarray, remembered: Remembered) -> Options:
        category = self.category[self.venue[choices]]
        owner, members = ranges(self._first[category], self._first[category + 1])
        choice, venue = choices[owner], self._members[members]
        km, anchor_km = (np.abs(self.point[venue] - self.point[at[choices]][owner]) for at in (self._last, self._top))
        count, days_ago = np.zeros((2, len(venue)), np.int32)
        known = choice.searchsorted(remembered.choice) + self._rank[remembered.venue]
        count[known], days_ago[known] = remembered.count, remembered.days_ago
        return Options(choice, venue, km, anchor_km, venue == self.venue[choice], count, days_ago)


class Weigher:
    """Gives some options' weights under any utility. `popularity` is by option, and defaults to the venues'."""

    def __init__(self, checkins: Checkins, options: Options, popularity: np.ndarray | None = None) -> None:
        self._options = options
        self.starts = np.flatnonzero(np.diff(options.choice, prepend=-1))  # each choice's first option
        popularity = checkins.popularity[options.venue] if popularity is None else popularity
        self._standing, self._standings = pd.factorize(popularity + 1j * checkins.rivals[options.venue])
        self._at = np.flatnonzero(options.count)
        self._known = known = options[self._at]
        self._rivals, chooser = checkins.rivals[known.venue], self.starts.searchsorted(self._at, side="right")
        self._share = checkins.frequency.shares(chooser, known.count, checkins.category[known.venue], self._rivals)

    def weights(self, utility: Utility) -> np.ndarray:
        options, known = self._options, self._known
        attraction = utility.attraction(self._standings.real, self._standings.imag)[self._standing]
        weight = attraction * utility.nearness(options.km, options.anchor_km)
        weight[self._at] += utility.habit(
            Known(
                known.km, known.anchor_km, attraction[self._at], self._rivals, known.count, known.days_ago, self._share
            )
        )
        return np.maximum(weight * utility.elsewhere(options.km), np.finfo(float).tiny)


def mapped_categories(kinds: pd.Series) -> np.ndarray:
    """The `Category` code for each of a file's own categories; -1 for a station, a road or an unknown kind."""
    mapping = CategoryMap()
    labels = kinds.map({kind: mapping.category(kind) for kind in kinds.unique()})
    return pd.Index(Category.labels()).get_indexer(labels)
