"""Turns a table's text cells into numbers, truth values, times and positions, refusing what is ambiguous."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from pandas.tseries.api import guess_datetime_format

from trajllm_graph.errors import InputError

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n")
_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(("false", "f", "no", "n", "0"), False)
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:\{0}\d{{3}})+(?:\{1}\d+)?"  # with a thousands mark, then a decimal mark
_FOURSQUARE_TIME = "%a %b %d %H:%M:%S %z %Y"
_UTC_OFFSET = r"\d:\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)(?:\s|$)"


def check(table: pd.DataFrame, column: str, good: ArrayLike, problem: str) -> None:
    """Refuse the first cell of `column` that is not `good`. `problem` ends the sentence, as in "is not a number"."""
    bad = np.flatnonzero(~np.asarray(good, bool))
    if bad.size:
        where = f"{table.attrs.get('source', 'The table')}, {table.attrs.get('unit', 'row')} {table.index[bad[0]]}"
        name, value = table.attrs.get("headers", {}).get(column, column), str(table[column].iloc[bad[0]])
        more = f" ({bad.size - 1:,} more like it.)" if bad.size > 1 else ""
        raise InputError(f"{where}: {name} " + (f"{value[:80]!r} {problem}." if value else "is empty.") + more)


def numbers(
    table: pd.DataFrame,
    column: str,
    default: float | None = None,
    *,
    low: float = -np.inf,
    high: float = np.inf,
    whole: bool = False,
) -> np.ndarray:
    """A column as floats. An empty cell, or an absent column, takes `default`, and is refused if there is none."""
    if column not in table and default is not None:
        return np.full(len(table), float(default))
    values = _parse(table, column, optional=default is not None, small=high < 1000, whole=whole)
    missing = np.isnan(values)
    check(table, column, missing | (values >= low), f"is less than {low:g}")
    check(table, column, missing | (values <= high), f"is more than {high:g}")
    if whole:
        check(table, column, missing | (values % 1 == 0), "is not a whole number")
    return values if default is None else np.where(missing, default, values)


def booleans(table: pd.DataFrame, column: str) -> np.ndarray:
    values = table[column].str.lower().map(_TRUTH)
    check(table, column, values.notna(), "is neither true nor false")
    return np.asarray(values, bool)


def timestamps(table: pd.DataFrame, column: str) -> pd.Series:
    """A column as times: in UTC if the cells carry an offset or count Unix seconds, and otherwise naive."""
    cells = table[column]
    if cells.str.fullmatch(r"\d{5}(?:[.,]\d+)?").all():  # a spreadsheet's days since 1899
        return pd.Series(pd.to_datetime(numbers(table, column), unit="D", origin="1899-12-30").round("s"), table.index)
    for unit, digits in (("s", "9,10"), ("ms", "12,13")):
        if cells.str.fullmatch(rf"\d{{{digits}}}(?:\.\d+)?").all():
            return pd.to_datetime(cells.astype(float), unit=unit, utc=True)
    zoned = cells.str.contains(_UTC_OFFSET).to_numpy()
    tried = [
        pd.to_datetime(cells, format=form, errors="coerce", utc=True) for form in _formats(cells.iloc[len(cells) // 2])
    ]
    times, *others = sorted(tried, key=lambda parsed: parsed.isna().sum())
    check(table, column, times.notna(), "is not a time like the others, or like 2024-01-31 18:30")
    check(table, column, zoned == zoned[0], "differs from the first time in having a UTC offset or not")
    for other in others:
        if other.notna().all():
            check(table, column, times == other, "could have the day or the month first. Write it like 2024-01-31")
    return times if zoned[0] else times.dt.tz_localize(None)


def coordinates(
    table: pd.DataFrame, lat: str = "lat", lon: str = "lon", projected: str = "Convert projected metres to WGS 84"
) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes in degrees, NaN where a cell is empty or both are 0, which programs write for none.

    `projected` is the advice for a file that holds metres.
    """
    north, east = (_parse(table, column, optional=True, small=True) for column in (lat, lon))
    for column, values in ((lat, north), (lon, east)):
        check(table, column, ~(abs(values) > 360), f"is not in degrees. {projected}")
    swapped = ". Latitude and longitude look swapped" if (abs(east[abs(north) > 90]) <= 90).all() else ""
    check(table, lat, ~(abs(north) > 90), f"is beyond 90 degrees{swapped}")
    north, east = np.where((north == 0) & (east == 0), np.nan, (north, east))
    return north, np.where(abs(east) > 180, (east + 180) % 360 - 180, east)


def _parse(table: pd.DataFrame, column: str, optional: bool, small: bool, whole: bool = False) -> np.ndarray:
    """Floats, NaN where an `optional` cell is empty. That they are `small` or `whole` tells what 1,234 means."""
    missing = table[column].str.lower().isin(_MISSING).to_numpy() & optional
    values = _floats(table[column].mask(missing))
    points_may_group = table.attrs.get("separator", ",") != "," and table[column].str.contains(r"\.\d{3}$").any()
    if not np.isfinite(values[~missing]).all() or (points_may_group and not small):
        values = _floats(_plain_numbers(table, column, small, whole).mask(missing))
    check(table, column, missing | np.isfinite(values), "is not a number")
    return values


def _floats(cells: pd.Series) -> np.ndarray:
    try:
        return np.array(pa.array(cells).cast(pa.float64()))  # many times faster than pandas
    except pa.ArrowInvalid:
        return np.asarray(pd.to_numeric(cells, errors="coerce"), float)


def _plain_numbers(table: pd.DataFrame, column: str, small: bool, whole: bool) -> pd.Series:
    """Numbers as people type them, respelt with ASCII digits, a leading minus, a decimal point and no grouping."""
    cells = table[column].str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    cells = cells.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)
    cells = cells.str.replace(r"[ '’](\d{3})", r"\1", regex=True).str.replace(r"\s*[°%]$", "", regex=True)
    marked = cells.str.contains("[.,]")
    for thousands, decimal in (",.", ".,"):
        if cells.str.contains(thousands, regex=False).any() and _groups_thousands(cells[marked], thousands, decimal):
            doubtful = cells.str.count("[.,]").max() == 1  # only the like of 1,234 or 1.234
            if doubtful and small:
                break
            if doubtful and not whole and table.attrs.get("separator") != thousands:
                check(table, column, ~marked, "could have decimals or thousands. Write it without a thousands mark")
            cells = cells.str.replace(thousands, "")
            break
    return cells.str.replace(",", ".")


def _groups_thousands(cells: pd.Series, thousands: str, decimal: str) -> bool:
    return bool(cells.str.fullmatch(_GROUPED.format(thousands, decimal) + rf"|[-+]?\d{{1,3}}\{decimal}\d+").all())


def _formats(sample: str) -> list[str]:
    """The layouts that a column of times might have, judging by one of its cells."""
    with warnings.catch_warnings(action="ignore"):  # pandas warns when only one order of day and month fits
        orders = (False,) if sample[:4].isdigit() else (False, True)
        guesses = [guess_datetime_format(sample, dayfirst) for dayfirst in orders]
    forms = dict.fromkeys(form for form in (*guesses, _FOURSQUARE_TIME) if form and not form.startswith("%Y-"))
    return ["ISO8601", *(form for form in forms if pd.notna(pd.to_datetime(sample, format=form, errors="coerce")))]
