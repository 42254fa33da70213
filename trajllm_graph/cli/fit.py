"""The command that learns a city from data."""

from pathlib import Path
from typing import Any

import click

from trajllm_graph.cli.analysis import label_option, show_labels
from trajllm_graph.cli.output import json_option, print_json, print_table, progress_bar
from trajllm_graph.files import refuse_existing

_FILE = click.Path(path_type=Path)


@click.command()
@click.option("--city", metavar="CITY", help="tokyo or a city folder. Without it, the city is made from the data.")
@click.option("--diaries", type=_FILE, help="A travel survey with one row a stop.")
@label_option
@click.option("--checkins", type=_FILE, help="Check-ins with user, venue, category, position and time.")
@click.option("--timezone", metavar="NAME", help="Such as Australia/Melbourne. By default, found from the positions.")
@click.option("--out", type=_FILE, required=True, help="The new city folder.")
@json_option
def fit(diaries: Path | None, checkins: Path | None, out: Path, as_json: bool, **options: Any) -> None:
    """Learn a city's parameters from diaries, check-ins or both."""
    from trajllm_graph.fitting import city as fitting

    refuse_existing(out)
    labels = show_labels(diaries, options["labels"], as_json)
    with progress_bar("Fitting") as progress:
        fitted = fitting.fit(diaries=diaries, checkins=checkins, out=out, progress=progress, **options)
    survey = fitted.report["diaries"] if diaries else None
    if as_json:
        facts = {"places": len(fitted.places), "borrowed": fitted.borrowed, "notes": fitted.notes, "diaries": survey}
        print_json({"out": out, "name": fitted.name, "timezone": fitted.timezone} | facts | labels)
        return
    click.echo(f"Wrote {fitted.name} to {out}, with {len(fitted.places):,} places, in {fitted.timezone}.")
    if checkins:
        click.echo(f"Its destination model is fitted to {checkins.name}; trajllm evaluate --checkins tests such a fit.")
    if survey:
        click.echo(f"Fitted on {survey['days']:,} days of {survey['households']:,} households.")
        click.echo("Jensen-Shannon divergence from those same days, in the last trial run (not held out):")
        scores = survey["scores"]
        print_table(list(scores), [["–" if score is None else f"{score:.4f}" for score in scores.values()]])
    borrowed = [f"Borrowed from the defaults: {', '.join(fitted.borrowed)}."] if fitted.borrowed else []
    click.echo("\n".join([*fitted.notes, *borrowed, f"Next: trajllm run --city {out}"]))


COMMANDS = [fit]
