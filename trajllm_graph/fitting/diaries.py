"""Fits a city's survey planner, modes and distances to a travel survey."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from trajllm_graph.analysis.stops import changes, codes_of, trip_km
from trajllm_graph.city.census import with_census
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.fitting.calibration import calibrated
from trajllm_graph.fitting.chains import fit_chains
from trajllm_graph.fitting.groups import MIN_DAYS, assign_groups, fit_group, is_described, with_borrowed
from trajllm_graph.fitting.parameter_text import parameter_text, rounded
from trajllm_graph.fitting.respondents import Respondents, respondents_of
from trajllm_graph.fitting.timing import fit_timing
from trajllm_graph.geo import distance_band
from trajllm_graph.persona.census import Census
from trajllm_graph.survey.parameters import SurveyParameters
from trajllm_graph.travel.model import PURPOSES, ByMode, TravelParameters
from trajllm_graph.vocabulary import Mode

MIN_DAYS_OUT = 50
_AGE_BANDS = np.arange(0, 90, 5)

_PRIOR = 2.0  # imagined trips in each band, like those of nearby bands, or of all purposes, or of the city before
_NEARBY = 0.1 ** np.abs(np.subtract.outer(np.arange(9), np.arange(9)))


def check_enough(stops: pd.DataFrame, source: str) -> None:
    out = stops.loc[(stops["seq"] > 0) & (stops["activity"] != "home") & (stops["weight"] > 0), "day"].nunique()
    if out < MIN_DAYS_OUT:
        raise InputError(f"{source} has {out} days on which someone goes out, and fitting needs {MIN_DAYS_OUT}.")


def fit_diaries(city: City, stops: pd.DataFrame, source: str, advance: Callable[[], None] = lambda: None) -> City:
    """`source` names the survey in the parameter files. `advance` is called after each round of simulation."""
    parameters, notes = _fit_survey(SurveyParameters.of(city), respondents_of(stops), Census.of(city))
    heading = (
        f"The survey planner's parameters. Groups, timing and chains are fitted on\n{source}.\n"
        "Diaries do not show shift hours, sleep, pauses or options, which are borrowed."
    )
    city = city.with_parameters(survey=parameter_text(parameters, heading))
    if (trips := trips_by_mode(stops)).any():
        about = f"Mode weights are fitted on {source}.\nMinutes are borrowed."
        city = city.with_parameters(travel=parameter_text(fit_modes(trips, TravelParameters.of(city)), about))
    elif np.isnan(trip_km(stops)).all():
        notes.append("The diaries have no positions, so distances and modes are not fitted.")
    else:
        notes.append("The diaries name no modes, so modes are not fitted.")
    city, scores = calibrated(city, stops, heading, advance)
    scores_shown = {name: None if np.isnan(score) else round(score, 4) for name, score in scores.items()}
    summary = {"days": stops["day"].nunique(), "households": stops["household"].nunique(), "scores": scores_shown}
    all_notes = tuple(dict.fromkeys((*city.notes, *notes)))
    return replace(city, notes=all_notes, report=city.report | {"diaries": summary})


def with_census_of(city: City, stops: pd.DataFrame, source: str) -> City:
    """The city with the survey's ages, sexes and employment, if it has ages."""
    people = stops[changes(stops["day"].to_numpy())]
    if "age" not in people or (people := people.dropna(subset="age")).empty:
        return city
    band = np.digitize(people["age"], _AGE_BANDS) - 1
    weight, sex = people["weight"] / people["weight"].sum(), people.get("sex", pd.Series(index=people.index))
    tables: dict[str, dict[str, list[float]]] = {"age_sex": {}, "employment": {}}
    for name, other in (("male", "female"), ("female", "male")):
        share = weight * np.select([sex == name, sex == other], [1, 0], 0.5)
        residents = np.bincount(band, share, len(_AGE_BANDS))
        workers = np.bincount(band, share * people.get("employed", 0), len(_AGE_BANDS))
        tables["age_sex"][name] = [rounded(each) for each in 100 * residents]
        tables["employment"][name] = [rounded(each) for each in workers / np.maximum(residents, 1e-12)]
    own = ("age_sex", "employment") if "employed" in people else ("age_sex",)
    return with_census(city, {name: {"from_age": _AGE_BANDS.tolist()} | tables[name] for name in own}, source)


def _fit_survey(before: SurveyParameters, days: Respondents, census: Census) -> tuple[SurveyParameters, list[str]]:
    """The parameters, and notes on what the survey could not tell."""
    (whos, group), chains = assign_groups(days, census), fit_chains(days)
    timing, clocks = fit_timing(days, group * is_described(days))
    members = [days[np.flatnonzero((group == index) & (days.weight > 0))] for index in range(len(whos))]
    fitted = {
        i: fit_group(who, own, chains, clocks.get(i, {}))
        for i, (who, own) in enumerate(zip(whos, members, strict=True))
        if len(own) >= MIN_DAYS
    }
    groups = list(fitted.values())
    notes = [] if days.day_type.max() >= 0 else ["The diaries name no weekday, so every day is an average day."]
    if missing := len(whos) - len(groups):
        groups = with_borrowed(whos, fitted, before.group)
        notes.append(
            f"The diaries have under {MIN_DAYS} days for {missing} of {len(whos)} groups of people and days. "
            "Those use the groups that survey.toml marks as borrowed."
        )
    return before.model_copy(update={"group": groups, "timing": timing, "chains": chains}), notes


def trips_by_mode(stops: pd.DataFrame) -> np.ndarray:
    """Weighted trips as [purpose, distance band, mode]. A trip home has the purpose of the stop that it leaves."""
    km, mode = trip_km(stops), codes_of(stops["mode"], tuple(Mode.labels()))
    purpose = codes_of(stops["activity"], PURPOSES) % len(PURPOSES)
    purpose = np.where(stops["activity"] == "home", np.roll(purpose, 1), purpose)
    known, trips = (mode >= 0) & ~np.isnan(km), np.zeros((len(PURPOSES), 9, len(Mode)))
    weight = (stops["weight"] / stops["weight"].mean()).to_numpy()
    np.add.at(trips, (purpose[known], distance_band(km[known]), mode[known]), weight[known])
    return trips


def fit_modes(trips: np.ndarray, before: TravelParameters) -> TravelParameters:
    pooled = _shares(trips.sum(axis=0) + _PRIOR * _shares(before.other.array()))
    shares = _shares(trips + _PRIOR * _shares(_NEARBY @ trips + pooled))
    tables = {name: by_mode(100 * own) for name, own in zip(PURPOSES, shares, strict=True)}
    return before.model_copy(update=tables | {"minors_by_car": 1.0})


def by_mode(table: np.ndarray) -> ByMode:
    return ByMode(**dict(zip(Mode.labels(), table.T.round(1).tolist(), strict=True)))


def _shares(weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
