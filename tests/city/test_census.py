import numpy as np
import pytest

import trajllm_graph as tg
from tests.city.towns import CASES, build, town
from trajllm_graph.city.census import read_population
from trajllm_graph.errors import InputError
from trajllm_graph.persona.census import Census
from trajllm_graph.randomness import seed_key

AGES = {"from_age": [0, 15, 65], "male": [10, 30, 5], "female": [10, 30, 5]}


def read(tmp_path, text):
    (tmp_path / "census.csv").write_text(text.replace("|", "\n"), encoding="utf-8")
    return read_population(tmp_path / "census.csv")


@pytest.mark.parametrize(
    "text",
    [
        "Age group,Men,Women,Total|All ages,45,45,90|Under 15,10,10,20|15 to 64 years,30,30,60|65 and over,5,5,10",
        "age,population|65+,10|0–14,20|15-64,60|Total,90",
        "age,sex,count|0,M,10|0,F,10|0,Total,20|15,M,20|15,M,10|15,F,30|65,M,5|65,F,5",
        "age,women,total|0-14,10,20|15-64,30,60|65+,5,10",
        "age,sex,count|0-14,total,20|15-64,M,30|15-64,F,30|65+,F,5|65+,total,10",
    ],
)
def test_layouts(tmp_path, text):
    assert read(tmp_path, text) == {"age_sex": AGES}


@pytest.mark.parametrize(
    "column", ["employed|0-14,20,0|15-64,60,45|65+,10,1", "employment rate|0-14,20,|15-64,60,75|65+,10,10"]
)
def test_employment(tmp_path, column):
    employment = read(tmp_path, "age,population," + column)["employment"]
    assert employment == {"from_age": [0, 15, 65], "male": [0, 0.75, 0.1], "female": [0, 0.75, 0.1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,count|0-4,1|9-May,1|20+,1", "line 3.*made a date"),
        ("age,count|0-14,2|0-4,1|5-14,1|15+,5", "overlaps"),
        ("age,count|0-4,2|15+,5", "leaves a gap"),
        ("age,count|0-14,2|15+,-5", "less than 0"),
        ("age,count|0-14,2|15+,0", "no adults"),
        ("age,count,employed|0-14,2,0|15+,5,6", "more people in work"),
        ("age,sex,count|20,x,1", "neither male nor female"),
        ("age,sex,count|0-14,M,1|15+,M,5", "no female figure, and no total"),
        ("age,sex,count|15+,M,5|15+,total,4", "more people of one sex than in total"),
    ],
)
def test_faults(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_city_takes_what_is_given_and_lists_the_rest_as_borrowed(tmp_path):
    (tmp_path / "census.csv").write_text("age,male,female\n20-39,0,10\n40+,0,0\n")
    city = build(tmp_path, town(), population=tmp_path / "census.csv", out=tmp_path / "town")
    assert {"census.employment", "census.industries", "survey"} <= set(city.borrowed)
    assert not {"census", "census.age_sex"} & set(city.borrowed)
    agents = tg.simulate(city=tmp_path / "town", agents=30, days=1, journal=0, out=tmp_path / "run").agents
    assert agents["age"].between(20, 39).all()
    assert set(agents["sex"]) == {"female"}


def people(path):
    census = Census(**tg.load_city("tokyo").parameters("census") | read_population(path))
    return census.draw_people(20_000, seed_key(0, "test"))


def test_an_open_band_reaches_old_age_and_thins_out():
    age = people(CASES / "census-65plus.csv")["age"]
    assert (age >= 65).mean() == pytest.approx(9800 / 56_300, abs=1e-3)
    assert 0.4 < (age[age >= 65] >= 75).mean() < 0.5
    assert age.max() == 94
    assert (np.diff(np.histogram(age, [65, 75, 85, 95])[0]) < 0).all()


def test_a_closed_last_band_is_not_exceeded(tmp_path):
    read(tmp_path, "age,count|0-14,1|15-64,5")
    assert people(tmp_path / "census.csv")["age"].max() == 64


def test_women_are_the_total_less_the_men():
    ages = read_population(CASES / "census-male-total.csv")["age_sex"]
    assert ages == {"from_age": [0, 15, 65], "male": [10, 40, 10], "female": [10, 40, 10]}


def test_the_defaults_are_tokyos_table(real_data):
    census = tg.load_city("tokyo").parameters("census")
    assert read_population(real_data / "tokyo_population.csv") == {
        key: census[key] for key in ("age_sex", "industries")
    }
