import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon

from tests.analysis.samples import DIARIES, random_survey, written
from trajllm_graph.analysis.day_scores import Days, score_days
from trajllm_graph.analysis.diaries import read_diaries
from trajllm_graph.analysis.histograms import jsd
from trajllm_graph.analysis.stops import SURVEY_ACTIVITIES, gyration_km, stops_of_run, trip_km

HOME, WORK, SHOPPING, LEISURE = map(SURVEY_ACTIVITIES.index, ("home", "work", "shopping", "leisure"))


def filled(shares):
    return {tuple(cell) if len(cell) > 1 else cell[0]: shares[tuple(cell)] for cell in np.argwhere(shares).tolist()}


def survey(tmp_path, people, seed):
    return read_diaries(written(tmp_path, random_survey(people, seed).to_csv(index=False)))


def test_the_histograms_of_three_days_worked_by_hand(tmp_path):
    days = Days.of(read_diaries(written(tmp_path, DIARIES)))
    found = {name: filled(shares) for name, shares in days.histograms().items()}
    assert found["trips"] == {0: 1 / 3, 2: 1 / 3, 3: 1 / 3}
    assert found["hour"] == {0: 0.2, 8: 0.2, 17: 0.4, 23: 0.2}
    assert found["length"] == {0: 0.2, 2: 0.4, 5: 0.4}  # 0.27, 1.1 and 10 km
    assert found["radius"] == {1: 0.5, 4: 0.5}  # 0.56 and 4.7 km
    assert found["hour_activity"].keys() == {(8, WORK), (17, SHOPPING), (17, HOME), (23, LEISURE), (0, HOME)}
    assert found["length_activity"].keys() == {(5, WORK), (0, SHOPPING), (5, HOME), (2, LEISURE), (2, HOME)}
    assert found["interval_activity"].keys() == {(6, WORK), (2, SHOPPING), (3, LEISURE)}  # 540, 40 and 90 minutes
    assert days.chains == ["0130", "0", "060"]


def test_a_weight_counts_like_repeating_the_day(tmp_path):
    stops = read_diaries(written(tmp_path, DIARIES))
    first = stops["day"] == 0
    repeated = pd.concat([stops, stops[first].assign(day=9)])
    assert max(score_days(repeated, stops.assign(weight=1.0 + first)).values()) < 1e-12


def test_a_chain_that_the_survey_lacks_falls_in_the_rest(tmp_path):
    stops = read_diaries(written(tmp_path, DIARIES))
    assert score_days(stops[stops["day"] == 0], stops[stops["day"] > 0])["chain"] == pytest.approx(1)


def test_days_at_home_have_no_trip_scores(tmp_path):
    stops = read_diaries(written(tmp_path, DIARIES))
    scores = pd.Series(score_days(stops, stops[stops["day"] == 1]))
    assert list(scores.dropna().index) == ["trips", "chain"]


@pytest.mark.parametrize("seed", range(5))
def test_the_divergence_agrees_with_scipy(seed):
    p, q = np.random.default_rng(seed).poisson(1.0, (2, 30))
    assert jsd(p, q) == pytest.approx(jensenshannon(p, q, base=2) ** 2)


def test_the_radius_of_gyration_holds_across_the_date_line():
    radii = gyration_km(np.array([0, 0]), np.zeros(2), np.array([179.99, -179.99]))
    assert radii == pytest.approx([1.112], abs=0.001)


def test_the_floor_is_what_fresh_samples_score(tmp_path):
    large = survey(tmp_path, 3000, 0)
    fresh = pd.DataFrame([score_days(large, survey(tmp_path, 300, seed)) for seed in range(1, 9)]).mean()
    floors = Days.of(large).floors(300)
    for name in ("hour", "hour_activity", "length_activity"):
        assert floors[name] == pytest.approx(fresh[name], rel=0.35)


def test_halves_of_victoria_score_the_published_floors(real_data):
    stops, rng = read_diaries(real_data / "victoria_diaries.csv.gz"), np.random.default_rng(0)
    halves = (rng.random(len(stops))[stops["household"]] < 0.5 for _ in range(8))
    scores = pd.DataFrame([score_days(stops[half], stops[~half]) for half in halves]).mean()
    assert scores.tolist() == pytest.approx([0.0005, 0.0003, 0.0002, 0.0003, 0.0017, 0.0018, 0.0009, 0.0008], abs=3e-4)


def test_a_runs_stops_are_joined_by_its_trips(week):
    stops = stops_of_run(week.stays, week.trips, week.agents)
    opening = week.stays.query("seq == 0").set_index(["agent_id", "date"])["start"]
    trips = week.trips[week.trips["arrive"] > week.trips.join(opening, on=["agent_id", "date"])["start"]]
    arrivals = stops["seq"] > 0
    assert stops["day"].nunique() == 300 * 7
    assert stops["mode"][arrivals].tolist() == trips["mode"].tolist()
    assert trip_km(stops)[arrivals] == pytest.approx(trips["distance_km"].to_numpy(), abs=1e-3)
    leaving = stops["depart_min"].dropna()
    assert (leaving % 1440).tolist() == (trips["depart"].dt.hour * 60 + trips["depart"].dt.minute).tolist()
    assert leaving.between(240, 1680).all()
    at_home = trips["destination_id"].str.startswith("home-")
    assert (stops["activity"][arrivals] == "home").tolist() == at_home.tolist()
