"""A made-up travel survey of a town near Auckland, with habits that no default has."""

import numpy as np
import pandas as pd

CENTRE = -36.87, 174.76
HERMIT = -36.0, 174.0  # the only household for 100 km around


def toy_survey(households=700, seed=0):
    """Workers cycle 3 km to work at ten on weekdays. On other days women walk to a shop at three, and men stay home."""
    rng, rows = np.random.default_rng(seed), []
    for household in range(households):
        home = np.array(HERMIT) if household == 0 else CENTRE + rng.normal(0, 0.02, 2)
        weekday = rng.choice(["Tuesday", "Saturday", "Sunday"], p=[0.5, 0.25, 0.25])
        for sex in ("male", "female"):
            age = rng.integers(25, 80)
            person = {"person": f"{household}{sex}", "household": household, "weekday": weekday, "weight": 1.0}
            person |= {"age": age, "sex": sex, "employed": age < 60}
            outing = None
            if age < 60 and weekday == "Tuesday":
                outing = "work", "bike", 3.0, 600, 360
            elif sex == "female":
                outing = "shopping", "walk", 0.7, 900, 75
            rows += [person | stop for stop in _day(home, outing, rng)]
    return pd.DataFrame(rows)


def _day(home, outing, rng):
    at_home = {"activity": "home", "lat": home[0], "lon": home[1]}
    if outing is None:
        return [at_home]
    activity, mode, km, leaves, minutes = outing
    leaves, angle = leaves + rng.integers(-20, 20), rng.uniform(0, 2 * np.pi)
    there = {"lat": home[0] + km / 111 * np.sin(angle), "lon": home[1] + km / 89 * np.cos(angle)}
    stop = {"activity": activity, "mode": mode, "depart_min": leaves + minutes + rng.integers(-10, 10)}
    return [at_home | {"depart_min": leaves}, stop | there, at_home | {"mode": mode}]
