"""People for the planner's tests, made without the rest of the simulator."""

import numpy as np

from trajllm_graph.persona.people import People
from trajllm_graph.randomness import seed_key
from trajllm_graph.survey import History
from trajllm_graph.vocabulary import NOWHERE, PLACES_FOR, Activity, Category, Role


def crowd(city, count, seed=0):
    """People of every age with every category on their lists, who live beside their workplace or school."""
    rng = np.random.default_rng(seed)
    age = rng.integers(0, 90, count)
    employed = (age >= 20) & (age < 68) & (rng.random(count) < 0.8)
    role = np.select([employed, age < 7, age < 22], [Role.WORKER, Role.CHILD, Role.STUDENT], Role.RETIRED)
    work, school = (
        rng.choice(np.flatnonzero(city.category == c), count) for c in (Category.WORKPLACE, Category.SCHOOL)
    )
    lists = [sum(1 << category for category in PLACES_FOR[activity]) for activity in Activity]
    return People(
        agent_id=np.arange(count),
        household=np.arange(count),
        key=seed_key(seed, "agent", np.arange(count)),
        age=age,
        female=rng.random(count) < 0.5,
        employed=employed,
        role=role,
        traits=rng.normal(size=(count, 5)),
        home=city.point[np.where(employed, work, school)] + np.where(employed, 8, 1) * rng.random(count),
        work=np.where(employed, work, NOWHERE),
        school=np.where(role <= Role.STUDENT, school, NOWHERE),
        listed=np.tile(lists, (count, 1)),
    )


def no_history(count):
    return History(np.zeros(count, bool), np.zeros((count, len(Category)), int))
