import datetime as dt

import numpy as np
import pytest

import trajllm_graph as tg
from tests.llm.servers import ModelServer
from trajllm_graph.destination.physical import PhysicalModel
from trajllm_graph.errors import InputError
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.simulation.explain import explain

MONDAY = dt.date(2025, 4, 7)


def why(run, stay, **options):
    return explain(run, stay.agent_id, stay.date, stay.seq, **options)


def outings(run):
    """Stays that were reached by a trip, at a place that is neither a home nor a school nor a workplace."""
    stays = run.stays[run.stays["place_id"] != run.stays["place_id"].shift()]
    return stays[stays["activity"].isin(["shopping", "leisure", "sport", "errand"]) & (stays["category"] != "home")]


def test_the_weights_are_those_that_the_run_itself_drew_from(monkeypatch):
    sample, laws = PhysicalModel.sample, {}

    def watched(model, request, visits=None, day_number=0, allowed=None):
        places = sample(model, request, visits, day_number, allowed)
        for i in np.flatnonzero(places >= 0) if visits else ():
            law = model.probabilities(request[i : i + 1], visits, day_number, lambda j, at, i=i: allowed(j + i, at))
            laws.setdefault((request.row[i], day_number, places[i]), []).append(law)
        return places

    with monkeypatch.context() as patch:
        patch.setattr(PhysicalModel, "sample", watched)
        run = tg.simulate(agents=12, days=7, journal=0, without=["together"])
    ids, stays = run.city.places["place_id"], outings(run).tail(10)
    assert len(stays) == 10
    for stay in stays.itertuples():
        found = why(run, stay, limit=20)
        shown = {place.place_id: pytest.approx(place.probability) for place in found.alternatives}
        drawn_from = laws[stay.agent_id, stay.date.toordinal(), ids[ids == stay.place_id].index[0]]
        assert [place.place_id for place in found.alternatives if place.chosen] == [stay.place_id]
        assert any(
            len(places) == found.candidates
            and {i: p for i, p in zip(ids[places], odds, strict=True) if i in shown} == shown
            for places, odds in drawn_from
        )


def test_every_kind_of_stay_is_explained(week):
    stays = week.stays.assign(joint=week.stays["joint_id"].notna())
    kinds = set()
    for stay in (
        stays.groupby(["activity", "joint", "decided_by"], observed=True).sample(1, random_state=0).itertuples()
    ):
        found = why(week, stay)
        kinds.add(found.kind)
        assert found.kind != "unknown", stay
        assert (found.kind == "joint") == (stay.joint and stay.category != "home")
        assert sum(place.probability for place in found.alternatives) <= 1 + 1e-9
    assert kinds >= {"anchor", "drawn", "joint"}


def test_all_who_share_a_plan_see_the_hosts_weights(week):
    shared = outings(week).dropna(subset="joint_id")
    first, second = (
        why(week, stay) for stay in shared[shared["joint_id"] == shared["joint_id"].mode()[0]][:2].itertuples()
    )
    assert first.alternatives and first.alternatives == second.alternatives and first.summary != second.summary


def test_a_day_that_replays_differently_has_no_weights(week):
    changed = SavedRun(week.path)
    changed.settings = week.settings.model_copy(update={"seed": 1})
    found = why(changed, next(outings(week).itertuples()))
    assert (found.kind, found.alternatives) == ("unknown", [])


def test_a_crowd_is_put_down_to_the_scenario():
    crowd = {"name": "Fireworks", "lat": 35.68, "lon": 139.76, "share": 1}
    run = tg.simulate(
        agents=10, days=1, journal=0, scenario={"event": [{"from": MONDAY, "hours": "20:00-21:00", "crowd": crowd}]}
    )
    assert why(run, next(outings(run).query("decided_by == 'scenario'").itertuples())).kind == "scenario"


def test_a_models_reason_is_given_without_calling_it(tmp_path):
    with ModelServer() as model:
        run = tg.simulate(agents=8, days=1, destinations="llm", model="mock", base_url=model.url, out=tmp_path / "run")
        calls, stay = len(model.requests), next(outings(run).dropna(subset="reason").itertuples())
        found = why(run, stay)
        assert (found.kind, found.reason, found.alternatives, len(model.requests)) == ("model", stay.reason, [], calls)


@pytest.mark.parametrize(("agent", "date", "seq"), [(300, MONDAY, 0), (0, dt.date(2024, 1, 1), 0), (0, MONDAY, 99)])
def test_a_stay_that_is_not_there_is_refused(week, agent, date, seq):
    with pytest.raises(InputError):
        explain(week, agent, date, seq)
