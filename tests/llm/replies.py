"""What the mock model says. Each is a pure function of the request, as a real server is with a fixed seed."""

import csv
import itertools
import random
import re
import zlib

REASON = "It fits the usual routine and what happened earlier this week."


def sensible(call):
    """Keeps a draft as it is, lives a simple day step by step, and writes every text at its full length."""
    if call.kind in ("day", "replan"):
        entries = re.findall(r"(\w+)@(\w+) to (\d\d:\d\d)", call.data)
        return {"reason": REASON, "plan": [_entry(*entry) for entry in entries[: _most_entries(call)]]}
    if call.kind == "step":
        return {"reason": REASON, **_after(_SIMPLE_DAY, call)[0]}
    if call.kind == "summary":
        return {"summary": _filled(call.data.split(": ", 1)[-1], call.schema["properties"]["summary"]["maxLength"])}
    if call.kind == "pick":
        return {"reason": REASON, "place": _rng(call).choice(call.schema["properties"]["place"]["enum"])}
    return _any_value(call.schema, _rng(call))


def nonsense(call):
    """Fits the schema, and means nothing."""
    reply = _any_value(call.schema, rng := _rng(call))
    if "plan" in reply and rng.random() < 0.8:
        reply["plan"].sort(key=lambda entry: _minutes(entry["until"]))
    return reply


class Recorded:
    """Answers with the days that TrajLLM's authors published, each to someone of the same occupation."""

    def __init__(self, path):
        self._days = {}
        with path.open(encoding="utf-8") as file:
            for _, group in itertools.groupby(csv.DictReader(file), lambda row: row["agent"]):
                rows = list(group)
                day = [_entry(_ACTIVITIES.get(r["activity"], r["activity"]), _category(r), r["end"]) for r in rows]
                day[-1]["until"] = "04:00"
                self._days.setdefault(_occupation(rows[0]["occupation"]), []).append(day)

    def __call__(self, call):
        if call.kind not in ("day", "replan", "step"):
            return sensible(call)
        (person,), (today,) = call.lines("Person"), call.lines("Today")
        days = self._days[_occupation(person.partition(".")[0])]
        day = days[zlib.crc32(f"{person}{today}".encode()) % len(days)]
        if call.kind == "day":
            return {"reason": REASON, "plan": day}
        rest = _after(day, call)
        return {"reason": REASON, **(rest[0] if call.kind == "step" else {"plan": rest})}


def _entry(activity, category, until):
    return {"activity": activity, "category": category, "until": until}


def _minutes(time):
    return (int(time[:2]) * 60 + int(time[3:5]) - 240) % 1440


def _after(day, call):
    """The entries that are still to come, without one that has just failed."""
    now, failed = _minutes(call.lines("Now")[0]), call.lines("Closed or out of reach")
    rest = [entry for entry in day[:-1] if _minutes(entry["until"]) > now]
    return [entry for entry in rest if "{activity}@{category}".format(**entry) not in failed] + day[-1:]


def _most_entries(call):
    return call.schema["properties"]["plan"]["maxItems"]


def _rng(call):
    return random.Random(f"{call.data}{call.body.get('seed')}")


def _filled(words, length):
    return " ".join([words.strip('"')] * (length // len(words) + 1))[:length]


def _any_value(schema, rng):
    if "anyOf" in schema:
        return _any_value(rng.choice(schema["anyOf"]), rng)
    match schema["type"]:
        case "object":
            return {name: _any_value(part, rng) for name, part in schema["properties"].items()}
        case "array":
            return [
                _any_value(schema["items"], rng) for _ in range(rng.randint(schema["minItems"], schema["maxItems"]))
            ]
        case "string" if "enum" in schema:
            return rng.choice(schema["enum"])
        case "string" if "pattern" in schema:
            return f"{rng.randrange(24):02d}:{rng.randrange(60):02d}"
        case "string":
            return _filled(
                "Likes quiet mornings, long walks by the river and trying new noodle shops.", schema["maxLength"]
            )
    return {"number": rng.random(), "boolean": True, "null": None}[schema["type"]]


def _occupation(words):
    signs = {"student": "student", "child": "student", "retire": "idle", "unemployed": "idle", "homemaker": "idle"}
    return next((kind for sign, kind in signs.items() if sign in words), "worker")


def _category(row):
    return _CATEGORIES.get(row["category"], row["category"].lower().replace(" ", "_"))


_SIMPLE_DAY = [
    _entry("sleep", "home", "07:00"),
    _entry("meal", "home", "10:30"),
    _entry("shopping", "grocery", "12:00"),
    _entry("meal", "restaurant", "13:30"),
    _entry("home", "home", "22:30"),
    _entry("sleep", "home", "04:00"),
]
_ACTIVITIES = {
    "go home": "home",
    "leisure activities": "leisure",
    "religious activities": "worship",
    "sports and exercise": "sport",
    "trifles": "errand",
}
_CATEGORIES = {
    "Art and Performance": "arts",
    "College and University": "college",
    "Drink and Dessert Shop": "dessert_shop",
    "Other Shopping": "other_shop",
    "Primary and Secondary School": "school",
    "Pub and Bar": "bar",
    "Social Event": "event_venue",
    "Vocational Training": "vocational_school",
    **dict.fromkeys(("Church", "Shrine", "Temple"), "worship"),
}
