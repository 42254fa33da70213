"""A saved run and its model: who may be called, the personas that it writes, and the account in run.json."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from trajllm_graph.errors import InputError
from trajllm_graph.files import copy_files, replacing, write_json
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.prompts import Prompts
from trajllm_graph.llm.record import usage
from trajllm_graph.memory.embeddings import HASH, load_embedder, metered
from trajllm_graph.plugins import Plugins
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.settings import DEFAULT_BUDGET, Settings

if TYPE_CHECKING:
    from trajllm_graph.llm.client import Llm

LIMITS = ("budget", "price", "max_fallback_share", "concurrency", "timeout")  # which a resume may change


def new_access(options: dict[str, Any]) -> tuple[Access, dict[str, Any]]:
    """Split the user's options into the access, and what may be stored."""
    access = Access.given(options.get("model"), options.get("base_url"), options.get("cache"))
    stored = {name: value for name, value in options.items() if name not in ("cache", "prompts")}
    return replace(access, prompts=Prompts.read(options.get("prompts"))), stored | access.settings


def stored_prompts(run: SavedRun) -> dict[str, Any]:
    """The option that names a run's own copy of its prompts, if it has any."""
    own = run.manifest.get("prompts", {}).get("own")
    if own and (not run.layout.prompts.is_dir() or Prompts.read(run.layout.prompts).record()["own"] != own):
        raise InputError(f"{run.layout.prompts} was changed after the run began. Undo that to go on.")
    return {"prompts": run.layout.prompts} if own else {}


def stored_access(run: SavedRun, options: dict[str, Any]) -> tuple[Access, dict[str, Any]]:
    """The access for going on with a run, and the changes to its settings. The run may be someone else's."""
    if unknown := options.keys() - {*LIMITS, "model", "base_url", "cache"}:
        raise InputError(f"{min(unknown)!r} cannot be changed once a run has begun.")
    if (run.layout.llm_cache / "replies").is_dir():
        options = {"cache": run.layout.llm_cache} | options
    settings, (access, changes) = run.settings, new_access(options | stored_prompts(run))
    if not settings.uses_server:
        return access, {}
    if changes.get("model", settings.model) != settings.model:
        raise InputError(f"This run's model is {settings.model!r}, and cannot be changed.")
    if not options.get("base_url") and access.chat is None:
        access = access.to_stored(settings.base_url, run.layout.llm)
    if access.key and not access.started(run.layout.llm):  # so its budget and price were not this user's choice
        changes = {"budget": settings.budget and min(settings.budget, DEFAULT_BUDGET), "price": None} | changes
    return access, changes | access.settings


def check_model(settings: Settings, access: Access, plugins: Plugins) -> None:
    """Refuse a missing key or price, or a bad embedder, before a run's folder is made. No chat model is called."""
    if settings.uses_model and access.cache is None:
        from trajllm_graph.llm.client import Llm

        with Llm(settings, access) as llm:
            llm.connect()
    if settings.embeddings != HASH:
        load_embedder(plugins.embeddings or metered(settings, access))


@contextmanager
def model_of(run: SavedRun, access: Access) -> Iterator["Llm | None"]:
    if not run.settings.uses_model:
        yield None
        return
    from trajllm_graph.graph.tracing import flush
    from trajllm_graph.llm.client import Llm

    try:
        with Llm(run.settings, access, run.layout.llm) as llm:
            yield llm
    finally:
        flush()


def written_by_model(
    shards: Iterable[pd.DataFrame], settings: Settings, access: Access, folder: Path | None = None
) -> Iterator[pd.DataFrame]:
    """The agents, with the backgrounds and lists of places that the model gives them."""
    from trajllm_graph.graph.tracing import untraced
    from trajllm_graph.llm.client import Llm
    from trajllm_graph.persona.backgrounds import write_backgrounds

    with Llm(settings, access, folder) as llm:
        for agents in shards:
            with untraced(unless=settings.agents <= settings.traced):
                written = write_backgrounds(agents, settings.city, llm)
            yield written
        if folder is None:
            llm.check_fallbacks()


def write_personas(run: SavedRun, access: Access) -> None:
    """Have the model write the sampled personas, before the first day. A repeat after a crash gives the same table."""
    if run.manifest.get("personas") == "awaited" and run.settings.own_model:
        shards = (run.layout.read_agents(shard) for shard in range(run.shards))
        with replacing(run.layout.agents) as scratch:
            run.layout.write_agents(written_by_model(shards, run.settings, access, run.layout.llm), scratch)
        run.manifest["personas"] = "model"
        write_json(run.layout.manifest, run.manifest)


@contextmanager
def accounted(run: SavedRun, access: Access) -> Iterator[None]:
    """However the run ends, write what its model has done into run.json."""
    if run.settings.uses_server:
        access.remember(run.layout.llm)
    if run.settings.uses_model and access.cache and access.cache != run.layout.llm_cache.resolve():
        copy_files(access.cache / "replies", run.layout.llm_cache / "replies")  # so that a resume has it too
    try:
        yield
    finally:
        if run.settings.uses_server:
            run.manifest["model"] = usage(run.layout.llm)
            write_json(run.layout.manifest, run.manifest)
