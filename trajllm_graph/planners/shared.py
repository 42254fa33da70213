"""`llm-shared`: the model revises a small pool of days, and each agent takes the one most like its own draft."""

import datetime as dt
from functools import partial
from typing import NamedTuple

import numpy as np

from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_TYPES, MINUTES_PER_DAY, Day
from trajllm_graph.columns import to_bits
from trajllm_graph.memory.llm import within
from trajllm_graph.persona.backgrounds import character
from trajllm_graph.persona.people import People
from trajllm_graph.planners.briefing import NEWS_CHARACTERS, plan_question
from trajllm_graph.planners.protocol import Planner, Plans, Revision
from trajllm_graph.randomness import normal, seed_key, uniform
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.text import plan_in_words
from trajllm_graph.survey import History
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import ADULT_AGE, AT_HOME, NOWHERE, TRAITS, Activity, Category, Decider, Role

DAYS_PER_POOL = 16
LARGEST_SHIFT_MINUTES = 40  # of a pooled day, towards the agent's own hours
PARTITION = "pool"

_TYPICAL_DATES = dict(zip(DAY_TYPES, (dt.date(2025, 5, day) for day in (14, 17, 18)), strict=True))


class Kind(NamedTuple):
    role: Role
    ages: tuple[int, int]
    female: bool | None = None
    goes_to: Category | None = None
    km: float = 0.0  # from home to there


KINDS = (
    Kind(Role.STUDENT, (8, 17), None, Category.SCHOOL, 1),
    Kind(Role.STUDENT, (ADULT_AGE, 23), None, Category.COLLEGE, 6),
    Kind(Role.WORKER, (22, 64), False, Category.WORKPLACE, 6),
    Kind(Role.WORKER, (22, 64), True, Category.WORKPLACE, 6),
    Kind(Role.HOMEMAKER, (30, 64)),
    Kind(Role.UNEMPLOYED, (20, 60)),
    Kind(Role.RETIRED, (65, 88), False),
    Kind(Role.RETIRED, (65, 88), True),
)


class Pooled(NamedTuple):
    """Names one day of one pool."""

    kind: int
    day_type: str
    events: tuple[str, ...]
    number: int


class SharedPlanner(Planner):
    """One pool for each kind of person, day type and set of events. A day is revised when it is first wanted.

    What it keeps follows from the seed and the model's recorded replies, so it is the same in every shard.
    """

    def __init__(self) -> None:
        self._pools: dict[tuple[int, str], tuple[People, Schedule]] = {}
        self._revised: dict[Pooled, Revision | None] = {}

    def plan(self, draft: Schedule, today: Today) -> Plans:
        """Replaces the drafts, except those of small children and of people still on a night shift."""
        if today.llm is None:
            return Plans(draft)
        takers = self._match(draft, today)
        if wanted := [pooled for pooled in takers if pooled not in self._revised]:
            with today.llm.alone(PARTITION):
                self._revised |= today.queue.map({pooled: partial(self._ask, pooled, today) for pooled in wanted})
        reasons: dict[int, str] = {}
        for pooled, (rows, later) in takers.items():
            if revision := self._revised[pooled]:
                draft[rows] = _adapted(revision, rows, later, today)
                reasons |= dict.fromkeys(rows.tolist(), revision.reason)
            else:
                draft.decided_by[rows] = Decider.FALLBACK
        return Plans(draft, reasons)

    def _match(self, draft: Schedule, today: Today) -> dict[Pooled, tuple[np.ndarray, np.ndarray]]:
        """The rows that take each pooled day, and by how many minutes their own hours are later."""
        outline, day, takers = _outline(draft), today.day, {}
        kinds = np.where(today.start_place == AT_HOME, _kinds(today.people), -1)
        for events, hears in _audiences(today):
            for kind in np.unique(kinds[hears & (kinds >= 0)]).tolist():
                rows = np.flatnonzero(hears & (kinds == kind))
                day_type = day.student_type if KINDS[kind].role == Role.STUDENT else day.type
                gaps = outline[rows, None] - _outline(self._pool(kind, day_type, today)[1])
                nearest = np.abs(gaps).sum(axis=2).argmin(axis=1)
                for index in np.unique(nearest).tolist():
                    takes = nearest == index
                    takers[Pooled(kind, day_type, events, index)] = rows[takes], gaps[takes, index, :2].mean(axis=1)
        return takers

    def _ask(self, pooled: Pooled, today: Today) -> Revision | None:
        (kind, day_type, events, index), city = pooled, today.city
        people, drafts = self._pool(kind, day_type, today)
        who = f"{people.age[index]}, {'female' if people.female[index] else 'male'}, {KINDS[kind].role.label}"
        told = {
            "person": f"A resident of {city.name}, {who}. {character(people.traits[index])}",
            "today": f"a {day_type}",
            "events": within(events, NEWS_CHARACTERS),
            "draft": plan_in_words(drafts, index, _typical(day_type, city), city.categories),
            **dict.fromkeys(("places", "memories", "fixed"), ()),
        }
        return today.ask(plan_question("day", told, city.categories, partition=PARTITION, asker=f"{kind}/{index}"))

    def _pool(self, kind: int, day_type: str, today: Today) -> tuple[People, Schedule]:
        """Stand-ins of a kind, and their drafts."""
        if (kind, day_type) not in self._pools:
            city, world = today.city, today.world
            people = _stand_ins(
                city, KINDS[kind], seed_key(world.settings.seed, "pool", kind, np.arange(DAYS_PER_POOL))
            )
            history = History(np.zeros(len(people), bool), np.zeros((len(people), len(city.categories)), int))
            self._pools[kind, day_type] = people, world.models.survey.draft(people, _typical(day_type, city), history)
        return self._pools[kind, day_type]


