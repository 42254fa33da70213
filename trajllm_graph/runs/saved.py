"""Reads a run's folder. It is safe to do so while the run is going on: only whole days are shown."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError, unknown
from trajllm_graph.files import read_manifest
from trajllm_graph.runs.layout import DAILY_TABLES, FORMAT_VERSION, Layout, reading
from trajllm_graph.runs.tables import schema, to_frame
from trajllm_graph.settings import Settings, validated

_REQUIRED = ("settings", "timezone", "shards", "days_done", "finished", "counts", "scenario")


class SavedRun:
    """A run as it stood when it was opened."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        self.layout = Layout(self.path)
        self.manifest: dict[str, Any] = read_manifest(Path(path), "run", FORMAT_VERSION)
        if missing := [key for key in _REQUIRED if key not in self.manifest]:
            raise InputError(f"{self.layout.manifest} is damaged: it has no {missing[0]!r}.")
        self.settings = validated(Settings, self.manifest["settings"], str(self.layout.manifest))

    def __repr__(self) -> str:
        state = (
            f"{len(self.dates)} days"
            if self.finished
            else f"unfinished, {len(self.dates)} of {self.settings.days} days"
        )
        return f"<Synthetic run of {self.settings.agents:,} agents, {state}, at {self.path}>"

    @property
    def finished(self) -> bool:
        return bool(self.manifest["finished"])

    @property
    def dates(self) -> list[dt.date]:
        """The days that are complete."""
        return [self.settings.start + dt.timedelta(day) for day in range(self.manifest["days_done"])]

    @property
    def shards(self) -> int:
        return len(self.manifest["shards"])

    @cached_property
    def city(self) -> City:
        return load_city(self.layout.city)

    @cached_property
    def agents(self) -> pd.DataFrame:
        return self.read("agents")

    @cached_property
    def stays(self) -> pd.DataFrame:
        return self.read("stays")

    @cached_property
    def trips(self) -> pd.DataFrame:
        return self.read("trips")

    def shard_of(self, agent_id: int) -> int:
        if not 0 <= agent_id < self.settings.agents:
            raise InputError(f"No agent {agent_id}: this run has agents 0 to {self.settings.agents - 1}.")
        return int(np.searchsorted(np.cumsum(self.manifest["shards"]), agent_id, side="right"))

    def read(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        agents: Iterable[int] | None = None,
        dates: Iterable[dt.date] | None = None,
    ) -> pd.DataFrame:
        """Part of "agents", "stays" or "trips", sorted by agent, date and seq."""
        found = self.arrow(table, columns and list(dict.fromkeys([*columns, "agent_id"])), agents, dates)
        agent_id = found["agent_id"].to_numpy()
        if (np.diff(agent_id) < 0).any():
            found = found.take(np.argsort(agent_id, kind="stable"))
        return to_frame(found.select(list(columns)) if columns else found)

    def days(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """A table one day at a time, for runs that are too large for memory."""
        for date in self.dates:
            yield self.read(table, columns, dates=[date])

    def arrow(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        agents: Iterable[int] | None = None,
        dates: Iterable[dt.date] | None = None,
    ) -> pa.Table:
        """As `read`, but as an Arrow table sorted by date first."""
        shards: Iterable[int] = range(self.shards)
        wanted = None
        if agents is not None:
            ids = np.fromiter(agents, np.int64)
            owners = np.searchsorted(np.cumsum(self.manifest["shards"]), ids, side="right")
            shards, wanted = np.unique(owners[owners < self.shards]).tolist(), ds.field("agent_id").isin(ids)
        if table == "agents":
            files, fields = [self.layout.agents], None
        elif table in DAILY_TABLES:
            chosen = set(self.dates if dates is None else dates)
            days = [day for day, date in enumerate(self.dates) if date in chosen]
            files = [self.layout.part(table, day, shard) for day in days for shard in shards]
            fields = schema(table, self.manifest["timezone"])
        else:
            raise unknown("table", table, ("agents", *DAILY_TABLES))
        with reading(self.path / f"{table}.parquet"):
            dataset = ds.dataset([str(file) for file in files], fields, "parquet")
        for column in set(columns or ()) - set(dataset.schema.names):
            raise unknown(f"column of {table}", column, dataset.schema.names)
        with reading(self.path / f"{table}.parquet"):
            return dataset.to_table(columns and list(columns), wanted)
