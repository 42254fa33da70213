"""The weight of each place for each chooser in one city."""

from collections.abc import Mapping, Sequence

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.destination.parameters import ANCHORS, BANDS, Parameters
from trajllm_graph.destination.request import Request
from trajllm_graph.destination.utility import TOP_SHARES, FrequencyMap, Known, Paper, Utility, visit_quantiles
from trajllm_graph.errors import unknown
from trajllm_graph.geo import DISTANCE_EDGES_KM
from trajllm_graph.memory.visits import Visits
from trajllm_graph.vocabulary import MAX_CATEGORIES, Activity

_EDGES = np.concatenate([[0], DISTANCE_EDGES_KM, [np.inf]])
# Every edge is a multiple of the first, so a band is a look-up, which is several times faster than a search.
_BAND_OF_STEP = DISTANCE_EDGES_KM.searchsorted(np.arange(0, _EDGES[-2] + _EDGES[1], _EDGES[1]), side="right")

PRESETS = ("physical", "paper")


class DistanceCalibration:
    """How far each activity goes: the `[distance]` and `[detour]` tables, as one factor on a place's whole weight.

    There is a profile for each activity, for the workplace and for each kind of school. Empty tables change nothing.
    """

    def __init__(
        self,
        distance: Mapping[str, Sequence[float]],
        anchors: Mapping[str, Sequence[float]],
        detour: Mapping[str, float],
    ) -> None:
        activities, even = [*Activity, *ANCHORS.values()], np.ones(BANDS)
        self._multipliers = np.array([distance.get(activity.label, even) for activity in activities], float)
        self._multipliers[len(Activity) :] *= [anchors.get(anchor.label, even) for anchor in ANCHORS]
        self._detour = np.array([detour.get(activity.label, 0.0) for activity in activities], float)
        self.profiles = np.arange(len(activities))
        self.profile_of = np.arange(len(Activity))[:, None].repeat(MAX_CATEGORIES, axis=1)  # [activity, category]
        self.profile_of[list(ANCHORS.values()), list(ANCHORS)] = self.profiles[len(Activity) :]

    def factor(self, profile: np.ndarray, km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray:
        band = _BAND_OF_STEP.take((km / _EDGES[1]).astype(np.intp), mode="clip")
        return self._multipliers.take(profile * BANDS + band) * (1 + anchor_km) ** -self._detour[profile]

    def most(self, from_km: np.ndarray, to_km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray:
        """[profile, ...]: the largest factor between those distances, at `anchor_km` or more from the anchor."""
        touched = (_EDGES[:-1] < to_km[..., None]) & (_EDGES[1:] > from_km[..., None])
        profile = self.profiles.reshape(-1, *[1] * from_km.ndim)
        return (self._multipliers[profile] * touched).max(axis=-1) * (1 + anchor_km) ** -self._detour[profile]


def relative_popularity(visits: np.ndarray, category: np.ndarray) -> np.ndarray:
    """Visits over the category's mean; 1 where they are unknown, or the category has none."""
    counted = np.isfinite(visits)
    places = np.bincount(category, counted)
    mean = (np.bincount(category, np.where(counted, visits, 0)) / np.maximum(places, 1))[category]
    return np.divide(visits, mean, out=np.ones(len(visits)), where=counted & (mean > 0))


class Weights:
    """Places from row `new_from` on are a scenario's, and leave the weights of the others as they were."""

    def __init__(self, city: City, preset: str, new_from: int) -> None:
        if preset not in PRESETS:
            raise unknown("destination preset", preset, PRESETS)
        parameters = Parameters.of(city)
        self.utility: Utility = getattr(parameters, preset)
        self.point, self.category, self.labels = city.point, city.category.astype(np.intp), city.categories.labels
        self._rivals = np.maximum(np.bincount(self.category[:new_from], minlength=len(self.labels)), 1)
        visits = city.places["popularity"].to_numpy(float)
        self.attraction = self._attraction(visits, new_from)
        if isinstance(self.utility, Paper):
            self.calibration, self._openness = DistanceCalibration({}, {}, {}), 0.0
            self._frequency: FrequencyMap | None = self._frequency_map(parameters, visits[:new_from])
        else:
            self.calibration = DistanceCalibration(parameters.distance, parameters.anchor_distance, parameters.detour)
            self._openness, self._frequency = parameters.openness, None

    def profile(self, request: Request) -> np.ndarray:
        return self.calibration.profile_of[request.activity, request.category]

    def exploring(self, request: Request, chooser: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The weight that each place has whether or not its chooser knows it."""
        km, anchor_km, situation = self._situation(request, chooser, places)
        return self.attraction[places] * self.utility.nearness(km, anchor_km) * situation

    def returning(self, request: Request, visits: Visits, day_number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Choosers, the places that they remember, and the weight that habit adds to each."""
        chooser, counts = visits.known(request.row, request.category)
        places, rivals = counts.place, self._rivals[counts.category]
        km, anchor_km, situation = self._situation(request, chooser, places)
        share = self._frequency.shares(chooser, counts.count, counts.category, rivals) if self._frequency else None
        days_ago = np.maximum(day_number - counts.day, 0)
        known = Known(km, anchor_km, self.attraction[places], rivals, counts.count, days_ago, share)
        settledness = np.exp(-self._openness * request.openness[chooser].astype(float))
        return chooser, places, self.utility.habit(known) * settledness * situation

    def _situation(self, request: Request, chooser: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, ...]:
        """Distances from the origin and the next anchor, and the factor that both terms of the weight share."""
        point = self.point[places]
        km, anchor_km = np.abs(point - request.origin[chooser]), np.abs(point - request.next_anchor[chooser])
        factor = self.calibration.factor(self.profile(request)[chooser], km, anchor_km)
        return km, anchor_km, factor * self.utility.elsewhere(km) * (km <= request.reach_km[chooser])

    def _attraction(self, visits: np.ndarray, new_from: int) -> np.ndarray:
        old, new = self.category[:new_from], self.category[new_from:]
        attraction = self.utility.attraction(relative_popularity(visits[:new_from], old), self._rivals[old])
        mean = np.bincount(old, attraction, len(self.labels)) / self._rivals
        mean[mean == 0] = self.utility.attraction(np.ones(1), np.ones(1))
        return np.concatenate([attraction, np.nan_to_num(visits[new_from:], nan=1.0) * mean[new]])

    def _frequency_map(self, parameters: Parameters, visits: np.ndarray) -> FrequencyMap:
        """Eq. 4's distributions: fitted to check-ins, else the city's own visit counts, else the default."""
        default = parameters.visits.get("default", np.ones(len(TOP_SHARES)))
        counted = [
            visits[(self.category[: len(visits)] == category) & (visits > 0)] for category in range(len(self.labels))
        ]
        own = [visit_quantiles(counts) if len(counts) else default for counts in counted]
        return FrequencyMap(
            [parameters.visits.get(label, counts) for label, counts in zip(self.labels, own, strict=True)]
        )
