"""Commands that build and show cities."""

import shlex
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import click

from trajllm_graph.cli.output import json_option, option_group, print_json, print_table
from trajllm_graph.text import one_line

_FILE = click.Path(path_type=Path)
_KINDS_SHOWN = 12


def _named_columns(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as WHAT=NAME, for example category=Type.")
    return {what.strip().lower(): name for what, _, name in (pair.partition("=") for pair in pairs)}


_building_options = option_group(
    click.option("--out", required=True, type=_FILE, metavar="DIR", help="A new folder for the city."),
    click.option("--homes", type=_FILE, metavar="FILE", help="Residents by cell, point or zone, or a raster."),
    click.option("--population", type=_FILE, metavar="FILE", help="A census table: age, male, female."),
    click.option("--bbox", metavar="W,S,E,N", help="Keep to this box, in degrees."),
    click.option("--timezone", metavar="NAME", help="Such as Asia/Tokyo. By default, that of the places."),
    click.option("--categories", type=_FILE, metavar="FILE", help="TOML that extends the category mappings."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_named_columns,
        metavar="WHAT=NAME",
        help="Name a column: place_id, name, category, lat, lon, popularity, opening_hours or residents.",
    ),
    click.option("--crs", metavar="EPSG:CODE", help="The system of coordinates that are not degrees."),
    click.option("--name", help="The city's name."),
    click.option("--credit", "credits", multiple=True, metavar="TEXT", help="A credit for exports to carry."),
    json_option,
)


@click.group()
def city() -> None:
    """Build, fetch or show a city."""


@city.command()
@click.option(
    "--places", required=True, type=_FILE, metavar="FILE", help="A table, OpenStreetMap, Overture or GIS file."
)
@_building_options
def build(as_json: bool, **options: Any) -> None:
    """Build a city from a file of places.

    Reads CSV, TSV, Excel, Foursquare check-ins, OpenStreetMap (.osm.pbf, Overpass JSON, GeoJSON), Overture (Parquet,
    GeoJSON), GeoPackage and shapefiles.
    """
    from trajllm_graph.city.build import build_city

    with _working("Building the city"):
        built = build_city(**options)
    _print_built(built, options["out"], as_json)


@city.command()
@click.argument("place")
@_building_options
@click.option("--nominatim-url", envvar="TRAJLLM_NOMINATIM_URL", metavar="URL", help="Another geocoding server.")
@click.option("--overpass-url", envvar="TRAJLLM_OVERPASS_URL", metavar="URL", help="Another Overpass server.")
def fetch(place: str, as_json: bool, **options: Any) -> None:
    """Build a city from OpenStreetMap, given its name."""
    from trajllm_graph.city.fetch import fetch_city

    with _working("Fetching from OpenStreetMap, which can take some minutes"):
        built = fetch_city(place, **options)
    _print_built(built, options["out"], as_json)


@city.command()
@click.argument("name", metavar="CITY", default="tokyo")
@click.option("--map", "image", type=_FILE, metavar="FILE", help="Also draw the map in a new PNG, SVG or PDF file.")
@json_option
def show(name: str, image: Path | None, as_json: bool) -> None:
    """Show a city's categories, what it borrows from the defaults, and a map. CITY is tokyo or a folder."""
    from trajllm_graph.city.folder import load_city
    from trajllm_graph.city.picture import describe_city, save_map, text_map

    shown = load_city(name)
    summary = describe_city(shown)
    if image:
        save_map(shown, image)
    if as_json:
        return print_json(summary)
    _print_heading(summary)
    click.echo(f"\n{text_map(shown)}\n")
    rows = [
        (label, f"{n['places']:,}", f"{n['stand_ins']:,}", n["hours"]) for label, n in summary["categories"].items()
    ]
    print_table(("Category", "Places", "Generated", "Usual hours"), rows)
    print_table(("Borrowed from the defaults", ""), summary["borrowed"].items())
    _print_lines(f"Credit: {credit}" for credit in summary["credits"])


def _working(description: str) -> AbstractContextManager[Any]:
    from rich.console import Console

    return Console(stderr=True).status(description)


def _print_built(built: Any, out: Path, as_json: bool) -> None:
    from trajllm_graph.city.picture import describe_city

    summary = describe_city(built)
    if as_json:
        return print_json({"out": out} | summary)
    _print_heading(summary)
    _print_report(summary)
    folder = shlex.quote(f"./{out}" if str(out).lower() == "tokyo" else str(out))  # not the built-in one
    click.echo(f"Next: trajllm city show {folder}\n      trajllm run --city {folder}")


def _print_heading(summary: dict[str, Any]) -> None:
    size = f"{summary['places']:,} places, {summary['residents']:,} residents"
    _print_lines([f"{summary['name']}: {size}; time zone {summary['timezone']}."])
    if region := summary["report"].get("region"):
        centre = "latitude {lat:.2f}, longitude {lon:.2f}".format(**summary["centre"])
        _print_lines([f"It is in {region} ({centre}). If that is wrong, latitude and longitude may be swapped."])
    _print_lines([*_calendar_lines(summary["calendar"]), *summary["notes"]])


def _calendar_lines(calendar: dict[str, Any]) -> list[str]:
    where = " and ".join(f"{calendar['country']}-{code}" for code in calendar["subdivisions"]) or calendar["country"]
    holidays = f"public holidays of {where}" if where else "no public holidays"
    more = f", and {', '.join(calendar['holidays'])}" if calendar["holidays"] else ""
    breaks = ", ".join(f"{first} to {last}" for first, last in calendar["school_breaks"].values()) or "none"
    official = where and calendar["official_school_breaks"]
    return [
        f"Calendar: the weekend is {' and '.join(calendar['weekend']) or 'worked'}; {holidays}{more}.",
        f"School breaks: {'the official ones where known, else ' if official else ''}{breaks}.",
    ]


def _print_report(summary: dict[str, Any]) -> None:
    report = summary["report"]
    counts = {
        "read": report["read"],
        **{f"dropped: {reason}": count for reason, count in report["dropped"].items()},
        "kept": report["kept"],
        "kept with their own opening hours": report["own_hours"],
        "kept with unreadable hours, so the usual ones": report["unreadable_hours"],
        "kept under a new id, as theirs was taken": report["renamed_ids"],
        **{f"stand-ins added: {label}": each["stand_ins"] for label, each in summary["categories"].items()},
    }
    print_table(("Places", "Count"), ((what, f"{count:,}") for what, count in counts.items() if count))
    if report["unmapped"]:
        commonest = list(report["unmapped"].items())[:_KINDS_SHOWN]
        print_table(("Commonest unmapped kinds (map them with --categories)", "Count"), commonest)
    if lacking := [label for label, each in summary["categories"].items() if not each["places"]]:
        click.echo(f"Nobody will visit what the city lacks: {', '.join(lacking)}.")


def _print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(one_line(line))


COMMANDS: list[click.Command] = [city]
