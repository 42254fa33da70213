"""Opens users' files: delimited text and workbooks as rows of text, and TOML."""

import bz2
import csv
import gzip
import lzma
import re
import tomllib
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from trajllm_graph.errors import InputError, require

MAX_BYTES = 4 * 2**30
MAX_TEXT_BYTES = 16 * 2**20
SEPARATORS = (",", "\t", ";", "|")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

Rows = Iterator[tuple[int, list[str]]]  # each row's line number and cells
Reading = Callable[[bool], Rows]  # starts from the top; its argument asks for damaged text to be refused


def existing_file(path: str | Path, max_bytes: int = MAX_BYTES) -> Path:
    """The path of a file that exists and is not too large to read."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file." if path.is_dir() else f"{path}: no such file.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20:,} MB.")
    return path


def read_text(path: str | Path) -> str:
    try:
        return existing_file(path, MAX_TEXT_BYTES).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: str | Path) -> dict[str, Any]:
    return parse_toml(read_text(path), str(path))


def parse_toml(text: str, source: str) -> dict[str, Any]:
    """TOML, also as pasted from a page: with no-break spaces, or inside a code fence."""
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    try:
        return tomllib.loads(re.sub(r"(?m)^```\w*$", "", text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid TOML: {error}.") from None


def readings(path: Path) -> dict[str, Reading]:
    """The ways in which a file might hold its table: one for each separator, or for each sheet of a workbook."""
    if path.suffix.lower() not in WORKBOOKS:
        return {separator: partial(_text_rows, path, separator) for separator in SEPARATORS}
    calamine = require("python_calamine", "excel")
    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        return {
            f"sheet {name}": partial(_sheet_rows, book.get_sheet_by_name(name, load_merged_cells=False))
            for name in book.sheet_names
        }
    except calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from None


def _text_rows(path: Path, separator: str, strict: bool) -> Rows:
    opener, line = _OPENERS.get(path.suffix.lower(), open), 1
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="strict" if strict else "replace", newline="") as text:
            reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
    except UnicodeDecodeError:
        raise not_utf8(path) from None
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Is a quotation mark left open or out of place?") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None


def not_utf8(path: Path) -> InputError:
    return InputError(f'{path} is not UTF-8 text. Unpack it if it is an archive, or save it as "CSV UTF-8".')


def _sheet_rows(sheet: Any, strict: bool) -> Rows:
    for line, cells in enumerate(sheet.to_python(skip_empty_area=False), 1):
        yield line, [_cell_text(cell) for cell in cells]


def _cell_text(cell: object) -> str:
    """A number with three decimals gets a fourth, so that it cannot pass for one with a thousands point."""
    text = str(cell)
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." else text
