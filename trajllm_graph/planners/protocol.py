"""What a planner is asked, and what it may answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from trajllm_graph.runs.stays import Stays
from trajllm_graph.schedule.commitments import Commitments
from trajllm_graph.schedule.schedule import Entry, Schedule
from trajllm_graph.schedule.text import doing, plan_in_words
from trajllm_graph.today import Today


@dataclass(frozen=True)
class Plans:
    """A shard's plans as arrays, with the reason for each row's plan where there is one."""

    schedule: Schedule
    reasons: Mapping[int, str] = field(default_factory=dict)


class Revision(NamedTuple):
    """What one agent does from now on."""

    entries: Sequence[Entry]
    reason: str = ""


@dataclass(frozen=True)
class Agent:
    """One agent that is about to choose its next activity.

    Attributes:
        today: The day's context.
        id: Its agent id.
        now: The time, as HH:MM.
        at: The category of the place where it is.
        plan: The rest of its plan, such as "meal@cafe to 13:00, home@home to 23:00, sleep@home to 04:00".
        failed: The choice that has just proved impossible, such as "meal@cafe", or None.
        revisions: How many times it has been asked to revise its plan today.
    """

    today: Today
    row: int
    place: int
    minute: int
    step: int
    entry: int
    failed_entry: int | None
    revisions: int
    reminded: bool  # its memories were edited since its last choice
    schedule: Schedule  # its own, as one row
    commitments: Commitments  # those still ahead of it
    stays: Callable[[], Stays]  # its day so far

    @property
    def id(self) -> int:
        return int(self.today.people.agent_id[self.row])

    @property
    def now(self) -> str:
        return self.today.day.label(self.minute)

    @property
    def at(self) -> str:
        return str(self.today.city.places["category"].iloc[self.place]) if self.place >= 0 else "home"

    @property
    def plan(self) -> str:
        return plan_in_words(self.schedule, 0, self.today.day, self.today.city.categories, self.entry)

    @property
    def failed(self) -> str | None:
        if (entry := self.failed_entry) is None:
            return None
        return doing(self.schedule.activity[0, entry], self.schedule.category[0, entry], self.today.city.categories)


class Planner:
    """Plans each day, and may revise a plan while the day runs. This one keeps the survey's draft: it is `survey`.

    Override `plan`, or `reconsiders` and `revise`, or all three. A planner only proposes: what a person may not do
    is repaired and marked `fallback`. It must keep nothing from day to day, since a resumed run starts a new one.

    Example:
        >>> class ParkInstead(tg.Planner):
        ...     def reconsiders(self, agent):
        ...         return agent.failed is not None and agent.revisions == 0 and agent.now < "17:00"
        ...
        ...     def revise(self, agent):
        ...         return "leisure@outdoors to 18:00"
    """

    def plan(self, draft: Schedule, today: Today) -> Plans | pd.DataFrame:
        """Everyone's plan for the day, before events and joint plans change it.

        Args:
            draft: A copy of the survey's draft. `today.table(draft)` gives it as a table of plans.
            today: The day's context.

        Returns:
            A table of plans.
        """
        return Plans(draft)

    def reconsiders(self, agent: Agent) -> bool:
        """Whether to call `revise` before this choice. It is asked before each choice of each agent.

        Args:
            agent: The agent that is about to choose.
        """
        return False

    def revise(self, agent: Agent) -> Revision | str | None:
        """What the agent does from now on. What it had planned for after that stands.

        Args:
            agent: The agent that is about to choose.

        Returns:
            Words such as "meal@cafe to 13:00, sport@gym to 15:00", or None to keep the plan.
        """
        return None

    @property
    def ever_reconsiders(self) -> bool:
        return type(self).reconsiders is not Planner.reconsiders


PlanFunction = Callable[[pd.DataFrame, Today], pd.DataFrame]


@dataclass(frozen=True)
class FunctionPlanner(Planner):
    """The planner of a function from one table of plans to another."""

    function: PlanFunction

    def plan(self, draft: Schedule, today: Today) -> pd.DataFrame:
        return self.function(today.table(draft), today)
