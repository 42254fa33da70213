"""The command that reads an agent's memory."""

from pathlib import Path

import click

from trajllm_graph.cli.output import json_option, print_json, print_table


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("query", nargs=-1)
@click.option("--agent", type=int, required=True, help="The agent's id.")
@click.option("--limit", default=5, show_default=True, help="How many matches to show.")
@click.option("--embeddings", metavar="NAME", help="Search with hash, a sentence model or openai:MODEL.")
@click.option("--base-url", metavar="URL", help="The server for openai:MODEL.")
@click.option("--plugin", metavar="MODULE", help="The run's own importance rule or embeddings, if it has any.")
@json_option
def recall(
    run: Path, query: tuple[str, ...], agent: int, limit: int, plugin: str | None, as_json: bool, **embedder: str | None
) -> None:
    """Search one agent's memories, or list them all if no QUERY is given."""
    from trajllm_graph.api import load_run

    saved = load_run(run, plugin=plugin)
    found = saved.recall(agent, " ".join(query), limit, **embedder) if query else saved.memories(agent)
    if as_json:
        print_json({"synthetic": True, "agent_id": agent, "memories": found.to_dict("records")})
    elif found.empty:
        click.echo(f"Agent {agent} remembers nothing like that. Leave the query out to see all that it remembers.")
    else:
        figures = (
            found[["score", "importance"] if query else ["importance"]]
            .map("{:.2f}".format, na_action="ignore")
            .fillna("?")
        )
        shown = figures.assign(memory=found["text"])
        print_table(list(shown), shown.itertuples(index=False), f"Memories of agent {agent} (synthetic)")


COMMANDS = [recall]
