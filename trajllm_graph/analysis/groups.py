"""The groups of people that a comparison is broken down by."""

import numpy as np
import pandas as pd

from trajllm_graph.vocabulary import Role

CENTRE_SHARE = 0.2  # of all homes
AGE_BANDS = {"age 0–17": (0, 17), "age 18–39": (18, 39), "age 40–64": (40, 64), "age 65+": (65, np.inf)}
COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")

Members = dict[str, np.ndarray]  # for each group, which agents are in it


def demographic_groups(agents: pd.DataFrame) -> Members:
    groups = {role: agents["role"] == role for role in Role.labels()}
    groups |= {sex: agents["sex"] == sex for sex in ("female", "male")}
    groups |= {name: agents["age"].between(*ages) for name, ages in AGE_BANDS.items()}
    return {name: members.to_numpy() for name, members in groups.items()}


def home_areas(homes: np.ndarray, reference: np.ndarray) -> Members:
    """A central disc around the mean of the `reference` homes, and eight sectors outside it."""
    offset, radius = homes - reference.mean(), np.quantile(abs(reference - reference.mean()), CENTRE_SHARE)
    central, sector = abs(offset) <= radius, np.round(np.angle(offset) / (2 * np.pi) * len(COMPASS)) % len(COMPASS)
    return {"centre": central} | {name: ~central & (sector == turn) for turn, name in enumerate(COMPASS)}
