"""The ways in which travel surveys spell activities, modes, days and times."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

_NEGATION = r"non\w*|not?|neither|except|excl\w*|without|outside|away|other than"
_NEGATED_ASIDE = re.compile(rf"\((?:{_NEGATION})\b[^)]*\)")  # as in "Other (not home or work)"
_CLOCK = re.compile(r"(?:\d{4}-\d\d-\d\d[ t])?(\d{1,2})[:h]([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?\s*(?:([ap])\.?m\.?)?")


@dataclass(frozen=True)
class Vocabulary:
    """The meanings of one column's labels. Each table gives a meaning its pattern of whole, lower-case words."""

    words: Mapping[str, str]
    phrases: Mapping[str, str] = field(default_factory=dict)  # read first, since their words alone would mislead
    vague: Mapping[str, str] = field(default_factory=dict)  # read only if nothing else is understood
    only_with: Mapping[str, str] = field(default_factory=dict)  # the only other words that such a label may have

    def meaning(self, label: str) -> str | None:
        """What a label means, or None if it is unknown, negated, or has two meanings."""
        text = _NEGATED_ASIDE.sub("", unicodedata.normalize("NFKC", label).casefold())
        in_phrases, text = _find(self.phrases, " ".join(re.findall(r"\d+|[^\W\d_]+", text)))
        in_words, text = _find(self.words, text)
        found = in_phrases | in_words or _find(self.vague, text)[0]
        if len(found) != 1 or re.search(rf"\b(?:{_NEGATION})\b", text):
            return None
        (meaning,) = found
        allowed = self.only_with.get(meaning, ".*")
        return meaning if all(re.fullmatch(allowed, word) for word in text.split()) else None


def _find(patterns: Mapping[str, str], text: str) -> tuple[set[str], str]:
    """The meanings whose patterns are in the text, and the text without them."""
    found = set()
    for meaning, pattern in patterns.items():
        text, count = re.subn(rf"(?<!\w)(?:{pattern})(?!\w)", "|", text)
        if count:
            found.add(meaning)
    return found, text.replace("|", " ")


_ESCORT = r"escort\w*|pick(ing)? ?up|drop(ping)? ?off|accompan\w+|serve passengers?|chauffeur\w*"
_FILLER = (
    r"\d+|at|to|the|my|of|or|and|go|going|went|return\w*|back|stay\w*|travel\w*|arriv\w+"
    r"|own|usual|main|primary|regular|activit\w+|chores|place|location"
)
_NO_ANSWER = r"n a|na|none|null|unknown|missing|refused|not (stated|known|applicable)|prefer not to (say|answer)"

VOCABULARIES = {
    "activity": Vocabulary(
        phrases={
            "errand": r"(pick|deliver|drop).*something|personal business|change mode|(post|doctor s) office"
            r"|(barber|repair) shop",
            "escort": rf"({_ESCORT}).* (work|school|education|home|child ?care|day ?care)",
            "leisure": r"(else|friend|relative)s?( s)? (home|residence)|coffee shop|health club|work ?out",
            "home": r"(work|stud)\w* (from|at) home",
        },
        words={
            "home": r"home|sleep\w*|residence",
            "work": r"work|working|workplace|business|job|employ\w+|office|commut\w+",
            "education": r"educ\w*|(pre)?school\w*|stud(y|ies|ying|ent)|univ|university|college|(child|day) ?care"
            r"|kinder\w*",
            "shopping": r"shop(s|ping)?|buy\w*|grocer\w+|retail|purchas\w+",
            "errand": r"errands?|doctors?|medical|health ?care|bank(ing)?|(oth)?maint\w*",
            "escort": _ESCORT,
            "leisure": r"leisure|social\w*|friends?|recreat\w+|holidays?|meals?|eat(ing|out)?|dining|restaurants?"
            r"|sports?|exercis\w+|worship|religi\w+|entertain\w*|othdiscr",
        },
        vague={"errand": r"others?|personal|services?|health", "leisure": r"visit\w*"},
        only_with={"home": _FILLER, "work": rf"{_FILLER}|other|related|paid|s|trip|purposes?|meeting"},
    ),
    "mode": Vocabulary(
        phrases={
            "transit": r"(cable|street|rail) car|(auto|motor) ?(bus|coach)",
            "car": r"motor ?(cycle|bike|scooter)s?",
            "other": _NO_ANSWER,
        },
        words={
            "walk": r"walk\w*|foot|jog\w*|run(ning)?|pedestrian|wheelchair",
            "bike": r"e?bik(e|es|ing)|bikeshar\w+|bicycl\w+|cycl\w+",
            "transit": r"transit|public transport\w*|pt|(mini|school|trolley)?bus(es)?|coach|trains?|rail(way)?"
            r"|tram(s|way)?|metro|subway|underground|ferry|streetcar",
            "car": r"cars?|car(pool|shar)\w*|auto(mobile)?|taxi(cab)?|ride ?(hail|shar)\w*|moped|van|truck|suv",
            "other": r"(air|aero)?plane|air|boat|e?scooter|mobility",
        },
        vague={"car": r"driv\w+|passenger|vehicle", "transit": r"public", "other": r"other|^$"},
    ),
    "weekday": Vocabulary(
        phrases={"weekday": r"mon(day)? (to )?fri(day)?", "weekend": r"sat(urday)? ((or|and) )?sun(day)?"},
        words={
            "monday": r"mon(day)?",
            "tuesday": r"tues?(day)?",
            "wednesday": r"wed(s|nesday)?",
            "thursday": r"thu(rs?)?(day)?",
            "friday": r"fri(day)?",
            "saturday": r"sat(urday)?",
            "sunday": r"sun(day)?",
            "weekday": r"(week|work|working) ?days?",
            "holiday": r"holidays?",
            "weekend": r"week ?ends?",
        },
    ),
    "sex": Vocabulary(
        phrases={"unknown": rf"non ?binary|{_NO_ANSWER}"},
        words={"female": r"f|females?|wom[ae]n", "male": r"m|males?|m[ae]n", "unknown": r"x|other|^$"},
    ),
}


def clock_minutes(text: str) -> float:
    """Minutes after midnight for 9:44, 09:44:30, 9:44 PM, 25:10 or 2024-05-01 09:44; NaN for anything else."""
    if not (match := _CLOCK.fullmatch(text.lower())):
        return np.nan
    hour, minute, second, half = match.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return hours * 60 + int(minute) + int(second or 0) / 60
