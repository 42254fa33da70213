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
    event = load(tmp_path, 'from = 2025-04-09\nto = 2025-04-10\nhours = "21:00-05:00"').events[0]
    spans = [event.spans(dt.date(2025, 4, day)) for day in range(8, 13)]
    assert spans == [[], [(1020, 1440)], [(0, 60), (1020, 1440)], [(0, 60)], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('from = 2025-04-09\nclose = ["resturant"]', "Did you mean 'restaurant'"),
        ("from = 2025-04-09\nto = 2025-04-01", "is before"),
        ('from = "09/04/2025"', "YYYY-MM-DD"),
        ("from = 2025-04-09\nclosed = []", "closed.* not a known"),
        ('from = 2025-04-09\nhours = "9pm"', "24-hour clock"),
        ("curfew = true", "event 1 from"),
        ("from = ", "not valid TOML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(tg.InputError, match=message):
        load(tmp_path, text)


def test_an_area_in_another_city_is_refused():
    event = {"from": "2025-04-09", "curfew": True, "area": {"lat": 60.17, "lon": 24.94, "radius_km": 5}}
    with pytest.raises(tg.InputError, match="another city"):
        tg.simulate(scenario={"event": [event]})
