"""A run as Python users meet it: its tables, and a thin method for each thing that can be done with it."""

import datetime as dt
import shutil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trajllm_graph.clock import clock_minutes
from trajllm_graph.export import Exported, export
from trajllm_graph.files import PathLike, new_folder, user_path
from trajllm_graph.plugins import NO_PLUGINS, Plugins
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.summary import agent_day, summary
from trajllm_graph.schedule.progress import Position
from trajllm_graph.simulation.recall import memories, recall, retriever
from trajllm_graph.simulation.shard import Shard
from trajllm_graph.vocabulary import AT_HOME

if TYPE_CHECKING:
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.tools import BaseTool
    from matplotlib.figure import Figure


class Run(SavedRun):
    """A synthetic run, as `simulate` and `load_run` give it.

    Attributes:
        agents: A DataFrame with one row for each person.
        stays: A DataFrame with one row for each stay.
        trips: A DataFrame with one row for each trip.
        dates: The days that are complete.
        path: Its folder.
        city: Its `City`.
        manifest: The content of its run.json.
    """

    def __init__(self, path: PathLike, plugins: Plugins = NO_PLUGINS, keeper: object = None) -> None:
        super().__init__(path)
        self.plugins = plugins
        self._keeper = keeper  # may own a temporary folder, which so lasts as long as the run

    def summary(self) -> dict[str, Any]:
        """The run in a few figures: trips, kilometres, mode shares, repairs and a model's usage.

        Example:
            >>> run.summary()["mode_shares"]
        """
        return summary(self)

    def day(self, agent: int, date: dt.date | str | None = None) -> pd.DataFrame:
        """One agent's day as a readable table.

        Args:
            agent: An agent id.
            date: By default, the first day.

        Example:
            >>> run.day(3, "2025-04-08")
        """
        return agent_day(self, agent, date)

    def recall(self, agent: int, query: str, limit: int = 5, **embedder: str | None) -> pd.DataFrame:
        """The agent's memories that best match a query, best first, each with a `score`.

        Args:
            agent: An agent id.
            query: Any words. They may name a date, "today" or "yesterday", or ask for the "last" time.
            limit: How many memories at most.
            **embedder: `embeddings` and `base_url`, to search with another embedder than the run's.

        Example:
            >>> run.recall(3, "dinner with friends")
        """
        return recall(self, agent, query, limit, self.plugins, **embedder)

    def retriever(self, agent: int, limit: int = 5, **embedder: str | None) -> "BaseRetriever":
        """A LangChain retriever that searches the agent's memories with Chroma. It finds what `recall` does.

        Args:
            agent: An agent id.
            limit: How many documents at most. Their metadata has `agent_id`, `level`, `date` and `score`.
            **embedder: As for `recall`.

        Example:
            >>> documents = run.retriever(3).invoke("dinner with friends")
        """
        return retriever(self, agent, limit, self.plugins, **embedder)

    def memories(self, agent: int) -> pd.DataFrame:
        """All that the agent remembers at the end of the run, with each record's importance.

        Args:
            agent: An agent id.

        Example:
            >>> run.memories(3).sort_values("importance")
        """
        return memories(self, agent, self.plugins)

    def destination_tool(self, agent: int, date: dt.date | str | None = None) -> "BaseTool":
        """The LangChain tool `physical_destination`, which chooses a real, open place for this agent.

        Its arguments are `activity`, `category`, and optionally `minutes`, `leaving_at` and `from_place`. Unless told
        otherwise, the agent sets off from home at noon. The same arguments give the same place.

        Args:
            agent: An agent id.
            date: The day whose opening hours and habits count. By default, the day after the run.

        Example:
            >>> run.destination_tool(3).invoke({"activity": "meal", "category": "restaurant", "leaving_at": "18:30"})
        """
        from trajllm_graph.destination.tool import destination_tool

        self.plugins.check_same(self.plugged_in, may_lack=("planner", "importance", "embeddings", "nodes"))
        days = len(self.dates) if date is None else self.days_before(date)
        today = Shard.restored(self, self.shard_of(agent), days, plugins=self.plugins).today()
        noon = today.day.minutes_at[clock_minutes("12:00")]
        return destination_tool(
            today.destinations, Position.at(np.array([today.row_of(agent)]), np.array([AT_HOME]), noon)
        )

    def ask(self, agent: int, question: str, **model: Any) -> dict[str, Any]:
        """Interview the agent through a language model. Gives its `answer`, and the `memories` behind it.

        Args:
            agent: An agent id.
            question: What to ask.
            **model: `model`, `temperature`, `prompts` and `base_url`, as for `simulate`. By default, the run's.

        Example:
            >>> run.ask(3, "Where did you eat this week?")["answer"]  # needs a model
        """
        from trajllm_graph.simulation.asking import ask

        return ask(self, agent, question, self.plugins, **model)

    def export(self, format: str, out: PathLike, **options: Any) -> Exported:
        """Write the run in another tool's format.

        Args:
            format: One of `trajllm_graph.export.FORMATS`, such as "geojson", "kepler", "matsim" or "contacts".
            out: A new file.
            **options: Those of the format, which docs/exports.md lists.

        Example:
            >>> run.export("geojson", "trips.geojson")
        """
        return export(self, format, out, **options)

    def plot(self, agent: int | None = None) -> "Figure":
        """A Matplotlib figure of what everyone does through the days, or of one agent's timeline.

        Args:
            agent: An agent id. By default, everyone.

        Example:
            >>> run.plot(3).savefig("week.png")
        """
        from trajllm_graph.analysis.run_plots import activity_chart, timeline

        return activity_chart(self) if agent is None else timeline(self, agent)

    def map(self, agent: int | None = None) -> "Figure":
        """A Matplotlib figure of the places that everyone visits, or of one agent's places and trips.

        Args:
            agent: An agent id. By default, everyone.

        Example:
            >>> run.map().savefig("visits.png")
        """
        from trajllm_graph.analysis.run_plots import visit_map

        return visit_map(self, agent)

    def save(self, path: PathLike) -> "Run":
        """Copy the run to a new folder, as for one that was simulated without `out`.

        Args:
            path: A new folder.

        Example:
            >>> run.save("runs/copy")
        """
        with new_folder(user_path(path)) as scratch:
            shutil.copytree(self.path, scratch, dirs_exist_ok=True)
        return Run(path, self.plugins)

    def _repr_html_(self) -> str | None:
        from trajllm_graph.analysis.overview import overview_html

        return overview_html(self) if self.dates else None
