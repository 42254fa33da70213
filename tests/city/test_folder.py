import json
from pathlib import Path

import pandas as pd
import pytest

from tests.city.towns import build, town
from trajllm_graph.city.folder import load_city, save_city
from trajllm_graph.city.model import default_parameters
from trajllm_graph.errors import InputError


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return build(tmp_path_factory.mktemp("town"), town()).with_parameters(travel="own = 1\n")


@pytest.fixture
def folder(city, tmp_path):
    save_city(city, tmp_path / "city")
    return tmp_path / "city"


def edit_manifest(folder: Path, **changes):
    (folder / "city.json").write_text(json.dumps(json.loads((folder / "city.json").read_bytes()) | changes))


def edit_table(path: Path, **columns):
    pd.read_parquet(path).assign(**columns).to_parquet(path)


def test_a_saved_city_comes_back_whole(city, folder):
    loaded = load_city(folder)
    for name in ("name", "timezone", "country", "plane", "parameter_files", "borrowed", "credits", "notes", "report"):
        assert getattr(loaded, name) == getattr(city, name)
    pd.testing.assert_frame_equal(loaded.places, city.places)
    pd.testing.assert_frame_equal(loaded.homes, city.homes)


def test_only_a_borrowed_parameter_file_may_be_absent(folder):
    (folder / "census.toml").unlink()
    assert load_city(folder).parameter_files["census"] == default_parameters()["census"]
    (folder / "travel.toml").unlink()
    with pytest.raises(InputError, match=r"travel\.toml"):
        load_city(folder)


def test_an_edited_parameter_file_is_used(folder):
    (folder / "census.toml").write_text("mine = 1")
    assert load_city(folder).parameters("census") == {"mine": 1}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: edit_manifest(f, format_version=99), "version 99.*Upgrade"),
        (lambda f: edit_manifest(f, timezone="Mars/Olympus"), "city.json is damaged: timezone"),
        (lambda f: edit_manifest(f, plane=None), "city.json is damaged: plane"),
        (lambda f: (f / "city.json").write_text("{"), "damaged"),
        (lambda f: (f / "calendar.toml").write_text("weekend = 2"), "calendar.toml.*weekend"),
        (lambda f: (f / "city.json").unlink(), "not a city"),
        (lambda f: (f / "places.parquet").write_text("cut"), "places.parquet is damaged"),
        (lambda f: (f / "homes.parquet").unlink(), "homes.parquet is damaged or missing"),
        (lambda f: edit_table(f / "places.parquet", category="quux"), "unknown category"),
        (lambda f: edit_table(f / "places.parquet", lat="north"), "not a number"),
        (lambda f: edit_table(f / "homes.parquet", residents=0), "no residents"),
        (lambda f: f.rename(f.with_name("moved")), "no city folder"),
    ],
)
def test_a_newer_or_damaged_city_gets_a_clear_message(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        load_city(folder)
