"""Commands that score and compare runs."""

import datetime as dt
import itertools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trajllm_graph.cli.output import json_option, print_json, print_table, progress_bar
from trajllm_graph.files import refuse_existing
from trajllm_graph.text import one_line

if TYPE_CHECKING:
    from trajllm_graph.analysis.diaries import Labels
    from trajllm_graph.analysis.report import Report

_DATE = click.DateTime(["%Y-%m-%d"])


def _parse_labels(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> "Labels":
    labels: dict[str, dict[str, str]] = {}
    for value in values:
        if not (match := re.fullmatch(r"\s*(\w+)\s*:(.*)=(.+)", value)):
            raise click.BadParameter(f'write {value!r} as COLUMN:LABEL=MEANING, such as "activity:Non-work=leisure".')
        labels.setdefault(match[1].lower(), {})[match[2]] = match[3]
    return labels


label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    callback=_parse_labels,
    metavar="COLUMN:LABEL=MEANING",
    help='What a label in the diaries means, as in "activity:Non-work=leisure". Can be repeated.',
)


def show_labels(diaries: str | Path | None, labels: "Labels", as_json: bool) -> dict[str, Any]:
    """Print how the diaries' labels are read, before the long work begins. Returns the same for JSON output."""
    from trajllm_graph.analysis.diaries import diary_labels

    if diaries is None:
        if labels:
            raise click.UsageError("--label is for --diaries.")
        return {}
    meanings = diary_labels(diaries, labels)
    if not as_json:
        title = "The diaries' labels (change one with --label)"
        print_table(["Column", "In the file", "Read as", "Number of rows"], meanings.itertuples(index=False), title)
    return {"labels": meanings.to_dict("records")}


def _report_options(command: Any) -> Any:
    out = click.option(
        "--out",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE.html",
        help="The report.  [default: a new file in reports/]",
    )
    skip = click.option("--no-report", is_flag=True, help="Write no HTML report.")
    return out(skip(json_option(command)))


@click.command()
@click.argument("run", required=False)
@click.option("--city", metavar="tokyo|DIR", help="Without RUN, the city to simulate. With it, whose census to use.")
@click.option("--diaries", metavar="FILE", help="A travel survey, one row a stop.")
@label_option
@click.option("--checkins", metavar="FILE", help="Check-ins. Without RUN, the destination model is fitted and tested.")
@click.option("--time-use", metavar="FILE", help="A time-use table.  [default: Tokyo's hourly profile]")
@click.option("--timezone", metavar="NAME", help="For check-ins in UTC.  [default: from the file]")
@_report_options
def evaluate(out: Path | None, no_report: bool, as_json: bool, **options: Any) -> None:
    """Score a run, or a city, against real data and the known laws of mobility."""
    from trajllm_graph import studies

    _check_out(out, no_report)
    labels = show_labels(options["diaries"], options["labels"], as_json)
    with progress_bar("Simulating") as progress:
        report = studies.evaluate(**options, progress=progress)
    _deliver(report, "evaluation", out, no_report, as_json, **labels)


@click.command()
@click.argument("run_a")
@click.argument("run_b")
@click.option(
    "--from", "first", type=_DATE, metavar="YYYY-MM-DD", help="[default: a fork's date, else the first in common]"
)
@click.option("--to", "last", type=_DATE, metavar="YYYY-MM-DD", help="[default: the last date in common]")
@_report_options
def compare(
    run_a: str,
    run_b: str,
    first: dt.datetime | None,
    last: dt.datetime | None,
    out: Path | None,
    no_report: bool,
    as_json: bool,
) -> None:
    """Report what changes from RUN_A to RUN_B, agent by agent."""
    from trajllm_graph import studies

    _check_out(out, no_report)
    with progress_bar("Comparing") as progress:
        report = studies.compare(run_a, run_b, first and first.date(), last and last.date(), progress=progress)
    _deliver(report, "comparison", out, no_report, as_json)


def _check_out(out: Path | None, no_report: bool) -> None:
    if out and no_report:
        raise click.UsageError("Give --out or --no-report, not both.")
    if out:
        refuse_existing(out)


def _deliver(report: "Report", name: str, out: Path | None, no_report: bool, as_json: bool, **more: Any) -> None:
    if not no_report:
        out = out or next(
            path for n in itertools.count(1) if not (path := Path("reports", f"{name}-{n}.html")).exists()
        )
        report.save(out)
    if as_json:
        print_json(report.to_dict() | {"report": out, **more})
        return
    _print(report)
    if out:
        click.echo(f"The report, with plots, is {out}")


def _print(report: "Report") -> None:
    for line in (f"{report.title} (synthetic data)", *report.subtitle.splitlines(), *report.notes):
        click.echo(_wrapped(line))
    for block in report.blocks():
        if block.rows:
            click.secho(f"\n{block.title}" + f" [{block.tag}]" * bool(block.tag), bold=True)
            click.echo(_wrapped(block.text))
            print_table(block.headers, block.rows)


def _wrapped(text: str) -> str:
    return click.wrap_text(one_line(text), 100)


COMMANDS: list[click.Command] = [evaluate, compare]
