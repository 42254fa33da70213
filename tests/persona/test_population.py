import numpy as np
import pandas as pd
import pytest

import trajllm_graph as tg
from tests.invariants import assert_feasible, assert_same_tables
from trajllm_graph.geo import haversine_km
from trajllm_graph.persona.census import Census
from trajllm_graph.persona.population import shard_edges


@pytest.fixture(scope="module")
def agents():
    return tg.make_personas(agents=8000, seed=1)


@pytest.fixture(scope="module")
def census():
    return Census.of(tg.load_city("tokyo"))


def test_age_and_sex_match_the_census(agents, census):
    table = census.age_sex
    for sex in ("male", "female"):
        counts = np.histogram(agents.age[agents.sex == sex], [*table.from_age, 200])[0]
        expected = np.array(getattr(table, sex)) / sum(table.male + table.female) * len(agents)
        assert np.abs(counts - expected).max() <= 2  # one for each shard


def test_employment_and_industry_match_the_census(agents, census):
    assert abs(agents.employed.sum() - census.employment.at(agents.age, agents.sex == "female").sum()) <= 2
    weights = pd.Series(census.industries)
    expected = weights / weights.sum() * agents.employed.sum()
    assert (agents.industry.value_counts().reindex(weights.index, fill_value=0) - expected).abs().max() <= 2


def test_households_are_plausible(agents):
    households = agents.groupby("household_id")
    assert 1.8 < households.size().mean() < 2.2
    assert 0.4 < (households.size() == 1).mean() < 0.6
    assert (households.age.max() >= 18).all()
    assert (households[["home_lat", "home_lon"]].nunique() == 1).all(axis=None)
    gap = (households.age.transform("max") - agents.age)[agents.age < 18]
    assert gap.between(18, 55).mean() > 0.97


def test_anchors_are_at_realistic_distances(agents):
    places = tg.load_city("tokyo").places.set_index("place_id")

    def median_km(people, column):
        there = places.loc[people[column]]
        return np.median(haversine_km(people.home_lat, people.home_lon, there.lat, there.lon))

    assert median_km(agents[agents.age < 7], "school_id") < 1.5
    assert 4 < median_km(agents[agents.employed], "work_id") < 15
    assert agents.work_id.notna().equals(agents.employed)


def test_lists_differ_and_suit_the_age(agents):
    assert agents.leisure_places.nunique() > 100
    assert not agents.meal_places[agents.age < 18].str.contains("bar").any()


def test_shards_hold_whole_households():
    household = np.arange(12_000) // 7
    edges = shard_edges(len(household), household)
    assert len(edges) == 4
    assert all(household[edge] != household[edge - 1] for edge in edges[1:-1])


@pytest.mark.parametrize("name", ["people.csv", "people.parquet"])
def test_written_personas_give_the_same_run(week, tmp_path, name):
    tg.make_personas(agents=300, out=tmp_path / name)
    assert_same_tables(week, tg.simulate(personas=tmp_path / name, journal=0))


def test_edits_are_obeyed():
    people = tg.make_personas(agents=60).assign(shopping_places="Other shop", name="=SUM(A1)")
    run = tg.simulate(personas=people, days=3, journal=0)
    assert set(run.stays.category[run.stays.activity == "shopping"]) == {"other_shop"}
    assert (run.agents.name == "=SUM(A1)").all()


def test_age_and_sex_are_enough(tmp_path):
    (tmp_path / "few.csv").write_text(
        "My family\n\nHousehold;Age;Gender;Employed\nA;40;F.;yes\nB;70;\uff2d;\nA;3;m;\n", "utf-8"
    )
    run = tg.simulate(personas=tmp_path / "few.csv", days=3, journal=0)
    assert_feasible(run)
    assert run.agents[["household_id", "age"]].to_numpy().tolist() == [[0, 40], [0, 3], [1, 70]]
    assert run.agents.role[:2].tolist() == ["worker", "child"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"age": 3}, "nobody of 18 or over"),
        ({"age": -1}, "less than 0"),
        ({"role": "retired", "employed": True}, "contradicts the role"),
        ({"work_id": "nowhere"}, "is no workplace"),
        ({"meal_places": "cafe, spaceport"}, "names something other"),
        ({"home_lat": 10, "home_lon": 10}, "far outside"),
    ],
)
def test_bad_personas_are_named(row, message):
    with pytest.raises(tg.InputError, match=message):
        tg.simulate(personas=pd.DataFrame([{"age": 40, "sex": "female"} | row]))


def test_a_school_must_fit_the_age(agents):
    college = agents.school_id[(agents.age >= 18)].dropna().iloc[0]
    family = pd.DataFrame({"household": 1, "age": [30, 3], "sex": "f", "school_id": [None, college]})
    with pytest.raises(tg.InputError, match=r"row 2: .* does not fit the age"):
        tg.simulate(personas=family)


def test_a_given_workplace_or_school_settles_a_blank_role(agents):
    work, college = agents.work_id.dropna().iloc[0], agents.school_id[agents.age >= 18].dropna().iloc[0]
    given = pd.DataFrame({"age": 90, "sex": "f", "work_id": [work, None], "school_id": [None, college]})
    made = tg.simulate(personas=given, days=1, journal=0).agents
    assert (made.role.tolist(), made.work_id[0], made.school_id[1]) == (["worker", "student"], work, college)


def test_a_new_role_replaces_the_old_one_as_occupation():
    given = pd.DataFrame({"age": 30, "sex": "f", "role": ["worker", "homemaker"], "occupation": "student"})
    assert "student" not in set(tg.simulate(personas=given, days=1, journal=0).agents.occupation)
