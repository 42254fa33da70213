"""The sampler against the model's own probabilities, which test_weights.py holds to the equations."""

import numpy as np
import pytest
from scipy.stats import chisquare

from tests.destination.towns import TODAY, crowd, edited, history, request, town, with_new
from trajllm_graph.destination import exploration
from trajllm_graph.destination.physical import PhysicalModel
from trajllm_graph.memory.visits import Visits
from trajllm_graph.vocabulary import NOWHERE, Category

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CITY = town(3000)
UNEVEN = {"distance": {"meal": [0.1, 3, 0, 0.5, 8, 0.2, 30, 1, 1]}, "detour": {"meal": 2.0}}
presets = pytest.mark.parametrize("preset", ["physical", "paper"])


def two_in_three(_, places):
    return places % 3 > 0


def assert_exact(model, asked, visits=None, allowed=None):
    """Chi-square on rings around the origin, each with about a sixtieth of the probability."""
    places, probabilities = model.probabilities(asked[:1], visits, TODAY, allowed)
    drawn = model.sample(asked, visits, TODAY, allowed)
    assert np.isin(drawn, places).all()
    order = np.abs(model._weights.point[places] - asked.origin[0]).argsort()
    group = np.unique((probabilities[order].cumsum() * 60 - 1e-9).astype(int), return_inverse=True)[1]
    observed = np.bincount(group, np.bincount(places.searchsorted(drawn), minlength=len(places))[order])
    assert len(observed) > 1
    assert chisquare(observed, np.bincount(group, probabilities[order]) * len(drawn)).pvalue > 1e-4


@presets
@pytest.mark.parametrize(
    ("city", "situation", "allowed"),
    [
        (CITY, {"origin": 1 + 1j}, None),
        (CITY, {"origin": CITY.point[CITY.category == Category.CAFE][5], "next_anchor": 4 - 3j}, two_in_three),
        (CITY, {"origin": -2j, "next_anchor": 1.0 - 2j, "reach_km": 1.5}, two_in_three),
        (CITY, {"origin": 250 + 0j}, None),
        (CITY, {"origin": 0j}, lambda _, places: np.abs(CITY.point[places]) > 9),
        (CITY, {"origin": 0j}, lambda _, places: places % 50 == 0),
        (edited(CITY, **UNEVEN), {"origin": -8 + 2j, "next_anchor": CITY.point[7], "reach_km": 11.0}, None),
        (town(30_000, km=60), {"origin": 30 + 20j, "next_anchor": -40j}, two_in_three),
        (town(24, km=0.3), {"origin": 0.1j}, None),
    ],
    ids=["plain", "on the way", "tight", "remote", "area closed", "nearly all closed", "uneven", "region", "hamlet"],
)
def test_sampling_is_exact(preset, city, situation, allowed):
    assert_exact(PhysicalModel(city, preset), request(12_000, **situation), allowed=allowed)


@presets
@pytest.mark.parametrize("patience", [0.5, 32])
def test_sampling_is_exact_with_habits_and_new_places(preset, patience, monkeypatch):
    """With little patience most choices pass from proposals to the scan, whose clocks must join up."""
    monkeypatch.setattr(exploration, "_PROPOSALS_ANYWAY", patience)
    small = town(120)
    grown = with_new(small, [0.5j, 2, 3j], [Category.CAFE, Category.GROCERY, Category.CAFE], [3.0, 50.0, 12.0])
    visits = history(small, 1, 9)
    visits.add(np.array([0]), np.array([122]), np.array([Category.CAFE]), TODAY - 9)
    model = PhysicalModel(grown, preset, new_from=120)
    assert_exact(model, request(40_000, next_anchor=2j, openness=2.0), visits, lambda _, places: places % 7 > 0)


@pytest.mark.parametrize("seed", range(4))
def test_the_envelope_covers_every_place(seed):
    random = np.random.default_rng(seed)
    calibration = {"distance": {"meal": random.lognormal(0, 2, 9).tolist()}, "detour": {"meal": 3 * random.random()}}
    km = [0.3, 3, 15, 80][seed]
    model, asked = PhysicalModel(town(300, km, seed, **calibration)), crowd(400, seed, km)
    weights, (chooser, places) = model._weights, np.indices((400, 300)).reshape(2, -1)
    surface = (weights.exploring(asked, chooser, places) / weights.attraction[places]).reshape(400, 300)
    tiers = model._explorer.envelope.tiers(asked, weights.profile(asked))
    on_anchor = np.abs(weights.point - asked.next_anchor[:, None]) < tiers.km[:, -1:]
    under = np.abs(weights.point[:, None] - tiers.centre[:, None]) <= tiers.km[:, None]
    under &= on_anchor[..., None] == exploration.ON_ANCHOR
    covered = (surface[..., None] - tiers.floor[:, None]).clip(0, tiers.height[:, None]) * under
    np.testing.assert_allclose(covered.sum(axis=-1), surface, rtol=1e-9)


