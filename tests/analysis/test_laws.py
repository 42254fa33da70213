import numpy as np
import pandas as pd
import pytest

from trajllm_graph.analysis.laws import NO_MOTIF, daily_motifs, measure_laws, motif_of


def stops_of(paths, days_each=1, lat=0.0):
    """Stops from each day's places."""
    day = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    return pd.DataFrame(
        {"day": day, "person": day // days_each, "place": np.concatenate(paths), "lat": lat, "lon": 0.0}
    )


def test_a_motif_is_a_shape_whatever_its_order():
    assert motif_of("012010") != motif_of("0120")
    assert motif_of("012030") == motif_of("010230")
    assert motif_of("01020") == motif_of("01210")  # a line of three places
    assert motif_of("01010") == motif_of("010") != motif_of("0")


def test_a_day_of_many_places_has_no_motif():
    motifs, places = daily_motifs(stops_of([[5, 9, 5], [7, 5, 7], list(range(12)), [3]]))
    assert motifs.tolist() == [motif_of("010"), motif_of("010"), NO_MOTIF, motif_of("0")]
    assert places.tolist() == [2, 2, 12, 1]


def test_the_exploration_law_is_recovered():
    rng, paths = np.random.default_rng(0), []
    for _ in range(300):
        path, known = [0, 1], 2
        for draw in rng.random(150):
            new = draw < 0.6 * known**-0.21
            path.append(known if new else int(path[-1] == 0))
            known += new
        paths.append(path)
    measures = measure_laws(stops_of(paths)).measures
    assert (measures["exploration_scale"], measures["exploration_exponent"]) == pytest.approx((0.6, 0.21), abs=0.07)


def test_the_jump_exponent_is_recovered():
    rng = np.random.default_rng(0)
    km = 1.5 * rng.pareto(0.75, 20_000)
    km = km[rng.random(len(km)) < np.exp(-km / 80)]
    stops = stops_of([[0, 1]] * len(km), lat=np.column_stack([0 * km, km / 111.195]).ravel())
    assert measure_laws(stops).measures["jump_exponent"] == pytest.approx(1.75, abs=0.05)


def test_a_new_place_every_day_grows_in_a_line_and_nights_count_once():
    laws = measure_laws(stops_of([[0, day + 1, 0] for day in range(9)], days_each=9))
    assert laws.curves["growth"].tolist() == list(range(2, 11))
    assert laws.curves["rank"].tolist() == pytest.approx([10 / 19] + [1 / 19] * 9)
    assert (laws.measures["places_mu"], laws.measures["motif_share"]) == pytest.approx((np.log(2), 1))
