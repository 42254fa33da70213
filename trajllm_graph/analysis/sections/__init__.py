"""The parts of an evaluation. Each scores a run against one kind of evidence, and draws the two together."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from trajllm_graph.analysis.histograms import Sample
from trajllm_graph.analysis.provenance import Status
from trajllm_graph.analysis.report import Block, figure_text

DIVERGENCE_HEADERS = ("Distribution", "Score", "Floor", "Baseline")
DIVERGENCE = (
    "Scores are Jensen-Shannon divergences: 0 is identical and 1 disjoint. The floor is real against real at these "
    "sample sizes, and the baseline is an even spread over the bins."
)


@dataclass(frozen=True)
class Section:
    data: str  # what the run is scored against
    status: Status
    scores: pd.DataFrame  # one row a score, indexed by its name
    block: Block


def divergences(real: Sample, simulated: Sample) -> pd.DataFrame:
    return pd.DataFrame(
        {"score": real.scores(simulated), "floor": real.floors(len(simulated)), "baseline": real.baselines()}
    )


def divergence_rows(scores: pd.DataFrame, titles: Mapping[str, str]) -> list[list[str]]:
    return [[titles[name], *(figure_text(value, ".4f") for value in row)] for name, row in scores.iterrows()]
