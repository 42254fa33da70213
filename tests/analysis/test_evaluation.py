import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trajllm_graph as tg
from tests.analysis.samples import DIARIES, written
from trajllm_graph.analysis import evaluation
from trajllm_graph.analysis.provenance import fingerprint, status_of
from trajllm_graph.analysis.sections.clock import clock_section
from trajllm_graph.analysis.stops import stops_of_run
from trajllm_graph.analysis.time_use_profile import tokyo_profile
from trajllm_graph.geo import Plane


def as_diaries(run, dates=None):
    stops = stops_of_run(run.read("stays", dates=dates), run.read("trips", dates=dates), run.agents)
    return stops.drop(columns="day").assign(
        date=pd.to_datetime(stops["date"], unit="D"), age=run.agents["age"].to_numpy()[stops["person"]]
    )


@pytest.fixture(scope="module")
def against_itself(week, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidence")
    as_diaries(week).to_csv(folder / "<b>diaries.csv", index=False)
    checkins = week.stays.rename(columns={"agent_id": "user", "place_id": "venue_id"}).drop(columns="date")
    checkins.assign(local_time=checkins["start"].dt.tz_localize(None)).to_csv(folder / "checkins.csv", index=False)
    return tg.evaluate(week, diaries=folder / "<b>diaries.csv", checkins=folder / "checkins.csv")


def test_a_run_scores_nothing_against_its_own_records(against_itself):
    scores = against_itself.scores.loc[["diaries", "checkins"]]
    assert len(scores) == 12
    assert (scores["score"] < 1e-9).all()
    assert ((scores["floor"] > 0) & (scores["floor"] < scores["baseline"])).all()
    assert set(scores["status"]) == {"unknown"}


def test_the_built_in_city_is_scored_against_its_own_statistics(against_itself):
    clock, census = (against_itself.sections[name] for name in ("time_use", "census"))
    assert (clock.status, len(clock.scores)) == ("fitted", 36)
    assert (clock.scores.query("activity == 'sleep'").eval("score < baseline / 3")).all()
    assert (census.scores["score"] < 2 * census.scores["floor"]).all()


def test_the_report_stands_alone_with_a_figure_for_each_section(against_itself):
    page = against_itself.html()
    assert page.count("<img") == page.count('src="data:image/svg+xml') == 5
    assert "&lt;b&gt;diaries.csv" in page
    assert "Synthetic data" in page
    assert "http" not in page.partition("<img")[0]
    with pytest.raises(tg.InputError, match="Did you mean 'laws'"):
        against_itself.plot("law")


def test_a_run_is_matched_to_the_surveys_ages_and_days(week, tmp_path):
    as_diaries(week, week.dates[:5]).query("age >= 18").to_csv(tmp_path / "adults.csv", index=False)
    assert tg.evaluate(week, diaries=tmp_path / "adults.csv").sections["diaries"].scores["score"].max() < 1e-9


def test_a_run_without_the_surveys_weekends_says_so(week, tmp_path):
    as_diaries(week).to_csv(tmp_path / "week.csv", index=False)
    result = tg.evaluate(tg.simulate(agents=5, days=1, journal=0), diaries=tmp_path / "week.csv")
    assert "that the run lacks (saturday, sunday)" in result.sections["diaries"].block.text


def test_one_agent_for_one_day_is_scored_as_far_as_it_can_be(tmp_path):
    curfew = {"event": [{"from": "2025-04-07", "curfew": True}]}
    run = tg.simulate(agents=1, days=1, journal=0, scenario=curfew)
    result = tg.evaluate(run, diaries=written(tmp_path, DIARIES))
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert found["diaries"]["scores"]["length"]["score"] is None
    assert found["laws"]["scores"]["rank_exponent"]["simulated"] is None
    assert result.plot("laws")._repr_png_().startswith(b"\x89PNG")


def test_a_large_run_is_sampled_and_says_so(week, monkeypatch):
    monkeypatch.setattr(evaluation, "MOST_AGENT_DAYS", 700)
    result = tg.evaluate(week)
    assert "random sample of whole households" in result.notes[0]
    assert result.facts["run"]["stays_scored"] == pytest.approx(len(week.stays) / 3, rel=0.3)


def test_data_is_fitted_held_out_or_unknown(week, tmp_path):
    seen, unseen = (fingerprint(written(tmp_path, text)) for text in ("one", "two"))
    fitted = week.city.with_parameters(survey=f"# sha256 {seen}")
    assert status_of(seen, fitted, "survey") == "fitted"
    assert status_of(unseen, fitted, "survey") == "held out"
    assert status_of(unseen, fitted, "destinations") == status_of(unseen, week.city, "survey") == "unknown"


def test_another_city_says_that_it_borrows_tokyos_clock(week):
    elsewhere, profile = replace(week.city, plane=Plane(60.2, 24.9), borrowed=("survey",)), tokyo_profile()[0]
    assert "borrows Tokyo's clock" in clock_section(None, profile, elsewhere).block.text
    assert clock_section(None, profile, elsewhere.with_parameters(survey="")) is None


def test_checkins_alone_test_the_destination_model(tmp_path):
    rng = np.random.default_rng(0)
    user, step = np.divmod(np.arange(1200), 40)
    venue = (user + rng.geometric(0.5, len(user))) % 20
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(6 * step, "h")
    table = {"user": user, "venue_id": venue, "category": "Cafe", "lat": 35 + venue / 200, "lon": 139, "time": time}
    pd.DataFrame(table).to_csv(tmp_path / "checkins.csv", index=False)
    result = tg.evaluate(checkins=tmp_path / "checkins.csv")
    found = result.to_dict()
    assert found["perplexity"] == found["models"]["physical"]["perplexity"] < found["models"]["uniform"]["perplexity"]
    assert list(result.sections) == ["next_place"]
    assert "paper preset" in result.html()
