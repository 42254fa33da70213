"""How people's plans respond to a scenario. These rates are assumptions; the hard rules bind whatever they are."""

import numpy as np

from trajllm_graph.city.categories import minimum_ages
from trajllm_graph.randomness import derive, pick, uniform
from trajllm_graph.scenario.rules import Spell
from trajllm_graph.together.drafts import Drafts
from trajllm_graph.vocabulary import ADULT_AGE, SCHOOLS, Activity, Category, Decider, Mode

SUBSTITUTES = 0.5  # the chance of trying another kind of place when one is closed city-wide
OUTDOOR_AVERSION = 2.0  # bad weather cancels outdoor stops this many times as readily as others
WEATHER_STAYS_HOME = 0.5  # times the severity: the chance of working or studying at home
STRANDED_STAYS_HOME = 0.6  # the same, when the mode of one's commute is stopped
CATCH_UP_DAYS, CATCHES_UP = 2, 0.35  # after an event, the daily chance of shopping for those who did none during it
CROWD_SPREAD_MINUTES = 20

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


def gather_crowds(drafts: Drafts) -> None:
    for spell in drafts.terrain.rules.spells:
        if crowd := spell.event.crowd:
            rows = np.flatnonzero(spell.scope.residents)
            rows = rows[drafts.draw(rows, f"crowd {spell.scope.number}") < crowd.share]
            spread = min(CROWD_SPREAD_MINUTES, (spell.end - spell.start) // 3)
            start = spell.start + (spread * drafts.draw(rows, "arrive")).astype(int)
            end = spell.end - (spread * drafts.draw(rows, "leave")).astype(int)
            place, activity = np.full(len(rows), spell.scope.added[-1]), np.full(len(rows), Activity.LEISURE)
            duty_begins, duty_ends = drafts.duty(rows)
            free = ((duty_ends <= start) | (duty_begins >= end)) & drafts.calendar.fits(
                rows, place, activity, start, end
            )
            there = {"place": place[free], "activity": activity[free], "decided_by": Decider.SCENARIO}
            drafts.calendar.add(rows[free], start[free], end[free], **there)


def catch_up(drafts: Drafts, last_day: np.ndarray) -> None:
    """Those whom an event kept from the shops go in the days after it, out of their longest time at home."""
    agenda, day = drafts.agenda, drafts.terrain.day
    behind = np.zeros(len(agenda), bool)
    for scope in drafts.terrain.rules.scopes:
        event = scope.event
        kept_in = event.weather or (event.curfew and not event.hours) or ("grocery" in event.close and not event.area)
        if kept_in and event.last and 0 < (day.date - event.last).days <= CATCH_UP_DAYS:
            behind |= scope.residents & (last_day[:, Category.GROCERY] < event.first.toordinal())
    rows = np.flatnonzero(behind & (drafts.terrain.people.age >= ADULT_AGE))
    rows = rows[(drafts.draw(rows, "catch up") < CATCHES_UP) & (drafts.stops(rows, (Activity.SHOPPING,), 1) < 0)]
    own = agenda[rows]
    idle = own.doing(Activity.HOME) & (own.begins >= 300) & (own.begins <= 960) & (own.until - own.begins >= 45)
    room = idle.any(axis=1) & (own.until[:, -2] == own.until[:, -1])
    rows, own, entry = rows[room], own[room], idle.argmax(axis=1)[room]
    index, each = np.arange(own.until.shape[1]), np.arange(len(rows))
    for name, column in vars(own).items():
        setattr(own, name, np.take_along_axis(column, index - (index > entry[:, None]), axis=1))
    own.activity[each, entry], own.category[each, entry] = Activity.SHOPPING, Category.GROCERY
    own.until[each, entry], own.decided_by[each, entry] = own.until[each, entry - 1] + 30, Decider.SCENARIO
    agenda[rows] = own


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
    agenda, terrain = drafts.agenda, drafts.terrain
    rows = np.flatnonzero(drafts.duty(np.arange(len(agenda)))[1] > 0)
    begins, ends = drafts.duty(rows)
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
    entries = np.zeros(agenda.until.shape, bool)
    own = agenda[rows]
    entries[rows] = stays_home[:, None] & own.away & (own.until > begins[:, None]) & (own.begins < ends[:, None])
    entries[rows] |= stays_home[:, None] & own.away & (own.begins == own.until)  # a night shift's repeated last entry
    agenda.move_home(entries, Decider.SCENARIO)
