"""Commands that put one question to a model, and the options and reports of runs that use one."""

from typing import Any

import click

from trajllm_graph.cli.output import given, json_option, option_group, print_json
from trajllm_graph.text import one_line

base_url_option = click.option("--base-url", metavar="URL", help="An OpenAI-compatible server.  [default: OpenAI's]")
temperature_option = click.option("--temperature", type=float, help="From 0 to 2.  [default: the model's own]")
model_option = option_group(
    click.option("--model", metavar="NAME", help="The chat model.  [default: gpt-6-luna]"), temperature_option
)
limit_options = option_group(
    base_url_option,
    click.option("--budget", type=float, metavar="USD", help="Stop before the run costs more.  [default: 2]"),
    click.option("--price", type=float, nargs=2, metavar="PROMPT REPLY", help="Dollars for a million tokens."),
    click.option("--cache", metavar="DIR", help="Reuse the replies recorded in another run."),
    click.option("--max-fallback-share", type=float, help="Stop if more questions fall back.  [default: 0.5]"),
    click.option("--concurrency", type=int, help="Calls in flight, over all workers.  [default: 16]"),
    click.option("--timeout", type=float, metavar="SECONDS", help="How long to wait for a reply.  [default: 120]"),
)


@click.command()
@click.argument("folder", metavar="RUN")
@click.argument("question")
@click.option("--agent", type=int, required=True, help="Whom to ask.")
@click.option("--model", metavar="NAME", help="The chat model.  [default: the run's]")
@temperature_option
@base_url_option
@json_option
def ask(folder: str, question: str, agent: int, as_json: bool, **options: Any) -> None:
    """Interview an agent, who answers from its memories. Needs a model."""
    from trajllm_graph.api import load_run

    result = load_run(folder).ask(agent, question, **given(options))
    if as_json:
        print_json(result)
    else:
        name = one_line(result["name"])
        click.echo(f"{name} (synthetic, from {len(result['memories'])} memories): {result['answer']}")


@click.command()
@click.argument("sentence")
@click.option("--out", required=True, metavar="FILE", help="A new .toml file.")
@click.option("--city", metavar="tokyo|DIR", help="Where it happens.  [default: tokyo]")
@click.option("--start", metavar="YYYY-MM-DD", help="The first day of the run that it is for.  [default: 2025-04-07]")
@model_option
@base_url_option
@json_option
def scenario(sentence: str, out: str, as_json: bool, **options: Any) -> None:
    """Turn a sentence into a scenario file, to read before running it. Needs a model."""
    import shlex

    from trajllm_graph.scenario.llm import scenario_toml
    from trajllm_graph.simulation.asking import write_scenario

    written = write_scenario(sentence, out, **given(options))
    if as_json:
        print_json({"path": out, **written.as_json()})
    else:
        click.echo(scenario_toml(written, sentence))
        click.echo(f"Saved. If it says what you meant: trajllm run --scenario {shlex.quote(out)}")


def print_estimate(estimate: dict[str, Any]) -> None:
    if estimate["model"] is None:
        click.echo("This run calls no model, so it costs nothing. Nothing was simulated.")
    else:
        click.echo(f"Estimate for {estimate['model']}: {_spending(estimate)}. Nothing was sent or spent.")
    if estimate["embedding_tokens"]:
        click.echo(f"The cost includes about {estimate['embedding_tokens']:,} more tokens, for embeddings.")
    if estimate["thinking_tokens"]:
        click.echo(f"That assumes {estimate['thinking_tokens']:,} tokens of thinking, which this model always does.")
    if estimate["dollars_if_thinking"]:
        click.echo(f"If this model thinks before it replies, expect about {_money(estimate['dollars_if_thinking'])}.")


def print_usage(model: str, usage: dict[str, Any]) -> None:
    cached = f" {usage['cached']:,} answers came from the cache." * bool(usage["cached"])
    click.echo(f"{model}: {_spending(usage)}.{cached}")
    if unconfirmed := usage.get("unconfirmed_dollars"):
        click.echo(f"Calls that failed or reported no usage may have cost up to {_money(unconfirmed)} more.")
    if unsupported := usage.get("unsupported"):
        click.echo(f"Left out of requests, because the model or its server does not take it: {', '.join(unsupported)}.")
    causes = "; ".join(f"{cause} ({count:,})" for cause, count in list(usage["fallback_causes"].items())[:3])
    if usage["questions"]:
        click.echo(f"{usage['fallbacks']:,} of {usage['questions']:,} questions fell back{causes and ': ' + causes}.")


def _spending(usage: dict[str, Any]) -> str:
    dollars = usage["dollars"]
    cost = "cost unknown (give --price)" if dollars is None else _money(dollars)
    return f"{usage['calls']:,} calls, {usage['tokens']:,} tokens, {cost}"


def _money(dollars: float) -> str:
    return f"${dollars:,.{2 if dollars >= 0.1 else 4}f}"


COMMANDS: list[click.Command] = [ask, scenario]
