"""Commands that simulate."""

import shlex
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trajllm_graph.cli.llm import (
    base_url_option,
    limit_options,
    model_option,
    print_estimate,
    print_usage,
    temperature_option,
)
from trajllm_graph.cli.output import given, json_option, option_group, print_json, print_table, progress_bar
from trajllm_graph.files import user_path

if TYPE_CHECKING:
    from trajllm_graph.api import Run

_PATH_OPTIONS = ("city", "out", "personas", "scenario", "cache", "prompts", "plugin")


population_options = option_group(
    click.option("--city", metavar="tokyo|DIR", help="The built-in city, or a city's folder.  [default: tokyo]"),
    click.option("--agents", type=int, help="How many people.  [default: 100]"),
    click.option("--seed", type=int, help="The same seed gives the same result.  [default: 0]"),
)
execution_options = option_group(
    click.option("--workers", type=int, help="Processes to use.  [default: all cores, for a large run]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."),
    json_option,
)
plugin_option = click.option("--plugin", metavar="MODULE", help="A .py file with your own planner, nodes and so on.")
scenario_option = click.option("--scenario", metavar="FILE", help="What-if events: a TOML file or an example's name.")
out_option = click.option("--out", metavar="DIR", help="A new folder for the run.  [default: runs/run-N]")


@click.command()
@population_options
@click.option("--days", type=int, help="How many days.  [default: 7]")
@click.option("--start", metavar="YYYY-MM-DD", help="The first day.  [default: 2025-04-07, a Monday]")
@out_option
@click.option("--planner", metavar="survey|llm-day|llm-step|llm-shared", help="Who plans.  [default: survey]")
@click.option("--destinations", metavar="physical|paper|llm", help="Who picks places.  [default: physical]")
@click.option("--personas", metavar="FILE", help="Simulate these people, as written by `trajllm personas`.")
@click.option("--journal", metavar="N|all", help="How many agents' memories are saved.  [default: 100]")
@click.option("--embeddings", metavar="NAME", help="hash, a sentence model, or openai:MODEL.  [default: hash]")
@click.option("--without", metavar="habits|traits|together", multiple=True, help="Turn this off. May be repeated.")
@scenario_option
@plugin_option
@model_option
@click.option("--prompts", metavar="DIR", help="Prompts that replace ours of the same name.")
@limit_options
@click.option("--dry-run", is_flag=True, default=None, help="Only estimate the model's calls, tokens and dollars.")
@click.option("--config", metavar="FILE.toml", help="Any of these options. Those on the command line win.")
@execution_options
def run(config: str | None, as_json: bool, **options: Any) -> None:
    """Simulate a city's people, and save the run."""
    from trajllm_graph import api

    options = (_read_config(Path(config)) if config else {}) | given(options | {"without": options["without"] or None})
    if options.pop("dry_run", False):
        (print_json if as_json else print_estimate)(vars(api.estimate(**options)))
        return
    options.setdefault("out", api.next_free_folder())
    _simulating(lambda progress: api.simulate(progress=progress, **options), options["out"], as_json)


@click.command()
@click.argument("folder", metavar="RUN")
@click.option("--days", type=int, help="Extend the run to this many days in all.")
@plugin_option
@limit_options
@execution_options
def resume(folder: str, as_json: bool, **options: Any) -> None:
    """Finish an interrupted run, or extend it."""
    from trajllm_graph import api

    _simulating(lambda progress: api.resume(folder, progress=progress, **given(options)), folder, as_json)


@click.command()
@click.argument("folder", metavar="RUN")
@click.option("--at", required=True, metavar="YYYY-MM-DD", help="The first day that may differ.")
@scenario_option
@click.option("--days", type=int, help="Days in all, from the start of RUN.  [default: as RUN]")
@out_option
@plugin_option
@limit_options
@execution_options
def fork(folder: str, as_json: bool, **options: Any) -> None:
    """Branch a run at a date, with its habits and memories, into a scenario."""
    from trajllm_graph import api

    options = {"out": api.next_free_folder()} | given(options)
    _simulating(lambda progress: api.fork(folder, progress=progress, **options), options["out"], as_json)


