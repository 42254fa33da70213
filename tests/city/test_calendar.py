import datetime as dt
import shutil
import tomllib
from dataclasses import replace

import holidays
import numpy as np
import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from tests.city.towns import CASES, build, town
from trajllm_graph.analysis.diaries import read_diaries
from trajllm_graph.city.calendar import calendar_at
from trajllm_graph.city.hours import OpeningHours
from trajllm_graph.cli import trajllm
from trajllm_graph.errors import InputError
from trajllm_graph.files import resource
from trajllm_graph.geo import Plane
from trajllm_graph.planners.briefing import day_in_words
from trajllm_graph.vocabulary import Category

CAIRO, LONDON, MELBOURNE, MUNICH = (30.04, 31.24), (51.5, -0.12), (-37.81, 144.96), (48.14, 11.58)
HANOI, BEIJING, TOKYO, PARIS = (21.03, 105.85), (39.9, 116.4), (35.68, 139.71), (48.85, 2.35)
NOON = 8 * 60


def calendar(position):
    return calendar_at(*np.array([position]).T)


def on(date):
    return dt.date.fromisoformat(date)


@pytest.mark.parametrize(
    ("position", "country", "subdivisions"),
    [
        (HANOI, "VN", ()),
        (LONDON, "GB", ("ENG",)),
        ((55.95, -3.19), "GB", ("SCT",)),
        (MELBOURNE, "AU", ("VIC",)),
        (MUNICH, "DE", ("BY",)),
        ((52.52, 13.4), "DE", ("BE",)),
        ((45.46, 9.19), "IT", ("MI",)),
        ((48.58, 7.75), "FR", ("Zone B", "6AE")),
        ((-20.46, -54.62), "BR", ("MS",)),
        ((40.75, -73.99), "US", ()),
        ((30, -40), "", ()),
    ],
)
def test_a_position_gives_the_country_and_subdivision(position, country, subdivisions):
    found = calendar(position)
    assert (found.country, found.subdivisions) == (country, subdivisions)


@pytest.mark.parametrize(
    ("position", "date", "day_type"),
    [
        (CAIRO, "2025-04-11", "sunday"),
        (CAIRO, "2025-04-12", "saturday"),
        (CAIRO, "2025-04-13", "weekday"),
        ((32.08, 34.78), "2025-05-10", "sunday"),  # Tel Aviv's Saturday
        ((35.7, 51.4), "2025-05-08", "saturday"),  # Tehran's Thursday
        (LONDON, "2025-04-21", "sunday"),  # Easter Monday
        (MELBOURNE, "2025-11-04", "sunday"),  # Melbourne Cup
        (HANOI, "2025-09-02", "sunday"),
        (HANOI, "2025-04-14", "weekday"),  # Thailand's Songkran
        (BEIJING, "2025-04-27", "weekday"),  # a working Sunday
        (BEIJING, "2011-12-31", "weekday"),  # for the next year's holiday
        (TOKYO, "2025-01-02", "sunday"),
    ],
)
def test_day_types(position, date, day_type):
    assert calendar(position).day(on(date), "UTC").type == day_type


@pytest.mark.parametrize(
    ("position", "date", "expected"),
    [
        (TOKYO, "2025-08-05", True),
        (TOKYO, "2025-01-06", True),
        (TOKYO, "2025-04-07", False),
        (MUNICH, "2025-07-15", False),  # official: Bavaria breaks up in August
        (MUNICH, "2025-09-10", True),
        (MUNICH, "2090-07-15", True),  # beyond the library
        (PARIS, "2025-02-20", True),
        (MELBOURNE, "2025-01-15", True),
        (MELBOURNE, "2025-08-05", False),
    ],
)
def test_school_breaks(position, date, expected):
    assert calendar(position).day(on(date), "UTC").school_break == expected


def test_every_region_in_the_defaults_is_one_of_the_librarys():
    for country, table in tomllib.loads(resource("data", "calendars.toml").read_text(encoding="utf-8")).items():
        if "regions" in table:
            assert set(table["regions"].values()) <= set(holidays.country_holidays(country).subdivisions)


