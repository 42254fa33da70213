"""Daily, weekly and monthly summaries: the templates, and what a model is given to write its own."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from trajllm_graph.clock import WEEKDAYS, Day, since_day_start
from trajllm_graph.memory.episodes import DayRecord, Episode
from trajllm_graph.memory.record import Level, Memory

# Not strftime's, which follow the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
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


Writer = Callable[[SummaryRequest], str | None]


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


def summarize_week(agent_id: int, last: dt.date, days: Sequence[Memory]) -> Memory:
    return _summarize_period(agent_id, "week", last, days, ())


def summarize_month(agent_id: int, last: dt.date, days: Sequence[Memory]) -> Memory:
    by_weekday = ([day for day in days if day.last.weekday() == weekday] for weekday in range(7))
    lines = tuple(
        f"{name}s ({len(those)}): {_whereabouts(those, _PLACES_NAMED['weekday'])}." if those else ""
        for name, those in zip(WEEKDAYS, by_weekday, strict=True)
    )
    return _summarize_period(agent_id, "month", last, days, lines)


def title(memory: Memory) -> str:
    """The words with which a summary begins, which say when it was."""
    return memory.text.partition(": ")[0]


def day_name(date: dt.date) -> str:
    return f"{WEEKDAYS[date.weekday()]} {_date(date)}"


def _summarize_period(
    agent_id: int, level: Level, last: dt.date, days: Sequence[Memory], weekdays: tuple[str, ...]
) -> Memory:
    heading = f"Week to {_date(last)}" if level == "week" else f"{MONTHS[last.month - 1]} {last.year}"
    events, people = _distinct(_all(days, "events")), _most(_all(days, "people"), _PEOPLE_NAMED)
    sentences = [event.rstrip(". ") for event in events]
    sentences.append(f"In {_days(len(days))}, {_whereabouts(days, _PLACES_NAMED[level])}")
    if people:
        sentences.append(f"Spent time with {_counted(people)}")
    return Memory(
        agent_id,
        level,
        days[0].first,
        last,
        f"{heading}: {'. '.join(sentences)}.",
        events=events,
        places=tuple(place for place, _ in _most(_all(days, "places"), _PLACES_NAMED[level])),
        people=tuple(name for name, _ in people),
        actions=_distinct(_all(days, "actions")),
        attributes=len(days),
        weekdays=weekdays,
    )


def _whereabouts(days: Sequence[Memory], limit: int) -> str:
    places = _most(_all(days, "places"), limit)
    parts = [f"went to {_counted(places)}"] if places else []
    if home_days := sum(not day.places for day in days):
        parts.append(f"stayed at home on {_days(home_days)}")
    return "; ".join(parts)


def _all(days: Sequence[Memory], facts: str) -> list[str]:
    return [fact for day in days for fact in getattr(day, facts)]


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


@lru_cache(maxsize=4)
def _clock(day: Day) -> Sequence[str]:
    return list(day.labels.tolist())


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
