import numpy as np
import pytest

from trajllm_graph.city.folder import load_city
from trajllm_graph.errors import InputError
from trajllm_graph.randomness import seed_key
from trajllm_graph.travel.model import TravelModel, TravelParameters
from trajllm_graph.vocabulary import Activity, Mode

TOKYO = load_city("tokyo")
MODEL = TravelModel(TOKYO)
COUNT = 20_000


def modes(km, day=0, age=40, purpose=Activity.WORK, without=None):
    key = seed_key(0, np.arange(COUNT))
    return MODEL.mode(key, np.full(COUNT, age), day, np.full(COUNT, km), np.full(COUNT, purpose), without)


@pytest.mark.parametrize("mode", Mode)
def test_a_longer_trip_never_takes_less_and_none_is_impossibly_fast(mode):
    km = np.r_[0, np.geomspace(0.001, 3000, 2000)]
    minutes = MODEL.minutes(np.full(len(km), mode), km)
    assert minutes[0] >= 1
    assert (np.diff(minutes) >= 0).all()
    assert (60 * km / minutes).max() < {Mode.WALK: 6, Mode.BIKE: 20}.get(mode, 100)


def test_modes_follow_the_table():
    weights = TravelParameters.of(TOKYO).work.array()[3]
    np.testing.assert_allclose(np.bincount(modes(2.83)) / COUNT, weights / weights.sum(), atol=0.025)
    assert not (modes(30) == Mode.WALK).any()


def test_people_mostly_keep_their_mode_from_day_to_day():
    assert 0.75 < (modes(5, day=1) == modes(5, day=2)).mean() < 0.95


def test_minors_go_by_car_less():
    assert (modes(5, age=12) == Mode.CAR).mean() < 0.6 * (modes(5) == Mode.CAR).mean()


def test_a_mode_that_is_ruled_out_is_not_used():
    without = np.tile(np.arange(len(Mode)) == Mode.TRANSIT, (COUNT, 1))
    assert set(modes(40, without=without)) == {Mode.CAR}
    assert set(modes(40, without=np.ones_like(without))) == {Mode.WALK}


def test_minutes_that_fall_with_distance_are_refused():
    city = TOKYO.with_parameters(travel=TOKYO.parameter_files["travel"].replace("walk = [1, 8,", "walk = [9, 8,"))
    with pytest.raises(InputError, match=r"travel\.toml.*minutes must rise"):
        TravelModel(city)
