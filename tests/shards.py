"""Shards with no run around them."""

import numpy as np

import trajllm_graph as tg
from trajllm_graph.graph.agent_day import agent_day_graph
from trajllm_graph.graph.shard_day import cohort_of, run_day
from trajllm_graph.scenario.events import load_scenario
from trajllm_graph.simulation.shard import Shard, population_of


def first_shard(settings, scenario=None, city="tokyo", **options):
    city = tg.load_city(city)
    agents = next(population_of(city, settings.seed).generate(settings.agents))
    return Shard(city, settings, agents, load_scenario(scenario), **options)


def day_in_cohorts(shard, width):
    """The tables of the shard's next day, when so many agents live it at a time."""
    today = shard.today()
    morning, rows = run_day(today, until="plan_together"), np.arange(len(today.people))
    cohorts = np.split(rows, rows[width::width])
    return shard.simulate_day(
        lived=[agent_day_graph().invoke(cohort_of(morning, each), context=today) for each in cohorts]
    )
