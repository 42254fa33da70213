"""Commands that score and compare runs."""

import datetime as dt
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trajllm_graph.cli.output import json_option, print_json, print_table, progress_bar
from trajllm_graph.files import refuse_existing
from trajllm_graph.text import one_line

if TYPE_CHECKING:
    from trajllm_graph.analysis.report import Report

_DATE = click.DateTime(["%Y-%m-%d"])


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
@click.option("--checkins", metavar="FILE", help="Check-ins. Without RUN, the destination model is fitted and tested.")
@click.option("--time-use", metavar="FILE", help="A time-use table.  [default: Tokyo's hourly profile]")
@click.option("--timezone", metavar="NAME", help="For check-ins in UTC.  [default: from the file]")
@_report_options
def evaluate(out: Path | None, no_report: bool, as_json: bool, **options: Any) -> None:
    """Score a run, or a city, against real data and the known laws of mobility."""
    from trajllm_graph import studies

    def work() -> "Report":
        with progress_bar("Simulating") as progress:
            return studies.evaluate(**options, progress=progress)

    _deliver(work, "evaluation", out, no_report, as_json)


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

    def work() -> "Report":
        with progress_bar("Comparing") as progress:
            return studies.compare(run_a, run_b, first and first.date(), last and last.date(), progress=progress)

    _deliver(work, "comparison", out, no_report, as_json)


def _deliver(work: Callable[[], "Report"], name: str, out: Path | None, no_report: bool, as_json: bool) -> None:
    if out and no_report:
        raise click.UsageError("Give --out or --no-report, not both.")
    if out:
        refuse_existing(out)
    report = work()
    if not no_report:
        out = out or next(
            path for n in itertools.count(1) if not (path := Path("reports", f"{name}-{n}.html")).exists()
        )
        report.save(out)
    if as_json:
        print_json(report.to_dict() | {"report": out})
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
