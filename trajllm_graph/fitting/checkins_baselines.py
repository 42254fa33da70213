"""Simpler weight functions, for the presets to be measured against."""

import numpy as np

from trajllm_graph.destination.utility import Exponent, Factor, Gravity, Known, Physical, Utility


class Uniform(Utility):
    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        return np.ones(len(popularity))

    def nearness(self, km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray:
        return np.ones(len(km))


class Distance(Uniform):
    """The decay in the code that TrajLLM's authors published."""

    def nearness(self, km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray:
        return (km + 0.05) ** -1.5


class OwnCounts(Uniform):
    """The user's own visit counts, smoothed by popularity."""

    strength: Factor = 1.0
    smoothing: Factor = 0.5

    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        return self.strength * (popularity + self.smoothing) / rivals

    def habit(self, known: Known) -> np.ndarray:
        return known.count


class CountsAndDecay(Gravity):
    """Decay × nearness to the user's top venue × (own counts and recency + popularity)."""

    strength: Factor = 1.0
    anchor_decay: Exponent = 0.2
    forgetting: Exponent = 0.5

    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        return self.strength * super().attraction(popularity, rivals) / rivals

    def nearness(self, km: np.ndarray, anchor_km: np.ndarray) -> np.ndarray:
        return super().nearness(km, anchor_km) * (1 + anchor_km) ** -self.anchor_decay

    def habit(self, known: Known) -> np.ndarray:
        return self.nearness(known.km, known.anchor_km) * known.count * (1.0 + known.days_ago) ** -self.forgetting


class PhysicalAnywhere(Physical):
    """`physical` without its discount on the spot where the user stands, which no other model here has."""

    def elsewhere(self, km: np.ndarray) -> np.ndarray:
        return np.ones(len(km))


BASELINES: dict[str, type[Utility]] = {
    "physical_without_same_spot": PhysicalAnywhere,
    "counts_and_decay": CountsAndDecay,
    "own_counts": OwnCounts,
    "gravity": Gravity,
    "distance": Distance,
    "uniform": Uniform,
}
