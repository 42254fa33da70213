import datetime as dt
from dataclasses import replace

import numpy as np
import opening_hours
import pytest

import trajllm_graph as tg
from tests.city.towns import build, town
from trajllm_graph.city.categories import built_in_categories
from trajllm_graph.city.hours import OpeningHours, is_readable, readable_hours
from trajllm_graph.clock import since_day_start
from trajllm_graph.vocabulary import Category

HOURS = ["Mo-Fr 09:00-12:00,13:00-17:00; PH off", "Fr-Sa 20:00-02:00", "24/7", "ask at the door", "sunrise-sunset"]


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    places = town(len(HOURS)).assign(category="cafe", opening_hours=HOURS)
    return build(tmp_path_factory.mktemp("hours"), places)


def closes(city, place, date, time):
    day = city.day(dt.date.fromisoformat(date))
    minute = day.elapsed(since_day_start(dt.time.fromisoformat(time)))
    end = OpeningHours(city).on(day).closes(np.array([place]), np.array([minute]))[0]
    return day.label(end) if end > minute else None


@pytest.mark.parametrize(
    ("place", "date", "time", "expected"),
    [
        (0, "2025-04-07", "08:59", None),
        (0, "2025-04-07", "09:00", "12:00"),
        (0, "2025-04-07", "12:00", None),
        (0, "2025-04-07", "16:59", "17:00"),
        (0, "2025-05-01", "10:00", None),  # May Day
        (1, "2025-04-11", "23:00", "02:00"),
        (1, "2025-04-13", "23:00", None),
        (1, "2025-10-25", "01:00", "02:00"),
        (2, "2025-03-29", "12:00", "04:00"),  # 23 hours
        (2, "2025-10-25", "12:00", "04:00"),  # 25 hours
        (3, "2025-04-07", "12:00", "23:00"),  # unreadable, so a cafe's usual hours
        (4, "2025-12-15", "17:00", None),
    ],
)
def test_closing_times(city, place, date, time, expected):
    assert closes(city, place, date, time) == expected


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ('"by appointment"', ""),
        ('Mo-Fr "by appointment"', ""),
        ('Mo-Fr 09:00-17:00; Sa,Su "by appointment; ring"', "Mo-Fr 09:00-17:00"),
        ('Mo-Fr 09:00-17:00, Sa "by appointment"', "Mo-Fr 09:00-17:00"),
        ('"call" ; Mo 09:00-17:00 "a; b" || "by appointment"', 'Mo 09:00-17:00 "a; b"'),
        ('24/7 "ring the bell"', '24/7 "ring the bell"'),
        ('09:00-17:00; Su off "rest"', '09:00-17:00; Su off "rest"'),
    ],
)
def test_a_remark_alone_opens_nothing(text, kept):
    assert readable_hours(text) == kept


def test_a_stored_place_by_appointment_keeps_the_usual_hours(city):
    city = replace(city, places=city.places.assign(opening_hours='"by appointment"'))
    assert [closes(city, 0, "2025-04-07", time) for time in ("05:00", "12:00")] == [None, "23:00"]


def test_the_report_counts_unreadable_hours(city):
    assert (city.report["own_hours"], city.report["unreadable_hours"]) == (4, 1)


def test_usual_hours_hold_in_a_country_without_a_calendar(city):
    assert all(is_readable(facts.hours) for facts in built_in_categories().facts.values())
    city = replace(city, country="AQ")
    hours = OpeningHours(city).on(city.day(dt.date(2025, 4, 7)))
    assert hours.usual_closes(np.array([Category.WORKPLACE, Category.BAR]), 0).tolist() == [1440, 0]
    assert hours.usual_closes(np.array([Category.WORKPLACE]), 5000) <= 5000


def test_helsinkis_shops_are_visited_only_in_their_own_hours(real_data, tmp_path):
    city = tg.build_city(real_data / "helsinki.osm.pbf", out=tmp_path / "helsinki")
    stays = tg.simulate(city=tmp_path / "helsinki", agents=150, days=7, journal=0, out=tmp_path / "run").stays
    own = city.places.loc[(city.places["opening_hours"] != "") & (city.category != Category.WORKPLACE)]
    visits = stays.merge(own[["place_id", "opening_hours"]])
    assert (visits["activity"] == "shopping").sum() > 50
    for visit in visits.itertuples():
        start, end = (time.to_pydatetime().replace(tzinfo=None) for time in (visit.start, visit.end))
        spans = opening_hours.OpeningHours(visit.opening_hours, country="FI").intervals(start, end)
        assert {state for _, _, state, _ in spans} == {opening_hours.State.OPEN}, visit
