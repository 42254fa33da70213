"""`llm-shared`: the model revises a small pool of days, and each agent takes the one most like its own draft."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajllm_graph.activity.agenda import Agenda
from trajllm_graph.activity.llm import plans
from trajllm_graph.activity.llm.briefing import NEWS_CHARACTERS
from trajllm_graph.activity.survey import History, SurveyPlanner
from trajllm_graph.activity.terrain import Terrain
from trajllm_graph.city.model import City
from trajllm_graph.clock import DAY_TYPES, MINUTES_PER_DAY, Day
from trajllm_graph.llm.client import Llm
from trajllm_graph.llm.question import Question
from trajllm_graph.memory.llm import within
from trajllm_graph.persona.backgrounds import character
from trajllm_graph.persona.people import People
from trajllm_graph.randomness import normal, seed_key, uniform
from trajllm_graph.vocabulary import ADULT_AGE, NOWHERE, PLACES_FOR, TRAITS, Activity, Category, Decider, Role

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


class Pools:
    """One pool for each kind of person, day type and set of events. A day is revised when it is first wanted."""

    def __init__(self, city: City, people: People, survey: SurveyPlanner, llm: Llm, seed: int) -> None:
        self._city, self._survey, self._llm, self._seed = city, survey, llm, seed
        self._kind, self._possible = _kinds(people), plans.Possible(city, people, listed=True)
        self._drafts: dict[tuple[int, str], tuple[People, Agenda]] = {}
        self._revised: dict[Pooled, plans.Plan | None] = {}

    def swap_in(self, agenda: Agenda, terrain: Terrain, at_work: np.ndarray) -> None:
        """Replace the survey's drafts, except those of small children and of people still on a night shift."""
        outline, day, takers = _outline(agenda), terrain.day, {}
        for events, hears in _audiences(terrain):
            for kind in np.unique(self._kind[hears & ~at_work & (self._kind >= 0)]).tolist():
                rows = np.flatnonzero(hears & ~at_work & (self._kind == kind))
                day_type = day.student_type if KINDS[kind].role == Role.STUDENT else day.type
                gaps = outline[rows, None] - _outline(self._pool(kind, day_type)[1])
                nearest = np.abs(gaps).sum(axis=2).argmin(axis=1)
                for index in np.unique(nearest).tolist():
                    takers[Pooled(kind, day_type, events, index)] = (
                        rows[nearest == index],
                        gaps[nearest == index, index],
                    )
        self._revise([wanted for wanted in takers if wanted not in self._revised])
        for wanted, (rows, gaps) in takers.items():
            self._adopt(agenda, rows, self._revised[wanted], gaps[:, :2].mean(axis=1), day)

    def _adopt(self, agenda: Agenda, rows: np.ndarray, plan: plans.Plan | None, later: np.ndarray, day: Day) -> None:
        if plan is None:
            agenda.decided_by[rows] = Decider.FALLBACK
            return
        own = plans.as_agenda(plan.entries, agenda.until.shape[1])[np.zeros(len(rows), int)]
        shift = np.clip(later, -LARGEST_SHIFT_MINUTES, LARGEST_SHIFT_MINUTES).astype(int)[:, None]
        own.until = np.where(own.until < MINUTES_PER_DAY, np.clip(own.until + shift, 1, MINUTES_PER_DAY - 1), own.until)
        self._possible.repair(plans.on_day(own, day), rows, day)
        agenda[rows] = own

    def _revise(self, wanted: Sequence[Pooled]) -> None:
        if wanted:
            with self._llm.alone(PARTITION):
                answers = self._llm.ask_all([self._question(*each) for each in wanted])
            self._revised.update(zip(wanted, answers, strict=True))

    def _question(self, kind: int, day_type: str, events: tuple[str, ...], index: int) -> Question[plans.Plan]:
        people, drafts = self._pool(kind, day_type)
        who = f"{people.age[index]}, {'female' if people.female[index] else 'male'}, {KINDS[kind].role.label}"
        facts = {
            "person": f"A resident of {self._city.name}, {who}. {character(people.traits[index])}",
            "today": f"a {day_type}",
            "events": within(events, NEWS_CHARACTERS),
            "draft": plans.draft_in_words(drafts, index, self._typical(day_type)),
            **dict.fromkeys(("places", "memories", "fixed"), ()),
        }
        return Question("day", facts, plans.PLAN, plans.read_plan, plans.PLAN_TOKENS, PARTITION, f"{kind}/{index}")

    def _pool(self, kind: int, day_type: str) -> tuple[People, Agenda]:
        """Stand-ins and their drafts, which follow from the seed alone and so are the same in every shard."""
        if (kind, day_type) not in self._drafts:
            people = _stand_ins(self._city, KINDS[kind], seed_key(self._seed, "pool", kind, np.arange(DAYS_PER_POOL)))
            history = History(np.zeros(len(people), bool), np.zeros((len(people), len(Category)), int))
            self._drafts[kind, day_type] = people, self._survey.draft(people, self._typical(day_type), history)
        return self._drafts[kind, day_type]

    def _typical(self, day_type: str) -> Day:
        return Day(_TYPICAL_DATES[day_type], self._city.timezone, type=day_type)


def _audiences(terrain: Terrain) -> list[tuple[tuple[str, ...], np.ndarray]]:
    """Each set of events that someone is told of today, with a mask of those who are."""
    news: dict[tuple[str, ...], int] = {(): 0}
    heard = np.zeros(len(terrain.people), int)
    for row, events in terrain.rules.descriptions(np.arange(len(heard))).items():
        heard[row] = news.setdefault(tuple(events), len(news))
    return [(events, heard == number) for events, number in news.items()]


def _kinds(people: People) -> np.ndarray:
    """Each person's index in `KINDS`, or -1 for a small child."""
    kinds = np.full(len(people), -1)
    for number, kind in enumerate(KINDS):
        same = (people.role == kind.role) & (people.female == (people.female if kind.female is None else kind.female))
        kinds[same & ((kinds < 0) | (people.age >= kind.ages[0]))] = number
    return kinds


def _outline(agenda: Agenda) -> np.ndarray:
    """What days are matched on, all in minutes: waking, bedtime, and the time at duties, at a desk and on outings."""
    lengths, duty = agenda.until - agenda.begins.astype(int), agenda.doing(Activity.WORK, Activity.EDUCATION)
    bedtime = np.where(agenda.until < agenda.until[:, -1:], agenda.until, 0).max(axis=1)
    shares = (duty & agenda.away, duty & ~agenda.away, ~duty & agenda.away)
    return np.column_stack([agenda.until[:, 0], bedtime, *((lengths * share).sum(axis=1) for share in shares)])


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
        listed=np.tile([sum(1 << category for category in PLACES_FOR[activity]) for activity in Activity], (count, 1)),
    )
