"""The ways in which travel surveys spell activities, modes, days and times."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

Spellings = Sequence[tuple[str, str]]  # a label, and the beginnings of the words that mean it

# The first match wins, so order matters: "pick up from work" is an escort, and "a friend's home" is not home.
ACTIVITIES: Spellings = (
    ("errand", r"(pick|deliver|drop).*something|doctor|medical|health|personal|change mode"),
    ("escort", r"escort|pick\W*up|drop\W*off|accompan|serve passenger|chauffeur"),
    ("leisure", r"social|visit|friend|else.s|holiday|workout"),
    ("shopping", r"shop|buy|grocer|retail|purchas"),
    ("home", r"home|sleep|residence"),
    ("work", r"work|business|job|employ|office|commut"),
    ("education", r"educ|school|stud|univ|college|child\W*care|day\W*care|kinder"),
    ("leisure", r"leisure|recreat|meal|eat|dining|restaurant|sport|exercise|worship|relig|entertain|othdiscr"),
    ("errand", r"errand|service|bank|maint|othmaint|other"),
)
MODES: Spellings = (
    ("transit", r"transit|public|pt$|bus|coach|train|rail|tram|metro|subway|underground|ferry|streetcar"),
    ("car", r"car|auto|driv|passenger|vehicle|taxi|ride\W*(hail|shar)|motor|moped|van|truck|suv"),
    ("bike", r"e?bike|bicycl|cycl"),
    ("walk", r"walk|foot|jog|run|pedestrian|wheelchair"),
    ("other", r"other|unknown|plane|air|boat|scooter|mobility|$"),
)
DAYS: Spellings = (
    ("weekend", r"week\W*end"),
    ("weekday", r"week\W*day|work\W*day|mon|tue|wed|thu|fri"),
    ("saturday", r"sat"),
    ("sunday", r"sun|holiday"),
)
SEXES: Spellings = (("female", r"f$|female|wom[ae]n"), ("male", r"m$|male|m[ae]n"), ("", r"x$|other|unknown|non|$"))

_CLOCK = re.compile(r"(?:\d{4}-\d\d-\d\d[ t])?(\d{1,2})[:h]([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?\s*(?:([ap])\.?m\.?)?")


def label_of(text: str, spellings: Spellings) -> str | None:
    words = unicodedata.normalize("NFKC", text).lower().replace("_", " ")
    return next((label for label, start in spellings if re.search(rf"(?:^|\W(?=\w))(?:{start})", words)), None)


def clock_minutes(text: str) -> float:
    """Minutes after midnight for 9:44, 09:44:30, 9:44 PM, 25:10 or 2024-05-01 09:44; NaN for anything else."""
    if not (match := _CLOCK.fullmatch(text.lower())):
        return np.nan
    hour, minute, second, half = match.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return hours * 60 + int(minute) + int(second or 0) / 60
