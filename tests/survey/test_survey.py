import datetime as dt
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.survey.crowd import crowd, no_history
from trajllm_graph.city.folder import load_city
from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.errors import InputError
from trajllm_graph.survey import SurveyModel
from trajllm_graph.vocabulary import NOWHERE, PLACES_FOR, SCHOOLS, TRAITS, Activity, Category, Role

MONDAY = dt.date(2025, 4, 7)
TOKYO = load_city("tokyo")
PLANNER = SurveyModel(TOKYO)
PEOPLE = crowd(TOKYO, 6000)
WORKERS = PEOPLE[np.flatnonzero(PEOPLE.employed)]


def draft(people=PEOPLE, date=MONDAY, planner=PLANNER, history=None):
    return planner.draft(people, TOKYO.day(date), history or no_history(len(people)))


def minutes(schedule, where):
    return ((schedule.until - schedule.begins) * where).sum(axis=1)


def at_work(schedule):
    return (schedule.category == Category.WORKPLACE).any(axis=1)


def visits(schedule, *categories):
    return (np.isin(schedule.category, categories) & (schedule.until > schedule.begins)).sum(axis=1)


def outings(schedule):
    return visits(schedule, *range(Category.RESTAURANT, len(Category)))


def wakes(schedule):
    return schedule.until[:, 0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    date=st.sampled_from([dt.date(2025, 3, 8), dt.date(2025, 11, 1)]) | st.dates(MONDAY, dt.date(2026, 4, 7)),
    missing=st.sets(st.sampled_from(Category.labels()[Category.RESTAURANT :])),
)
def test_every_draft_is_a_possible_day(seed, date, missing):
    places = TOKYO.places.iloc[::20]
    city = replace(TOKYO, timezone="America/New_York", places=places[~places["category"].isin(missing)])
    people, history, day, rng = crowd(city, 400, seed), no_history(400), city.day(date), np.random.default_rng(seed)
    people.listed &= rng.integers(0, 2 ** len(Category), people.listed.shape)
    people.work[::7], people.school[::7] = NOWHERE, NOWHERE
    history.at_work = (people.work >= 0) & (rng.random(400) < 0.2)
    schedule = SurveyModel(city).draft(people, day, history)

    assert (schedule.until[:, -2] == day.length).all()
    assert ((schedule.until > schedule.begins) | (schedule.begins == day.length)).all()
    assert ((schedule.activity[:, -1] == Activity.SLEEP) | (schedule.category[:, -1] == Category.WORKPLACE)).all()
    assert ((schedule.category[:, 0] == Category.WORKPLACE) == history.at_work).all()
    assert not at_work(schedule)[people.work < 0].any()
    pairs = set(zip(schedule.activity.flat, schedule.category.flat, strict=True))
    assert all(category in PLACES_FOR[activity] for activity, category in pairs)
    own_school = np.isin(schedule.category, SCHOOLS) & (schedule.activity == Activity.EDUCATION)
    assert not own_school[people.school < 0].any()
    row, entry = np.nonzero((schedule.category > Category.WORKPLACE) & ~own_school)
    category, begins = schedule.category[row, entry], schedule.begins[row, entry]
    assert np.isin(category, city.category).all()
    assert (people.listed[row, schedule.activity[row, entry]] >> category & 1).all()
    assert city.categories.of_age(people.age)[row, category].all()
    assert (OpeningHours(city).on(day).usual_closes(category, begins) > begins).all()


@pytest.mark.parametrize("rows", [slice(0, 0), slice(17, 18), slice(5, 900, 3)])
def test_a_draft_does_not_depend_on_who_else_is_drafted(rows):
    np.testing.assert_equal(vars(draft(PEOPLE[rows])), vars(draft()[rows]))


def test_a_city_has_every_kind_of_day():
    schedule = draft()
    works_at_home = minutes(schedule, (schedule.activity == Activity.WORK) & ~schedule.away) > 240
    shares = {
        "early risers": (wakes(schedule) < 90).mean(),
        "night shifts": (schedule.category[:, -1] == Category.WORKPLACE).mean(),
        "work at home": works_at_home.mean(),
        "days at home": (~schedule.away.any(axis=1)).mean(),
        "up past midnight": ((schedule.activity == Activity.HOME) & (schedule.until > 20 * 60)).any(axis=1).mean(),
        "out past midnight": ((schedule.category > Category.WORKPLACE) & (schedule.until > 20 * 60)).any(axis=1).mean(),
    }
    assert all(0.001 < share < 0.4 for share in shares.values()), shares


