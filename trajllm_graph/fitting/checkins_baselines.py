"""Simpler weight functions, for the presets to be measured against."""

import numpy as np

from trajllm_graph.destination.forms import Exponent, Factor, Form, Gravity, Known, Physical


class Uniform(Form):
    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        return np.ones(len(popularity))

    def nearness(self, km: np.ndarray, heading_km: np.ndarray) -> np.ndarray:
        return np.ones(len(km))


class Distance(Uniform):
    """The decay in the code that TrajLLM's authors published."""

    def nearness(self, km: np.ndarray, heading_km: np.ndarray) -> np.ndarray:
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
    heading_decay: Exponent = 0.2
    forgetting: Exponent = 0.5

    def attraction(self, popularity: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        return self.strength * super().attraction(popularity, rivals) / rivals

    def nearness(self, km: np.ndarray, heading_km: np.ndarray) -> np.ndarray:
        return super().nearness(km, heading_km) * (1 + heading_km) ** -self.heading_decay

    def habit(self, known: Known) -> np.ndarray:
        return self.nearness(known.km, known.heading_km) * known.count * (1.0 + known.days_ago) ** -self.forgetting


class PhysicalAnywhere(Physical):
    """`physical` without its discount on the spot where the user stands, which no other model here has."""

    def elsewhere(self, km: np.ndarray) -> np.ndarray:
        return np.ones(len(km))


BASELINES: dict[str, type[Form]] = {
    "physical_without_same_spot": PhysicalAnywhere,
    "counts_and_decay": CountsAndDecay,
    "own_counts": OwnCounts,
    "gravity": Gravity,
    "distance": Distance,
    "uniform": Uniform,
}
