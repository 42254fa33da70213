"""How people's plans respond to a scenario. The rates are assumptions; closures and curfews bind whatever they are."""

import numpy as np

from trajllm_graph.randomness import derive, pick, uniform
from trajllm_graph.scenario.rules import EventWindow, Rules
from trajllm_graph.schedule.commitments import Planning
from trajllm_graph.vocabulary import ADULT_AGE, SCHOOLS, Activity, Category, Decider, Mode

SUBSTITUTES = 0.5  # the chance of trying another kind of place when one is closed city-wide
OUTDOOR_AVERSION = 2.0  # bad weather cancels outdoor stops this many times as readily as others
WEATHER_STAYS_HOME = 0.5  # times the severity: the chance of working or studying at home
STRANDED_STAYS_HOME = 0.6  # the same, when the mode of one's commute is stopped

CATCH_UP_DAYS = 2  # after an event that kept people from the grocer's,
CATCHES_UP = 0.35  # with this chance of going on each of them
SHOPS_BETWEEN = (300, 960)  # setting off from 09:00 to 20:00
SHOPPING_MINUTES, IDLE_MINUTES = 30, 45  # the stop, and the time at home that it needs

CROWD_SPREAD_MINUTES = 20  # of a crowd's arrivals, and of its departures

_OUTDOORS = ("outdoors", "field", "stadium")
_DUTY_PLACES = [Category.WORKPLACE, *SCHOOLS]


def respond(planning: Planning, rules: Rules, last_day: np.ndarray) -> None:
    """Change the schedules and commit the curfews. `last_day` [row, category] is the day of the last visit."""
    if rules.scopes:
        _catch_up(planning, rules, last_day)
    for window in rules.windows:
        event, scope = window.event, window.scope
        if event.curfew:
            planning.book(np.flatnonzero(scope.residents), window.start, window.end, decided_by=Decider.SCENARIO)
        if event.close and scope.area.covers(planning.constraints.city.point).all():
            _substitute(planning, window)
        if event.weather:
            _shelter(planning, window)
    if rules.windows:
        _do_duties_at_home(planning, rules)


def gather_crowds(planning: Planning, rules: Rules) -> None:
    """Commit those who want to come to a mass event, and are free, to being there."""
    for window in rules.windows:
        if crowd := window.event.crowd:
            rows = np.flatnonzero(window.scope.residents)
            _attend(planning, window, rows[planning.draw(rows, f"crowd {window.scope.number}") < crowd.share])


