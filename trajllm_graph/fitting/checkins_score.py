"""Scores the utilities, and simpler baselines, on later check-ins after fitting them on earlier ones."""

from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.destination.utility import Exponent, Factor, Gravity, Known, Paper, Physical, Utility
from trajllm_graph.fitting.checkins_choices import Checkins, Options, Weigher
from trajllm_graph.fitting.checkins_likelihood import Likelihood, require_choices

SPLIT = 0.8  # the quantile of time
MOST_FITTED = 12_000  # choices; more would barely move a score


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
MODELS: dict[str, type[Utility]] = {"physical": Physical, "paper": Paper, **BASELINES}


def score_checkins(checkins: pd.DataFrame, seed: int = 0) -> dict[str, Any]:
    """Held-out `perplexity`, `top1` and `top5` of the `physical` preset, and under `models` those of every model.

    `checkins` comes from `read_checkins`. `destinations_only` leaves out stations, homes and roads, which agents
    never choose. Each model is given the category, the last venue, the user's earlier days, and earlier popularity.
    `seed` picks the sample of earlier choices that the models are fitted on.
    """
    require_choices(len(checkins), "in the file")
    split = checkins["time"].quantile(SPLIT)
    data = Checkins(checkins, split)
    earlier, later = (np.flatnonzero(data.is_choice & side) for side in (data.before_split, ~data.before_split))
    require_choices(len(earlier), f"before {split:%Y-%m-%d %H:%M} to fit on")
    require_choices(len(later), f"after {split:%Y-%m-%d %H:%M} to score")
    likelihood = Likelihood(data, earlier, MOST_FITTED, seed=seed)
    utilities = [likelihood.fit(kind) for kind in MODELS.values()]
    marks = np.concatenate(
        [_marks(Weigher(data, options), options, utilities) for options in data.options(later)], axis=-1
    )
    everything = _summary(marks)
    return {
        **everything["models"]["physical"],
        "split": split.isoformat(timespec="minutes"),
        "fitted": likelihood.choices,
        **everything,
        "destinations_only": _summary(marks[..., data.is_destination[data.venue[later]]]),
    }


def _marks(weigher: Weigher, options: Options, utilities: list[Utility]) -> np.ndarray:
    """[utility, measure, choice]: the log probability of the venue chosen, and whether it came first and in the first
    five. Venues that tie share their places."""
    sizes, marks = np.diff(weigher.starts, append=len(options)), []
    for utility in utilities:
        weight = weigher.weights(utility)
        chosen = weight[options.chosen]
        rival = chosen.repeat(sizes)
        total, ahead, tied = (
            np.add.reduceat(each, weigher.starts) for each in (weight, weight > rival, weight == rival)
        )
        marks.append([np.log(chosen) - np.log(total), *(((top - ahead) / tied).clip(0, 1) for top in (1, 5))])
    return np.array(marks)


def _summary(marks: np.ndarray) -> dict[str, Any]:
    means = dict(zip(MODELS, marks.mean(axis=-1).tolist(), strict=True)) if marks.size else {}
    models = {
        name: {"perplexity": float(np.exp(-log)), "top1": top1, "top5": top5}
        for name, (log, top1, top5) in means.items()
    }
    return {"scored": marks.shape[-1], "models": models}
