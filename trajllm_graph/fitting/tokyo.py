"""Refits the default survey.toml, travel.toml and distance tables: `python -m trajllm_graph.fitting.tokyo DATASETS`.

Chains and timing come from Victoria's diaries. Adults' groups start from Japan's working hours, and are calibrated to
the Kanto time-use tables. What the files call assumed is read from them and kept.
"""

import datetime as dt
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from trajllm_graph.analysis.diaries import read_diaries
from trajllm_graph.analysis.provenance import fingerprint
from trajllm_graph.analysis.stops import stops_of_run
from trajllm_graph.analysis.time_use import GROUPS, USES, TimeUse, read_time_use
from trajllm_graph.city.build import build_city
from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_START
from trajllm_graph.files import resource
from trajllm_graph.fitting.chains import fit_chains
from trajllm_graph.fitting.diaries import by_mode, trips_by_mode
from trajllm_graph.fitting.distances import Reach, with_calibrated_distances, with_starting_distances
from trajllm_graph.fitting.parameter_text import parameter_text
from trajllm_graph.fitting.raking import Trial, rake, trial_of
from trajllm_graph.fitting.respondents import respondents_of
from trajllm_graph.fitting.timing import fit_timing
from trajllm_graph.geo import distance_band
from trajllm_graph.persona.people import People
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import simulate_frames
from trajllm_graph.survey import SurveyModel
from trajllm_graph.survey.parameters import CLOCK_STEP, CLOCK_STEPS, LENGTH_EDGES, Kinds, SurveyParameters
from trajllm_graph.survey.pattern import DayPattern, Kind
from trajllm_graph.travel.model import KNOTS_KM, PURPOSES, TravelParameters

ROUNDS = [(10_000, 1.0)] * 8 + [(20_000, 0.8)] * 4 + [(30_000, 0.5)] * 2  # agents, and the share of the gap to close
MODE_SHARES = np.array([23, 13, 36, 28]) / 100  # walk, bike, transit, car: Tokyo's 2018 Person Trip survey, as quoted
# Assumed: Tokyo's distances as a multiple of Victoria's, in the order of the survey's activities.
DISTANCE_SCALE = np.array([1, 1.4, 0.45, 0.4, 0.45, 0.45, 0.75])
# Assumed: stays, trip included, that are rarer than in Victoria, with its cars and its days at friends' homes.
# Each is the stops, the minutes from and to, and a multiplier.
RARER_STAYS = (
    ("home shopping errand leisure work work_call education study_visit", 0, 15, 0.15),
    ("home shopping errand leisure work work_call education study_visit", 0, 30, 0.6),
    ("work education", 0, 60, 0.3),
    ("work education", 0, 180, 0.3),
    ("shopping errand escort", 180, 1440, 0.25),
    ("shopping errand escort leisure", 300, 1440, 0.25),
    ("shopping errand escort leisure", 480, 1440, 0.1),
)
WORK_DAYS = {"weekday": 85, "saturday": 38, "sunday": 24}  # percent; where the calibration starts
AT_HOME_SHARE = 0.15  # assumed, of day work
DETOUR = 1.3  # assumed: road over straight-line distance

_SURVEY = """The survey planner's parameters, for Tokyo. docs/planner.md explains them.
Chains and timing are fitted on VISTA 2009 (State of Victoria), sha256 {diaries}.
The groups and sleep of people aged 15 and over are calibrated to the Kanto tables of the Survey on Time Use and
Leisure Activities 2021 (Statistics Bureau of Japan), sha256 {clock}.
Assumed: shift hours, children's groups and sleep, students' kinds of day, pauses and options."""
_TRAVEL = """Modes and travel times, for Tokyo.
Minutes by car and transit are fitted on VISTA 2023-24 (State of Victoria).
Walking and cycling speeds and the shape of the weights are assumed. The weights are scaled to the mode shares
quoted for Tokyo's 2018 Person Trip survey."""
_BANDS_WITHIN_CITY = 7  # the venues hold few trips of over 32 km
_THURSDAY, _DAYS = dt.date(2025, 4, 10), 4
_HOURS = DAY_START.hour + (np.arange(CLOCK_STEPS) + 0.5) * CLOCK_STEP / 60


