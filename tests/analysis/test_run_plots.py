import re
from pathlib import Path

import pytest

import trajllm_graph as tg
from trajllm_graph.analysis.figures import ACTIVITY_COLOURS


def test_the_activity_chart_accounts_for_everyone_at_all_times(week):
    top = week.plot().axes[0].collections[-1].get_paths()[0].vertices
    assert all(top[top[:, 0] == hour, 1].max() == pytest.approx(1) for hour in set(top[:, 0]))


def test_a_timeline_fills_every_day(week):
    assert sum(bar.get_width() for bar in week.plot(agent=3).axes[0].patches) == pytest.approx(7 * 24)


def test_an_agents_map_has_each_of_its_places(week):
    stays = week.stays.query("agent_id == 3")
    drawn = {tuple(point) for dots in week.map(agent=3).axes[0].collections for point in dots.get_offsets()}
    assert len(drawn) == len(stays[["lat", "lon"]].drop_duplicates())
    with pytest.raises(tg.InputError, match="No agent 300"):
        week.map(300)


def test_the_live_map_colours_activities_as_the_plots_do():
    script = (Path(tg.__file__).parent / "web/static/js/palette.js").read_text(encoding="utf-8")
    families = re.findall(r'colour: "(#\w+)", activities: \[(.*?)\]', script)
    assert len(families) == 7
    for colour, activities in families:
        assert colour in [ACTIVITY_COLOURS[name] for name in re.findall(r"\w+", activities)]


def test_jupyter_shows_a_summary(week):
    shown = week._repr_html_()
    assert f"{len(week.trips):,}" in shown
    assert "Synthetic data" in shown
