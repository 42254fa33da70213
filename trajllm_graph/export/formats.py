"""The export formats, their options, and `export`, which writes any of them."""

import datetime as dt
import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trajllm_graph.errors import InputError, unknown
from trajllm_graph.files import new_file, refuse_existing

if TYPE_CHECKING:
    from trajllm_graph.runs.saved import SavedRun

Progress = Callable[[int, int], None]

_TABLE, _JSON, _XML = (".csv", ".parquet"), (".geojson", ".json"), (".xml",)
_EITHER, _SHAPES = ("stays", "trips"), "Stays as points, or trips as lines"
_MISLEADING = {*_TABLE, *_JSON, *_XML, ".tsv", ".xlsx", ".xls", ".gpkg", ".shp", ".zip", ".bz2", ".xz", ".zst"}


@dataclass(frozen=True)
class Format:
    description: str
    suffixes: tuple[str, ...]
    writer: str  # module.function in this package, imported on use; it returns the number of rows written
    options: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()  # what the option `table` chooses among, if the format has it

    @property
    def suffix(self) -> str:
        return self.suffixes[0]

    def takes(self, option: str) -> bool:
        return bool(self.tables) if option == "table" else option in self.options


FORMATS = {
    "csv": Format("Stays, trips or agents as a plain table", _TABLE, "tables.write_csv", tables=(*_EITHER, "agents")),
    "geoparquet": Format(_SHAPES, (".parquet",), "geometry.write_geoparquet", tables=_EITHER),
    "geojson": Format(_SHAPES, _JSON, "geometry.write_geojson", tables=_EITHER),
    "kepler": Format("Animated trips for kepler.gl", _JSON, "geometry.write_kepler"),
    "trackintel": Format("Staypoints or triplegs for trackintel", (".csv",), "tracks.write_trackintel", tables=_EITHER),
    "points": Format("Trajectories for scikit-mobility, fastmob and MovingPandas", _TABLE, "tracks.write_points"),
    "matsim": Format("A MATSim population with plans", _XML, "matsim.write_matsim", ("crs",)),
    "sumo": Format(
        "Vehicle and person trips for SUMO's duarouter", (".rou.xml", ".xml"), "sumo.write_sumo", ("persons",)
    ),
    "od": Format(
        "Trips between zones, by hour and mode",
        _TABLE,
        "aggregates.write_od",
        ("resolution", "zones", "zone_id", "crs"),
    ),
    "occupancy": Format("People at each place in each hour", _TABLE, "aggregates.write_occupancy"),
    "contacts": Format(
        "Who was with whom, where and for how long", _TABLE, "contacts.write_contacts", ("max_contacts",)
    ),
}


@dataclass(frozen=True)
class Exported:
    path: Path
    format: str
    rows: int
    credit: str
    synthetic: bool = True


def export(
    run: "SavedRun | str | Path",
    format: str,
    out: str | Path,
    *,
    dates: Iterable[dt.date | str] | dt.date | str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Exported:
    """Write `run`, or some `dates` of it, to the new file `out`. `FORMATS` lists each format's options."""
    from trajllm_graph.export.source import Source

    name, path = format.strip().lower(), Path(out).expanduser()
    if name not in FORMATS:
        raise unknown("format", format, FORMATS)
    given = {option: value for option, value in options.items() if value is not None}
    _check_options(name, given)
    _check_path(name, path)
    source = Source(run, dates, progress)
    module, function = FORMATS[name].writer.split(".")
    write = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    with new_file(path) as scratch:
        rows = write(source, scratch, **given)
    return Exported(path, name, rows, source.credit)


def _check_options(name: str, given: dict[str, Any]) -> None:
    for option in given:
        if not FORMATS[name].takes(option):
            takers = [other for other, format in FORMATS.items() if format.takes(option)]
            hint = f"is for {', '.join(takers)}, not for {name}" if takers else "is no option of any format"
            raise InputError(f"--{option.replace('_', '-')} {hint}.")
    if "table" in given and given["table"] not in FORMATS[name].tables:
        raise unknown("table", given["table"], FORMATS[name].tables)


def _check_path(name: str, path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file to write, such as {path / (name + FORMATS[name].suffix)}.")
    refuse_existing(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _MISLEADING and suffix not in FORMATS[name].suffixes:
        raise InputError(f"{name} is written as {' or '.join(FORMATS[name].suffixes)}, not as {suffix}. Change --out.")
    if path.name.lower().endswith(".parquet.gz"):
        raise InputError("Parquet is compressed already. Leave .gz off --out.")
