import numpy as np
import pandas as pd
import pytest

import trajllm_graph as tg
from trajllm_graph.city.tokyo import PLANE, built_in_tokyo
from trajllm_graph.fitting import tokyo_geography
from trajllm_graph.geo import haversine_km
from trajllm_graph.vocabulary import Category

CITY = tg.load_city("tokyo")
FILES = ("tokyo_venues.csv.gz", "tokyo_pop_500m_2015.csv.gz", "tokyo_stations_2019.csv.gz")


def within(table, lat, lon, km):
    return table[haversine_km(table["lat"], table["lon"], lat, lon) < km]


def test_it_is_whole_the_same_every_time_and_plainly_generated():
    assert set(CITY.category) == set(Category) - {Category.HOME}
    assert CITY.places["place_id"].is_unique
    assert CITY.places["name"].is_unique
    assert CITY.places["stand_in"].all()
    assert (CITY.places["popularity"] >= 1).all()
    assert "generated" in CITY.notes[0]
    pd.testing.assert_frame_equal(built_in_tokyo.__wrapped__().places, CITY.places)


def test_it_has_a_bay_and_a_shinjuku():
    assert len(within(CITY.places, 35.57, 139.87, 3)) < 3
    assert within(CITY.homes, 35.57, 139.87, 3).empty
    shinjuku = within(CITY.places, 35.691, 139.701, 0.4)
    assert len(shinjuku) > 500
    assert shinjuku["name"].str.startswith("Shinjuku").mean() > 0.9


def test_it_resembles_the_venues_and_homes_that_it_was_fitted_to(real_data):
    def by_cell(table, weights):
        points, edges = PLANE.project(table["lat"], table["lon"]), np.arange(-22, 23, 2)
        return np.histogram2d(points.real, points.imag, [edges, edges], weights=weights)[0].ravel()

    real = tg.build_city(real_data / FILES[0], real_data / FILES[1])
    assert np.corrcoef([by_cell(city.places, None) for city in (CITY, real)])[0, 1] > 0.97
    assert np.corrcoef([by_cell(city.homes, city.homes["residents"]) for city in (CITY, real)])[0, 1] > 0.85
    assert CITY.places["popularity"].mean() == pytest.approx(real.places["popularity"].mean(), rel=0.25)


def test_the_fit_writes_the_figures_that_the_city_reads(real_data, tmp_path, monkeypatch):
    for name, value in {"VENUE_CLUSTERS": 12, "HOME_CLUSTERS": 8, "ROUNDS": 5}.items():
        monkeypatch.setattr(tokyo_geography, name, value)
    tokyo_geography.fit_tokyo(*(real_data / name for name in FILES), tmp_path)
    monkeypatch.setattr("trajllm_graph.city.tokyo.resource", lambda *parts: tmp_path / parts[-1])
    coarse = built_in_tokyo.__wrapped__()
    assert len(coarse.places) == pytest.approx(len(CITY.places), rel=0.05)
    assert coarse.homes["residents"].sum() == pytest.approx(CITY.homes["residents"].sum(), rel=0.2)
