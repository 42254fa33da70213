import tomllib

import pytest

from trajllm_graph.city.mapping import CategoryMap
from trajllm_graph.errors import InputError
from trajllm_graph.files import resource

MAPPING = CategoryMap()


@pytest.mark.parametrize(
    ("kind", "category"),
    [
        ("legal_financial", "legal_financial"),
        ("BAKERIES", "dessert_shop"),
        ("Churches", "worship"),
        ("Hotel Bar", "bar"),
        ("Coffee Shop", "cafe"),
        ("Gas Station", "car_service"),
        ("Train Station", "none"),
        ("Doctor's Office", "medical"),
        ("Retail > Food and Beverage Retail > Quux", "grocery"),
        ("Travel and Transportation > Lodging > Hostel", "hotel"),
        ("amenity=bench", "none"),
        ("highway=bus_stop", "none"),
        ("shop=quux", "other_shop"),
        ("amenity=quux;restaurant", "restaurant"),
        ("amenity=atm|shop=convenience", "grocery"),
        ("amenity=Supermarket", "grocery"),
        ("amenity=quux_bar", None),
        ("amenity=quux", None),
        ("eating_disorder_treatment_centers", "medical"),
        ("food_safety_training", None),
        ("health_and_medical > pool_cleaning", "medical"),
        ("Museum of Art", "museum"),
        ("Primary School (state)", "school"),
        ("Restaurant italien", "restaurant"),
        ("Tennis Club", "field"),
        ("amenity=driving_school", "other_service"),
        ("Language School", "other_service"),
        ("traffic_school", "other_service"),
        ("Trade School", "vocational_school"),
        ("building=hospital", "medical"),
        ("building=shed", "none"),
        ("", None),
    ],
)
def test_kinds(kind, category):
    assert MAPPING.category(kind) == category


def test_no_listed_phrase_is_shadowed_by_another():
    lists = tomllib.loads(resource("data", "mappings", "words.toml").read_text(encoding="utf-8"))
    listed = [(phrase, label) for label, text in lists.items() for phrase in text.split(",")]
    assert [(phrase, label) for phrase, label in listed if MAPPING.category(phrase) != label] == []


def test_a_users_additions_win(tmp_path):
    (path := tmp_path / "mine.toml").write_text('Cafe = ["Kahvila", "amenity = bench"]\nnone = ["Hotel"]\n')
    mapping = CategoryMap(path)
    assert [mapping.category(kind) for kind in ("kahvila", "amenity=bench", "hotel")] == ["cafe", "cafe", "none"]
    path.write_text('caffe = ["x"]')
    with pytest.raises(InputError, match="Did you mean 'cafe'"):
        CategoryMap(path)
