"""Finds the table in a file, whatever lies around it, and gives its columns their canonical names."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from trajllm_graph.errors import InputError
from trajllm_graph.tabular.sources import Rows, existing_file, not_utf8, readings

MAX_ROWS = 50_000_000
HEADER_WITHIN_ROWS = 30
_CHUNK_ROWS = 50_000
_INVISIBLE = "\x1b\\[[0-9;]*m|[\\x00-\\x08\\x0e-\\x1f\x7f\u200b\ufeff]"  # colour codes and control characters
_DECIMAL = re.compile(r"\s*-?\d+[.,]\d+\s*")  # a row that holds one is no header
_FOOTER = re.compile(r"(grand )?totals?:?|sum|```", re.IGNORECASE)

Aliases = Mapping[str, Sequence[str]]


class _Header(NamedTuple):
    known: int  # how many of its names were asked for
    reading: str
    line: int  # 0 for a published layout that has no header
    names: Sequence[str]


def read_table(
    path: str | Path,
    columns: Aliases,
    required: Collection[str] = (),
    keep_others: bool = False,
    layouts: Sequence[Sequence[str]] = (),
) -> pd.DataFrame:
    """Read CSV, TSV (also compressed), a workbook or Parquet as text cells, indexed by line number.

    `columns` gives each canonical name its aliases, best first; case, spaces and punctuation do not matter. One text
    in their place is the only name accepted. A column that the file lacks is absent from the result, and an empty
    cell is "". `layouts` names the columns of published tab-separated files that have no header.
    """
    path = existing_file(path)
    if path.suffix.lower() == ".parquet":
        return as_table(_read_parquet(path), path, columns, required, keep_others)
    ways = readings(path)
    header = _find_header(path, {name: reading(False) for name, reading in ways.items()}, columns, layouts)
    positions = _positions(path, header.names, columns, required, keep_others)
    rows = dropwhile(lambda row: row[0] <= header.line, ways[header.reading](header.line > 0))
    table = _collect(path, rows, header, positions)
    table.attrs = {"unit": "line", "separator": header.reading}
    return _finish(table, path, header.names, positions)


def as_table(
    frame: pd.DataFrame, source: str | Path, columns: Aliases, required: Collection[str] = (), keep_others: bool = False
) -> pd.DataFrame:
    """What `read_table` gives, for a table that is already in memory."""
    names = [str(name) for name in frame.columns]
    positions = _positions(source, names, columns, required, keep_others)
    table = pd.DataFrame(
        {name: frame.iloc[:, at].astype("str").fillna("") for name, at in positions.items()}, frame.index
    )
    table = table.set_axis(pd.RangeIndex(1, len(frame) + 1))
    table.attrs = {"unit": "row"}
    return _finish(table, source, names, positions)


def missing_column(table: pd.DataFrame, name: str, aliases: Sequence[str], advice: str) -> InputError:
    """The error for a column that turned out to be needed."""
    return InputError(f"{_no_column(table.attrs['source'], name, aliases, table.attrs['names'])} {advice}")


def _no_column(source: str | Path, name: str, aliases: Sequence[str], found: str) -> InputError:
    first, *others = _spellings(name, aliases)
    also = f" (or {', '.join(others[:5])})" if others else ""
    return InputError(f"{source} has no column {first}{also}. Its columns are: {found}.")


def _spellings(name: str, aliases: Sequence[str]) -> Sequence[str]:
    return [aliases] if isinstance(aliases, str) else [name, *aliases]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name.strip()[:40]) for name in names[:30])


def _tidy(cells: pd.Series) -> pd.Series:
    """Text as it looks: composed accents, plain spaces, nothing invisible or around it, and 12 for 12.0."""
    cells = cells.str.strip()
    if cells.str.endswith(".0").any():
        cells = cells.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    unusual = cells.str.contains(r"[^ -~]")
    if unusual.any():
        visible = cells[unusual].str.replace(_INVISIBLE, "", regex=True)
        cells[unusual] = visible.str.replace("[\t-\r\xa0\u202f]+", " ", regex=True).str.normalize("NFC").str.strip()
    return cells


def column_key(name: str) -> str:
    """A column's name without case, punctuation or a unit in brackets."""
    return re.sub(r"(?<=\w)\s*[(\[].*[)\]]\s*$|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def column_keys(columns: Aliases) -> dict[str, str]:
    """The canonical name for the key of each accepted spelling."""
    return {column_key(alias): name for name, aliases in columns.items() for alias in _spellings(name, aliases)}


def _find_header(path: Path, ways: Mapping[str, Rows], columns: Aliases, layouts: Sequence[Sequence[str]]) -> _Header:
    """The row near the top, under any reading of the file, that holds most of the wanted names."""
    wanted = column_keys(columns)
    rows = [
        _Header(len({wanted[key] for key in map(column_key, cells) if key in wanted}), reading, line, cells)
        for reading, top in ways.items()
        for line, cells in islice(top, HEADER_WITHIN_ROWS)
        if any(cell.strip() for cell in cells)
    ]
    if not rows:
        raise InputError(f"{path} is empty.")
    best = max(rows, key=lambda row: (row.known, len(row.names)))
    if best.known < 2:
        tabbed = [row.names for row in rows if row.reading == "\t"]
        for layout in layouts:
            if {len(cells) for cells in tabbed} == {len(layout)} and any(map(_DECIMAL.fullmatch, tabbed[0])):
                return _Header(len(layout), "\t", 0, layout)
        if any("\ufffd" in name or "\0" in name for name in best.names):
            raise not_utf8(path)
    return best


def _positions(
    source: str | Path, names: Sequence[str], columns: Aliases, required: Collection[str], keep_others: bool
) -> dict[str, int]:
    """Where each wanted column is among `names`."""
    keys, positions = [column_key(name) for name in names], {}
    for name, aliases in columns.items():
        key = next((key for key in map(column_key, _spellings(name, aliases)) if key in keys), None)
        if key is not None:
            if keys.count(key) > 1:
                raise InputError(f"{source} has two columns called {names[keys.index(key)]!r}. Remove or rename one.")
            positions[name] = keys.index(key)
        elif name in required:
            raise _no_column(source, name, aliases, _listed(names))
    unused = {name.strip(): at for at, name in enumerate(names) if keys[at] and at not in positions.values()}
    return positions | {name: at for name, at in unused.items() if keep_others and name not in positions}


def _collect(path: Path, rows: Rows, header: _Header, positions: Mapping[str, int]) -> pd.DataFrame:
    """The wanted cells of every row that holds data, gathered in chunks to bound memory."""
    parts: list[pd.DataFrame] = []
    last: list[str] = []
    width = len(header.names)
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        if len(parts) * _CHUNK_ROWS >= MAX_ROWS:
            raise InputError(f"{path} has more rows than the limit of {MAX_ROWS:,}.")
        kept = {}
        for line, row in chunk:
            if (text := "".join(row)).strip():
                if "\n" in text or "\r" in text:
                    _refuse_swallowed_rows(path, line, header.reading.join(row), header)
                kept[line] = row if len(row) == width else _fit(path, line, row, width)
        if kept:
            *_, last = kept.values()
            cells = {name: [row[at] for row in kept.values()] for name, at in positions.items()}
            parts.append(pd.DataFrame(cells, list(kept), dtype="str"))
    return pd.concat(parts).iloc[: -1 if _is_footer(last) else None] if parts else pd.DataFrame()


def _refuse_swallowed_rows(path: Path, line: int, text: str, header: _Header) -> None:
    """A value may span lines. If most of them have a whole row's separators, two stray quotes have joined rows."""
    lines, width = [each for each in text.splitlines() if each.strip()], sum(map(bool, map(str.strip, header.names)))
    if len(lines) > 1 and sum(each.count(header.reading) >= max(width - 1, 1) for each in lines) > len(lines) / 2:
        raise InputError(
            f"{path}, line {line}: a quotation mark opens here and is not closed until line "
            f"{line + len(text.splitlines()) - 1}, which makes {len(lines):,} rows into one. Remove both marks."
        )


def _is_footer(cells: Sequence[str]) -> bool:
    """A row of totals, or a closing code fence. A place may be called Total, but its row holds other words too."""
    first, *others = filter(None, map(str.strip, cells))
    return bool(_FOOTER.fullmatch(first)) and not any(re.search(r"[^\W\d_eE]", cell) for cell in others)


def _fit(path: Path, line: int, cells: list[str], width: int) -> list[str]:
    if "".join(cells[width:]).strip():
        raise InputError(
            f"{path}, line {line}: {len(cells)} values under {width} column names. "
            "Put quotation marks around a value that holds the separator."
        )
    return cells + [""] * (width - len(cells))


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _finish(
    table: pd.DataFrame, source: str | Path, names: Sequence[str], positions: Mapping[str, int]
) -> pd.DataFrame:
    if not len(table):
        raise InputError(f"{source} has column names but no rows.")
    for name in table:
        table[name] = _tidy(table[name])
    headers = {name: names[at].strip() for name, at in positions.items()}
    table.attrs |= {"source": str(source), "headers": headers, "names": _listed(names)}
    return table
