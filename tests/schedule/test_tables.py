"""The helpers with which a plugin edits a table of plans."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trajllm_graph as tg
from tests.invariants import assert_same_tables
from tests.shards import first_shard
from trajllm_graph.clock import ordinary_labels
from trajllm_graph.settings import Settings


def by_minute(plans, agent):
    own = plans[plans.agent_id == agent]
    return np.repeat((own.activity + own.category).to_numpy(), own.minutes)


@pytest.mark.parametrize("seed", range(5))
def test_new_entries_take_their_own_minutes_and_no_others(seed):
    rng, today = np.random.default_rng(seed), first_shard(Settings(agents=6, seed=seed)).today()
    plans, (start, until) = today.table(today.survey_draft), np.sort(rng.choice(1441, (2, 9), replace=False), axis=0)
    start[0], until[1] = 0, 1440
    times = {"start": ordinary_labels()[start], "until": ordinary_labels()[until]}
    entries = pd.DataFrame({"agent_id": rng.integers(0, 5, 9), "activity": list("abcdefghi"), "category": "", **times})
    edited = tg.with_entries(plans, entries)
    for agent in range(6):
        expected = by_minute(plans, agent)
        for i in np.flatnonzero(entries.agent_id == agent):
            expected[start[i] : until[i]] = entries.activity[i]
        assert by_minute(edited, agent).tolist() == expected.tolist()
    assert tg.with_entries(plans, entries[:0]).astype(str).equals(plans.astype(str))


def test_a_time_is_moved_over_midnight_and_never_out_of_the_day():
    moved = tg.shifted(["23:45", "04:30", "03:30", "04:00", "04:00"], [30, -60, 60, -60, 60])
    assert moved.tolist() == ["00:15", "04:00", "04:00", "03:00", "05:00"]


@pytest.mark.parametrize("timezone", ["Europe/Helsinki", "Europe/Berlin"])
@pytest.mark.parametrize("start", [dt.date(2025, 3, 29), dt.date(2025, 10, 25)])
def test_a_table_goes_there_and_back_when_the_clocks_change(start, timezone):
    def same(table, today):
        return table

    city, options = replace(tg.load_city("tokyo"), timezone=timezone), {"agents": 600, "days": 1, "start": start}
    run = tg.simulate(city, **options, planner=same, nodes=[tg.Node(same, "choose_activity")])
    assert_same_tables(run, tg.simulate(city, **options))
