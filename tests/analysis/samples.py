"""Small surveys, written out by hand or drawn at random."""

import numpy as np
import pandas as pd

DIARIES = """person,household,seq,activity,depart_min,mode,lat,lon
a,1,0,home,480,,35.0,139.0
a,1,1,work,1020,transit,35.09,139.0
a,1,2,shopping,1060,walk,35.09,139.003
a,1,3,home,,transit,35.0,139.0
b,1,0,home,,,35.0,139.0
c,2,0,home,1380,,35.5,139.0
c,2,1,leisure,1470,car,35.51,139.0
c,2,2,home,,car,35.5,139.0
"""


def written(folder, text, name="diaries.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def random_survey(people, seed):
    """Households of two, who go to work or to the shops, or stay at home."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        leave, activity = rng.normal(540, 120), rng.choice(["work", "shopping", ""])
        if activity:
            rows.append((person, "home", leave, 35.7, 139.7))
            rows.append((person, activity, leave + rng.uniform(10, 600), 35.7 + rng.exponential(0.04), 139.7))
        rows.append((person, "home", np.nan, 35.7, 139.7))
    survey = pd.DataFrame(rows, columns=["person", "activity", "depart_min", "lat", "lon"])
    return survey.assign(household=survey["person"] // 2)
