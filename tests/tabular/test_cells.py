import numpy as np
import pandas as pd
import pytest

from trajllm_graph.errors import InputError
from trajllm_graph.tabular import as_table, booleans, coordinates, numbers, timestamps


def column(*cells):
    return as_table(pd.DataFrame({"x": cells}), "t.csv", {"x": ()})


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1e3", "(2)", "3-", "4 000", "5%"], {}, [1000, -2, -3, 4000, 5]),
        (["1,234.5", "7"], {}, [1234.5, 7]),
        (["1.234,5", "0,25"], {}, [1234.5, 0.25]),
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1,234"], {"whole": True}, [1234]),
        (["1,234"], {"high": 90}, [1.234]),
        (["n/a", "", "2"], {"default": 0}, [0, 0, 2]),
    ],
)
def test_numbers(cells, options, expected):
    assert numbers(column(*cells), "x", **options).tolist() == expected


@pytest.mark.parametrize(
    ("cell", "options", "message"),
    [
        ("about 3", {}, "t.csv, row 2: x 'about 3' is not a number"),
        ("inf", {"default": 0}, "is not a number"),
        ("", {}, "row 2: x is empty"),
        ("1,234", {}, "decimals or thousands"),
        ("-1", {"low": 0}, "less than 0"),
        ("2.5", {"whole": True}, "not a whole number"),
    ],
)
def test_bad_numbers(cell, options, message):
    with pytest.raises(InputError, match=message):
        numbers(column("1", cell), "x", **options)


def test_booleans():
    assert booleans(column("TRUE", "no", "1.0"), "x").tolist() == [True, False, True]
    with pytest.raises(InputError, match="'maybe' is neither"):
        booleans(column("maybe"), "x")


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M"]
)
def test_local_times(form):
    times = pd.to_datetime(["2024-02-01 18:30", "2024-02-02 09:00", "2024-02-13 06:00"])
    assert timestamps(column(*times.strftime(form)), "x").tolist() == times.tolist()


@pytest.mark.parametrize("cell", ["2024-01-31T21:00+09:00", "Wed Jan 31 12:00:00 +0000 2024", "1706702400"])
def test_times_with_an_offset_come_in_utc(cell):
    assert timestamps(column(cell), "x").iloc[0] == pd.Timestamp("2024-01-31 12:00Z")


def test_a_spreadsheets_serial_time():
    assert timestamps(column("45322.75"), "x").iloc[0] == pd.Timestamp("2024-01-31 18:00")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024 10:00", "03/02/2024 10:00"], "day or the month first"),
        (["soon", "2024-01-31 10:00"], "row 1: x 'soon' is not a time"),
        (["2024-01-31 10:00", "2024-01-31 10:00Z"], "UTC offset"),
    ],
)
def test_doubtful_times(cells, message):
    with pytest.raises(InputError, match=message):
        timestamps(column(*cells), "x")


def test_coordinates():
    def read(lat, lon):
        return coordinates(as_table(pd.DataFrame({"lat": lat, "lon": lon}), "t.csv", {"lat": (), "lon": ()}))

    np.testing.assert_equal(read(["-17,123", ""], ["181", ""]), ([-17.123, np.nan], [-179, np.nan]))
    with pytest.raises(InputError, match="swapped"):
        read(["139.7"], ["35.7"])
    with pytest.raises(InputError, match="projected"):
        read(["6672000"], ["385000"])
