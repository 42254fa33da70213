import numpy as np
import pandas as pd
import pytest

from trajllm_graph.analysis.time_use import GROUPS, USES, read_time_use, score_time_use, time_use_of_run
from trajllm_graph.analysis.time_use_profile import PROFILE, summarise, tokyo_profile
from trajllm_graph.errors import InputError

WORKING_MEN = GROUPS.get_loc(("saturday", "male", True))


def table(tmp_path, minutes=range(0, 1440, 60), day="Saturday"):
    rows = [
        (day, "male", "yes", 400, activity, minute, percent * (minute < 720))
        for activity, percent in (("commute", 4), ("other_travel", 6), ("gardening", 50))
        for minute in minutes
    ]
    columns = ["day", "sex", "employed", "sample", "activity", "minute", "percent"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "time.csv", index=False)
    return tmp_path / "time.csv"


@pytest.mark.parametrize("slot", [0, 15, 16, 34, 50, 95])
def test_shares_are_those_counted_at_the_middle_of_a_slot(week, slot):
    moment = pd.Timestamp("2025-04-12", tz="Asia/Tokyo") + pd.Timedelta(minutes=15 * slot + 7.5)
    men = week.agents.query("sex == 'male' and employed and age >= 15")["agent_id"]
    stays, trips = (each[each["agent_id"].isin(men)] for each in (week.stays, week.trips))
    doing = stays["activity"][(stays["start"] < moment) & (moment < stays["end"])].value_counts()
    doing["travel"] = ((trips["depart"] < moment) & (moment < trips["arrive"])).sum()
    found = time_use_of_run(week.agents, week.stays, week.trips, week.city)
    assert found.people[WORKING_MEN] == len(men)
    assert found.percent[WORKING_MEN, :, slot] == pytest.approx([100 * doing.get(use, 0) / len(men) for use in USES])


def test_the_small_hours_alone_do_not_make_a_day_type(week):
    friday = (week.read(name, dates=week.dates[4:5]) for name in ("stays", "trips"))
    scores = score_time_use(tokyo_profile()[0], time_use_of_run(week.agents, *friday, week.city))
    assert set(scores["day"]) == {"weekday"}


def test_scores_of_a_table_worked_by_hand(tmp_path):
    real = read_time_use(table(tmp_path))
    (row,) = score_time_use(real, type(real)(real.percent * 1.5, real.people)).itertuples()
    assert (row.activity, row.score, row.baseline, row.real_minutes, row.simulated_minutes) == (
        "travel",
        2.5,
        5,
        72,
        108,
    )
    samples = np.random.default_rng(0).binomial(400, 0.1, (2, 20_000)) / 4
    assert row.floor == pytest.approx(abs(samples[0] - samples[1]).mean() / 2, rel=0.03)


@pytest.mark.parametrize(
    ("fault", "message"), [({"minutes": range(0, 600, 60)}, "whole day"), ({"day": "xmas"}, "line 2: day 'xmas'")]
)
def test_a_bad_table_is_refused(tmp_path, fault, message):
    with pytest.raises(InputError, match=message):
        read_time_use(table(tmp_path, **fault))


def test_the_shipped_profile_is_what_its_command_makes(real_data):
    source = real_data / "kanto_time_use_2021.csv"
    assert PROFILE.read_text(encoding="utf-8") == summarise(source)
    assert score_time_use(tokyo_profile()[0], read_time_use(source))["score"].max() < 0.05
