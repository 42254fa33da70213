import tomllib

import numpy as np
import pandas as pd
import pytest

from trajllm_graph.analysis.stops import SURVEY_ACTIVITIES
from trajllm_graph.city.folder import load_city
from trajllm_graph.fitting.chains import fit_chains
from trajllm_graph.fitting.parameter_text import parameter_text
from trajllm_graph.fitting.respondents import respondents_of
from trajllm_graph.survey.chains import chain_text, parse_chain
from trajllm_graph.survey.parameters import SurveyParameters
from trajllm_graph.survey.pattern import Kind


def respondents(*days):
    """Each day is written like "home:480 work:1020:5 home": activity, minute of leaving, and km north."""
    rows = []
    for day, text in enumerate(days):
        for activity, minute, km, *_ in ([*stop.split(":"), 0, 0] for stop in text.split()):
            rows.append((day, day, activity, float(minute) or np.nan, float(km) / 111, 0.0, 1.0))
    stops = pd.DataFrame(rows, columns=["day", "household", "activity", "depart_min", "lat", "lon", "weight"])
    return respondents_of(stops.assign(activity=pd.Categorical(stops["activity"], SURVEY_ACTIVITIES)))


@pytest.mark.parametrize(
    ("day", "kind", "chain"),
    [
        ("home", Kind.HOME, ""),
        ("home:600 home", Kind.HOME, ""),
        ("home:480 work:720:5 leisure:780:5 work:1020:5.2 home", Kind.WORK, "work leisure work"),
        ("home:480 work:540:9 work:1020:5 home", Kind.WORK, "work_call work"),
        ("home:480 work:900:5 education:1020:2 home", Kind.WORK, "work study_visit"),
        ("home:1200 work", Kind.NIGHT_SHIFT, ""),
        ("work:400:5 home:900 shopping:940:1 home", Kind.OUT, "shopping"),
        ("home:480 education:900:1 leisure", Kind.EDUCATION, "education leisure"),
        (
            " ".join(f"home:{500 + n} errand:{501 + n}:1" for n in range(9)) + " home",
            Kind.OUT,
            "errand home " * 5 + "errand",
        ),
    ],
)
def test_a_diary_becomes_a_kind_and_a_chain(day, kind, chain):
    (found,) = (days := respondents(day)).chain
    assert (days.kind[0], chain_text(found)) == (kind, chain)


def test_common_chains_are_counted_and_rare_ones_are_replaced_by_as_many_of_their_length():
    rng = np.random.default_rng(0)
    rare = [rng.choice(["shopping", "errand", "leisure"], 7) for _ in range(40)]
    long_days = [f"home:500 {' '.join(f'{stop}:600:1' for stop in stops)} home" for stops in rare]
    chains = fit_chains(respondents(*["home:480 work:1020:5 home"] * 60, *long_days))
    assert chains.pop("work") == pytest.approx(60)
    assert {len(parse_chain(text)) for text in chains} == {7}
    assert sum(weight for text, weight in chains.items() if text in map(" ".join, rare)) < 5


def test_parameters_survive_being_written_and_are_explained():
    parameters = SurveyParameters.of(load_city("tokyo"))
    text = parameter_text(parameters, "A heading")
    assert SurveyParameters.model_validate(tomllib.loads(text)) == parameters
    assert "# By the stop that is left.\n[timing.length_by_stay]" in text
