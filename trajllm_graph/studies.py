"""The Python interface to scoring and comparing runs."""

import datetime as dt
from dataclasses import replace

from pydantic import BaseModel

from trajllm_graph.analysis import comparison, evaluation
from trajllm_graph.analysis.comparison_report import Comparison
from trajllm_graph.analysis.diaries import Labels
from trajllm_graph.analysis.evaluation import Evaluation
from trajllm_graph.api import PathLike, simulate
from trajllm_graph.city.checkins import read_checkins
from trajllm_graph.city.folder import load_city
from trajllm_graph.city.model import City
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.settings import validated
from trajllm_graph.simulation.ledger import OnProgress
from trajllm_graph.tabular import existing_file

TRIAL_AGENTS = 5000  # simulated for a week when a city is scored without a run


class _Period(BaseModel):
    first: dt.date | None
    last: dt.date | None


def evaluate(
    run: PathLike | SavedRun | None = None,
    *,
    city: PathLike | City | None = None,
    diaries: PathLike | None = None,
    labels: Labels | None = None,
    checkins: PathLike | None = None,
    time_use: PathLike | None = None,
    timezone: str | None = None,
    progress: OnProgress | None = None,
) -> Evaluation:
    """Score a run against its city's statistics, the laws of mobility, and the files given.

    Args:
        run: A run, or its folder. Without one, a week of `city` is simulated and scored.
        city: The city to score against, or to simulate. By default the run's, or Tokyo.
        diaries: A travel survey, with one row for each stop.
        labels: The meanings of the diaries' labels, as for `diary_labels`.
        checkins: Check-ins. Without a run they are split in time, to fit the destination model and test it; given
            alone, they are used for nothing else.
        time_use: A time-use profile.
        timezone: That of check-ins with UTC times. By default it follows from their positions.
        progress: As for `simulate`.

    Example:
        >>> page = tg.evaluate(run).html()
    """
    for path in filter(None, (diaries, checkins, time_use)):
        existing_file(path)
    if run is not None:
        return evaluation.evaluate(
            _opened(run), diaries, checkins, time_use, load_city(city) if city else None, timezone, labels
        )
    scored = Evaluation("The destination model, fitted to earlier check-ins and scored on later ones", (), ())
    if city or diaries or time_use or not checkins:
        trial = simulate(city or "tokyo", agents=TRIAL_AGENTS, journal=0, progress=progress)
        scored = evaluation.evaluate(trial, diaries, checkins, time_use, timezone=timezone, labels=labels)
        scored = replace(scored, notes=("No run was given, so one was simulated for this report.", *scored.notes))
    if not checkins:
        return scored
    from trajllm_graph.fitting.checkins_score import score_checkins

    return scored.with_predictions(checkins, score_checkins(read_checkins(checkins, timezone)))


def compare(
    a: PathLike | SavedRun,
    b: PathLike | SavedRun,
    first: dt.date | str | None = None,
    last: dt.date | str | None = None,
    *,
    progress: OnProgress | None = None,
) -> Comparison:
    """The change from one run to another, over the dates that both have.

    Args:
        a: The baseline, as a run or its folder.
        b: The run to compare with it.
        first: The first date. By default a fork's date, or the first that they share.
        last: The last date.
        progress: As for `simulate`.

    Example:
        >>> tg.compare(run, tg.fork(run, "2025-04-09", "typhoon")).by_day
    """
    period = validated(_Period, {"first": first, "last": last}, "Options")
    return comparison.compare(_opened(a), _opened(b), period.first, period.last, progress)


def _opened(run: PathLike | SavedRun) -> SavedRun:
    return run if isinstance(run, SavedRun) else SavedRun(run)
