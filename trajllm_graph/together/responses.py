"""How people's plans respond to a scenario. These rates are assumptions; the hard rules bind whatever they are."""

import numpy as np

from trajllm_graph.city.categories import minimum_ages
from trajllm_graph.randomness import derive, pick, uniform
from trajllm_graph.scenario.rules import Spell
from trajllm_graph.together.drafts import Drafts
from trajllm_graph.vocabulary import SCHOOLS, Activity, Category, Decider, Mode

SUBSTITUTES = 0.5  # the chance of trying another kind of place when one is closed city-wide
OUTDOOR_AVERSION = 2.0  # bad weather cancels outdoor stops this many times as readily as others
WEATHER_STAYS_HOME = 0.5  # times the severity: the chance of working or studying at home
STRANDED_STAYS_HOME = 0.6  # the same, when the mode of one's commute is stopped

_OUTDOORS = np.isin(np.arange(len(Category)), [Category.OUTDOORS, Category.FIELD, Category.STADIUM])
_DUTY_PLACE = np.isin(np.arange(len(Category)), [Category.WORKPLACE, *SCHOOLS])


def respond(drafts: Drafts) -> None:
    """Change the drafts and commit curfews, before any joint plan is made."""
    rules = drafts.terrain.rules
    for spell in rules.spells:
        if spell.event.curfew:
            drafts.calendar.add(
                np.flatnonzero(spell.scope.residents), spell.start, spell.end, decided_by=Decider.SCENARIO
            )
        if spell.event.close and spell.scope.covers(drafts.terrain.city.point).all():
            _substitute(drafts, spell)
        if spell.event.weather:
            _shelter(drafts, spell)
    if rules.spells:
        _do_duties_at_home(drafts)


def _stops_during(drafts: Drafts, spell: Spell, people: np.ndarray) -> np.ndarray:
    """These people's entries, other than home, work and school, whose middle falls in the spell."""
    agenda = drafts.agenda
    middle = (agenda.begins + agenda.until) // 2
    stop = agenda.away & ~_DUTY_PLACE[agenda.category] & (agenda.until > agenda.begins)
    return np.asarray(stop & people[:, None] & spell.overlaps(middle, middle + 1))


def _entry_keys(drafts: Drafts, spell: Spell, rows: np.ndarray, entry: np.ndarray) -> np.ndarray:
    return derive(drafts.terrain.people.key[rows], "respond", drafts.terrain.day.number, spell.scope.number, entry)


def _substitute(drafts: Drafts, spell: Spell) -> None:
    agenda, people = drafts.agenda, drafts.terrain.people
    closed = np.isin(np.arange(len(Category)), [Category.parse(name) for name in spell.event.close])
    blocked = _stops_during(drafts, spell, spell.scope.group) & closed[agenda.category]
    rows, entry = np.nonzero(blocked)
    options = (people.listed[rows, agenda.activity[rows, entry]][:, None] >> np.arange(len(Category))) & 1
    options = options * (~closed & ~_DUTY_PLACE) * (people.age[rows, None] >= minimum_ages())
    options[:, Category.HOME] = 0
    key = _entry_keys(drafts, spell, rows, entry)
    swaps = options.any(axis=1) & (uniform(key, "swap") < SUBSTITUTES)
    at = rows[swaps], entry[swaps]
    agenda.category[at], agenda.decided_by[at] = pick(options, uniform(key, "for"))[swaps], Decider.SCENARIO
    blocked[at] = False
    agenda.cancel(blocked, Decider.SCENARIO)


def _shelter(drafts: Drafts, spell: Spell) -> None:
    cancelled = _stops_during(drafts, spell, spell.scope.residents)
    rows, entry = np.nonzero(cancelled)
    chance = spell.event.weather * np.where(_OUTDOORS[drafts.agenda.category[rows, entry]], OUTDOOR_AVERSION, 1)
    cancelled[rows, entry] = uniform(_entry_keys(drafts, spell, rows, entry), "weather") < chance
    drafts.agenda.cancel(cancelled, Decider.SCENARIO)


def _do_duties_at_home(drafts: Drafts) -> None:
    """Work or study at home if the place is closed, the commute is stopped, or the weather is bad."""
    agenda = drafts.agenda
    rows = np.flatnonzero(drafts.duty(np.arange(len(agenda)))[1] > 0)
    rows = rows[_stays_home(drafts, rows)]
    own, (begins, ends) = agenda[rows], drafts.duty(rows)
    on_duty = (own.until > begins[:, None]) & (own.begins < ends[:, None])
    repeated = own.begins == own.until  # a night shift's last entry, which fills the row
    entries = np.zeros(agenda.until.shape, bool)
    entries[rows] = own.away & (on_duty | repeated)
    agenda.move_home(entries, Decider.SCENARIO)


def _stays_home(drafts: Drafts, rows: np.ndarray) -> np.ndarray:
    agenda, terrain, (begins, ends) = drafts.agenda, drafts.terrain, drafts.duty(rows)
    works = (agenda.category[rows] == int(Category.WORKPLACE)).any(axis=1)
    place = np.where(works, terrain.people.work[rows], terrain.people.school[rows])
    middle = (begins + ends) // 2
    stays_home = (terrain.rules.closes(rows, np.maximum(place, 0), middle) <= middle) & (place >= 0)
    home, there = terrain.people.home[rows], terrain.point(rows, place)
    purpose = np.where(works, Activity.WORK, Activity.EDUCATION)
    mode = terrain.mode(rows, np.abs(home - there), purpose)
    for spell in terrain.rules.spells:
        event, scope = spell.event, spell.scope
        stranded = scope.group[rows] & np.isin(mode, [Mode.parse(name) for name in event.stop])
        stranded &= scope.covers(home) | scope.covers(there)
        chance = np.maximum(stranded * STRANDED_STAYS_HOME, scope.residents[rows] * event.weather * WEATHER_STAYS_HOME)
        stays_home |= spell.overlaps(begins, ends) & (drafts.draw(rows, f"duty {scope.number}") < chance)
        stays_home |= event.curfew & scope.residents[rows] & spell.overlaps(middle, middle + 1)
    return np.asarray(stays_home)
