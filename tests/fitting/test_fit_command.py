import json
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from tests.fitting.toy_survey import HERMIT, toy_survey
from trajllm_graph.analysis.provenance import fingerprint
from trajllm_graph.cli import trajllm
from trajllm_graph.geo import haversine_km
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import simulate_frames
from trajllm_graph.survey.parameters import SurveyParameters, first_match
from trajllm_graph.vocabulary import Role


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    toy_survey().to_csv(folder / "toy.csv", index=False)
    arguments = ["fit", "--diaries", str(folder / "toy.csv"), "--out", str(folder / "city"), "--json"]
    result = CliRunner().invoke(trajllm, arguments, catch_exceptions=False)
    return folder, json.loads(result.stdout), tg.load_city(folder / "city")


@pytest.fixture(scope="module")
def trips(fitted):
    agents, _, trips = simulate_frames(fitted[2], Settings(agents=1000, days=7))
    trips = trips.merge(agents[["agent_id", "age", "sex", "employed"]])
    return trips.assign(hour=trips["depart"].dt.hour, weekend=trips["depart"].dt.day_of_week >= 5)


def test_the_city_says_what_it_was_fitted_on_and_what_it_borrows(fitted):
    folder, printed, city = fitted
    assert (printed["timezone"], city.country) == ("Pacific/Auckland", "NZ")
    assert printed["diaries"]["households"] == 700
    assert printed["diaries"]["scores"]["trips"] < 0.01
    assert fingerprint(folder / "toy.csv") in city.parameter_files["survey"]
    assert any("for 9 of 21 groups" in note for note in city.notes)
    assert "census.households" in city.borrowed


def test_the_fitted_city_lives_as_its_respondents_do(trips):
    work, shopping = (trips[trips["purpose"] == purpose] for purpose in ("work", "shopping"))
    assert work["weekend"].mean() < 0.02
    assert work["hour"].isin([9, 10]).mean() > 0.9
    assert (work["mode"] == "bike").mean() > 0.85
    assert work["distance_km"].between(2, 4).mean() > 0.7
    assert (shopping["sex"] == "female").mean() > 0.95
    assert shopping["hour"].isin([14, 15]).mean() > 0.9
    assert trips["age"].min() >= 25


def test_no_home_or_stop_is_copied_out(fitted):
    survey, city = toy_survey(), fitted[2]
    for table in (city.homes, city.places):
        assert haversine_km(*HERMIT, table["lat"], table["lon"]).min() > 50
        assert table.round(5).merge(survey.round(5), on=["lat", "lon"]).empty
    assert city.homes["residents"].min() >= 2 * 5
    assert city.places["stand_in"].all()


def test_a_bare_survey_fits_a_given_city_and_keeps_its_places(tmp_path, monkeypatch):
    monkeypatch.setattr("trajllm_graph.fitting.calibration.ROUNDS", ((1500, 1.0),))
    survey = toy_survey(300)
    survey["weight"] = np.where(survey["sex"] == "female", 3, 1)
    survey[["person", "activity", "depart_min", "lat", "lon", "weight"]].to_csv(tmp_path / "bare.csv", index=False)
    city = tg.fit("tokyo", diaries=tmp_path / "bare.csv")
    assert city.places is tg.load_city("tokyo").places
    assert {"census", "travel"} <= set(city.borrowed)
    assert "The diaries name no modes, so modes are not fitted." in city.notes
    before, after = (each.parameters("destinations")["distance"] for each in (tg.load_city("tokyo"), city))
    assert after["escort"] == before["escort"]  # the survey has none
    assert after["shopping"] != before["shopping"]
    days = survey.groupby("person").agg(weight=("weight", "first"), stop=("activity", "max"))
    _, stays, _ = simulate_frames(city, Settings(agents=3000, days=1))
    for activity in ("work", "shopping"):
        share = np.average(days["stop"] == activity, weights=days["weight"])
        assert stays.loc[stays["activity"] == activity, "agent_id"].nunique() / 3000 == pytest.approx(share, abs=0.05)


@pytest.fixture(scope="module")
def from_adults_without_positions(tmp_path_factory):
    survey, path = toy_survey(400).drop(columns=["lat", "lon"]), tmp_path_factory.mktemp("fit") / "adults.csv"
    students = survey["household"] % 8 == 0
    survey.loc[students, ["age", "employed"]] = 20, False
    survey.loc[students & (survey["activity"] == "work"), "activity"] = "education"
    survey.to_csv(path, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("trajllm_graph.fitting.calibration.ROUNDS", ((1500, 1.0),))
        return tg.fit("tokyo", diaries=path)


def test_a_survey_without_positions_leaves_distances_and_modes_and_says_so(from_adults_without_positions):
    city, tokyo = from_adults_without_positions, tg.load_city("tokyo")
    assert city.parameters("destinations") == tokyo.parameters("destinations")
    assert "travel" in city.borrowed
    assert "The diaries have no positions, so distances and modes are not fitted." in city.notes


def test_a_survey_of_adults_leaves_the_kinds_of_day_of_children(from_adults_without_positions):
    cities = from_adults_without_positions, tg.load_city("tokyo")
    after, before = (SurveyParameters.of(city).group for city in cities)
    assert "students, weekday" in [group.name for group in after]
    roles = np.array([Role.CHILD, Role.STUDENT])
    children = SimpleNamespace(age=np.array([4, 10]), role=roles, female=np.zeros(2), employed=np.zeros(2))
    new, old = ([groups[i].kinds for i in first_match(groups, children, "weekday")] for groups in (after, before))
    assert new == old


def test_a_census_with_more_workers_than_the_survey_does_not_make_them_work_less(tmp_path, monkeypatch):
    monkeypatch.setattr("trajllm_graph.fitting.calibration.ROUNDS", ((1500, 1.0),))
    survey = toy_survey(300)
    survey.assign(weight=np.where(survey["employed"], 1, 5)).to_csv(tmp_path / "retired.csv", index=False)
    groups = SurveyParameters.of(tg.fit("tokyo", diaries=tmp_path / "retired.csv")).group
    (kinds,) = (group.kinds for group in groups if group.name == "working men, weekday")
    assert kinds.work / sum(vars(kinds).values()) > 0.9


def test_check_ins_alone_make_a_city(real_data):
    city = tg.fit(checkins=real_data / "tokyo_checkins_first_days.csv")
    assert city.timezone == "Asia/Tokyo"
    assert "survey" in city.borrowed
    assert city.parameters("destinations")["physical"] != tg.load_city("tokyo").parameters("destinations")["physical"]


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda survey: survey.head(40), {}, "fitting needs 50"),
        (lambda survey: survey.assign(lat=None, lon=None), {}, "Give --city"),
        (lambda survey: survey.assign(household=1), {}, "No 5 households"),
        (lambda survey: survey, {"timezone": "Mars"}, "Unknown time zone"),
        (lambda survey: survey, {"diaries": None}, "nothing to fit to"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_nothing(tmp_path, spoil, options, message):
    spoil(toy_survey(100)).to_csv(tmp_path / "toy.csv", index=False)
    with pytest.raises(tg.InputError, match=message):
        tg.fit(**{"diaries": tmp_path / "toy.csv", "out": tmp_path / "city"} | options)
    assert [path.name for path in tmp_path.iterdir()] == ["toy.csv"]


def test_a_city_is_never_overwritten(fitted):
    with pytest.raises(tg.InputError, match="already exists"):
        tg.fit(diaries=fitted[0] / "toy.csv", out=fitted[0] / "city")
