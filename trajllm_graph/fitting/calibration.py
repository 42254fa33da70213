"""Simulation in the loop: corrects what travel times, opening hours, escorts and meetings do to the drafted days."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from trajllm_graph.analysis.day_scores import BANDS, INTERVAL_EDGES_MIN, MOST_TRIPS, Days
from trajllm_graph.analysis.matching import like_the_survey, with_the_surveys_people
from trajllm_graph.analysis.stops import stops_of_run
from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_START
from trajllm_graph.fitting.distances import Reach, share_ratio, with_calibrated_distances, with_starting_distances
from trajllm_graph.fitting.groups import BORROWED
from trajllm_graph.fitting.parameter_text import parameter_text
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import simulate_frames
from trajllm_graph.survey.chains import Stop, parse_chain
from trajllm_graph.survey.parameters import CLOCK_STEP, CLOCK_STEPS, LENGTH_EDGES, Kinds, SurveyParameters

# Agents, and how much of the gap to close. Later rounds are larger and gentler, to average out their noise.
ROUNDS = ((1500, 1.0), (1500, 1.0), (2500, 1.0), (2500, 0.9), (5000, 0.7), (10_000, 0.5))
_THURSDAY, _DAYS = dt.date(2025, 2, 13), 4
_OUT_OF_REACH = 1.8  # times so much rarer than in the survey are ruled out by opening hours, and no weight helps
_FIRST_SEED = 1000  # far from the seeds that runs use
_SURVEYED = {stop.label: min(stop, Stop.LEISURE) for stop in Stop} | {
    "work_call": Stop.WORK,
    "study_visit": Stop.EDUCATION,
}
_HOUR = (DAY_START.hour + np.arange(CLOCK_STEPS) * CLOCK_STEP // 60) % 24
_RADIUS_BAND = np.maximum(np.arange(BANDS) - 1, 0)
_INTERVAL = np.digitize(np.r_[0, LENGTH_EDGES], INTERVAL_EDGES_MIN)


def calibrated(
    city: City, stops: pd.DataFrame, heading: str, advance: Callable[[], None]
) -> tuple[City, dict[str, float]]:
    """The city corrected towards a survey's `stops`, and the scores of its last simulation against them."""
    survey, reach, scores = Days.of(stops), Reach.of(stops), {}
    city = with_starting_distances(city, reach)
    for index, (agents, step) in enumerate(ROUNDS):
        agents = min(agents, max(len(survey), ROUNDS[0][0]))
        simulated = _simulate(
            city, Settings(agents=agents, days=_DAYS, start=_THURSDAY, seed=_FIRST_SEED + index), stops
        )
        days, parameters = Days.of(simulated, like=survey), SurveyParameters.of(city)
        _correct_days(parameters, survey, days, step)
        _correct_times(parameters, survey, days, step)
        city = city.with_parameters(survey=parameter_text(parameters, heading))
        # A round trip's radius of gyration is half its distance, so one band lower.
        wanted = replace(reach, trips=reach.trips * _ratio(survey, days, "radius")[_RADIUS_BAND])
        city, scores = with_calibrated_distances(city, wanted, Reach.of(simulated), step), survey.scores(days)
        advance()
    return city, scores


def _simulate(city: City, settings: Settings, survey: pd.DataFrame) -> pd.DataFrame:
    """Simulated stops, weighted to the survey's mix of days and people.

    A census with more workers than the survey must not be corrected by making each of them work less.
    """
    city = city.with_parameters(calendar="")  # so that the four days hold every day type, and no holiday
    agents, stays, trips = simulate_frames(city, settings)
    stops, _ = like_the_survey(stops_of_run(stays, trips, agents), survey, agents["age"].to_numpy(), city)
    return with_the_surveys_people(stops, survey, agents)


def _counts(days: Days, name: str) -> np.ndarray:
    return np.asarray(days.histograms()[name] * len(days.observed[name].unit))


def _ratio(survey: Days, simulated: Days, name: str) -> np.ndarray:
    """Real over simulated shares; a joint histogram is compared within each activity, as [activity, bin]."""
    return share_ratio(_counts(survey, name).T, _counts(simulated, name).T)


def _correct_days(parameters: SurveyParameters, survey: Days, simulated: Days, step: float) -> None:
    trips, chain = _ratio(survey, simulated, "trips"), _ratio(survey, simulated, "chain")
    activity = share_ratio(*(_counts(days, "hour_activity").sum(axis=0) for days in (survey, simulated)))
    bins = {digits: index for index, digits in enumerate(survey.chains)}
    for text in parameters.chains:
        stops = [_SURVEYED[Stop(stop).label] for stop in parse_chain(text)]
        own = bins.get("".join(str(int(stop)) for stop in (Stop.HOME, *stops, Stop.HOME)))
        rare = (chain[-1] * trips[min(len(stops) + 1, MOST_TRIPS)]) ** 0.6 * activity[stops].prod() ** 0.5
        parameters.chains[text] *= float(rare if own is None else chain[own]) ** step
    work, education = (_days_with(survey, stop) / _days_with(simulated, stop) for stop in (Stop.WORK, Stop.EDUCATION))
    for group in parameters.group:
        if not group.name.startswith(BORROWED):
            group.kinds = _corrected_kinds(group.kinds, *np.clip([work, education, trips[0]], 0.7, 1.4) ** step)


def _days_with(days: Days, stop: Stop) -> float:
    """The share of days with a trip to `stop`."""
    trips = days.observed["hour_activity"]
    visited = np.unique(trips.unit[trips.cell % trips.shape[1] == stop])
    return float(days.weight[visited].sum() / days.weight.sum() + 1e-3)


def _corrected_kinds(kinds: Kinds, work: float, education: float, home: float) -> Kinds:
    """The weights of the kinds of day after a correction. Free days out absorb what the others gain or lose."""
    shares = vars(kinds) | {
        "work": kinds.work * work,
        "education": kinds.education * education,
        "home": kinds.home * home,
    }
    shares["out"] = max(kinds.out + sum(vars(kinds).values()) - sum(shares.values()), kinds.out / 2)
    return Kinds(**shares)


def _correct_times(parameters: SurveyParameters, survey: Days, simulated: Days, step: float) -> None:
    timing = parameters.timing
    for table, name, bins in ((timing.clock_by_heading, "hour", _HOUR), (timing.length_by_stay, "interval", _INTERVAL)):
        ratio = _ratio(survey, simulated, f"{name}_activity")
        ratio = np.where(ratio > _OUT_OF_REACH, 1, ratio) ** (0.8 * step)
        for label, row in table.items():
            corrected = ratio[_SURVEYED[label.split(",")[0]], bins] * row
            table[label] = (100 * corrected / corrected.max()).tolist()
