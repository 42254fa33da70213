"""Who shares each joint stay."""

from collections import defaultdict

import numpy as np
import pandas as pd

from trajllm_graph.vocabulary import NONE


def companions(agents: pd.DataFrame, rows: np.ndarray, joint: np.ndarray) -> dict[int, list[tuple[int, str]]]:
    """Agent ids and names by joint id, given each stay's row of `agents` and its joint id."""
    sharing, together = agents[["agent_id", "name"]].iloc[rows[joint != NONE]], defaultdict(list)
    for joint_id, agent_id, name in zip(
        joint[joint != NONE].tolist(), sharing["agent_id"].tolist(), sharing["name"].tolist(), strict=True
    ):
        together[joint_id].append((agent_id, name))
    return dict(together)
