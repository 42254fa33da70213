"""Single questions to a model, outside any run: an interview, and a scenario from a sentence."""

from pathlib import Path
from typing import Any

from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.files import new_file, refuse_existing, user_path
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.client import Llm
from trajllm_graph.memory.llm import interview
from trajllm_graph.persona.backgrounds import describe
from trajllm_graph.plugins import NO_PLUGINS, Plugins
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.scenario.events import Scenario
from trajllm_graph.scenario.llm import scenario_from, scenario_toml
from trajllm_graph.settings import Settings, validated
from trajllm_graph.simulation.model_use import new_access, stored_prompts
from trajllm_graph.simulation.recall import memories, recall

MAX_CHARACTERS = 2000
RELEVANT_MEMORIES, LATEST_MEMORIES = 8, 3


def ask(run: SavedRun, agent_id: int, question: str, plugins: Plugins = NO_PLUGINS, **options: Any) -> dict[str, Any]:
    """The agent's `answer`, and the `memories` that it was given. The run is only read."""
    _check_length(question, "question")
    relevant = recall(run, agent_id, question, RELEVANT_MEMORIES, plugins)["text"]
    held = memories(run, agent_id, plugins)["text"]
    shown = held[held.isin([*relevant, *held.tail(LATEST_MEMORIES)])].tolist()
    access, stored = new_access(stored_prompts(run) | options)
    if not options.get("base_url") and access.chat is None:
        access = access.to_stored(run.settings.base_url, run.layout.llm)
    persona = run.read("agents", agents=[agent_id]).iloc[0].to_dict()
    with _one_off(run.settings.model_dump(include={"model", "temperature"}) | stored, access) as llm:
        answer = interview(llm, describe(persona), run.dates[-1], shown, question)
    return {"synthetic": True, "agent": agent_id, "name": persona["name"], "answer": answer, "memories": shown}


def write_scenario(
    sentence: str, out: str | Path | None = None, city: str | Path | City = "tokyo", **options: Any
) -> Scenario:
    """Have a language model write a scenario from a sentence. Read it before you run it.

    Args:
        sentence: What happens.
        out: A new TOML file to save it in.
        city: As for `simulate`.
        **options: `start`, `model`, `temperature`, `prompts` and `base_url`, as for `simulate`.

    Example:
        >>> tg.write_scenario("A typhoon stops the trains on Wednesday", "typhoon.toml")  # needs a model
    """
    _check_length(sentence, "sentence")
    if out is not None:
        refuse_existing(user_path(out))
    access, stored = new_access(options)
    with _one_off(stored, access) as llm:
        scenario = scenario_from(sentence, load_city(city), validated(Settings, stored, "Options").start, llm)
    if out is not None:
        with new_file(user_path(out)) as scratch:
            scratch.write_text(scenario_toml(scenario, sentence), encoding="utf-8")
    return scenario


def _one_off(options: dict[str, Any], access: Access) -> Llm:
    """One question's retries are bounded, so it needs no price and no budget."""
    return Llm(validated(Settings, {"price": (0, 0)} | options, "Options"), access)


def _check_length(words: str, what: str) -> None:
    if not words.strip() or len(words) > MAX_CHARACTERS:
        raise InputError(f"The {what} must have 1 to {MAX_CHARACTERS:,} characters.")