def refit(data: Path) -> dict[str, str]:
    """The new parameter files. Rounds alternate between the built-in and the real venues."""
    diaries, clock = data / "victoria_diaries.csv.gz", data / "kanto_time_use_2021.csv"
    stops, real = read_diaries(diaries), read_time_use(clock)
    heading = _SURVEY.format(diaries=fingerprint(diaries), clock=fingerprint(clock))
    cities = load_city("tokyo"), build_city(data / "tokyo_venues.csv.gz", data / "tokyo_pop_500m_2015.csv.gz")
    survey = _starting_point(SurveyParameters.of(cities[0]), stops, real, data / "japan_timeuse2021_work_times.csv.gz")
    travel = _with_minutes(TravelParameters.of(cities[0]), pd.read_csv(data / "vista2023_trips.csv.gz"))
    files = with_starting_distances(cities[0]).parameter_files | {
        "survey": parameter_text(survey, heading),
        "travel": parameter_text(travel, _TRAVEL),
    }
    reach = Reach.of(stops, DISTANCE_SCALE)
    for index, (agents, step) in enumerate(ROUNDS):
        print(f"Round {index + 1} of {len(ROUNDS)}", file=sys.stderr)
        settings = Settings(agents=agents, days=_DAYS, start=_THURSDAY, seed=1000 + index)
        files = _round(replace(cities[index % 2], parameter_files=files), settings, real, reach, step, heading)
    return {name: files[name] for name in ("survey", "travel", "destinations")}


def _round(city: City, settings: Settings, real: TimeUse, reach: Reach, step: float, heading: str) -> dict[str, str]:
    agents, stays, trips = simulate_frames(city, settings)
    planner, people = SurveyModel(city), People.from_table(agents, city, settings.seed)
    dates = [settings.start + dt.timedelta(n) for n in range(settings.days)]
    trials, patterns = zip(*(trial_of(city, planner, people, stays, date) for date in dates), strict=True)
    survey, stops = SurveyParameters.of(city), stops_of_run(stays, trips, agents)
    rake(survey, planner, Trial.concat(trials), DayPattern.concat(patterns), real, step)
    weekdays = stops[stops["day"] % _DAYS < 2]  # the Person Trip survey is of weekdays
    travel = _with_shares(TravelParameters.of(city), trips_by_mode(weekdays).sum(axis=(0, 1)), step)
    city = city.with_parameters(survey=parameter_text(survey, heading), travel=parameter_text(travel, _TRAVEL))
    return with_calibrated_distances(city, reach, Reach.of(stops), 0.7 * step, _BANDS_WITHIN_CITY).parameter_files


def _starting_point(survey: SurveyParameters, stops: pd.DataFrame, real: TimeUse, work_times: Path) -> SurveyParameters:
    """`survey` with all that is fitted set afresh, so that the result does not depend on the last one."""
    days = respondents_of(stops)
    survey.chains, survey.timing = fit_chains(days), fit_timing(days, np.zeros(len(days), int))[0]
    _thin_out(survey.timing.length_by_stay)
    commutes = days.leaves[(days.kind == Kind.WORK) & np.array([len(chain) == 1 for chain in days.chain])]
    hours, flat = pd.read_csv(work_times).query("workers == 'all'"), [1.0] * CLOCK_STEPS
    to_duty = _against(hours[hours["event"] == "leave_for_work"], commutes[:, 0])
    from_duty = _against(hours[hours["event"] == "home_from_work"], commutes[:, 1] + 45, earlier_by=45)
    for group in survey.group:
        if group.employed:
            work = WORK_DAYS[group.days[0]]
            day_work = {"work": work * (1 - AT_HOME_SHARE), "work_at_home": work * AT_HOME_SHARE}
            group.kinds = Kinds(night_shift=2, **day_work, home=(100 - work) * 0.3, out=(100 - work) * 0.7)
            group.clocks = {"to_duty": to_duty, "from_duty": from_duty, "other": flat}
        elif group.sex:
            group.kinds, group.clocks = Kinds(home=40, out=60), {"other": flat}
        elif group.roles == ["student"]:
            group.clocks = {"to_duty": flat, "from_duty": from_duty, "other": flat}
        else:
            continue
        group.stops |= {"home": 0.6, "shopping": 1, "errand": 0.8, "leisure": 1}
    for sleep in survey.sleep:
        if sleep.sex:
            sleep.wake, sleep.bed = _wake_and_bed(real, GROUPS.get_loc((sleep.days[0], sleep.sex, sleep.employed)))
    return survey


