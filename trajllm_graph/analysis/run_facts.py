"""A run in words, for the head of a report."""

from trajllm_graph.analysis.report import counted
from trajllm_graph.errors import InputError
from trajllm_graph.runs.saved import SavedRun


def describe(run: SavedRun) -> str:
    settings, events = run.settings, len(run.manifest["scenario"].get("event", ()))
    how = [f"{settings.planner} planner", f"{settings.destinations} destinations", f"seed {settings.seed}"]
    how += [f"without {part}" for part in settings.without]
    how += [f"a scenario of {counted(events, 'event')}"] if events else []
    agents, days = counted(settings.agents, "agent"), counted(len(run.dates), "day")
    return f"{agents} in {settings.city}, {days} from {settings.start} ({', '.join(how)})"


def unfinished_notes(run: SavedRun) -> tuple[str, ...]:
    """A warning for a run that stopped early. One that has no whole day is refused."""
    if not run.dates:
        raise InputError(f"The run {run.path.name} has no complete day yet. Finish it with trajllm resume.")
    done = f"{len(run.dates)} of {run.settings.days} days"
    return () if run.finished else (f"The run {run.path.name} is unfinished: {done}.",)
