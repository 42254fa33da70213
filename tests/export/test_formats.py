import csv
import gzip
import json
import xml.etree.ElementTree as ET

import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from trajllm_graph.cli import trajllm
from trajllm_graph.errors import InputError
from trajllm_graph.export import FORMATS, export, sinks

TABLES = [name for name, format in FORMATS.items() if format.suffix == ".csv"]


def credit_in(path):
    if path.suffix == ".parquet":
        metadata = pq.read_metadata(path).metadata
        assert metadata[b"synthetic"] == b"true"
        return metadata[b"credit"].decode()
    if path.suffix == ".geojson":
        collection = json.loads(path.read_bytes())
        assert collection["synthetic"] is True
        return collection["credit"]
    if path.suffix == ".xml":
        return ET.parse(path).getroot().get("desc") or path.read_text().splitlines()[1]
    table = pd.read_csv(path)
    assert table["synthetic"].all()
    return table["credit"][0]


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_marked_and_credited(awkward, exported, format):
    credit = credit_in(exported(awkward, format, FORMATS[format].suffix))
    assert "Synthetic data" in credit and '© A & "B"' in credit


@pytest.mark.parametrize("format", TABLES)
def test_no_cell_is_a_formula(awkward, exported, format):
    with exported(awkward, format).open(newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@")) or cell.startswith("\t")]
    assert format == "od" or any(cell.startswith("'=") for cell in cells)


def test_csv_holds_the_runs_tables(week, exported):
    stays, trips, agents = (pd.read_csv(exported(week, "csv", table=table)) for table in ("stays", "trips", "agents"))
    stays = stays.sort_values(["agent_id", "date", "seq"], ignore_index=True)
    assert stays["place_id"].tolist() == week.stays["place_id"].tolist()
    assert stays["start"][0] == "2025-04-07T04:00:00+09:00"
    assert (pd.to_datetime(stays["end"]) == week.stays["end"]).all()
    assert (stays["lat"] - week.stays["lat"]).abs().max() < 1e-6
    assert stays["joint_id"].nunique() == week.stays["joint_id"].nunique()
    away = stays[stays["category"] != "home"]
    assert away["place_name"].tolist() == week.city.places.set_index("place_id")["name"][away["place_id"]].tolist()
    assert len(trips) == len(week.trips) and agents["name"].tolist() == week.agents["name"].tolist()


def test_the_suffix_chooses_parquet_or_gzip(awkward, exported):
    plain = exported(awkward, "csv")
    assert gzip.decompress(exported(awkward, "csv", ".csv.gz").read_bytes()) == plain.read_bytes()
    table = pd.read_parquet(exported(awkward, "csv", ".parquet"))
    assert sorted(table["place_id"]) == sorted(awkward.stays["place_id"])  # not escaped: no spreadsheet opens it


@pytest.mark.parametrize("format", ["csv", "geojson", "trackintel", "sumo"])
def test_the_size_of_a_chunk_changes_nothing(awkward, exported, monkeypatch, format):
    whole = exported(awkward, format, FORMATS[format].suffix).read_bytes()
    monkeypatch.setattr(sinks, "CHUNK_ROWS", 97)
    assert exported(awkward, format, FORMATS[format].suffix).read_bytes() == whole


def test_dates_choose_days(week, exported):
    table = pd.read_csv(exported(week, "csv", dates=["2025-04-10", week.dates[1]]))
    assert table["date"].unique().tolist() == ["2025-04-08", "2025-04-10"]


def test_a_day_without_trips_or_contacts_exports(tmp_path, exported):
    scenario = tmp_path / "curfew.toml"
    scenario.write_text(
        '[[event]]\ndescription = "Stay in"\nfrom = 2025-04-07\nto = 2025-04-07\ncurfew = true\n', encoding="utf-8"
    )
    run = tg.simulate(agents=1, days=3, journal=0, scenario=scenario)
    assert run.read("trips", dates=run.dates[:1]).empty and not run.trips.empty
    for name, format in FORMATS.items():
        for suffix in format.suffixes:
            tables = ["stays", "trips"] if "table" in format.options else [None]
            assert all(exported(run, name, suffix, table=table).stat().st_size for table in tables)
    assert pd.read_csv(exported(run, "od"))["credit"][0].startswith("Synthetic")
    assert pd.read_csv(exported(run, "contacts")).empty


@pytest.mark.parametrize(
    ("format", "name", "options", "message"),
    [
        ("geojsn", "a", {}, "Did you mean 'geojson'"),
        ("csv", "a.xlsx", {}, "not as .xlsx"),
        ("geoparquet", "a.parquet.gz", {}, "compressed already"),
        ("csv", "a.csv", {"table": "trip"}, "Did you mean 'trips'"),
        ("geojson", "a.json", {"table": "agents"}, "Unknown table"),
        ("csv", "a.csv", {"zones": "z.gpkg"}, "--zones is for od"),
        ("csv", "a.csv", {"dates": "2031-01-01"}, "2025-04-07 to 2025-04-13"),
        ("od", "a.csv", {"resolution": 16}, "0 to 15"),
        ("od", "a.csv", {"zones": "missing.gpkg"}, "no such file"),
        ("matsim", "a.xml", {"crs": "EPSG:4326"}, "metres"),
        ("matsim", "a.xml", {"crs": "Mars"}, "not a coordinate system"),
        ("matsim", "a.xml", {"dates": ["2025-04-07", "2025-04-09"]}, "follow each other"),
        ("contacts", "a.csv", {"max_contacts": -1}, "--max-contacts"),
        ("csv", "", {}, "is a folder"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(week, tmp_path, format, name, options, message):
    with pytest.raises(InputError, match=message):
        export(week, format, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten_or_left_half_written(week, tmp_path):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        week.export("csv", tmp_path / "a.csv", progress=interrupt)
    assert not list(tmp_path.iterdir())
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        week.export("csv", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "mine"


def test_the_command(week, tmp_path):
    out = tmp_path / "new folder" / "od.csv"
    arguments = ["export", str(week.path), "--format", "od", "--date", "2025-04-08", "--out", str(out), "--json"]
    result = json.loads(CliRunner().invoke(trajllm, arguments, catch_exceptions=False).stdout)
    assert result["rows"] == len(pd.read_csv(out)) > 0 and result["synthetic"]