def _thin_out(lengths: dict[str, list[float]]) -> None:
    begins = np.r_[0, LENGTH_EDGES]
    for stops, least, most, multiplier in RARER_STAYS:
        for label, row in lengths.items():
            if label.split(",")[0] in stops.split():
                lengths[label] = (np.where((least <= begins) & (begins < most), multiplier, 1) * row).tolist()


def _against(japan: pd.DataFrame, victoria: np.ndarray, earlier_by: int = 0) -> list[float]:
    """A clock that takes Victoria's times, in minutes since 04:00, part of the way to Japan's."""

    def density(hours: np.ndarray, weights: np.ndarray) -> np.ndarray:
        near = np.exp(-0.5 * ((_HOURS[:, None] + earlier_by / 60 - hours) / 0.5) ** 2)
        return np.asarray(near @ weights / weights.sum() + 0.005)

    theirs = density((japan["start_min"] + japan["width_min"] / 2).to_numpy() / 60, japan["share"].to_numpy())
    return [float(ratio) for ratio in theirs / density(DAY_START.hour + victoria / 60, np.ones(len(victoria)))]


def _wake_and_bed(real: TimeUse, group: int) -> tuple[list[float], list[float]]:
    """The fall in the share asleep through the morning, and its rise through the night."""
    asleep = np.roll(real.in_slots(CLOCK_STEPS).percent[group, USES.index("sleep")], -2 * DAY_START.hour)
    change = np.gradient(asleep)
    return ((np.maximum(-change, 0) + 0.05) * (_HOURS < 13)).tolist(), (
        (np.maximum(change, 0) + 0.1) * (_HOURS > 19.5)
    ).tolist()


def _with_minutes(travel: TravelParameters, vista: pd.DataFrame) -> TravelParameters:
    """A smooth curve through the median door-to-door minutes of each distance band."""
    vista = vista.assign(km=vista["cumdist"] / DETOUR).dropna(subset=["km", "triptime"])
    for mode, name in (("car", "Private"), ("transit", "Public")):
        trips = vista[vista["mainmode"] == name]
        bands = trips.groupby(distance_band(trips["km"])).agg(
            km=("km", "median"), minutes=("triptime", "median"), n=("km", "size")
        )
        bands = bands[bands["n"] >= 30]
        curve = np.polynomial.Polynomial.fit(np.sqrt(bands["km"]), bands["minutes"], 2, w=1 / bands["minutes"])
        setattr(travel.minutes, mode, np.maximum(curve(np.sqrt(KNOTS_KM)), 1).round(1).tolist())
    return travel


def _with_shares(travel: TravelParameters, trips: np.ndarray, step: float) -> TravelParameters:
    for purpose in PURPOSES:
        weights = getattr(travel, purpose).array() * (MODE_SHARES * trips.sum() / trips) ** step
        setattr(travel, purpose, by_mode(100 * weights / weights.sum(axis=1, keepdims=True)))
    return travel


if __name__ == "__main__":
    for name, text in refit(Path(sys.argv[1])).items():
        resource("data", "defaults", f"{name}.toml").write_text(text, encoding="utf-8")
