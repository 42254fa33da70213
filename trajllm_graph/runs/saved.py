"""Reads a run's folder. It is safe to do so while the run is going on: only whole days are shown."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, StrictBool, StrictFloat, StrictInt, model_validator

from trajllm_graph.city.folder import load_run_city
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError, unknown
from trajllm_graph.files import fingerprints, read_manifest, user_path
from trajllm_graph.runs.layout import DAILY_TABLES, FORMAT_VERSION, Layout, reading
from trajllm_graph.runs.tables import AGENT_COLUMNS, schema, to_frame
from trajllm_graph.settings import Settings, as_date, validated


class _Manifest(BaseModel):
    """The entries of run.json that the code relies on."""

    settings: Settings
    timezone: ZoneInfo
    shards: list[Annotated[StrictInt, Field(gt=0)]]
    days_done: Annotated[StrictInt, Field(ge=0)]
    finished: StrictBool
    counts: dict[str, StrictFloat]
    scenario: dict[str, Any]
    notes: list[str] = []
    plugins: dict[str, dict[str, str] | list[dict[str, str]]] = {}
    prompts: dict[str, Any] = {}
    city_files: dict[str, str] | None = None  # their SHA-256, which the first release did not record
    model: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _agrees_with_settings(self) -> Self:
        days_left = self.settings.days - self.days_done
        if sum(self.shards) != self.settings.agents or days_left < 0 or (self.finished and days_left):
            raise ValueError("its shards or days_done do not agree with its settings")
        return self


class SavedRun:
    """A run as it stood when it was opened."""

    def __init__(self, path: str | Path) -> None:
        self.path = user_path(path).absolute()
        self.layout = Layout(self.path)
        self.manifest: dict[str, Any] = read_manifest(user_path(path), "run", FORMAT_VERSION)
        self.settings = validated(_Manifest, self.manifest, f"{self.layout.manifest} is damaged").settings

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

    @property
    def plugged_in(self) -> dict[str, Any]:
        """What run.json records of the user's plugins: names and hashes, and no code."""
        return dict(self.manifest.get("plugins", {}))

    @cached_property
    def city(self) -> City:
        return load_run_city(self.layout.city)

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
        return int(self._owners(agent_id))

    def days_before(self, date: dt.date | str) -> int:
        """How many of the run's days come before a date, which is one of them or the day after."""
        if not 0 <= (days := (as_date(date) - self.settings.start).days) <= len(self.dates):
            after = self.settings.start + dt.timedelta(len(self.dates))
            raise InputError(f"Give a date from {self.settings.start} to {after}, not {date}.")
        return days

    def check_whole(self) -> None:
        """Refuse a run that has lost files, or whose agents or city were edited, before it is continued."""
        for table in DAILY_TABLES:
            self._parts(table, None, None)
        for shard in range(self.shards):
            self.layout.progress(shard)
        with reading(self.layout.agents):
            stored = pq.read_metadata(self.layout.agents)
        sizes = [stored.row_group(group).num_rows for group in range(stored.num_row_groups)]
        if sizes != self.manifest["shards"] or set(AGENT_COLUMNS) - set(stored.schema.names):
            raise InputError(f"The run is damaged: {self.layout.agents} was changed. Edit people with --personas.")
        if recorded := self.manifest.get("city_files"):
            edited = sorted({name for name, _ in recorded.items() ^ fingerprints(self.layout.city).items()})
            if edited:
                raise InputError(
                    f"The run's city was edited after the run began: {', '.join(edited)} in {self.layout.city}. "
                    "Undo that to go on, or start a new run with that folder as --city."
                )

    def read(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        agents: Iterable[int] | int | None = None,
        dates: Iterable[dt.date | str] | None = None,
    ) -> pd.DataFrame:
        """Part of a table, sorted by agent, date and seq.

        Args:
            table: "agents", "stays", "trips", or the name of one of your nodes that returned a table.
            columns: The columns to read. By default, all.
            agents: An agent id, or several. By default, everyone.
            dates: The days to read. By default, all that are complete.

        Example:
            >>> trips = run.read("trips", ["mode", "distance_km"], agents=range(10), dates=["2025-04-08"])
        """
        if table in self.layout.own_tables():
            return to_frame(self.arrow(table, columns, agents, dates))
        columns = [columns] if isinstance(columns, str) else columns
        found = self.arrow(table, columns and list(dict.fromkeys([*columns, "agent_id"])), agents, dates)
        agent_id = found["agent_id"].to_numpy()
        if (np.diff(agent_id) < 0).any():
            found = found.take(np.argsort(agent_id, kind="stable"))
        return to_frame(found.select(list(columns)) if columns else found)

    def days(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """A table one day at a time, for runs that are too large for memory.

        Args:
            table: As for `read`.
            columns: The columns to read. By default, all.

        Example:
            >>> trips_a_day = [len(trips) for trips in run.days("trips")]
        """
        for date in self.dates:
            yield self.read(table, columns, dates=[date])

    def arrow(
        self,
        table: str,
        columns: Sequence[str] | None = None,
        agents: Iterable[int] | int | None = None,
        dates: Iterable[dt.date | str] | None = None,
    ) -> pa.Table:
        """As `read`, but as an Arrow table sorted by date first."""
        ids = None if agents is None else np.fromiter(agents if isinstance(agents, Iterable) else [agents], np.int64)
        if table == "agents":
            files, fields = [self.layout.agents], None
        elif table in DAILY_TABLES:
            files = self._parts(table, ids, dates)
            fields = schema(table, self.manifest["timezone"])
        elif table in self.layout.own_tables():
            files = [part for part in self._expected_parts(table, ids, dates) if part.exists()]
            with reading(self.path / f"{table}.parquet"):
                fields = pa.unify_schemas(map(pq.read_schema, files), promote_options="permissive") if files else None
        else:
            raise unknown("table", table, ("agents", *DAILY_TABLES, *self.layout.own_tables()))
        with reading(self.path / f"{table}.parquet"):
            dataset = ds.dataset([str(file) for file in files], fields, "parquet")
        for column in set(columns or ()) - set(dataset.schema.names):
            raise unknown(f"column of {table}", column, dataset.schema.names)
        with reading(self.path / f"{table}.parquet"):
            return dataset.to_table(columns and list(columns), None if ids is None else ds.field("agent_id").isin(ids))

    def _parts(self, table: str, agent_ids: np.ndarray | None, dates: Iterable[dt.date | str] | None) -> list[Path]:
        parts = self._expected_parts(table, agent_ids, dates)
        if missing := next((part for part in parts if not part.exists()), None):
            raise InputError(f"The run is damaged: {missing} is missing.")
        return parts

    def _expected_parts(
        self, table: str, agent_ids: np.ndarray | None, dates: Iterable[dt.date | str] | None
    ) -> list[Path]:
        """The files that hold these agents' days."""
        shards = np.arange(self.shards)
        if agent_ids is not None:
            shards = np.intersect1d(shards, self._owners(agent_ids))
        chosen = set(self.dates if dates is None else map(as_date, [dates] if isinstance(dates, str) else dates))
        days = [day for day, date in enumerate(self.dates) if date in chosen]
        return [self.layout.part(table, day, shard) for day in days for shard in shards.tolist()]

    def _owners(self, agent_ids: np.ndarray | int) -> np.ndarray:
        return np.asarray(np.searchsorted(np.cumsum(self.manifest["shards"]), agent_ids, side="right"))
