"""A run as Python users meet it: its tables, and a thin method for each thing that can be done with it."""

import datetime as dt
import shutil
from typing import TYPE_CHECKING, Any

import pandas as pd

from trajllm_graph.export import Exported, export
from trajllm_graph.files import PathLike, new_folder, user_path
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.summary import agent_day, summary
from trajllm_graph.simulation.recall import memories, recall

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Run(SavedRun):
    """A synthetic run. `agents`, `stays` and `trips` are pandas DataFrames."""

    keeper: object = None  # the owner of a temporary folder, which so lasts as long as the run

    def summary(self) -> dict[str, Any]:
        return summary(self)

    def day(self, agent: int, date: dt.date | str | None = None) -> pd.DataFrame:
        """One agent's day (by default the first) as a readable table."""
        return agent_day(self, agent, date)

    def recall(self, agent: int, query: str, limit: int = 5, **embedder: str | None) -> pd.DataFrame:
        """The agent's memories that best match `query`. `embeddings` and `base_url` choose another embedder."""
        return recall(self, agent, query, limit, **embedder)

    def memories(self, agent: int) -> pd.DataFrame:
        """All that the agent remembers at the end of the run, with each record's importance."""
        return memories(self, agent)

    def ask(self, agent: int, question: str, **model: Any) -> dict[str, Any]:
        """Interview the agent: its `answer`, and the `memories` behind it. By default with the run's `model`."""
        from trajllm_graph.simulation.asking import ask

        return ask(self, agent, question, **model)

    def export(self, format: str, out: PathLike, **options: Any) -> Exported:
        """Write the run in another tool's format. `trajllm_graph.export.FORMATS` lists them, with their options."""
        return export(self, format, out, **options)

    def plot(self, agent: int | None = None) -> "Figure":
        """What everyone does through the days, or one agent's timeline."""
        from trajllm_graph.analysis.run_plots import activity_chart, timeline

        return activity_chart(self) if agent is None else timeline(self, agent)

    def map(self, agent: int | None = None) -> "Figure":
        """The places that everyone visits, or one agent's places and trips."""
        from trajllm_graph.analysis.run_plots import visit_map

        return visit_map(self, agent)

    def _repr_html_(self) -> str | None:
        from trajllm_graph.analysis.overview import overview_html

        return overview_html(self) if self.dates else None

    def save(self, path: PathLike) -> "Run":
        """Copy the run to a new folder, as for one that was simulated without `out`."""
        with new_folder(user_path(path)) as scratch:
            shutil.copytree(self.path, scratch, dirs_exist_ok=True)
        return Run(path)
