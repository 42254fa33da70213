"""What every command shares: results on standard output, progress on standard error."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from trajllm_graph.text import one_line

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def option_group(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed, so that defaults live in one place."""
    return {name: value for name, value in options.items() if value is not None}


def print_json(result: Any) -> None:
    """Print JSON in ASCII, so that it is the same in every encoding."""
    click.echo(json.dumps(result, indent=2, default=str))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print a table in which every cell stays plain text."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*headers, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(one_line(str(cell)) for cell in row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the work done and the work in all."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:

        def advance(done: int, total: int) -> None:
            task = bar.task_ids[0] if bar.task_ids else bar.add_task(description)
            bar.update(task, completed=done, total=total)

        yield advance
