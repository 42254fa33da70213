"""Makes a run's folder, whole or not at all, before any day is simulated."""

import datetime as dt
import shutil
from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from trajllm_graph.city.folder import save_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.files import copy_files, fingerprints, new_folder, write_json
from trajllm_graph.llm.prompts import Prompts
from trajllm_graph.plugins import Plugins
from trajllm_graph.runs.layout import DAILY_TABLES, FORMAT_VERSION, Layout, Progress
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.summary import tally
from trajllm_graph.scenario.events import Scenario, stored_scenario
from trajllm_graph.scenario.places import with_new_places
from trajllm_graph.settings import Settings

VERSIONED = ("trajllm-graph", "langgraph", "chromadb", "numpy", "scipy", "pandas", "pyarrow", "holidays")


def create_run(
    folder: Path,
    city: City,
    settings: Settings,
    scenario: Scenario,
    agents: Iterable[pd.DataFrame],
    given: bool,
    plugins: Plugins,
    prompts: Prompts,
) -> None:
    """`city` includes the scenario's new places, and `agents` come shard by shard."""
    with new_folder(folder) as scratch:
        layout = Layout(scratch)
        personas = "given" if given else "awaited" if settings.own_model else "sampled"  # "model" once it writes them
        _start(
            layout,
            city,
            settings,
            scenario,
            layout.write_agents(agents),
            0,
            prompts,
            personas=personas,
            plugins=plugins.record(),
        )


def create_fork(
    folder: Path,
    parent: SavedRun,
    date: dt.date,
    scenario: Scenario,
    settings: Settings,
    plugins: Plugins,
    prompts: Prompts,
) -> None:
    """A run that shares its parent's days before `date`, and so their habits and memories."""
    shared = (date - settings.start).days
    if not 0 <= shared <= len(parent.dates):
        raise InputError(
            f"Fork at a date from {settings.start} to {settings.start + dt.timedelta(len(parent.dates))}, not {date}."
        )
    if settings.days <= shared:
        raise InputError(
            f"Nothing is left to simulate from {date}: give --days above {shared}, counted from {settings.start}."
        )
    if early := [event for event in scenario.events if event.first < date]:
        raise InputError(
            f"The scenario begins on {early[0].first}, before the fork on {date}. Fork earlier, or move the event."
        )
    parent.check_whole()
    city = with_new_places(parent.city, scenario)
    scenario = stored_scenario({"event": [*stored_scenario(parent.manifest["scenario"]).events, *scenario.events]})
    with new_folder(folder) as scratch:
        layout = Layout(scratch)
        shutil.copyfile(parent.layout.agents, layout.agents)
        days = [
            parent.layout.day(table, day)
            for table in (*DAILY_TABLES, *parent.layout.own_tables())
            for day in range(shared)
        ]
        for source in filter(Path.exists, [*days, parent.layout.memory / "journal"]):
            copy_files(source, scratch / source.relative_to(parent.path))
        if (seal := parent.layout.llm / "seal").is_file():
            layout.llm.mkdir()
            shutil.copyfile(seal, layout.llm / seal.name)
        more = {"forked_at": date, "personas": parent.manifest.get("personas"), "plugins": plugins.record()}
        if parent.plugged_in != more["plugins"]:
            more["plugins_before_fork"] = parent.plugged_in
        _start(layout, city, settings, scenario, parent.manifest["shards"], shared, prompts, **more)
        for shard in range(parent.shards):
            counts: Counter[str] = Counter()
            for day in range(shared):
                counts.update(tally({table: layout.read_part(table, day, shard) for table in DAILY_TABLES}))
            layout.commit(shard, Progress(shared, dict(counts)), {})


def _start(
    layout: Layout,
    city: City,
    settings: Settings,
    scenario: Scenario,
    shards: list[int],
    days_done: int,
    prompts: Prompts,
    **more: Any,
) -> None:
    save_city(city, layout.city)
    prompts.write(layout.prompts)
    for folder in (layout.memory, *(layout.day(table, 0).parent for table in DAILY_TABLES)):
        folder.mkdir(exist_ok=True)
    for shard in range(len(shards)):
        layout.commit(shard, Progress(days_done), {})
    manifest = {
        "format_version": FORMAT_VERSION,
        "synthetic": True,
        "finished": False,
        "days_done": days_done,
        "settings": settings.model_dump(mode="json"),
        "scenario": scenario.as_json(),
        **more,
        "prompts": prompts.record(),
        "city_name": city.name,
        "city_files": fingerprints(layout.city),
        "timezone": city.timezone,
        "credits": city.credits,
        "notes": city.notes,
        "versions": {name: version(name) for name in VERSIONED},
        "shards": shards,
        "counts": {},
    }
    write_json(layout.manifest, manifest)