@click.command()
@population_options
@click.option("--out", required=True, metavar="FILE", help="A new .csv or .parquet file.")
@click.option("--personas", metavar="FILE", help="Start from these people, and fill their blanks.")
@click.option("--model", metavar="NAME", help="Have this chat model write backgrounds and lists of places.")
@temperature_option
@base_url_option
@json_option
def personas(as_json: bool, **options: Any) -> None:
    """Write a population, to edit and pass to `run --personas`."""
    from trajllm_graph.api import make_personas

    agents = make_personas(**given(options))
    count, households = len(agents), agents["household_id"].nunique()
    if as_json:
        print_json({"path": options["out"], "synthetic": True, "agents": count, "households": households})
    else:
        click.echo(f"Wrote {options['out']}. Synthetic people: {count:,}. Households: {households:,}.")


def _read_config(path: Path) -> dict[str, Any]:
    """Options by their names on the command line. Paths are relative to the file."""
    from trajllm_graph.tabular import read_toml

    options = {name.lower().replace("-", "_"): value for name, value in read_toml(path).items()}
    if "progress" in options:  # an argument in Python alone
        raise click.ClickException(f"{path}: progress is not an option.")
    for name in options.keys() & {*_PATH_OPTIONS, "scheduler"}:
        if not isinstance(options[name], str):
            raise click.ClickException(f"{path}: {name} should be text.")
        named = path.parent / user_path(options[name])
        if name == "out" or (name in _PATH_OPTIONS and named.exists()):
            options[name] = named
    return options


def _simulating(simulate: Callable[[Callable[[int, int], None]], "Run"], folder: str | Path, as_json: bool) -> None:
    began, where = time.perf_counter(), shlex.quote(str(folder))
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a batch system's time limit sends
    try:
        with progress_bar("Simulating") as progress:
            finished = simulate(progress)
    except KeyboardInterrupt:
        kept = Path(folder, "run.json").exists()
        click.echo("Interrupted." + kept * f" Finish the run with: trajllm resume {where}", err=True)
        raise SystemExit(130) from None
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    seconds = round(time.perf_counter() - began, 2)
    if as_json:
        print_json(finished.summary() | {"seconds": seconds})
    else:
        _print_summary(finished, where, seconds)


def _print_summary(finished: "Run", where: str, seconds: float) -> None:
    facts = finished.summary()
    modes = ", ".join(f"{mode} {share:.0%}" for mode, share in facts["mode_shares"].items())
    who = f"{facts['agents']:,} synthetic {'person' if facts['agents'] == 1 else 'people'} in {facts['city']}"
    days = f"{facts['days']} day" + "s" * (facts["days"] != 1)
    click.echo(f"\nSimulated {who} for {days}, in {seconds:.1f} s.")
    click.echo(f"{facts['trips']:,} trips: {facts['trips_per_day']} a person a day, {facts['km_per_day']} km; {modes}.")
    click.echo(f"Choices that were not feasible, and were repaired: {facts['repairs']:,}.")
    if plugged := [seam for seam in finished.plugged_in if seam != "module"]:
        click.echo(f"Plugged in: {', '.join(plugged)}.")
    if facts["model"]:
        settings = finished.settings
        print_usage(settings.model if settings.uses_model else settings.embeddings, facts["model"])
    click.echo("".join(f"{note}\n" for note in facts["notes"]))

    agent_id = _busy_agent(finished)
    _print_day(finished, agent_id)
    click.echo(
        f"Saved in {where}. Next, try:\n"
        f"  trajllm serve {where}\n"
        f'  trajllm recall {where} --agent {agent_id} "eating out"\n'
        f"  trajllm evaluate {where}\n"
        f"  trajllm export {where} --format geojson --out trips.geojson"
    )


def _busy_agent(finished: "Run") -> int:
    """One whose first day is worth showing: a full day at work, and other outings."""
    stays = finished.read("stays", agents=range(100), dates=finished.dates[:1])
    out = stays[stays["category"] != "home"]
    hours_at_work = (out["end"] - out["start"]).dt.total_seconds() / 3600 * (out["activity"] == "work")
    variety = out.groupby("agent_id")["activity"].nunique().clip(upper=3)
    interest = variety - (hours_at_work.groupby(out["agent_id"]).sum() - 8).abs() / 2
    return int(interest.idxmax()) if len(interest) else 0


def _print_day(finished: "Run", agent_id: int) -> None:
    agent, day = finished.read("agents", agents=agent_id).iloc[0], finished.day(agent_id)
    who = f"Agent {agent_id}: {agent['name']}, {agent['age']}, {agent['occupation']}"
    headings = [name.replace("_", " ").capitalize() for name in day]
    print_table(headings, day.itertuples(index=False), f"{who}, on {finished.dates[0]:%A %d %B %Y}")


COMMANDS: list[click.Command] = [run, resume, fork, personas]
