"""Streams tables into CSV or Parquet, and text into a file, each marked synthetic and credited."""

import gzip
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from trajllm_graph.text import FORMULA

CHUNK_ROWS = 15_000
_FORMULA = f"^({FORMULA})"


def opened(path: Path) -> IO[bytes]:
    """Open a file for writing, compressed if its name ends in .gz."""
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], gzip.open(path, "wb", compresslevel=3))
    return path.open("wb")


def chunks(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The same rows in pieces of a bounded size. An empty frame stays, for its columns."""
    for frame in frames:
        for start in range(0, max(len(frame), 1), CHUNK_ROWS):
            yield frame.iloc[start : start + CHUNK_ROWS]


def write_table(frames: Iterable[pd.DataFrame], path: Path, credit: str) -> int:
    """Write Parquet if the name ends in .parquet, and otherwise CSV. Returns the number of rows."""
    if path.suffix.lower() == ".parquet":
        return write_parquet(map(arrow, frames), path, credit)
    rows = 0
    with opened(path) as file:
        for number, frame in enumerate(chunks(frames)):
            table = _marked(as_text(frame), credit, first=rows == 0)
            names = _inert(pa.chunked_array([table.column_names])).to_pylist()
            safe = pa.table([_inert(column) for column in table.columns], names)
            pyarrow.csv.write_csv(safe, file, pyarrow.csv.WriteOptions(include_header=number == 0))
            rows += len(frame)
    return rows


def write_parquet(tables: Iterator[pa.Table], path: Path, credit: str, metadata: Mapping[str, bytes] = {}) -> int:
    first = next(tables)
    schema = first.schema.append(pa.field("synthetic", pa.bool_()))
    rows = 0
    with pq.ParquetWriter(path, schema.with_metadata({"synthetic": "true", "credit": credit, **metadata})) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.append_column("synthetic", pa.repeat(True, len(table))).cast(schema))
            rows += len(table)
    return rows


def arrow(frame: pd.DataFrame) -> pa.Table:
    """An Arrow table whose types are the same on every day, even if a column is empty."""
    dates = [name for name in frame if name == "date" and frame[name].dtype == object]
    columns = [pa.array(frame[name], pa.date32() if name in dates else None) for name in frame]
    words = (pa.types.is_dictionary, pa.types.is_large_string, pa.types.is_null)
    plain = [column.cast(pa.string()) if any(test(column.type) for test in words) else column for column in columns]
    return pa.table(plain, list(frame))


def as_text(frame: pd.DataFrame) -> pa.Table:
    """For text formats: times in ISO 8601 with their offset, and fractions to six places (0.1 m of latitude)."""
    times = {name: _iso(frame[name]) for name in frame.select_dtypes("datetimetz")}
    return arrow(frame.assign(**times).round(6))


def _iso(times: pd.Series) -> pd.Categorical:
    codes, distinct = pd.factorize(times)
    return pd.Categorical.from_codes(codes, pd.Index([time.isoformat() for time in distinct], dtype=str))


def _marked(table: pa.Table, credit: str, first: bool) -> pa.Table:
    """Add the `synthetic` and `credit` columns. CSV has no comments, so the credit is a cell of the first row."""
    which = (np.arange(len(table)) >= first).astype(np.int8)
    credits = pa.array([credit, "see first row"]).take(which)
    name = "data_credit" if "credit" in table.column_names else "credit"  # personas may have a column of that name
    return table.append_column("synthetic", pa.repeat(True, len(table))).append_column(name, credits)


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not pa.types.is_string(column.type):
        return column
    if not pc.any(pc.match_substring_regex(column.unique(), _FORMULA)).as_py():
        return column
    return pc.replace_substring_regex(column, _FORMULA, r"'\1")
