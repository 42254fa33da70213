import numpy as np
import pytest

from trajllm_graph.memory.visits import Visits

AGENTS, PLACES = 6, 3000


def add(visits, rows, places, day):
    rows, places = np.array(rows, int), np.array(places, int)
    visits.add(rows, places, places % 5, day)


def table(visits):
    return visits.count(np.arange(AGENTS)[:, None], np.arange(PLACES))


@pytest.mark.parametrize(("seed", "bucket"), [(0, 7), (1, 25), (2, 200)])
def test_counts_keep_within_the_error_bound_in_little_memory(seed, bucket):
    random, visits, true = np.random.default_rng(seed), Visits(AGENTS, bucket=bucket), np.zeros((AGENTS, PLACES), int)
    for day in range(1, 201):
        rows = random.integers(AGENTS, size=random.integers(120))
        places = random.zipf(1.2, len(rows)) % PLACES
        add(visits, rows, places, day)
        np.add.at(true, (rows, places), 1)
        short = true - table(visits)
        assert short.min() >= 0
        assert (short.max(axis=1) <= true.sum(axis=1) / bucket).all()
    remembered = (table(visits) > 0).sum(axis=1)
    assert (remembered <= bucket * np.log(true.sum(axis=1) / bucket)).all()
    assert (remembered < (true > 0).sum(axis=1) / 2).all()


def test_an_agents_counts_do_not_depend_on_the_others():
    random, together, alone = np.random.default_rng(0), Visits(AGENTS, bucket=10), Visits(AGENTS, bucket=10)
    for day in range(1, 40):
        rows, places = random.integers(AGENTS, size=20), random.integers(15, size=20)
        add(together, rows, places, day)
        add(alone, rows[rows == 2], places[rows == 2], day)
    assert table(alone)[2].any()
    assert (table(together)[2] == table(alone)[2]).all()


def test_known_lists_an_agents_places_of_one_category():
    visits = Visits(AGENTS)
    add(visits, [1, 1, 1, 4], [10, 11, 10, 15], day=3)
    add(visits, [], [], day=4)
    add(visits, [1], [20], day=5)
    asker, counts = visits.known(np.array([0, 1, 4]), np.zeros(3, int))
    assert asker.tolist() == [1, 1, 2]
    assert (counts.place.tolist(), counts.count.tolist(), counts.day.tolist()) == ([10, 20, 15], [2, 1, 1], [3, 5, 3])
    assert visits.last_day[1, :3].tolist() == [5, 3, 0]


def test_nothing_is_known_at_first():
    assert not table(Visits(AGENTS)).any()
