import pytest

import trajllm_graph as tg
from tests.invariants import assert_feasible


@pytest.fixture(scope="module")
def run():
    return tg.simulate(agents=1500, days=7, seed=4, journal=0)


@pytest.fixture(scope="module")
def joint(run):
    stays = run.stays.dropna(subset="joint_id").merge(run.agents, on="agent_id")
    return stays.groupby("joint_id").agg(
        date=("date", "first"),
        category=("category", "first"),
        activity=("activity", "first"),
        households=("household_id", "nunique"),
        youngest=("age", "min"),
        oldest=("age", "max"),
        colleagues=("work_id", lambda ids: ids.notna().all() and ids.nunique() == 1),
    )


def test_joint_plans_are_feasible(run):
    assert_feasible(run)


def test_every_preschool_day_has_a_drop_off_and_a_pick_up(run, joint):
    small = run.agents.agent_id[run.agents.age < 7]
    days = run.stays[run.stays.agent_id.isin(small) & (run.stays.category == "preschool")].groupby(["agent_id", "date"])
    assert len(days) > 2 * len(small)
    assert (days.joint_id.nunique() == 2).all()
    assert (joint.oldest[joint.category == "preschool"] >= 18).all()


def test_real_escorts_replace_drafted_ones(run):
    families = run.agents.groupby("household_id").age.transform("min") < 7
    escorts = run.stays[run.stays.agent_id.isin(run.agents.agent_id[families]) & (run.stays.activity == "escort")]
    assert len(escorts) > 100
    assert escorts.joint_id.notna().mean() > 0.98  # the rest wait at the gate for an appointment


def test_households_go_out_together_most_at_weekends(joint):
    outings = joint[(joint.households == 1) & (joint.category != "preschool")]
    weekend = outings.date.map(lambda date: date.weekday() >= 5)
    assert (outings.activity == "meal").any()
    assert weekend.sum() / 2 > 1.5 * (~weekend).sum() / 5


def test_friends_and_colleagues_meet(joint):
    meetings = joint[joint.households == 2]
    assert meetings.colleagues.any()
    assert (~meetings.colleagues).sum() > 50


def test_a_meeting_enters_both_memories_by_name(run, joint):
    meeting = joint[joint.households == 2].index[-1]
    pair = run.stays.agent_id[run.stays.joint_id == meeting].tolist()
    for one, other in (pair, pair[::-1]):
        assert run.memories(one).text.str.contains(run.agents.name[other], regex=False).any()
