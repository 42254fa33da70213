"""Daily, weekly and monthly summaries: the templates, and what a model is given to write its own."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from trajllm_graph.clock import MINUTES_PER_DAY, Day, since_day_start
from trajllm_graph.memory.episodes import DayRecord, Episode
from trajllm_graph.memory.record import Level, Memory

# Not strftime's, which follow the locale.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_ORDINARY_DAY = Day(dt.date(2025, 1, 1), "UTC")
_LUNCH, _DINNER, _LATE = (since_day_start(dt.time(hour, 30)) for hour in (10, 16, 0))
_PLACES_NAMED = {"week": 6, "month": 5, "weekday": 3}
_PEOPLE_NAMED = 3


@dataclass(frozen=True)
class SummaryRequest:
    """What a model needs to write one summary."""

    agent_id: int
    level: Level
    date: dt.date  # the last day covered
    text: str  # a day's facts, or the lower-level summaries, one to a line


Writer = Callable[[Sequence[SummaryRequest]], Sequence[str | None]]


@dataclass
class Tally:
    """On how many days of a period each thing happened. It outlives the days' own records."""

    days: int = 0
    first: dt.date = dt.date.max
    home_days: int = 0
    events: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    people: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)

    def add(self, day: Memory) -> None:
        self.days += 1
        self.first = min(self.first, day.first)
        self.home_days += not day.places
        self.events += day.events
        self.places += day.places
        self.people += day.people
        self.actions += day.actions


def summarize_day(record: DayRecord) -> Memory:
    day, told = record.day, _worth_telling(record.episodes)
    away = [episode for episode in told if episode.category != "home"]
    clock = _clock(day)
    sentences = [
        *(event.rstrip(". ") for event in record.events),
        *_waking(record.episodes, clock),
        *([] if away else ["Stayed at home all day"]),
        *[_sentence(episode, clock) for episode in told],
        *_evening(record.episodes, away, clock),
    ]
    return Memory(
        record.agent_id,
        "day",
        day.date,
        day.date,
        f"{_day_title(day)}: {'. '.join(sentences)}.",
        events=tuple(record.events),
        traits=_traits(day, away),
        places=_distinct([_place(episode) for episode in away]),
        people=_distinct([name for episode in told for name in episode.companions]),
        actions=_distinct([episode.activity for episode in told]),
        attributes=len(sentences) + sum([episode.unfamiliar for episode in away]),
    )


def summarize_week(agent_id: int, last: dt.date, week: Tally) -> Memory:
    return _summarize_period(agent_id, "week", last, week, ())


def summarize_month(agent_id: int, last: dt.date, month: Tally, weekdays: Sequence[Tally]) -> Memory:
    lines = tuple(
        f"{name}s ({tally.days}): {_whereabouts(tally, _PLACES_NAMED['weekday'])}." if tally.days else ""
        for name, tally in zip(WEEKDAYS, weekdays, strict=True)
    )
    return _summarize_period(agent_id, "month", last, month, lines)


def title(memory: Memory) -> str:
    """The words with which a summary begins, which say when it was."""
    return memory.text.partition(": ")[0]


def day_name(date: dt.date) -> str:
    return f"{WEEKDAYS[date.weekday()]} {_date(date)}"


def _summarize_period(agent_id: int, level: Level, last: dt.date, tally: Tally, weekdays: tuple[str, ...]) -> Memory:
    heading = f"Week to {_date(last)}" if level == "week" else f"{MONTHS[last.month - 1]} {last.year}"
    events, people = _distinct(tally.events), _most(tally.people, _PEOPLE_NAMED)
    sentences = [event.rstrip(". ") for event in events]
    sentences.append(f"In {_days(tally.days)}, {_whereabouts(tally, _PLACES_NAMED[level])}")
    if people:
        sentences.append(f"Spent time with {_counted(people)}")
    return Memory(
        agent_id,
        level,
        tally.first,
        last,
        f"{heading}: {'. '.join(sentences)}.",
        events=events,
        places=tuple(place for place, _ in _most(tally.places, _PLACES_NAMED[level])),
        people=tuple(name for name, _ in people),
        actions=_distinct(tally.actions),
        attributes=tally.days,
        weekdays=weekdays,
    )


