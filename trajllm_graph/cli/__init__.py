"""The `trajllm` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import sys
import warnings
from io import TextIOWrapper
from typing import cast

import click

from trajllm_graph.cli import analysis, city, export, fit, llm, memory, run, serve
from trajllm_graph.errors import TrajLLMError
from trajllm_graph.process import collect_less_garbage


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="trajllm-graph")
def trajllm() -> None:
    """Simulate how a city's people move. All output is synthetic."""


for module in (run, analysis, city, llm, memory, fit, export, serve):
    for command in module.COMMANDS:
        trajllm.add_command(command)


def main() -> None:
    collect_less_garbage()
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # a pipe on Windows is cp1252 or the like
    warnings.showwarning = lambda message, *where, **_: click.echo(f"Note: {message}", err=True)
    try:
        trajllm()
    except (TrajLLMError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(1)
