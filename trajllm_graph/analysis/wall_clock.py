"""A run's dates and times as plain integers on the local wall clock, which is what surveys record."""

import datetime as dt

import numpy as np
import pandas as pd

_EPOCH = dt.date(1970, 1, 1)


def wall_minutes(times: pd.Series) -> np.ndarray:
    """Wall-clock minutes since 1970-01-01."""
    return np.asarray(times.dt.tz_localize(None).to_numpy().astype("datetime64[m]").astype(np.int64))


def day_numbers(dates: pd.Series) -> np.ndarray:
    """Days since 1970-01-01."""
    codes, distinct = pd.factorize(dates)
    return np.asarray(np.array(list(distinct), "datetime64[D]").astype(np.int64)[codes])


def date_of(day_number: int) -> dt.date:
    return _EPOCH + dt.timedelta(days=int(day_number))
