"""The command that serves the live map."""

import signal
from pathlib import Path
from typing import Any

import click

from trajllm_graph.cli.output import json_option, print_json

_USUAL_RUNS = Path("runs")


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--port", default=8000, show_default=True, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--allow-host", "allow_hosts", multiple=True, metavar="NAME", help="A name that visitors reach it by.")
@click.option("--city", "cities", multiple=True, metavar="DIR", help="A city to offer; the first is the default.")
@click.option("--scenario", "scenarios", multiple=True, metavar="FILE", help="A scenario to offer beside the examples.")
@click.option("--tiles", metavar="osm|URL", help="Map tiles. Without them the page contacts no other server.")
@click.option("--tiles-credit", metavar="TEXT", help="The credit to show with the tiles.")
@click.option("--model", help="Let visitors use the LLM planners, with this model. Needs --budget.")
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible server for the model.")
@click.option("--budget", type=float, metavar="USD", help="The most that all visitors together may spend.")
@click.option("--price", type=(float, float), metavar="PROMPT REPLY", help="Dollars for a million tokens.")
@click.option("--limit", "limits", multiple=True, metavar="NAME=N", help="Change a limit, as in agents=50000.")
@json_option
def serve(as_json: bool, limits: tuple[str, ...], **given: Any) -> None:
    """Show saved runs on a live map, and simulate new ones from it.

    A RUN may also be a folder of runs. Without one, the map opens on a week simulated there and then.
    """
    from trajllm_graph.settings import validated
    from trajllm_graph.web.app import listening
    from trajllm_graph.web.options import ServerOptions

    given["limits"] = dict(limit.partition("=")[::2] for limit in limits)
    options = validated(ServerOptions, given | ({"demo_agents": 0} if given["runs"] else {}), "Options")
    if not options.runs and options.private and any(_USUAL_RUNS.glob("*/run.json")):
        options = options.model_copy(update={"runs": (_USUAL_RUNS,)})
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    with listening(options) as (url, server):
        if as_json:
            print_json({"url": url})
        else:
            click.echo(f"The map is at {url} (all data is synthetic). Press Ctrl-C to stop.")
        server.run()


COMMANDS = [serve]
