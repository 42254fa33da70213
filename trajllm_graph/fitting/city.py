"""Learns a city from what its user has: diaries, check-ins or both."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from trajllm_graph.analysis.diaries import Labels, read_diaries
from trajllm_graph.analysis.provenance import fingerprint
from trajllm_graph.city.build import build_city
from trajllm_graph.city.checkins import read_checkins
from trajllm_graph.city.folder import load_city, save_city
from trajllm_graph.city.location import known_timezone
from trajllm_graph.city.model import City
from trajllm_graph.errors import InputError
from trajllm_graph.files import refuse_existing
from trajllm_graph.fitting.calibration import ROUNDS
from trajllm_graph.fitting.checkins import fit_checkins
from trajllm_graph.fitting.diaries import check_enough, fit_diaries, with_census_of
from trajllm_graph.fitting.geography import city_of_diaries
from trajllm_graph.text import one_line


def fit(
    city: str | Path | City | None = None,
    *,
    diaries: str | Path | None = None,
    labels: Labels | None = None,
    checkins: str | Path | None = None,
    timezone: str | None = None,
    out: str | Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> City:
    """Fit a city's parameters to a travel survey, to check-ins or to both.

    Args:
        city: The city to fit. Without it, homes and places come from the diaries, or else from the check-ins' venues.
        diaries: They fit who goes out, chains of stops, times, modes and distances.
        labels: The meanings of the diaries' labels, as for `diary_labels`.
        checkins: They fit the destination model.
        timezone: That of the new city and of check-ins with UTC times. By default it follows from the positions.
        out: A new folder to save the city in.
        progress: Called with the steps done, and in all.

    Example:
        >>> city = tg.fit(diaries="diaries.csv", out="cities/mine")  # needs that file
    """
    if diaries is None and checkins is None:
        raise InputError("There is nothing to fit to. Give --diaries, --checkins or both.")
    if out is not None:
        refuse_existing(Path(out))
    timezone, fitted = timezone and known_timezone(timezone), None if city is None else load_city(city)
    done, steps = count(), (checkins is not None) + (diaries is not None) * len(ROUNDS)

    def advance() -> None:
        if progress:
            progress(next(done), steps)

    if diaries is not None:
        check_enough(stops := read_diaries(diaries, fitted.calendar if fitted else None, labels), str(diaries))
        name = Path(diaries).name
        fitted = fitted or with_census_of(city_of_diaries(stops, name.split(".")[0], timezone), stops, name)
    advance()
    if checkins is not None:  # first, because the distances of the diaries are fitted on top of this model
        visits = read_checkins(checkins, timezone)
        fitted = fit_checkins(fitted or build_city(checkins, timezone=timezone), visits, _source(checkins))
        advance()
    assert fitted is not None
    if diaries is not None:
        fitted = fit_diaries(fitted, stops, _source(diaries), advance)
    if out is not None:
        save_city(fitted, out)
    return fitted


def _source(path: str | Path) -> str:
    """A file's name and fingerprint, fit for a comment."""
    return f"{one_line(Path(path).name)}, sha256 {fingerprint(path)}"