@presets
def test_a_choice_does_not_depend_on_who_else_chooses(preset):
    model, asked, visits = PhysicalModel(CITY, preset), crowd(4500), history(CITY, 4500, 4)

    def sample(rows):
        return model.sample(asked[rows], visits, TODAY, lambda i, places: (places + rows[i]) % (2 + rows[i] % 90) == 0)

    everyone, shuffled = sample(np.arange(4500)), np.random.default_rng(0).permutation(4500)
    assert 0 < (everyone == NOWHERE).mean() < 0.7
    for rows in np.split(shuffled, [0, 1, 2, 3, 10, 100, 1000]):
        assert (sample(rows) == everyone[rows]).all()


@presets
@pytest.mark.parametrize("open_share", [0.9, 0.03])
def test_closing_places_moves_only_those_who_chose_them(preset, open_share):
    model, asked, visits = PhysicalModel(CITY, preset), crowd(3000), history(CITY, 3000, 4)
    luck = np.random.default_rng(0).random(len(CITY.places))
    before, after = (
        model.sample(asked, visits, TODAY, lambda _, places, share=share: luck[places] < share)
        for share in (open_share, open_share / 2)
    )
    shut = (before != NOWHERE) & (luck[before] >= open_share / 2)
    assert shut.any()
    assert ((before != after) == shut).all()


@presets
def test_new_places_move_only_those_who_go_there(preset):
    asked, visits, old = crowd(3000), history(CITY, 3000, 4), len(CITY.places)
    grown = PhysicalModel(with_new(CITY, [1j, 90, -2], Category.CAFE, 200.0), preset, new_from=old)
    before, after = (model.sample(asked, visits, TODAY) for model in (PhysicalModel(CITY, preset), grown))
    assert (after >= old).any()
    assert ((before != after) == (after >= old)).all()
    assert (grown.sample(asked, visits, TODAY, lambda _, places: places < old) == before).all()


def test_a_new_place_can_be_the_first_of_its_category():
    model = PhysicalModel(with_new(CITY, [1j], Category.GYM, 1.0), new_from=len(CITY.places))
    assert (model.sample(request(5, category=Category.GYM)) == len(CITY.places)).all()


@pytest.mark.parametrize(
    ("situation", "allowed"),
    [({"category": Category.GYM}, None), ({"origin": 90j, "reach_km": 1.0}, None), ({}, lambda _, places: places < 0)],
    ids=["no such category", "none in reach", "all closed"],
)
def test_nowhere_to_go(situation, allowed):
    model, visits = PhysicalModel(CITY), history(CITY, 1, 9)
    assert (model.sample(request(300, **situation), visits, TODAY, allowed) == NOWHERE).all()
    assert model.probabilities(request(1, **situation), visits, TODAY, allowed)[0].size == 0


def test_the_last_open_place_is_found():
    last = np.flatnonzero(CITY.category == Category.CAFE)[-1]
    assert (PhysicalModel(CITY).sample(request(200), allowed=lambda _, places: places == last) == last).all()


def test_a_choice_looks_at_few_places_however_many_there_are():
    def looked_at(places):
        pairs = []
        PhysicalModel(town(places)).sample(crowd(1000), allowed=lambda i, at: pairs.append(len(i)) or at >= 0)
        return sum(pairs) / 1000

    assert max(looked_at(10_000), looked_at(100_000)) < 5


def live(model, days, habits):
    """Each day's cafe for 500 people, their homes, and the share who returned to one on the last day."""
    visits, homes, chosen = Visits(500), crowd(500).origin, []
    for day in range(1, days + 1):
        asked = request(500, day, homes, row=np.arange(500))
        chosen.append(model.sample(asked, visits if habits else None, day))
        returned = (visits.count(asked.row, chosen[-1]) > 0).mean()
        visits.add(asked.row, chosen[-1], asked.category, day)
    return np.array(chosen), homes, returned


@presets
def test_habits_bring_agents_back(preset):
    model = PhysicalModel(CITY, preset)
    assert live(model, 10, habits=True)[2] > live(model, 10, habits=False)[2] + 0.3


def test_the_distance_table_steers_a_week_with_habits():
    def share_beyond_4_km(multipliers):
        chosen, homes, _ = live(PhysicalModel(edited(CITY, distance={"meal": multipliers})), 7, habits=True)
        return (np.abs(CITY.point[chosen] - homes) > 4).mean()

    assert share_beyond_4_km([1] * 4 + [0.01] * 5) < 0.05
    assert share_beyond_4_km([0.002] * 4 + [1] * 5) > 0.85
