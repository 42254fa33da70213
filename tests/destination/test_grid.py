import numpy as np
import pytest

from tests.destination.towns import scattered
from trajllm_graph.destination.grid import Grid


@pytest.mark.parametrize(("places", "km"), [(1, 1), (40, 0), (40, 0.2), (600, 5), (5000, 100)])
def test_a_box_lists_its_places_and_draws_each_ticket_once(places, km):
    random = np.random.default_rng(places)
    point, category, attraction = (
        scattered(random, places, km),
        random.integers(3, size=places),
        random.lognormal(0, 1, places),
    )
    grid = Grid(point, category, attraction, categories=4)
    centre, radius = scattered(random, 40, km * 1.5), random.choice([0, 0.05 * km, km, np.inf], 40)
    asked = random.integers(4, size=40)
    boxes = grid.around(centre, radius, asked)
    box, listed = grid.contents(boxes, asked)
    for i, tickets in enumerate(grid.tickets(boxes)):
        inside, same = np.sort(listed[box == i]), np.full(tickets, i)
        assert set(np.flatnonzero((np.abs(point - centre[i]) <= radius[i]) & (category == asked[i]))) <= set(inside)
        assert (category[inside] == asked[i]).all()
        drawn, held = grid.draw(boxes[same], asked[same], (np.arange(tickets) + 0.5) / max(tickets, 1))
        assert np.array_equal(np.unique(drawn), inside)
        assert (np.bincount(drawn)[drawn] == held).all()
        assert (held * grid.ticket_value[asked[i]] >= attraction[drawn] * (1 - 1e-12)).all()
