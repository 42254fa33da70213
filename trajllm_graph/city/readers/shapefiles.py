"""What shapefiles need besides GDAL: short column names, and a check that their parts are all there."""

import struct
import zipfile
from pathlib import Path
from typing import IO

from trajllm_graph.errors import InputError
from trajllm_graph.tabular import Aliases


def with_short_names(aliases: Aliases) -> Aliases:
    """A shapefile keeps ten letters of a column's name."""
    return {
        name: others if isinstance(others, str) else [*others, *(each[:10] for each in (name, *others))]
        for name, others in aliases.items()
    }


def check_companions(shapefile: Path) -> None:
    for suffix in (".shx", ".dbf"):
        if not any(shapefile.with_suffix(each).exists() for each in (suffix, suffix.upper())):
            raise InputError(f"{shapefile} needs its {shapefile.with_suffix(suffix).name} beside it.")


def check_whole(path: Path) -> None:
    """Refuse a shapefile, also in a zip, whose parts are cut short or disagree. GDAL reads on in silence."""
    if path.suffix.lower() == ".shp":
        parts = [part for part in path.parent.iterdir() if part.stem == path.stem and _is_part(part.name)]
        _check_parts(path, {part.name: _head(part.open("rb"), part.stat().st_size) for part in parts})
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if _is_part(each.filename)]
            _check_parts(path, {each.filename: _head(archive.open(each), each.file_size) for each in members})


def _is_part(name: str) -> bool:
    return name.lower().endswith((".shp", ".shx", ".dbf")) and not Path(name).name.startswith("._")  # macOS's extras


def _head(file: IO[bytes], size: int) -> tuple[bytes, int]:
    with file:
        return file.read(28).ljust(28, b"\xff"), size


def _check_parts(path: Path, parts: dict[str, tuple[bytes, int]]) -> None:
    """Compare each part's size and number of records with its header (ESRI's Shapefile Technical Description)."""
    records: dict[str, set[int]] = {}
    for name, (head, size) in parts.items():
        stem, suffix = name[:-4], name[-4:].lower()
        rows, header, row = struct.unpack_from("<IHH", head, 4)
        stated = header + rows * row if suffix == ".dbf" else 2 * struct.unpack_from(">I", head, 24)[0]
        if size < stated:
            raise InputError(f"{path} is cut short: {name} has {size:,} of its {stated:,} bytes. Copy it again.")
        if suffix != ".shp":
            records.setdefault(stem, set()).add(rows if suffix == ".dbf" else (stated - 100) // 8)
            if len(records[stem]) > 1:
                raise InputError(f"{path}: the parts of {stem} differ in their number of features. Export it again.")
