from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from tests.destination.towns import KINDS, crowd, edited, request, town
from trajllm_graph.city.checkins import read_checkins
from trajllm_graph.destination.parameters import Parameters
from trajllm_graph.destination.physical import PhysicalModel
from trajllm_graph.destination.utility import Paper
from trajllm_graph.destination.weights import relative_popularity
from trajllm_graph.errors import InputError
from trajllm_graph.fitting.checkins import fit_checkins
from trajllm_graph.fitting.checkins_choices import Checkins, Weigher
from trajllm_graph.fitting.checkins_likelihood import Likelihood
from trajllm_graph.fitting.checkins_score import score_checkins
from trajllm_graph.memory.visits import Visits
from trajllm_graph.vocabulary import Activity, Category

USERS, DAYS = 150, 25
TRUTH = {
    "decay": 1.8,
    "offset_km": 0.2,
    "anchor_decay": 0.0,
    "repetition": 0.7,
    "return_decay": 0.9,
    "return_weight": 3.0,
}
CITY = town(240, physical=TRUTH, distance={"meal": [1] * 9}, detour={"meal": 0})


@cache
def simulated_checkins():
    """One check-in a day by each user, drawn by the simulator."""
    model, visits, random = PhysicalModel(CITY), Visits(USERS), np.random.default_rng(0)
    users, origin, days = np.arange(USERS), crowd(USERS).origin, []
    for day in range(1, DAYS + 1):
        asked = request(USERS, day, origin, row=users, category=random.choice(KINDS, USERS))
        places = model.sample(asked, visits, day)
        visits.add(users, places, asked.category, day)
        origin, time = CITY.point[places], pd.Timestamp("2024-01-01 12:00") + pd.Timedelta(days=day)
        days.append(CITY.places.iloc[places].assign(user=users, venue_id=places, time=time))
    return pd.concat(days, ignore_index=True).drop(columns="popularity")


def test_the_fit_recovers_the_parameters_that_drew_the_checkins(monkeypatch):
    """Given the true popularity. Visit counts stand in for it less well, as they also reflect a venue's position."""
    table = simulated_checkins()
    true = relative_popularity(CITY.places["popularity"].to_numpy(), CITY.category)[table["venue_id"].unique()]
    monkeypatch.setattr(Checkins, "others_popularity", lambda _, options: true[options.venue])
    found = Parameters.of(fit_checkins(town(), table)).physical
    for name in ("decay", "repetition", "return_decay"):
        assert getattr(found, name) == pytest.approx(TRUTH[name], abs=0.2), name


def test_the_fit_keeps_the_other_tables_and_the_length_of_commutes():
    city = edited(town(2000), visits={"museum": [2] * 13})
    fitted = fit_checkins(city, simulated_checkins(), 'my "file"\n.csv')
    before, after = Parameters.of(city), Parameters.of(fitted)
    assert (after.distance, after.detour, after.openness) == (before.distance, before.detour, before.openness)
    assert after.paper != before.paper
    assert set(after.visits) == {"default", "cafe", "grocery", "school"}
    assert after.fitted_on["physical"] == 'my "file"\n.csv'
    assert "destinations" not in fitted.borrowed
    asked = request(4000, origin=crowd(4000).origin, activity=Activity.EDUCATION, category=Category.SCHOOL)
    km = [np.abs(city.point[PhysicalModel(each).sample(asked)] - asked.origin).mean() for each in (city, fitted)]
    assert km[1] == pytest.approx(km[0], rel=0.15)


@pytest.mark.parametrize("preset", ["physical", "paper"])
def test_scoring_weighs_venues_as_the_simulator_does(preset):
    table = simulated_checkins()
    data, last = Checkins(table), len(table) - 1
    options = next(data.options(np.array([last])))
    weight = Weigher(data, options).weights(getattr(Parameters.of(CITY), preset))

    venues = table.drop_duplicates("venue_id")
    city = replace(CITY, places=venues.assign(popularity=data.visits))
    visits, own = Visits(1), data.venue[data.user == data.user[last]][:-1]
    for day, venue in enumerate(own[:, None], 1):
        visits.add(np.array([0]), venue, city.category[venue], day)
    asked = request(1, origin=city.point[own[-1]], category=city.category[data.venue[last]])
    places, probabilities = PhysicalModel(city, preset).probabilities(asked, visits, DAYS)
    assert options.count.any()
    assert (places == options.venue).all()
    assert probabilities == pytest.approx(weight / weight.sum(), rel=1e-4)


def test_a_choice_sees_nothing_from_its_own_day_or_later():
    table = simulated_checkins()
    cut, split = USERS * 20, table["time"].iloc[USERS * 15]
    shuffled = table.assign(user=np.append(table["user"][:cut], table["user"][cut:].sample(frac=1, random_state=0)))
    weights = []
    for each in (table, shuffled):
        data = Checkins(each, split)
        options = next(data.options(np.arange(cut - USERS, cut)))
        weights.append(Weigher(data, options).weights(Parameters.of(CITY).physical))
    assert (weights[0] == weights[1]).all()
    assert data.visits.sum() == USERS * 15
    assert options.days_ago[options.count > 0].min() == 1


def test_scores_rank_the_true_form_first():
    score = score_checkins(simulated_checkins().sample(frac=1, random_state=0))
    models = score["models"]
    assert score["perplexity"] == min(model["perplexity"] for model in models.values())
    assert models["uniform"]["top1"] == pytest.approx(1 / models["uniform"]["perplexity"], rel=0.05)
    assert score["scored"] == score["destinations_only"]["scored"] > 500


def test_categories_that_mean_nothing_to_us_still_fit_and_score():
    table = simulated_checkins().head(USERS * 8)
    table = table.assign(category=pd.factorize(table["category"])[0].astype(str))
    assert Parameters.of(fit_checkins(town(), table)).physical.decay > 1.4
    assert score_checkins(table)["destinations_only"] == {"scored": 0, "models": {}}


@pytest.mark.parametrize("rows", [0, 10, USERS])
@pytest.mark.parametrize("job", [score_checkins, lambda table: fit_checkins(town(), table)])
def test_too_few_choices_are_refused(job, rows):
    with pytest.raises(InputError, match="Too few usable check-ins"):
        job(simulated_checkins().head(rows))


def test_new_york_is_predicted_within_the_targets(real_data):
    score = score_checkins(read_checkins(real_data / "nyc_checkins.csv.gz"))
    assert score["perplexity"] <= 5.5
    assert score["top1"] >= 0.56
    assert score["models"]["physical_without_same_spot"]["perplexity"] <= 5.5
    assert score["models"]["uniform"]["perplexity"] == pytest.approx(154.9, abs=0.05)


def test_a_few_days_of_tokyo_beat_the_baselines_and_keep_popularity(real_data):
    checkins = read_checkins(real_data / "tokyo_checkins_first_days.csv")
    score = score_checkins(checkins)
    assert score["perplexity"] == min(model["perplexity"] for model in score["models"].values())
    assert Parameters.of(fit_checkins(town(), checkins)).physical.size_exponent > 0.5


def test_the_size_of_the_blocks_does_not_change_a_fit(monkeypatch):
    data, fits = Checkins(simulated_checkins()), []
    for size in (10**9, 1000):
        monkeypatch.setattr("trajllm_graph.fitting.checkins_likelihood._OPTIONS_AT_ONCE", size)
        fits.append(Likelihood(data, np.flatnonzero(data.is_choice), most=200).fit(Paper))
    assert dict(fits[1]) == pytest.approx(dict(fits[0]))
