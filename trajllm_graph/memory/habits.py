"""Which of a day's stays count towards an agent's habits."""

import numpy as np

from trajllm_graph.clock import Day
from trajllm_graph.memory.visits import Visits
from trajllm_graph.runs.stays import Stays
from trajllm_graph.vocabulary import NONE, SCHOOLS, Category


def learn_habits(visits: Visits, stays: Stays, day: Day) -> None:
    """Count the day's arrivals at places of choice, which leaves out home, work and school."""
    duty = (stays.category == int(Category.WORKPLACE)) | np.isin(stays.category, SCHOOLS)
    chosen = np.flatnonzero((stays.mode != NONE) & (stays.place >= 0) & ~duty)
    visits.add(stays.row[chosen], stays.place[chosen], stays.category[chosen], day.number)
