"""Makes a run's days stand for the same people and kinds of day as a survey's."""

import numpy as np
import pandas as pd

from trajllm_graph.analysis.stops import date_of
from trajllm_graph.city.model import City

_AGE_EDGES = (15, 25)


def like_the_survey(
    stops: pd.DataFrame, survey: pd.DataFrame, ages: np.ndarray, city: City
) -> tuple[pd.DataFrame, str]:
    """The run's stops for the ages and the kinds of day that the survey covers, and a note that says so.

    `ages` are the run's agents'.
    """
    matched = ""
    if "age" in survey and (youngest := survey["age"].min()) > 0:
        stops = stops[ages[stops["person"]] >= youngest]
        matched += f"As in the survey, people are aged {youngest:.0f} and over. "
    if "day_type" in survey and len(stops):
        day_type = stops["date"].map({date: city.day(date_of(date)).type for date in stops["date"].unique()})
        wanted = survey[survey["seq"] == 0].groupby("day_type")["weight"].sum().to_dict()
        found = day_type[stops["seq"] == 0].value_counts()
        weight = day_type.map(wanted) / day_type.map(found)
        stops = stops.assign(weight=weight.astype(float))[weight > 0]
        if missing := [each for each in wanted if each not in found]:
            matched += f"The survey has days of a type that the run lacks ({', '.join(missing)}), so run a whole week. "
        else:
            matched += f"Days are weighted to the survey's day types ({', '.join(wanted)}). "
    return stops, matched


def with_the_surveys_people(stops: pd.DataFrame, survey: pd.DataFrame, agents: pd.DataFrame) -> pd.DataFrame:
    """The run's stops, weighted to the survey's mix of age group, sex and employment, as far as it has them."""
    known = [name for name in ("age", "sex", "employed") if name in survey and survey[name].notna().any()]
    real = survey[survey["seq"] == 0].dropna(subset=known)
    if not known or real.empty:
        return stops
    kind = pd.Series(_kinds(agents[known])[stops["person"]], stops.index)
    wanted = real["weight"].groupby(_kinds(real[known])).sum()
    found = stops["weight"][stops["seq"] == 0].groupby(kind).sum()
    weight = stops["weight"] * kind.map(wanted / found)
    return stops.assign(weight=weight)[weight > 0]


def _kinds(people: pd.DataFrame) -> np.ndarray:
    """One number for each combination of the columns that `people` has."""
    band = np.digitize(people.get("age", 0), _AGE_EDGES)
    return np.asarray(4 * band + 2 * (people.get("sex") == "female") + people.get("employed", 0), int)
