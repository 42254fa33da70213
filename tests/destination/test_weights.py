"""The model's probabilities against the equations, written out place by place."""

import math

import numpy as np
import pytest
from scipy.stats import rankdata

from tests.destination.towns import TODAY, edited, history, request, town, with_new
from trajllm_graph.destination.physical import PhysicalModel
from trajllm_graph.destination.utility import TOP_SHARES, visit_quantiles
from trajllm_graph.errors import InputError
from trajllm_graph.geo import distance_band
from trajllm_graph.memory.visits import Visits
from trajllm_graph.vocabulary import Activity, Category

CITY = town()
CAFES = np.flatnonzero(CITY.category == Category.CAFE)
VISITS = history(CITY, 1, 14)
POPULARITY = CITY.places["popularity"].to_numpy()[CAFES]


def law(city, preset, asked, visits=VISITS, **options):
    places, probabilities = PhysicalModel(city, preset, **options).probabilities(asked, visits, TODAY)
    return np.bincount(places, probabilities, len(city.places))


def impedance(km, p):
    return (km + p["offset_km"]) ** -p["decay"] * math.exp(-km / p["cutoff_km"])


def test_paper_is_equations_2_to_7():
    p, origin, counts = CITY.parameters("destinations")["paper"], 1 - 2j, VISITS.count(0, CAFES)
    assert len(set(counts)) > 2
    attraction = POPULARITY / POPULARITY.mean() + p["smoothing"]
    spatial = attraction * [impedance(abs(point - origin), p) for point in CITY.point[CAFES]]
    adjusted = np.interp(1 - rankdata(counts) / len(CAFES), TOP_SHARES, visit_quantiles(POPULARITY)) * (counts > 0)
    frequency = (1 - p["noise"]) * adjusted / adjusted.sum() + p["noise"] / len(CAFES)
    found = law(CITY, "paper", request(1, origin=origin, next_anchor=5j, openness=2.0))
    assert found[CAFES] == pytest.approx(spatial * frequency / (spatial * frequency).sum())


def test_physical_is_the_documented_form():
    values, origin, next_anchor = CITY.parameters("destinations"), CITY.point[CAFES[0]], 3 + 1j
    p, (_, known) = values["physical"], VISITS.known(np.array([0]), np.array([Category.CAFE]))
    habits, weights = dict(zip(known.place, zip(known.count, TODAY - known.day, strict=True), strict=True)), []
    for place, visits in zip(CAFES, POPULARITY, strict=True):
        km, to_go = abs(CITY.point[place] - origin), abs(CITY.point[place] - next_anchor)
        attraction = (visits / POPULARITY.mean() + p["smoothing"]) ** p["size_exponent"] / len(CAFES) ** p["crowding"]
        explore = math.exp(values["openness"] * 1.5) * attraction * impedance(km, p) / (1 + to_go) ** p["anchor_decay"]
        count, days = habits.get(place, (0, 0))
        habit = p["return_weight"] * count ** p["repetition"] / (1 + days / p["forgetting_days"]) ** p["forgetting"]
        factor = values["distance"]["meal"][distance_band(km)] / (1 + to_go) ** values["detour"]["meal"]
        spot = p["same_spot"] if km == 0 else 1
        weights.append((explore + habit / (km + p["offset_km"]) ** p["return_decay"]) * factor * spot * (km <= 9))
    found = law(CITY, "physical", request(1, origin=origin, next_anchor=next_anchor, reach_km=9.0, openness=1.5))
    assert found[CAFES] == pytest.approx(np.array(weights) / sum(weights))


def test_equation_4_uses_fitted_counts_then_the_citys_then_the_default():
    steep, flat, asked = [1000, 900, 800, 400, 5, 4, 3, 2, 1, 1, 1, 1, 1], [1] * 13, request(1)
    uncounted = town()
    uncounted.places["popularity"] = np.nan

    def differ(city, name):
        return not np.allclose(*(law(edited(city, visits={name: row}), "paper", asked) for row in (steep, flat)))

    assert differ(CITY, "cafe")
    assert not differ(CITY, "default")
    assert differ(uncounted, "default")


def test_a_new_places_attraction_is_a_multiple_of_the_mean():
    even = town()
    even.places["popularity"] = 7.0
    grown = with_new(even, [even.point[CAFES[3]]], Category.CAFE, 25.0)
    found = law(grown, "physical", request(1), None, new_from=len(even.places))
    assert found[-1] / found[CAFES[3]] == pytest.approx(25)


def test_exploring_declines_with_the_places_known_and_rises_with_openness():
    visits, nearest, exploring = Visits(1), CAFES[np.abs(CITY.point[CAFES]).argsort()[:20:2]], []
    for known in range(1, 11):
        visits.add(np.array([0]), nearest[[known - 1]], np.array([Category.CAFE]), TODAY - 1)
        exploring.append(
            [1 - law(CITY, "physical", request(1, openness=z), visits)[nearest[:known]].sum() for z in (-1.0, 1.0)]
        )
    closed, open_minded = np.array(exploring).T
    assert (np.diff(closed) < 0).all()
    assert (open_minded > 1.15 * closed).all()
    assert 0.1 < closed[0] < 0.9


def test_a_school_is_nearer_than_its_activity_alone_would_make_it():
    def mean_km(city):
        asked = request(1, activity=Activity.EDUCATION, category=Category.SCHOOL)
        return law(city, "physical", asked, None) @ np.abs(city.point)

    assert mean_km(CITY) < 0.8 * mean_km(edited(CITY, anchor_distance={"school": [1] * 9}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"physical": {"decay": -1}}, "physical decay: should be greater than or equal to 0"),
        ({"physical": {"dekay": 1}}, "physical dekay. is not a known setting"),
        ({"paper": {"noise": math.nan}}, "paper noise"),
        ({"distance": {"meal": [1, 2]}}, "distance meal: List should have at least 9 items"),
        ({"distance": {"meal": [0] * 9}}, "distance meal: at least one multiplier must be above 0"),
        ({"detour": {"shoping": 1}}, "Did you mean 'shopping'"),
    ],
)
def test_a_bad_parameter_is_named(change, message):
    with pytest.raises(InputError, match=f"destinations.toml of the city town: .*{message}"):
        PhysicalModel(edited(CITY, **change))


def test_an_unknown_preset_is_refused():
    with pytest.raises(InputError, match="Did you mean 'paper'"):
        PhysicalModel(CITY, "papers")