def _adapted(revision: Revision, rows: np.ndarray, later: np.ndarray, today: Today) -> Schedule:
    """A pooled day for each of `rows`: nearer to its own hours, and at kinds of place on its own list."""
    own = Schedule.of_entries(np.array([len(revision.entries)]), *np.array(revision.entries).T)[np.zeros_like(rows)]
    shift = np.clip(later, -LARGEST_SHIFT_MINUTES, LARGEST_SHIFT_MINUTES).astype(int)[:, None]
    shifted = np.where(own.until < MINUTES_PER_DAY, np.clip(own.until + shift, 1, MINUTES_PER_DAY - 1), own.until)
    own.until = today.day.minutes_at[shifted]
    today.constraints.substitute(own, rows, today.people.listed[rows[:, None], own.activity] >> own.category & 1 == 0)
    return own


def _typical(day_type: str, city: City) -> Day:
    return Day(_TYPICAL_DATES[day_type], city.timezone, type=day_type)


def _audiences(today: Today) -> list[tuple[tuple[str, ...], np.ndarray]]:
    """Each set of events that someone is told of today, with a mask of those who are."""
    news: dict[tuple[str, ...], int] = {(): 0}
    heard = np.zeros(len(today.people), int)
    for row, events in today.news_by_row.items():
        heard[row] = news.setdefault(tuple(events), len(news))
    return [(events, heard == number) for events, number in news.items()]


def _kinds(people: People) -> np.ndarray:
    """Each person's index in `KINDS`, or -1 for a small child."""
    kinds = np.full(len(people), -1)
    for number, kind in enumerate(KINDS):
        same = (people.role == kind.role) & (people.female == (people.female if kind.female is None else kind.female))
        kinds[same & ((kinds < 0) | (people.age >= kind.ages[0]))] = number
    return kinds


def _outline(schedule: Schedule) -> np.ndarray:
    """What days are matched on, all in minutes: waking, bedtime, and the time at duties, at a desk and on outings."""
    lengths, duty = schedule.until - schedule.begins.astype(int), schedule.doing(Activity.WORK, Activity.EDUCATION)
    bedtime = np.where(schedule.until < schedule.until[:, -1:], schedule.until, 0).max(axis=1)
    shares = (duty & schedule.away, duty & ~schedule.away, ~duty & schedule.away)
    return np.column_stack([schedule.until[:, 0], bedtime, *((lengths * share).sum(axis=1) for share in shares)])


def _stand_ins(city: City, kind: Kind, key: np.ndarray) -> People:
    count, (youngest, oldest) = len(key), kind.ages
    place, nowhere = np.full(count, (city.category == kind.goes_to).argmax()), np.full(count, NOWHERE)
    return People(
        agent_id=np.arange(count),
        household=np.arange(count),
        key=key,
        age=(youngest + uniform(key, "age") * (oldest + 1 - youngest)).astype(int),
        female=np.arange(count) % 2 == 0 if kind.female is None else np.full(count, kind.female),
        employed=np.full(count, kind.role == Role.WORKER),
        role=np.full(count, int(kind.role)),
        traits=np.column_stack([normal(key, trait) for trait in TRAITS]),
        home=city.point[place] + kind.km,
        work=place if kind.role == Role.WORKER else nowhere,
        school=place if kind.role == Role.STUDENT else nowhere,
        listed=np.tile(to_bits(city.categories.suits), (count, 1)),
    )
