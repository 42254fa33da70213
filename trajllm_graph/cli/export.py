"""The command that hands a run to other tools."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from trajllm_graph.cli.output import json_option, print_json, progress_bar
from trajllm_graph.export import FORMATS, export

_LISTING = "\b\nFormats:\n" + "\n".join(f"  {name:12}{each.description}" for name, each in FORMATS.items())


@click.command("export", epilog=_LISTING)
@click.argument("run", type=click.Path(path_type=Path))
@click.option("--format", required=True, metavar="NAME", help="One of the formats below.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new file. Add .gz to compress text.")
@click.option("--date", "dates", multiple=True, metavar="YYYY-MM-DD", help="Only this day. Can be repeated.")
@click.option("--table", metavar="NAME", help="stays (the default) or trips; for csv also agents.")
@click.option("--resolution", type=int, help="od: the H3 resolution, 0 to 15.  [default: 8]")
@click.option("--zones", type=click.Path(path_type=Path), help="od: a file of polygons, in place of H3 cells.")
@click.option("--zone-id", metavar="COLUMN", help="od: the column that names a zone.")
@click.option("--crs", metavar="EPSG:N", help="matsim: the network's system, if not UTM. od: that of the zones.")
@click.option("--persons", flag_value=True, default=None, help="sumo: car and bike trips as person trips too.")
@click.option("--max-contacts", type=int, help="contacts: sample co-presence above this many a visit.  [default: 20]")
@json_option
def export_command(run: Path, format: str, out: Path, as_json: bool, **options: Any) -> None:
    """Write a run in another tool's format."""
    from trajllm_graph.api import load_run

    saved = load_run(run)
    with progress_bar("Exporting") as progress:
        done = export(saved, format, out, progress=progress, **options)
    if as_json:
        print_json(asdict(done))
    else:
        click.echo(f"Wrote {done.rows:,} records to {done.path}.\n{done.credit}")


COMMANDS = [export_command]
