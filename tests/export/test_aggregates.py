"""Origin-destination matrices, occupancy and contacts, against brute force."""

import geopandas as gpd
import h3
import numpy as np
import pandas as pd
import pytest
from shapely import Point, box

from trajllm_graph.errors import InputError
from trajllm_graph.export import contacts

WEST, EAST = box(139.0, 35.0, 139.7, 36.5), box(139.7, 35.0, 139.8, 36.5)


def arrivals(run):
    return run.trips.merge(run.stays.drop_duplicates("place_id"), left_on="destination_id", right_on="place_id")


def test_od_counts_every_trip_once(week, exported):
    od, trips = pd.read_csv(exported(week, "od", resolution=7)), arrivals(week)
    cells = [h3.latlng_to_cell(lat, lon, 7) for lat, lon in zip(trips["lat"], trips["lon"], strict=True)]
    expected = trips.groupby([trips["depart"].dt.hour, pd.Series(cells), "mode"]).size()
    assert od.groupby(["hour", "destination", "mode"])["trips"].sum().to_dict() == expected.to_dict()
    assert not od.duplicated(["date", "hour", "origin", "destination", "mode"]).any()


@pytest.mark.parametrize(
    ("name", "crs"), [("z.geojson", 4326), ("z.gpkg", 6677), ("z.shp", 3857), ("z.parquet", 32654)]
)
def test_od_on_the_users_zones(week, tmp_path, exported, name, crs):
    zones = gpd.GeoDataFrame({"Code": ["007", "東"]}, geometry=[WEST, EAST], crs=4326)
    zones = zones.set_geometry(zones.geometry.map(lambda area: area.segmentize(0.01))).to_crs(crs)
    (zones.to_parquet if name.endswith("parquet") else zones.to_file)(tmp_path / name)
    od, lon = (
        pd.read_csv(exported(week, "od", zones=tmp_path / name), dtype={"destination": str}),
        arrivals(week)["lon"],
    )
    expected = pd.cut(lon, [139, 139.7, 139.8, 180], labels=["007", "東", "outside"]).value_counts()
    assert od.groupby("destination")["trips"].sum().to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    ("columns", "geometry", "options", "message"),
    [
        ({"a": [1], "b": [2]}, WEST, {}, "--zone-id which column"),
        ({"ward": [1]}, WEST, {"zone_id": "wrd"}, "Did you mean 'ward'"),
        ({"id": [1]}, Point(139.7, 35.7), {}, "zone 1 is not a readable polygon"),
        ({"id": [" "]}, WEST, {}, "zone 1 has no id"),
        ({"id": [None]}, WEST, {}, "zone 1 has no id"),
        ({"id": [1]}, box(35, 39, 36, 40), {}, "longitude first"),
        ({"id": [1]}, WEST, {"resolution": 8}, "one or the other"),
    ],
)
def test_bad_zones_are_named(week, tmp_path, exported, columns, geometry, options, message):
    gpd.GeoDataFrame(columns, geometry=[geometry], crs=4326).to_file(tmp_path / "zones.gpkg")
    with pytest.raises(InputError, match=message):
        exported(week, "od", zones=tmp_path / "zones.gpkg", **options)


@pytest.mark.parametrize("name", ["z.csv", "z.parquet"])
def test_a_plain_table_is_no_zones(week, tmp_path, exported, name):
    table = pd.DataFrame({"id": [1], "people": [2]})
    (table.to_csv if name == "z.csv" else table.to_parquet)(tmp_path / name)
    with pytest.raises(InputError, match=r"no features with shapes|no geometry"):
        exported(week, "od", zones=tmp_path / name)


