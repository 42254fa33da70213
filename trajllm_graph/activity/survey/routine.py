"""What fills the time at home: sleep, work, meals and other pauses."""

import numpy as np
from scipy.special import ndtri

from trajllm_graph.activity.survey.habits import Draws
from trajllm_graph.activity.survey.outings import Kind
from trajllm_graph.activity.survey.parameters import Around, Pause
from trajllm_graph.activity.survey.sketch import GETTING_READY, LATEST_OUTING, Sketch
from trajllm_graph.activity.survey.timeline import SLIVER, Timeline
from trajllm_graph.clock import Day
from trajllm_graph.randomness import uniform
from trajllm_graph.vocabulary import Activity, Category

_SETTLING_IN = 60  # minutes of work before and after a break
_BETWEEN_MEALS = 150


def _at_home(timeline: Timeline, minute: np.ndarray) -> np.ndarray:
    """The entries at home that hold each person's `minute`."""
    at = minute[timeline.row]
    return np.flatnonzero((timeline.activity == Activity.HOME) & (timeline.begin <= at) & (at < timeline.end))


def with_sleep(timeline: Timeline, sketch: Sketch, draws: Draws, day: Day) -> tuple[Timeline, np.ndarray]:
    """The timeline with the morning's and the evening's sleep, and the minute at which each person gets up."""
    least, most = GETTING_READY
    ready = (least + (most - least) * uniform(draws.key, "getting ready")).astype(int)
    wake = np.where(sketch.kind == Kind.WORK_AT_HOME, np.minimum(sketch.wake, sketch.desk[:, 0] - ready), sketch.wake)
    first = _at_home(timeline, sketch.shift_ends)
    host = timeline[first]
    start = np.where(host.begin > 0, np.minimum(host.ready + 2 * SLIVER, host.end), 0)
    wake[host.row] = np.maximum(
        np.minimum(wake[host.row], np.minimum(host.end, LATEST_OUTING) - ready[host.row]), start
    )
    timeline = timeline.with_part(first, start, wake[host.row], Activity.SLEEP)
    last = _at_home(timeline, np.full(len(sketch), day.length - 1))
    host = timeline[last]
    bed = np.minimum(np.maximum(sketch.bed[host.row], host.ready + ready[host.row] // 2), day.length - 1)
    return timeline.with_part(last, bed, host.end, Activity.SLEEP), wake


def with_work_at_home(timeline: Timeline, sketch: Sketch) -> Timeline:
    entries = _at_home(timeline, np.where(sketch.kind == Kind.WORK_AT_HOME, sketch.desk[:, 0], -1))
    begins, ends = sketch.desk[timeline.row[entries]].T
    return timeline.with_part(entries, begins, np.clip(ends, begins, timeline.end[entries]), Activity.WORK)


def with_pauses(timeline: Timeline, pauses: list[Pause], wake: np.ndarray, draws: Draws, day: Day) -> Timeline:
    """Fit each pause into the entry that has room for it nearest to its time."""
    lateness = ndtri(draws.quantile("late meals"))
    for pause in pauses:
        if day.type not in pause.days:
            continue
        activity, draw = (
            Activity.parse(pause.activity),
            uniform(draws.key, "pause", pause.name) / (pause.chance + 1e-12),
        )
        wanted = pause.time.minute(lateness) if isinstance(pause.time, Around) else wake
        takes = pause.matches(draws.people, day.type) & (draw < 1)
        if activity == Activity.MEAL:
            meals = timeline[np.flatnonzero(timeline.activity == int(Activity.MEAL))]
            takes[meals.row[np.abs(meals.begin - wanted[meals.row]) < _BETWEEN_MEALS]] = False
        minutes = (pause.minutes * (0.7 + 0.6 * np.minimum(draw, 1))).astype(int)
        timeline = timeline.with_part(*_room(timeline, pause, takes, wanted, minutes), activity)
    return timeline


def _room(
    timeline: Timeline, pause: Pause, takes: np.ndarray, wanted: np.ndarray, minutes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The entries that hold the pause, one a person at most, with its start and stop in each."""
    during = (timeline.activity == int(Activity.parse(pause.during))) & (timeline.category <= int(Category.WORKPLACE))
    entries = np.flatnonzero(during & takes[timeline.row])
    row, margin = timeline.row[entries], _SETTLING_IN * (pause.during == "work")
    earliest, latest = timeline.ready[entries] + margin, timeline.end[entries] - margin - minutes[row]
    start = np.clip(wanted[row], earliest, latest)
    moved = np.abs(start - wanted[row])
    fits = np.flatnonzero((earliest <= latest) & (moved <= pause.slack))
    fits = fits[np.argsort((row[fits] * 4096 + moved[fits]) * 4096 + start[fits])]
    best = fits[np.diff(row[fits], prepend=-1) > 0]
    return entries[best], start[best], start[best] + minutes[row[best]]
