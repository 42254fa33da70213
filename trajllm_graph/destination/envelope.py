"""An upper bound on `nearness × calibration` for rejection sampling, as a sum of concentric discs called tiers.

One set of discs is centred on the origin. A second covers the places near the next anchor, which the detour term
favours. A point drawn uniformly under the bound, and kept if it lies under the true weight, is an exact draw.
"""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.destination.calibration import DistanceCalibration
from trajllm_graph.destination.request import Request
from trajllm_graph.destination.utility import Utility

_ORIGIN_KM = np.array([0.1, 0.2, 0.33, 0.5, 0.7, 1, 1.4, 2, 2.8, 4, 5.7, 8, 11.3, 16, 32, 64, 128, np.inf])
_ANCHOR_SHARES = np.array([0.1, 0.25, 0.5, 1])  # of the next anchor's disc
_GAP_EDGES_KM = np.concatenate([[0, 1e-9], np.geomspace(0.1, 200, 64), [np.inf]])  # from the origin to the next anchor
ON_ANCHOR = np.arange(len(_ORIGIN_KM) + len(_ANCHOR_SHARES)) >= len(_ORIGIN_KM)


@dataclass
class Tiers:
    """Arrays of [chooser, tier]."""

    centre: np.ndarray
    km: np.ndarray
    floor: np.ndarray
    height: np.ndarray


class Envelope:
    """Tables by profile, gap between origin and next anchor, and tier."""

    def __init__(self, utility: Utility, calibration: DistanceCalibration) -> None:
        least, most = _GAP_EDGES_KM[:-1, None], _GAP_EDGES_KM[1:, None]
        disc = least / 2

        def tops(from_km: np.ndarray, to_km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray:
            from_km, to_km, anchor_km = np.broadcast_arrays(from_km, to_km, anchor_km)
            in_ring = utility.nearness(from_km, anchor_km) * calibration.most(from_km, to_km, anchor_km)
            return np.maximum.accumulate(in_ring[..., ::-1], axis=-1)[..., ::-1]

        inner, outer = np.append(0, _ORIGIN_KM[:-1]), _ORIGIN_KM
        origin = tops(inner, outer, np.maximum(disc, np.maximum(inner - most, least - outer)))
        inner, outer = disc * np.append(0, _ANCHOR_SHARES[:-1]), disc * _ANCHOR_SHARES
        next_anchor = tops(least - outer, most + outer, inner) * (disc > 0)
        floors = [np.append(top[..., 1:], np.zeros_like(top[..., :1]), axis=-1) for top in (origin, next_anchor)]
        self._floor = np.concatenate(floors, axis=-1)
        self._height = np.concatenate([origin, next_anchor], axis=-1) - self._floor
        self._km = np.concatenate([np.broadcast_to(_ORIGIN_KM, origin.shape[1:]), outer], axis=-1)

    def tiers(self, request: Request, profile: np.ndarray) -> Tiers:
        gap, reach = np.abs(request.next_anchor - request.origin), request.reach_km[:, None]
        step = _GAP_EDGES_KM.searchsorted(gap, side="right") - 1
        km, height = self._km[step], self._height[profile, step]
        first = len(_ORIGIN_KM)
        np.minimum(km[:, :first], reach, out=km[:, :first])
        height[:, first:] *= gap[:, None] - km[:, first:] <= reach
        centre = np.where(ON_ANCHOR, request.next_anchor[:, None], request.origin[:, None])
        return Tiers(centre, km, self._floor[profile, step], height)