def test_zones_are_found_among_layers_and_without_their_system(week, tmp_path, exported):
    zones = gpd.GeoDataFrame({"id": ["east"]}, geometry=[EAST.segmentize(0.01)], crs=4326).to_crs(6677)
    zones.set_geometry(zones.centroid).to_file(tmp_path / "z.gpkg", layer="centres")
    zones.to_file(tmp_path / "z.gpkg", layer="zones")
    zones.to_file(tmp_path / "z.shp")
    (tmp_path / "z.prj").unlink()
    layered = pd.read_csv(exported(week, "od", zones=tmp_path / "z.gpkg"))
    assert set(layered["origin"]) == {"east", "outside"}
    with pytest.raises(InputError, match="--crs"):
        exported(week, "od", zones=tmp_path / "z.shp")
    assert pd.read_csv(exported(week, "od", zones=tmp_path / "z.shp", crs="6677")).equals(layered)


def test_occupancy_counts_people_in_each_real_hour(awkward, exported):
    table, stays = pd.read_parquet(exported(awkward, "occupancy", ".parquet")), awkward.stays
    assert table["start"].nunique() == 73
    assert table["person_minutes"].sum() == (stays["end"] - stays["start"]).sum().total_seconds() / 60
    for start, hour in table.groupby("start"):
        there = stays[(stays["start"] < start + pd.Timedelta(hours=1)) & (stays["end"] > start)]
        assert (
            hour.set_index("place_id")["people"].to_dict() == there.groupby("place_id")["agent_id"].nunique().to_dict()
        )


def test_contacts_are_every_overlap_once(week, exported):
    found = pd.read_parquet(exported(week, "contacts", ".parquet"))
    both = week.stays.merge(week.stays, on=["date", "place_id", "category"], suffixes=("_a", "_b"))
    both = both[both["agent_id_a"] < both["agent_id_b"]]
    overlap = both[["end_a", "end_b"]].min(axis=1) - both[["start_a", "start_b"]].max(axis=1)
    joint = (both["joint_id_a"] == both["joint_id_b"]).fillna(False).to_numpy(bool)
    kind = np.select([joint, both["category"] == "home"], ["joint", "household"], "copresence")
    both = both.assign(minutes=overlap.dt.total_seconds() / 60, kind=kind).query("minutes > 0")
    expected = both.groupby(["agent_id_a", "agent_id_b", "kind", "place_id"])["minutes"].sum()
    assert found.groupby(["agent_a", "agent_b", "kind", "place_id"])["minutes"].sum().to_dict() == expected.to_dict()
    assert set(found["kind"]) == set(contacts.KINDS) and (found["weight"] == 1).all()
    assert (found["joint_id"].notna() == (found["kind"] == "joint")).all()
    assert ((found["end"] - found["start"]).dt.total_seconds() == found["minutes"] * 60).all()
    certain = pd.read_parquet(exported(week, "contacts", ".parquet", max_contacts=0))
    assert len(certain) == (found["kind"] != "copresence").sum()


@pytest.mark.parametrize("seed", range(3))
def test_a_crowd_is_sampled_within_its_bound_and_without_bias(monkeypatch, seed):
    monkeypatch.setattr(contacts, "_PAIRS_AT_ONCE", 777)
    draw, size, limit = np.random.default_rng(seed), 2000, 10
    group, start = draw.integers(0, 2, size), draw.integers(0, 300, size)
    end = start + draw.integers(0, 200, size)
    pieces = list(contacts.overlaps(group, start, end, np.full(size, limit), draw.random(size)))
    a, b, weight = map(np.concatenate, zip(*pieces, strict=True))
    minutes = np.minimum.outer(end, end) - np.maximum.outer(start, start)
    minutes = np.where(np.equal.outer(group, group) & ~np.eye(size, dtype=bool), minutes, 0).clip(0)
    assert len(a) <= limit * size and len(set(zip(np.minimum(a, b), np.maximum(a, b), strict=True))) == len(a)
    assert (minutes[a, b] > 0).all()
    assert weight.sum() == pytest.approx((minutes > 0).sum() / 2)
    assert weight @ minutes[a, b] == pytest.approx(minutes.sum() / 2, rel=0.02)
