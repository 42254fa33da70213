"""Where things are in a run's folder, and the two steps by which a day enters it.

A shard commits a day by writing its parts to a staging folder, then its progress file. Once every shard has done so,
the day is published by renaming that folder. Parquet readers skip names that begin with "_", so none sees half a day.
"""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from trajllm_graph.errors import InputError
from trajllm_graph.files import when_free, write_json

FORMAT_VERSION = 2
DAILY_TABLES = ("trips", "stays")
_FEW_VALUES = ["date", "seq", "activity", "category", "decided_by", "mode", "purpose"]


@dataclass
class Progress:
    days: int = 0
    counts: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def manifest(self) -> Path:
        return self.root / "run.json"

    @property
    def city(self) -> Path:
        return self.root / "city"

    @property
    def agents(self) -> Path:
        return self.root / "agents.parquet"

    @property
    def memory(self) -> Path:
        return self.root / "memory"

    def journal(self, shard: int) -> Path:
        return self.memory / "journal" / f"shard-{shard:05d}"

    @property
    def prompts(self) -> Path:
        return self.root / "prompts"

    @property
    def llm(self) -> Path:
        return self.root / "llm"

    @property
    def llm_cache(self) -> Path:
        return self.llm / "cache"

    @property
    def shards(self) -> Path:
        return self.root / "shards"

    def day(self, table: str, day: int, staged: bool = False) -> Path:
        return self.root / f"{table}.parquet" / f"{'_' * staged}day-{day:04d}"

    def part(self, table: str, day: int, shard: int, staged: bool = False) -> Path:
        return self.day(table, day, staged) / f"shard-{shard:05d}.parquet"

    def has_part(self, table: str, day: int, shard: int) -> bool:
        return self.part(table, day, shard, staged=True).exists() or self.part(table, day, shard).exists()

    def own_tables(self) -> list[str]:
        """The names of the tables that a user's nodes have written."""
        return sorted({path.stem for path in self.root.glob("*.parquet") if path.is_dir()} - set(DAILY_TABLES))

    def write_agents(self, shards: Iterable[pd.DataFrame], path: Path | None = None) -> list[int]:
        """Write one row group for each shard, and return the number of agents in each."""
        tables = (pa.Table.from_pandas(shard, preserve_index=False) for shard in shards)
        first = next(tables)
        with pq.ParquetWriter(path or self.agents, first.schema.with_metadata({"synthetic": "true"})) as writer:
            writer.write_table(first)
            sizes = [len(first)]
            for table in tables:
                writer.write_table(table)
                sizes.append(len(table))
        return sizes

    def read_agents(self, shard: int) -> pd.DataFrame:
        with reading(self.agents), pq.ParquetFile(self.agents) as file:
            return file.read_row_group(shard).to_pandas()

    def read_part(self, table: str, day: int, shard: int) -> pa.Table:
        """A committed part, which may be published at any moment."""
        with reading(self.part(table, day, shard)):
            try:
                return _read(self.part(table, day, shard, staged=True))
            except FileNotFoundError:
                return _read(self.part(table, day, shard))

    def progress(self, shard: int) -> Progress:
        path = self._progress_file(shard)
        with reading(path):
            stored = json.loads(when_free(path.read_bytes))
            return Progress(int(stored["days"]), dict(stored["counts"]))

    def commit(self, shard: int, progress: Progress, tables: Mapping[str, pa.Table]) -> None:
        """Record that a shard has done `progress.days` days, the last of which gave `tables`."""
        for name in set(self.own_tables()) - tables.keys():  # left by an attempt that did not get to commit
            self.part(name, progress.days - 1, shard, staged=True).unlink(missing_ok=True)
        for name, table in tables.items():
            path = self.part(name, progress.days - 1, shard, staged=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(table, path, use_dictionary=_FEW_VALUES, write_statistics=["agent_id", "date"])
        write_json(self._progress_file(shard), vars(progress))

    def publish(self, day: int) -> None:
        for table in (*self.own_tables(), *DAILY_TABLES):
            if (staged := self.day(table, day, staged=True)).exists():
                when_free(staged.rename, self.day(table, day))

    def _progress_file(self, shard: int) -> Path:
        return self.shards / f"shard-{shard:05d}.json"


def next_free_folder() -> Path:
    return next(path for n in itertools.count(1) if not (path := Path("runs", f"run-{n}")).exists())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read part of a run into a message that names it."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, pa.ArrowException) as error:
        raise InputError(f"The run is damaged: cannot read {path}: {error}") from error


def _read(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read()
