"""A run in words: for the head of a report, and at a glance in Jupyter."""

from functools import partial

from trajllm_graph.analysis.report import Block, counted, render
from trajllm_graph.analysis.run_plots import activity_chart
from trajllm_graph.errors import InputError
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.summary import summary

TIP = "The tables are .agents, .stays and .trips. Try .plot(agent=0), .map(), .day(0) and tg.evaluate(run)."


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


def overview_html(run: SavedRun) -> str:
    facts = summary(run)
    figures = {
        "Stays": f"{facts['stays']:,}",
        "Trips": f"{facts['trips']:,}",
        "Trips a day": f"{facts['trips_per_day']:.2f}",
        "Km a day": f"{facts['km_per_day']:.1f}",
        **{mode.capitalize(): f"{share:.0%}" for mode, share in facts["mode_shares"].items()},
    }
    block = Block("overview", "At a glance", TIP, list(figures), [list(figures.values())], partial(activity_chart, run))
    notes = (*unfinished_notes(run), *facts["notes"])
    return render(
        "report.html",
        title="A run",
        subtitle=describe(run),
        notes=notes,
        blocks=[block],
        credits=run.manifest.get("credits", ()),
    )
