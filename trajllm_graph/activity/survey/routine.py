"""What fills the time at home: sleep, meals and other pauses."""

import numpy as np
from scipy.special import ndtri

from trajllm_graph.activity.survey.habits import Draws
from trajllm_graph.activity.survey.parameters import CLOCK_STEP, CLOCK_STEPS, Around, Pause
from trajllm_graph.activity.survey.timeline import Timeline
from trajllm_graph.clock import Day
from trajllm_graph.randomness import uniform
from trajllm_graph.vocabulary import Activity, Category

_SETTLING_IN = 60  # minutes of work before and after a break
_BETWEEN_MEALS = 150


class Clocks:
    """Distributions over the time of day, each given as 48 weights."""

    def __init__(self, weights: list[list[float]]) -> None:
        table = np.array(weights)
        cumulative = np.cumsum(np.pad(table / table.sum(axis=1, keepdims=True), ((0, 0), (1, 0))), axis=1)
        self._scale = (cumulative + 2 * np.arange(len(table))[:, None]).ravel()
        self._minutes = np.tile(CLOCK_STEP * np.arange(CLOCK_STEPS + 1), len(table))

    def minute(self, clock: np.ndarray, quantile: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(2 * clock + quantile, self._scale, self._minutes), int)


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
