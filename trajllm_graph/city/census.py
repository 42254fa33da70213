"""Reads a plain census table into the tables of `census.toml`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.tabular import check, missing_column, numbers, read_table

_SEXES = ("male", "female")
_COLUMNS = {
    "age": ("age_group", "age_band", "age_range", "ages", "from_age", "group"),
    "sex": ("gender",),
    "count": ("population", "value", "people", "persons", "residents", "weight", "percent", "share", "number", "total"),
    "male": ("males", "men", "m"),
    "female": ("females", "women", "f"),
    "table": ("variable", "measure"),
    "industry": ("sector",),
    "employed": ("workers",),
    "employment_rate": (),
}
_SEX_WORDS = {
    **dict.fromkeys(("male", "males", "m", "man", "men"), "male"),
    **dict.fromkeys(("female", "females", "f", "w", "woman", "women"), "female"),
    **dict.fromkeys(("", "total", "all", "both", "both sexes", "persons", "t"), "both"),
}
_AGE_BAND = re.compile(
    r"^(?:aged? )?(?P<under>under |less than |< ?)?(?P<low>\d{1,3})(?: ?(?:-|–|—|~|to) ?(?P<high>\d+))?"
    r"(?:[ +~-]|years?|yrs?|old|and|or|over|older|more|above|up|plus|歳|以上)*$",
    re.IGNORECASE,
)
_NO_AGE = r"(?i)total.*|all( ages)?|unknown|not stated"


def with_census(city: City, own: dict[str, dict[str, Any]], source: str) -> City:
    """The city with some tables of `census.toml` replaced by its `own`, which come from the file named `source`."""
    kept = {name: table for name, table in city.parameters("census").items() if name not in own}
    heading = f"# {', '.join(own)}: from {source!r}. The other tables are borrowed from the defaults.\n\n"
    city = city.with_parameters(census=heading + tomlkit.dumps(own | kept))
    borrowed = (*(f"census.{table}" for table in kept), *city.borrowed)
    return replace(city, borrowed=borrowed, notes=(*city.notes, f"The population is from {source}."))


def read_population(path: str | Path) -> dict[str, dict[str, Any]]:
    """Those of the tables `age_sex`, `employment` and `industries` that a file gives."""
    table = read_table(path, _COLUMNS)
    if "age" not in table and "industry" not in table:
        raise missing_column(table, "age", _COLUMNS["age"], "A census table has age, male and female.")
    if "count" not in table and not all(sex in table for sex in _SEXES):
        raise missing_column(table, "count", _COLUMNS["count"], "Or give the two columns male and female.")
    topic = table.get("table", pd.Series("", table.index)).str.lower()
    by_industry = topic.str.contains("industr") | (table["industry"] != "" if "industry" in table else False)
    rates = topic.str.contains("employ") & ~by_industry
    ages = table[~by_industry & ~rates]
    own = {"age_sex": _weights(path, _by_age(ages, "count"))} if len(ages) else {}
    if rates.any() or "employed" in table or "employment_rate" in table:
        own["employment"] = _employment(path, table[rates], ages)
    if by_industry.any():
        own["industries"] = _industries(path, table[by_industry])
    return own


def _by_age(table: pd.DataFrame, column: str, is_rate: bool = False) -> pd.DataFrame:
    """A column by the first age of each band, for each sex. Rows of one band and sex, say by district, add up."""
    table = table[~table["age"].str.fullmatch(_NO_AGE)]
    if column == "count" and (given := [sex for sex in _SEXES if sex in table]):
        columns = {sex: sex for sex in given} | ({} if len(given) == 2 else {"both": "count"})
        values = pd.DataFrame({sex: numbers(table, name, low=0) for sex, name in columns.items()})
    else:
        sexes = table.get("sex", pd.Series("", table.index)).str.lower().map(_SEX_WORDS)
        if "sex" in table:
            check(table, "sex", sexes.notna(), "is neither male nor female")
        value = numbers(table, column, np.nan if column != "count" else None, low=0)
        values = pd.DataFrame({sex: np.where(sexes == sex, value, np.nan) for sex in sexes.unique()})
    first, end = _age_bands(table)
    bands = values.reindex(columns=[*_SEXES, "both"]).groupby(first)
    by_sex = _both_sexes(table.attrs["source"], bands.mean() if is_rate else bands.sum(min_count=1), is_rate)
    return by_sex.reindex(by_sex.index.union(end), fill_value=0.0)


def _both_sexes(source: str, bands: pd.DataFrame, is_rate: bool) -> pd.DataFrame:
    """Male and female figures, where one that a band lacks follows from the figure for both."""
    male, female, both = (bands[name] for name in (*_SEXES, "both"))
    rest = both if is_rate else (both - male).fillna(both - female).fillna(both / 2)
    if (rest < 0).any():
        raise InputError(f"{source} has more people of one sex than in total, at ages from {rest.idxmin()}.")
    by_sex = bands[list(_SEXES)].apply(lambda sex: sex.fillna(rest))
    if (lacking := by_sex.isna().sum(axis=1) == 1).any():
        age = lacking.idxmax()
        raise InputError(
            f"{source} has no {by_sex.loc[age].isna().idxmax()} figure, and no total, for ages from {age}. "
            "Add one, or 0 if there is nobody."
        )
    return by_sex.fillna(0)


def _age_bands(table: pd.DataFrame) -> tuple[np.ndarray, list[int]]:
    """Each row's first age and, if the oldest band is closed, the age after it."""
    bands = table["age"].str.normalize("NFKC").str.extract(_AGE_BAND)
    problem = "is not an age or a band like 20-24 or 85+ (a spreadsheet may have made a date of it)"
    check(table, "age", bands["low"].astype(float) <= 120, problem)
    low, under = bands["low"].astype(int).to_numpy(), bands["under"].notna().to_numpy()
    first, last = np.where(under, 0, low), np.where(under, low - 1, bands["high"].astype(float).fillna(0))
    starts = np.append(np.unique(first), np.inf)
    following = starts[np.searchsorted(starts, first, side="right")]
    one_end = pd.Series(last).groupby(first).transform("nunique") == 1
    check(table, "age", (last <= following) & one_end, "overlaps another band. Remove the subtotals")
    no_gap = (last + 1 >= following) | (last == 0) | np.isinf(following)
    check(table, "age", no_gap, "leaves a gap before the next band")
    return first, [int(age) + 1 for age in set(last[np.isinf(following)]) if age >= first.max() and age > 0]


