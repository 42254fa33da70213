"""Scores a run against all the evidence at hand."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trajllm_graph.analysis.diaries import Labels, read_diaries
from trajllm_graph.analysis.report import Block, Report, plain
from trajllm_graph.analysis.run_facts import describe, unfinished_notes
from trajllm_graph.analysis.sections import Section
from trajllm_graph.analysis.sections.census import census_section
from trajllm_graph.analysis.sections.clock import clock_section
from trajllm_graph.analysis.sections.days import days_section
from trajllm_graph.analysis.sections.known_laws import laws_section
from trajllm_graph.analysis.sections.next_place import next_place_section
from trajllm_graph.analysis.sections.visits import visits_section
from trajllm_graph.analysis.stops import stops_of_run
from trajllm_graph.analysis.time_use import time_use_of_run
from trajllm_graph.city.model import City
from trajllm_graph.runs.saved import SavedRun

MOST_AGENT_DAYS = 500_000  # a larger run is scored on a sample of its households

_STAYS = ("agent_id", "date", "activity", "category", "place_id", "lat", "lon", "start", "end")
_TRIPS = ("agent_id", "depart", "arrive", "mode")


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Report):
    title = "Realism report"
    sections: dict[str, Section] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def scores(self) -> pd.DataFrame:
        """Every score, indexed by section and name."""
        tables = {name: section.scores.assign(status=section.status) for name, section in self.sections.items()}
        return pd.concat(tables, names=["section", "name"])

    def blocks(self) -> list[Block]:
        return [
            replace(section.block, tag=section.status.replace("unknown", "unknown if fitted"))
            for section in self.sections.values()
        ]

    def to_dict(self) -> dict[str, Any]:
        sections = {
            name: {"data": section.data, "status": section.status, "scores": plain(section.scores, "index")}
            for name, section in self.sections.items()
        }
        return {**self.facts, "synthetic": True, "notes": list(self.notes), **sections}

    def with_predictions(self, checkins: str | Path, result: dict[str, Any]) -> "Evaluation":
        """This evaluation, led by the destination model's scores on held-out check-ins."""
        sections = {"next_place": next_place_section(Path(checkins).name, result)} | self.sections
        return replace(self, sections=sections, facts=result | self.facts)


def evaluate(
    run: SavedRun,
    diaries: str | Path | None = None,
    checkins: str | Path | None = None,
    time_use: str | Path | None = None,
    census_of: City | None = None,
    timezone: str | None = None,
    labels: Labels | None = None,
) -> Evaluation:
    """Score a run against its city's statistics, the laws of mobility, and the files given."""
    notes, city, agents = unfinished_notes(run), run.city, run.agents
    survey = read_diaries(diaries, city.calendar, labels) if diaries else None
    sample = _sample_of_households(agents, MOST_AGENT_DAYS / len(run.dates))
    if sample is not None:
        notes += (f"Movements are scored on a random sample of whole households: {len(sample):,} people.",)
    stays, trips = run.read("stays", _STAYS, sample), run.read("trips", _TRIPS, sample)
    stops = stops_of_run(stays, trips, agents)
    sections = [
        days_section(diaries, survey, stops, agents["age"].to_numpy(), city) if diaries else None,
        visits_section(checkins, timezone, stays, city) if checkins else None,
        clock_section(time_use, time_use_of_run(agents, stays, trips, city), city),
        census_section(agents, census_of or city, drawn=not census_of and run.manifest.get("personas") != "given"),
        laws_section(stops, len(run.dates)),
    ]
    facts = {"run": {"agents": len(agents), "days": len(run.dates), "stays_scored": len(stays)}}
    return Evaluation(describe(run), notes, city.credits, {each.block.name: each for each in sections if each}, facts)


def _sample_of_households(agents: pd.DataFrame, people: float) -> np.ndarray | None:
    """About `people` agents, or None if that is everyone."""
    if len(agents) <= people:
        return None
    household, distinct = pd.factorize(agents["household_id"])
    chosen = np.random.default_rng(0).permutation(len(distinct)) < len(distinct) * people / len(agents)
    return np.asarray(agents["agent_id"].to_numpy()[chosen[household]])
