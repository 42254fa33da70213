import os
import signal

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import trajllm_graph as tg
from tests.invariants import assert_same_tables
from trajllm_graph.persona import population

OPTIONS = {"agents": 240, "days": 8, "journal": 70, "scenario": "typhoon"}


@pytest.fixture(scope="module", autouse=True)
def small_shards():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(population, "SHARD_SIZE", 60)
        yield


@pytest.fixture(scope="module")
def alone():
    return tg.simulate(workers=1, **OPTIONS)


def assert_same_run(run, alone):
    assert run.shards == 4
    assert_same_tables(run, alone)
    pd.testing.assert_frame_equal(run.memories(65), alone.memories(65))


def test_two_workers_give_the_same_run(alone):
    assert_same_run(tg.simulate(workers=2, **OPTIONS), alone)


def test_a_cluster_that_loses_a_worker_gives_the_same_run(alone):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(done, total):
            if victims and done > total / 5:
                os.kill(victims.pop(), signal.SIGKILL)

        run = tg.simulate(scheduler=cluster.scheduler_address, progress=kill_one, **OPTIONS)
    assert not victims
    assert_same_run(run, alone)
