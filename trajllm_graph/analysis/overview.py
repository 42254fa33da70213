"""A run at a glance, as Jupyter shows it."""

from functools import partial

from trajllm_graph.analysis.report import Block, render
from trajllm_graph.analysis.run_facts import describe, unfinished_notes
from trajllm_graph.analysis.run_plots import activity_chart
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.summary import summary

TIP = "The tables are .agents, .stays and .trips. Try .plot(agent=0), .map(), .day(0) and tg.evaluate(run)."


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