def _weights(path: str | Path, by_age: pd.DataFrame) -> dict[str, Any]:
    if not by_age[by_age.index >= 15].to_numpy().any():
        raise InputError(f"{path} counts no adults.")
    return _from_birth(by_age)


def _employment(path: str | Path, rate_rows: pd.DataFrame, ages: pd.DataFrame) -> dict[str, Any]:
    if len(rate_rows) or "employment_rate" in ages:
        rates = _by_age(rate_rows, "count", True) if len(rate_rows) else _by_age(ages, "employment_rate", True)
        rates /= 100 if rates.to_numpy().max() > 1 else 1
    else:
        rates = (_by_age(ages, "employed") / _by_age(ages, "count")).fillna(0)
    if rates.to_numpy().max() > 1:
        raise InputError(f"{path} has more people in work than people, at ages from {rates.max(axis=1).idxmax()}.")
    return _from_birth(rates.round(4))


def _from_birth(by_age: pd.DataFrame) -> dict[str, Any]:
    """Bands as `census.toml` has them: ages below the first one given count as zero."""
    by_age = by_age.reindex(by_age.index.union([0]), fill_value=0.0)
    return {"from_age": by_age.index.tolist(), **{sex: by_age[sex].tolist() for sex in _SEXES}}


def _industries(path: str | Path, table: pd.DataFrame) -> dict[str, Any]:
    column = "industry" if "industry" in table else "age"  # a long table names both in one column
    check(table, column, table[column] != "", "is missing")
    table = table[~table[column].str.fullmatch(_NO_AGE)]
    counts = [numbers(table, name, low=0) for name in (["count"] if "count" in table else _SEXES)]
    workers = pd.Series(np.sum(counts, axis=0)).groupby(table[column].to_numpy(), sort=False).sum()
    if not workers.any():
        raise InputError(f"{path} counts no workers in any industry.")
    return {str(name): float(count) for name, count in workers.items()}