def _attend(planning: Planning, window: EventWindow, rows: np.ndarray) -> None:
    spread = min(CROWD_SPREAD_MINUTES, (window.end - window.start) // 3)
    start = window.start + (spread * planning.draw(rows, "arrive")).astype(int)
    end = window.end - (spread * planning.draw(rows, "leave")).astype(int)
    place, activity = np.full(len(rows), window.scope.added[-1]), np.full(len(rows), Activity.LEISURE)
    duty_begins, duty_ends = planning.schedule.duty(rows)
    free = ((duty_ends <= start) | (duty_begins >= end)) & planning.fits(rows, place, activity, start, end)
    there = {"place": place[free], "activity": activity[free], "decided_by": Decider.SCENARIO}
    planning.book(rows[free], start[free], end[free], **there)


def _catch_up(planning: Planning, rules: Rules, last_day: np.ndarray) -> None:
    """Adults who have bought no groceries since an event kept them in go at the start of their first idle time."""
    schedule, behind = planning.schedule, np.zeros(len(last_day), bool)
    for scope in rules.scopes:
        event = scope.event
        kept_in = event.weather or (event.curfew and not event.hours) or ("grocery" in event.close and not event.area)
        if kept_in and event.last and 0 < (planning.day.date - event.last).days <= CATCH_UP_DAYS:
            behind |= scope.residents & (last_day[:, Category.GROCERY] < event.first.toordinal())
    rows = np.flatnonzero(behind & (planning.people.age >= ADULT_AGE))
    rows = rows[planning.draw(rows, "catch up") < CATCHES_UP]
    rows = rows[schedule.longest_stop(rows, (Activity.SHOPPING,), 1) < 0]
    own, (earliest, latest) = schedule[rows], SHOPS_BETWEEN
    idle = own.doing(Activity.HOME) & (own.until - own.begins >= IDLE_MINUTES)
    idle &= (own.begins >= earliest) & (own.begins <= latest)
    has_room = idle.any(axis=1) & (own.until[:, -2] == own.until[:, -1])
    rows, entry = rows[has_room], idle.argmax(axis=1)[has_room]
    until = schedule.sets_off(rows, entry) + SHOPPING_MINUTES
    schedule.insert(
        rows, entry, activity=Activity.SHOPPING, category=Category.GROCERY, until=until, decided_by=Decider.SCENARIO
    )


def _stops_during(planning: Planning, window: EventWindow, people: np.ndarray) -> np.ndarray:
    """These people's entries, other than home, work and school, whose middle falls in the window."""
    schedule = planning.schedule
    middle = (schedule.begins + schedule.until) // 2
    stop = schedule.away & ~np.isin(schedule.category, _DUTY_PLACES) & (schedule.until > schedule.begins)
    return np.asarray(stop & people[:, None] & window.overlaps(middle, middle + 1))


def _entry_keys(planning: Planning, window: EventWindow, rows: np.ndarray, entry: np.ndarray) -> np.ndarray:
    return derive(planning.people.key[rows], "respond", planning.day.number, window.scope.number, entry)


def _substitute(planning: Planning, window: EventWindow) -> None:
    schedule, closed = planning.schedule, planning.constraints.city.categories.among(window.event.close)
    blocked = _stops_during(planning, window, window.scope.group) & closed[schedule.category]
    rows, entry = np.nonzero(blocked)
    options = planning.constraints.options(rows, schedule.activity[rows, entry]) & ~closed
    options[:, [Category.HOME, *_DUTY_PLACES]] = False
    key = _entry_keys(planning, window, rows, entry)
    swaps = options.any(axis=1) & (uniform(key, "swap") < SUBSTITUTES)
    at = rows[swaps], entry[swaps]
    schedule.category[at], schedule.decided_by[at] = pick(options, uniform(key, "for"))[swaps], Decider.SCENARIO
    blocked[at] = False
    schedule.cancel(blocked, Decider.SCENARIO)


def _shelter(planning: Planning, window: EventWindow) -> None:
    cancelled = _stops_during(planning, window, window.scope.residents)
    rows, entry = np.nonzero(cancelled)
    outdoors = planning.constraints.city.categories.among(_OUTDOORS)[planning.schedule.category[rows, entry]]
    chance = window.event.weather * np.where(outdoors, OUTDOOR_AVERSION, 1)
    cancelled[rows, entry] = uniform(_entry_keys(planning, window, rows, entry), "weather") < chance
    planning.schedule.cancel(cancelled, Decider.SCENARIO)


def _do_duties_at_home(planning: Planning, rules: Rules) -> None:
    """Work or study at home if the place is closed, the commute is stopped, or the weather is bad."""
    schedule = planning.schedule
    rows = np.flatnonzero(schedule.duty(np.arange(len(schedule)))[1] > 0)
    rows = rows[_stays_home(planning, rules, rows)]
    own, (begins, ends) = schedule[rows], schedule.duty(rows)
    on_duty = (own.until > begins[:, None]) & (own.begins < ends[:, None])
    repeated = own.begins == own.until  # a night shift's last entry, which fills the row
    entries = np.zeros(schedule.until.shape, bool)
    entries[rows] = own.away & (on_duty | repeated)
    schedule.move_home(entries, Decider.SCENARIO)


def _stays_home(planning: Planning, rules: Rules, rows: np.ndarray) -> np.ndarray:
    people, travel, (begins, ends) = planning.people, planning.travel, planning.schedule.duty(rows)
    works = (planning.schedule.category[rows] == int(Category.WORKPLACE)).any(axis=1)
    place, middle = np.where(works, people.work[rows], people.school[rows]), (begins + ends) // 2
    stays_home = np.zeros(len(rows), bool)
    for closure in rules.closures:
        stays_home |= closure.ahead(rows, np.maximum(place, 0), middle) & (closure.start <= middle) & (place >= 0)
    mode, _ = travel.commute(rows, studies=~works)
    for window in rules.windows:
        event, scope = window.event, window.scope
        stranded = scope.group[rows] & np.isin(mode, [Mode.parse(name) for name in event.stop])
        stranded &= scope.area.covers(people.home[rows]) | scope.area.covers(travel.point(rows, place))
        chance = np.maximum(stranded * STRANDED_STAYS_HOME, scope.residents[rows] * event.weather * WEATHER_STAYS_HOME)
        stays_home |= window.overlaps(begins, ends) & (planning.draw(rows, f"duty {scope.number}") < chance)
        stays_home |= event.curfew & scope.residents[rows] & window.overlaps(middle, middle + 1)
    return stays_home
