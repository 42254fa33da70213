"""How far each activity goes: the `[distance]` and `[detour]` tables, as one factor on a place's whole weight."""

from collections.abc import Mapping, Sequence

import numpy as np

from trajllm_graph.destination.parameters import ANCHORS, BANDS
from trajllm_graph.geo import DISTANCE_EDGES_KM
from trajllm_graph.vocabulary import MAX_CATEGORIES, Activity

_EDGES = np.concatenate([[0], DISTANCE_EDGES_KM, [np.inf]])
# Every edge is a multiple of the first, so a band is a look-up, which is several times faster than a search.
_BAND_OF_STEP = DISTANCE_EDGES_KM.searchsorted(np.arange(0, _EDGES[-2] + _EDGES[1], _EDGES[1]), side="right")


class DistanceCalibration:
    """One profile for each activity, and one for the workplace and each kind of school. Empty tables change nothing."""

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
