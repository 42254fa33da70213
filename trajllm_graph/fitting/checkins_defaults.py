"""Refits data/defaults/destinations.toml: python -m trajllm_graph.fitting.checkins_defaults CHECKINS VENUES"""

from pathlib import Path

import click
import pandas as pd

from trajllm_graph.analysis.provenance import fingerprint
from trajllm_graph.city.checkins import read_checkins
from trajllm_graph.files import resource
from trajllm_graph.fitting.checkins import fitted_presets, visit_distributions, with_tables

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("checkins", type=_FILE)
@click.argument("venues", type=_FILE)
def main(checkins: Path, venues: Path) -> None:
    """Fit both presets to CHECKINS, and Eq. 4's default distribution to the `category` and `checkins` of VENUES."""
    path, counted = resource("data", "defaults", "destinations.toml"), pd.read_csv(venues)
    visits = {"default": visit_distributions(counted["category"], counted["checkins"])["default"]}
    text = path.read_text(encoding="utf-8")
    for source, tables in ((checkins, fitted_presets(read_checkins(checkins))), (venues, {"visits": visits})):
        text = with_tables(text, tables, f"{source.name}, sha256 {fingerprint(source)}")
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
