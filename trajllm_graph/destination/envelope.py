"""An upper bound on `nearness × steering`, as a stack of discs like the tiers of a cake.

One stack stands on the origin. A second covers the places within half the way from the heading, which the pull
favours. A point drawn uniformly from the cake, and kept if it lies under the true surface, is an exact draw.
"""

from dataclasses import dataclass

import numpy as np

from trajllm_graph.destination.forms import Form
from trajllm_graph.destination.request import Request
from trajllm_graph.destination.steering import Steering

_ORIGIN_KM = np.array([0.1, 0.2, 0.33, 0.5, 0.7, 1, 1.4, 2, 2.8, 4, 5.7, 8, 11.3, 16, 32, 64, 128, np.inf])
_HEADING_SHARES = np.array([0.1, 0.25, 0.5, 1])  # of the heading's disc
_GAP_EDGES_KM = np.concatenate([[0, 1e-9], np.geomspace(0.1, 200, 64), [np.inf]])  # from the origin to the heading
ON_HEADING = np.arange(len(_ORIGIN_KM) + len(_HEADING_SHARES)) >= len(_ORIGIN_KM)


@dataclass
class Tiers:
    """Arrays of [chooser, tier]."""

    centre: np.ndarray
    km: np.ndarray
    floor: np.ndarray
    height: np.ndarray


class Envelope:
    """Tables by profile, gap between origin and heading, and tier."""

    def __init__(self, form: Form, steering: Steering) -> None:
        least, most = _GAP_EDGES_KM[:-1, None], _GAP_EDGES_KM[1:, None]
        disc = least / 2

        def tops(from_km: np.ndarray, to_km: np.ndarray, heading_km: np.ndarray) -> np.ndarray:
            from_km, to_km, heading_km = np.broadcast_arrays(from_km, to_km, heading_km)
            in_ring = form.nearness(from_km, heading_km) * steering.most(from_km, to_km, heading_km)
            return np.maximum.accumulate(in_ring[..., ::-1], axis=-1)[..., ::-1]

        inner, outer = np.append(0, _ORIGIN_KM[:-1]), _ORIGIN_KM
        origin = tops(inner, outer, np.maximum(disc, np.maximum(inner - most, least - outer)))
        inner, outer = disc * np.append(0, _HEADING_SHARES[:-1]), disc * _HEADING_SHARES
        heading = tops(least - outer, most + outer, inner) * (disc > 0)
        floors = [np.append(top[..., 1:], np.zeros_like(top[..., :1]), axis=-1) for top in (origin, heading)]
        self._floor = np.concatenate(floors, axis=-1)
        self._height = np.concatenate([origin, heading], axis=-1) - self._floor
        self._km = np.concatenate([np.broadcast_to(_ORIGIN_KM, origin.shape[1:]), outer], axis=-1)

    def tiers(self, request: Request, profile: np.ndarray) -> Tiers:
        gap, reach = np.abs(request.heading - request.origin), request.reach_km[:, None]
        step = _GAP_EDGES_KM.searchsorted(gap, side="right") - 1
        km, height = self._km[step], self._height[profile, step]
        first = len(_ORIGIN_KM)
        np.minimum(km[:, :first], reach, out=km[:, :first])
        height[:, first:] *= gap[:, None] - km[:, first:] <= reach
        centre = np.where(ON_HEADING, request.heading[:, None], request.origin[:, None])
        return Tiers(centre, km, self._floor[profile, step], height)
