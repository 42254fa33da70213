"""The state of the day's graph: arrays over a cohort, and the same in words for a cohort of one."""

from typing import Annotated, Any, TypedDict

Arrays = dict[str, Any]  # `vars()` of a `Columns`, which is what a checkpointer can store


def _gather(held: list[Any], new: list[Any] | None) -> list[Any]:
    """Append, or with None start afresh, as when a Studio thread is run again."""
    return [] if new is None else held + new


Lines = Annotated[list[str], _gather]


class DayState(TypedDict, total=False):
    rows: Any  # the cohort, as rows of the shard
    model_picks_places: bool  # for routing, which has no context when a paused thread is edited
    position: Arrays  # of the agents whose day is not over
    choice: Arrays  # of those who have chosen, and not yet gone
    steps: Annotated[list[Arrays], _gather]  # the stays of each step so far
    stays: Arrays  # the finished day

    memories: list[str]
    story: Lines
    # The pending choice in words. Edit these while the graph is paused, and the agent does as you say.
    activity: str
    category: str
    until: str