def test_weekends_and_holidays_are_days_off():
    monday, sunday, holiday = (at_work(draft(WORKERS, dt.date(2025, 5, day))).mean() for day in (12, 11, 5))
    assert monday > 0.6
    assert holiday == pytest.approx(sunday, abs=0.04)
    assert sunday < 0.3


def test_a_night_shift_is_followed_by_sleep_and_often_by_another():
    history = no_history(len(WORKERS))
    history.at_work = draft(WORKERS).category[:, -1] == Category.WORKPLACE
    after = draft(WORKERS, MONDAY + dt.timedelta(1), history=history)[np.flatnonzero(history.at_work)]
    assert np.median(minutes(after, after.activity == Activity.SLEEP)) > 300
    assert (after.category[:, -1] == Category.WORKPLACE).mean() > 0.5


def test_habits_make_days_alike_and_leave_the_population_as_it_was():
    def two_mornings(planner):
        return [wakes(draft(WORKERS, MONDAY + dt.timedelta(n), planner)) for n in (0, 1)]

    habitual, independent = two_mornings(PLANNER), two_mornings(SurveyModel(TOKYO, habits=False))
    assert np.corrcoef(habitual)[0, 1] > 0.6 > 0.25 > np.corrcoef(independent)[0, 1]
    quantiles = [0.1, 0.5, 0.9]
    np.testing.assert_allclose(np.quantile(habitual, quantiles), np.quantile(independent, quantiles), atol=12)


def test_yesterdays_haircut_is_not_repeated():
    history = no_history(len(PEOPLE))
    history.last_day[:, Category.BEAUTY] = MONDAY.toordinal() - 1
    assert visits(draft(history=history), Category.BEAUTY).sum() < 0.25 * visits(draft(), Category.BEAUTY).sum()


@pytest.mark.parametrize(
    ("trait", "measure", "more"),
    [
        ("extraversion", outings, True),
        ("extraversion", lambda schedule: visits(schedule, Category.BAR), True),
        ("neuroticism", outings, False),
        ("conscientiousness", wakes, False),
        ("openness", lambda schedule: visits(schedule, Category.MUSEUM, Category.ARTS), True),
    ],
)
def test_traits_change_behaviour(trait, measure, more):
    def mean_at(score):
        traits = PEOPLE.traits.copy()
        traits[:, TRAITS.index(trait)] = score
        return measure(draft(replace(PEOPLE, traits=traits))).mean()

    low, high = mean_at(-1), mean_at(1)
    assert (high / low if more else low / high) > 1.2


def test_pupils_go_to_school_in_the_morning_and_to_bed_in_the_evening():
    schedule = draft(PEOPLE[np.flatnonzero((PEOPLE.role == Role.STUDENT) & (PEOPLE.age < 15))])
    leaves = schedule.begins[(schedule.category == Category.SCHOOL) & (schedule.activity == Activity.EDUCATION)]
    assert ((leaves > 150) & (leaves < 300)).sum() > 0.85 * len(schedule)
    assert np.median(minutes(schedule, schedule.activity == Activity.SLEEP)) > 8 * 60


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[chains]\n", '[chains]\n"work shoping" = 1\n', "Did you mean 'shopping'"),
        ("[chains]\n", '[chains]\n"work home" = 1\n', "not begin or end with home"),
        ('roles = ["child"]', 'roles = ["kid"]', "group 1 roles 1: Unknown role 'kid'"),
        ("education = 70", "education = -70", "group 1 kinds education"),
        ("education = 70, home = 12, out = 18", "", "needs a weight above 0"),
        ("wake = [", "wake = [1, ", "sleep 1 wake.*at most 48"),
        ('category = "restaurant"', 'category = "gym"', "a stop for meal cannot be at"),
        ("slack = ", "slak = 1\nslack = ", "slak' is not a known setting"),
        ('"work, unbroken"', '"work, unbrokn"', "Did you mean 'work, unbroken'"),
    ],
)
def test_a_mistake_in_the_parameters_is_named(old, new, message):
    city = TOKYO.with_parameters(survey=TOKYO.parameter_files["survey"].replace(old, new, 1))
    with pytest.raises(InputError, match=f"survey.toml.*{message}"):
        SurveyModel(city)
