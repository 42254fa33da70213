import gzip
import unicodedata

import pandas as pd
import pytest

from trajllm_graph.errors import InputError
from trajllm_graph.tabular import numbers, read_table, read_toml, sources, tables

COLUMNS = {"name": ("place_name",), "lat": ("latitude",), "visits": ()}
CLEAN = "name,lat,visits\nCafé One,60.17,1200\nTwo,-33.5,3\n"
SAVED_AS = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "no-break space": CLEAN.replace(" ", "\xa0"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "title and total": "My places\nExported, today\n\n" + CLEAN + "Total,,1203\n,,\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "blank rows and a trailing separator": CLEAN.replace("\n", ",\n  \n"),
    "other names": CLEAN.replace("name,lat,visits", "Place Name,LATITUDE (deg),Visits "),
    "typed numbers": CLEAN.replace("1200", '"1,200"').replace("-33.5", "−33.5").replace(",3", ",\uff13"),
}


def read(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / name, COLUMNS, required=("name", "lat"), **options)


def values(table):
    return [table["name"].tolist(), numbers(table, "lat").tolist(), numbers(table, "visits").tolist()]


EXPECTED = [["Café One", "Two"], [60.17, -33.5], [1200, 3]]


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    assert values(read(tmp_path, text)) == EXPECTED


def test_compressed_files_workbooks_and_parquet(tmp_path):
    assert values(read(tmp_path, gzip.compress(CLEAN.encode()), "t.CSV.GZ")) == EXPECTED
    frame = pd.DataFrame(dict(zip(COLUMNS, EXPECTED, strict=True)))
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="Empty")
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    assert values(read_table(tmp_path / "t.parquet", COLUMNS)) == EXPECTED
    assert values(table := read_table(tmp_path / "t.xlsx", COLUMNS)) == EXPECTED
    assert table.index.tolist() == [4, 5]


def test_a_workbooks_own_number_is_never_taken_for_thousands(tmp_path):
    pd.DataFrame({"name": ["a"], "lat": [1.234], "visits": ["1.234"]}).to_excel(tmp_path / "t.xlsx", index=False)
    table = read_table(tmp_path / "t.xlsx", COLUMNS)
    assert numbers(table, "lat").tolist() == [1.234]
    with pytest.raises(InputError, match="decimals or thousands"):
        numbers(table, "visits")


def test_a_last_place_called_total_is_no_footer(tmp_path):
    assert read(tmp_path, "name,kind,lat\nEsso,fuel,1\nTotal,fuel,2\n")["name"].tolist() == ["Esso", "Total"]


def test_rows_are_indexed_by_their_line(tmp_path):
    table = read(tmp_path, 'Title\nname,lat,note\n"two\nlines",1,x\n\nlast,2\n', keep_others=True)
    assert table.to_dict("index") == {
        3: {"name": "two lines", "lat": "1", "note": "x"},
        6: {"name": "last", "lat": "2", "note": ""},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("name,lat\n", "no rows"),
        ("name,height\na,1\n", "no column lat .or latitude.. Its columns are: 'name', 'height'"),
        ("name,lat,Lat\na,1,2\n", "two columns called"),
        ("name,lat\na,1\nb,60,17\n", "line 3: 3 values under 2"),
        ('name,lat\na,1\n"b,2\nc,3\n', "line 3.*quotation mark"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_file_gets_its_cause_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.xlsx", "t.parquet"])
def test_a_damaged_container_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"{name} cannot be"):
        read(tmp_path, CLEAN, name)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 1)
    monkeypatch.setattr(tables, "_CHUNK_ROWS", 1)
    with pytest.raises(InputError, match="more rows than the limit"):
        read(tmp_path, CLEAN)
    with pytest.raises(InputError, match="larger than the limit"):
        sources.existing_file(tmp_path / "t.csv", max_bytes=5)


def test_toml(tmp_path):
    path = tmp_path / "t.toml"
    with pytest.raises(InputError, match="no such file"):
        read_toml(path)
    path.write_bytes("\ufeff```toml\r\na =\xa01\r\n```\r\n".encode())
    assert read_toml(path) == {"a": 1}
    path.write_text("a = 1\nb = word\n")
    with pytest.raises(InputError, match="line 2"):
        read_toml(path)


def test_a_value_over_several_lines_is_told_from_stray_quotes(tmp_path):
    table = read(tmp_path, 'name,lat,visits\n"Cafe One,\n1 High St,\nLeeds, UK",1,2\n')
    assert table["name"].tolist() == ["Cafe One, 1 High St, Leeds, UK"]
    for text in ('name,lat,visits\n"a,1,2\nb",3,4\nc,5,6\n', 'name;lat;visits\ra;1;"2\rb;3;4\rc";5;6\r'):
        with pytest.raises(InputError, match="line 2: a quotation mark opens here"):
            read(tmp_path, text)
