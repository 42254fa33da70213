"""Settles a shard's day. Earlier plans take precedence: each later one is made only where it fits."""

import numpy as np

from trajllm_graph.activity.commitments import Commitments
from trajllm_graph.together.care import mind_children, plan_preschool
from trajllm_graph.together.catching_up import catch_up
from trajllm_graph.together.crowds import gather_crowds
from trajllm_graph.together.drafts import Drafts
from trajllm_graph.together.meetings import plan_meetings
from trajllm_graph.together.outings import plan_outings
from trajllm_graph.together.responses import respond


def settle(drafts: Drafts, ties: np.ndarray | None, last_day: np.ndarray) -> Commitments:
    """Edit the drafts in place, and return the commitments. Without `ties`, nobody makes joint plans."""
    if drafts.terrain.rules.scopes:
        catch_up(drafts, last_day)
        respond(drafts)
    if ties is not None:
        minded = plan_preschool(drafts)
        mind_children(drafts, minded, *plan_outings(drafts, minded))
    gather_crowds(drafts)
    if ties is not None:
        plan_meetings(drafts, ties)
    return drafts.calendar.settled()