def _whereabouts(tally: Tally, limit: int) -> str:
    parts = [f"went to {_counted(_most(tally.places, limit))}"] if tally.places else []
    if tally.home_days:
        parts.append(f"stayed at home on {_days(tally.home_days)}")
    return "; ".join(parts)


def _worth_telling(episodes: Sequence[Episode]) -> list[Episode]:
    """Stays away from home, and work or study at home. A meal on the spot joins the stay before it."""
    told: list[Episode] = []
    joinable = False
    for episode in episodes:
        goes_on = joinable and episode.mode is None and not episode.companions
        if goes_on and episode.activity in (told[-1].activity, "meal"):
            told[-1] = told[-1]._replace(end=episode.end)
        elif episode.category != "home" or episode.activity in ("work", "education"):
            told.append(episode)
            joinable = not episode.companions
        else:
            joinable = False
    return told


def _sentence(episode: Episode, clock: Sequence[str]) -> str:
    action = episode.activity
    if action == "meal":
        action = "breakfast" if episode.start < _LUNCH else "lunch" if episode.start < _DINNER else "dinner"
    sentence = f"{clock[episode.start]}-{clock[episode.end]} {action} at {_place(episode)}"
    if episode.companions:
        sentence += f" with {' and '.join(episode.companions)} ({'family' if episode.with_family else 'friend'})"
    if episode.mode and episode.mode != "walk":
        sentence += f", by {episode.mode}"
    return f"{sentence}, unfamiliar" if episode.unfamiliar else sentence


def _place(episode: Episode) -> str:
    return "home" if episode.category == "home" else f"{episode.place} ({episode.category.replace('_', ' ')})"


def _waking(episodes: Sequence[Episode], clock: Sequence[str]) -> list[str]:
    return [f"Woke at {clock[episodes[0].end]}"] if episodes[0].activity == "sleep" and episodes[1:] else []


def _evening(episodes: Sequence[Episode], away: Sequence[Episode], clock: Sequence[str]) -> list[str]:
    back = next((episode for episode in episodes if episode.start >= away[-1].end), None) if away else None
    sentences = [f"Home at {clock[back.start]}"] if back else []
    if episodes[-1].activity == "sleep" and episodes[1:]:
        sentences.append(f"Bed at {clock[episodes[-1].start]}")
    return sentences


def _traits(day: Day, away: Sequence[Episode]) -> tuple[str, ...]:
    if not away:
        return (f"at home all day, {'weekday' if day.type == 'weekday' else 'day off'}",)
    traits = [episode.category for episode in away]
    traits += [f"{episode.activity} in company" for episode in away if episode.companions]
    if away[-1].end > _LATE:
        traits.append("a late night")
    return _distinct(traits)


@lru_cache(maxsize=8)
def _day_title(day: Day) -> str:
    holiday = f" ({day.holiday.replace(': ', ', ')})" if day.holiday else ""
    return day_name(day.date) + holiday


def _clock(day: Day) -> Sequence[str]:
    """The wall clock at each minute. All days without a change of the clocks share one."""
    return _labels(_ORDINARY_DAY if day.length == MINUTES_PER_DAY else day)


@lru_cache(maxsize=4)
def _labels(day: Day) -> Sequence[str]:
    return [day.label(minute) for minute in range(day.length + 1)]


def _date(date: dt.date) -> str:
    return f"{date.day} {MONTHS[date.month - 1]} {date.year}"


def _days(count: int) -> str:
    return "1 day" if count == 1 else f"{count} days"


def _most(things: Iterable[str], limit: int) -> list[tuple[str, int]]:
    return sorted(Counter(things).items(), key=lambda counted: -counted[1])[:limit]


def _counted(things: Iterable[tuple[str, int]]) -> str:
    return ", ".join(thing if count == 1 else f"{thing} ×{count}" for thing, count in things)


def _distinct(things: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(things))
