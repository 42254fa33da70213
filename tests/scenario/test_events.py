import datetime as dt

import pytest

import trajllm_graph as tg
from trajllm_graph.scenario.events import load_scenario


def load(tmp_path, text):
    (tmp_path / "scenario.toml").write_text(f"[[event]]\n{text}")
    return load_scenario(tmp_path / "scenario.toml")


def test_loose_spellings_mean_the_same(tmp_path):
    clean = load(tmp_path, 'from = 2025-04-09\nclose = ["casual_dining"]\nstop = ["transit"]')
    assert load(tmp_path, 'From = "2025/4/9"\nCLOSE = "Casual Dining"\nstop = "Transit"') == clean
    assert load_scenario(clean.as_json()) == clean


def test_hours_past_four_run_into_the_next_day(tmp_path):
    event = load(tmp_path, 'from = 2025-04-09\nto = 2025-04-10\nhours = "21:00-05:00"\ncurfew = true').events[0]
    spans = [event.spans(dt.date(2025, 4, day)) for day in range(8, 13)]
    assert spans == [[], [(1020, 1440)], [(0, 60), (1020, 1440)], [(0, 60)], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from = 2025-04-09\nto = 2025-04-01", "is before"),
        ('from = "09/04/2025"', "YYYY-MM-DD"),
        ("from = 2025-04-09\nclosed = []", "closed.* not a known"),
        ('from = 2025-04-09\nhours = "9pm"', "24-hour clock"),
        ("curfew = true", "event 1 from"),
        ("from = 2025-04-09\nclose = []", "event 1 does nothing"),
        ("from = ", "not valid TOML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(tg.InputError, match=message):
        load(tmp_path, text)


def test_a_category_that_the_city_lacks_is_named_before_a_folder_is_made(tmp_path):
    with pytest.raises(tg.InputError, match=r"event 1.*Did you mean 'restaurant'"):
        tg.simulate(scenario=load(tmp_path, 'from = 2025-04-09\nclose = ["resturant"]'), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def closure(hours):
    return {"event": [{"from": "2025-04-08", "hours": hours, "close": "all"}]}


@pytest.mark.parametrize(
    "hours", ["9-5", "9:00-5:00", "09:00-5:30", "9 to 5", "10-10", "12-2", "6-9", "6-9pm", "9am-5"]
)
def test_hours_that_could_be_either_side_of_noon_are_refused(hours):
    with pytest.raises(tg.InputError, match="before or after noon"):
        load_scenario(closure(hours))


@pytest.mark.parametrize(
    ("hours", "start", "end"),
    [
        *[(hours, 9, 17) for hours in ("9-17", "09:00-17:00", "9am-5pm", "9:00 A.M. to 5 P.M.")],
        *[(hours, 22, 29) for hours in ("22-5", "22:00-05:00", "10pm-5am")],
        ("9:00-12:00", 9, 12),
        ("12pm-12am", 12, 24),
        ("09:00-05:00", 9, 29),
    ],
)
def test_clear_hours_are_read(hours, start, end):
    (event,) = load_scenario(closure(hours)).events
    spans = event.spans(dt.date(2025, 4, 9))
    assert (spans[-1][0], sum(last - first for first, last in spans)) == ((start - 4) * 60, (end - start) * 60)


@pytest.mark.parametrize("text", ["", "# [[event]]\n", "event = []"])
def test_an_empty_scenario_is_refused(tmp_path, text):
    (tmp_path / "empty.toml").write_text(text)
    with pytest.raises(tg.InputError, match=r"empty\.toml (has no events|is empty)"):
        tg.simulate(scenario=tmp_path / "empty.toml")


def test_an_area_in_another_city_is_refused():
    event = {"from": "2025-04-09", "curfew": True, "area": {"lat": 60.17, "lon": 24.94, "radius_km": 5}}
    with pytest.raises(tg.InputError, match="another city"):
        tg.simulate(scenario={"event": [event]})