def test_cairo_rests_on_friday_and_works_on_sunday():
    city = tg.build_city(CASES / "cairo.csv")
    stays = tg.simulate(city, agents=200, days=3, start="2025-04-11", journal=0).stays
    friday, saturday, sunday = stays[stays["activity"] == "work"].groupby("date")["agent_id"].nunique()
    assert friday < saturday < sunday / 1.5
    banks = [OpeningHours(city).on(city.day(on(date))) for date in ("2025-04-11", "2025-04-13")]
    assert [hours.usual_closes(Category.LEGAL_FINANCIAL, NOON) for hours in banks] == [0, 15 * 60]
    assert day_in_words(city.day(on("2025-04-13"))) == "Sunday 2025-04-13, a working day"


def test_tokyos_schools_are_empty_in_august_and_its_pupils_still_go_out():
    run = tg.simulate(agents=300, days=1, start="2025-08-05", journal=0)
    visited = set(run.stays["category"])
    assert "preschool" in visited and not visited & {"school", "college", "vocational_school"}
    pupils = run.agents.query("7 <= age < 15")["agent_id"]
    assert pupils.isin(run.trips["agent_id"]).mean() > 0.5


def test_a_places_own_hours_follow_the_citys_holidays(tmp_path):
    hours = ["Mo-Su 09:00-17:00; PH off", "09:00-17:00; SH off", "09:00-17:00; PH +1 day off"]
    city = build(tmp_path, town(3, Plane(*MELBOURNE)).assign(opening_hours=hours))
    for date, expected in (("2025-11-04", [0, 1, 1]), ("2025-11-05", [1, 1, 1]), ("2025-01-02", [1, 0, 0])):
        assert (OpeningHours(city).on(city.day(on(date))).closes([0, 1, 2], NOON) > 0).tolist() == expected


def test_an_edited_calendar_is_used_and_shown(tmp_path):
    tg.build_city(CASES / "cairo.csv", out=tmp_path / "city")
    (tmp_path / "city" / "calendar.toml").write_text(
        'weekend = ["monday"]\nrest_day = "Monday"\nworking_days = [2025-04-14]\nholidays = {"04-09" = "Fair"}\n'
        "school_breaks = {Harvest = [2025-04-08, 2025-04-09]}"
    )
    days = [tg.load_city(tmp_path / "city").day(dt.date(2025, 4, day)) for day in (7, 8, 9, 11, 14)]
    assert [day.type for day in days] == ["sunday", "weekday", "sunday", "weekday", "weekday"]
    assert [day.school_break for day in days] == [False, True, True, False, False]
    shown = CliRunner().invoke(trajllm, ["city", "show", str(tmp_path / "city")]).output
    assert "the weekend is Monday; no public holidays, and 04-09" in shown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('country = "XX"', "no country 'XX'"),
        ('country = "GB"\nsubdivisions = ["Kent"]', "Unknown subdivision 'Kent'.*ENG"),
        ('weekend = ["Friday"]', "rest_day is Sunday"),
        ('working_days = ["31-12"]', "MM-DD"),
        ('school_breaks = {Summer = ["2025-07-01", "08-31"]}', "both with a year"),
        ("weekends = []", "not a known setting"),
    ],
)
def test_a_wrong_calendar_is_refused(text, message):
    with pytest.raises(InputError, match=f"calendar.toml.*{message}"):
        tg.load_city("tokyo").with_parameters(calendar=text).day(on("2025-04-07"))


def test_without_the_file_a_city_gets_its_calendar_and_a_run_keeps_the_one_it_had(tmp_path):
    tg.save_city(replace(tg.build_city(CASES / "cairo.csv"), country="TH"), tmp_path / "city")
    (tmp_path / "city" / "calendar.toml").unlink()
    city = tg.load_city(tmp_path / "city")
    assert (city.country, city.day(on("2025-04-11")).type) == ("EG", "sunday")
    shutil.copytree(CASES.parent / "run-v1", tmp_path / "run")
    assert tg.load_city(tmp_path / "run" / "city").day(on("2025-07-01")).school_break
    stored = tg.load_run(tmp_path / "run").city
    assert not stored.day(on("2025-07-01")).school_break and stored.day(on("2025-05-01")).holiday


@pytest.mark.parametrize(("column", "days"), [("date", ["2025-04-11", "2025-04-13"]), ("weekday", ["Fri", "Sunday"])])
def test_diaries_follow_the_calendar_of_their_place(tmp_path, column, days):
    rows = [f"{person},home,,30.04,31.24,{day}" for person, day in enumerate(days)]
    (tmp_path / "diaries.csv").write_text("\n".join([f"person,activity,depart,lat,lon,{column}", *rows]))
    assert read_diaries(tmp_path / "diaries.csv")["day_type"].tolist() == ["sunday", "weekday"]
