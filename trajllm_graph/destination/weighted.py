"""A destination model made from a function that weighs a plain table of options."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trajllm_graph.city.model import City
from trajllm_graph.destination.exploration import Race
from trajllm_graph.destination.request import Allowed, Request
from trajllm_graph.errors import InputError
from trajllm_graph.memory.visits import Visits
from trajllm_graph.vocabulary import Activity

ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class WeightedModel:
    """Draws each place in proportion to the weight that `weigh` gives it, with the same draws as the physical model."""

    weigh: Callable[[pd.DataFrame], ArrayLike]
    city: City
    agent_ids: np.ndarray

    def sample(self, request: Request, visits: Visits | None, day_number: int, allowed: Allowed | None) -> np.ndarray:
        race = Race(request.key, allowed)
        for category in np.unique(request.category):
            choosers, places = (
                np.flatnonzero(request.category == category),
                np.flatnonzero(self.city.category == category),
            )
            batch = max(ROWS_AT_ONCE // max(len(places), 1), 1)
            for some in np.split(choosers, range(batch, len(choosers), batch)):
                i, j = np.nonzero(
                    np.abs(request.origin[some, None] - self.city.point[places]) <= request.reach_km[some, None]
                )
                is_open = race.permitted(some[i], places[j])
                chooser, place = some[i[is_open]], places[j[is_open]]
                if len(place):
                    weights = self._weights(self._options(request, chooser, place, visits))
                    race.finish(chooser, place, race.clocks(chooser, place, weights, "scan"))
        return race.winner

    def _options(self, request: Request, chooser: np.ndarray, place: np.ndarray, visits: Visits | None) -> pd.DataFrame:
        point, rows = self.city.point[place], request.row[chooser]
        options = self.city.places[["place_id", "name", "category", "lat", "lon", "popularity"]].iloc[place]
        return options.reset_index(drop=True).assign(
            agent_id=self.agent_ids[rows],
            activity=pd.Categorical.from_codes(request.activity[chooser], pd.Index(Activity.labels())),
            km=np.abs(point - request.origin[chooser]),
            km_onward=np.abs(point - request.next_anchor[chooser]),
            visits=visits.count(rows, place) if visits else 0,
        )

    def _weights(self, options: pd.DataFrame) -> np.ndarray:
        weights = np.asarray(self.weigh(options), float)
        if weights.shape != (len(options),) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError(
                "A destination model must return one finite weight of 0 or more for each option. "
                "`popularity` is missing where it is unknown, and `km` can be 0."
            )
        return weights
