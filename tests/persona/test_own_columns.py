"""Columns of a user's personas that the simulator does not know."""

import xml.etree.ElementTree as ET

import pandas as pd
import pytest

import trajllm_graph as tg
from trajllm_graph.persona import population

OWN = pd.DataFrame(
    {
        "income": [52000, 0, 31000, 18000],
        "weight": [1.5, None, 0.25, 2.0],
        "postcode": ["0123", "1500", "0042", "9000"],
        "Has car": [True, False, False, True],
        "=note": pd.array(["=1+1", "<b> & co", None, None], "str"),
        "date": ["May", "June", "May", "July"],
        "credit": [700, 650, 810, 590],
    }
)
PEOPLE = pd.DataFrame({"household": list("abac"), "age": [40, 50, 41, 70], "sex": "f"}).join(OWN)
BY_HOUSEHOLD = OWN.iloc[[0, 2, 1, 3]].reset_index(drop=True)


def assert_kept(agents):
    pd.testing.assert_frame_equal(agents.loc[:, "income":], BY_HOUSEHOLD)


@pytest.fixture(scope="module")
def run():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(population, "SHARD_SIZE", 2)
        return tg.simulate(personas=PEOPLE, days=2, journal=0)


def test_they_follow_their_people_through_shards_forks_and_resumes(run, tmp_path):
    assert run.shards == 2
    for each in (run, tg.fork(run, "2025-04-08"), tg.resume(run.save(tmp_path), days=3)):
        assert_kept(each.agents)


def test_a_spreadsheets_decimal_commas_give_the_same(tmp_path):
    PEOPLE.to_csv(tmp_path / "people.csv", sep=";", decimal=",", index=False)
    assert_kept(tg.make_personas(personas=tmp_path / "people.csv"))


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_written_and_exported_personas_read_back_the_same(run, tmp_path, suffix):
    tg.make_personas(personas=PEOPLE, out=tmp_path / f"made{suffix}")
    run.export("csv", tmp_path / f"exported{suffix}", table="agents")
    for path in tmp_path.iterdir():
        assert_kept(tg.make_personas(personas=path))
        assert suffix != ".csv" or (b"'=note" in path.read_bytes() and b"'=1+1" in path.read_bytes())


def test_matsim_gets_them_as_attributes(run, tmp_path):
    person = ET.parse(run.export("matsim", tmp_path / "plans.xml").path).findall("person")[2]
    found = {each.get("name"): (each.get("class"), each.text) for each in person.iter("attribute")}
    assert found["income"] == ("java.lang.Double", "0")
    assert found["=note"] == ("java.lang.String", "<b> & co")
    assert "weight" not in found


def test_a_blank_leaves_a_column_of_truth_values_one():
    people = tg.make_personas(agents=3).assign(member=[True, None, False])
    member = tg.simulate(personas=people, days=1).agents.member
    assert member.astype("boolean").tolist() == [True, pd.NA, False]
