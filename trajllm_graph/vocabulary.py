"""The fixed words of the tables. Arrays hold their integer codes, and files hold their labels."""

import re
from enum import IntEnum
from typing import Self

from trajllm_graph.errors import unknown

AT_HOME = -1  # the place index of an agent's own home
NOWHERE = -2  # the place index for "none": no workplace, or nothing open
NONE = -1  # the code for no mode, no joint stay, or an activity left open

TRAITS = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")
ESCORTED_UNDER_AGE = 7
ADULT_AGE = 18
MAX_CATEGORIES = 63  # a city's own included, so that a set of them is one integer


def as_label(text: str) -> str:
    """A word as files hold it, however it was capitalised or spaced."""
    return re.sub(r"[\s-]+", "_", text.strip()).lower()


class Word(IntEnum):
    @property
    def label(self) -> str:
        return self.name.lower()

    @classmethod
    def labels(cls) -> list[str]:
        return [word.label for word in cls]

    @classmethod
    def parse(cls, text: str) -> Self:
        """The word for a label, however it is capitalised or spaced."""
        try:
            return cls[as_label(text).upper()]
        except KeyError:
            raise unknown(cls.__name__.lower(), text, cls.labels()) from None


class Activity(Word):
    SLEEP = 0
    HOME = 1
    MEAL = 2
    WORK = 3
    EDUCATION = 4
    SHOPPING = 5
    SPORT = 6
    LEISURE = 7
    WORSHIP = 8
    ERRAND = 9
    ESCORT = 10


class Category(Word):
    """The built-in categories. A city may add its own after them: see `City.categories`."""

    HOME = 0
    WORKPLACE = 1
    PRESCHOOL = 2
    SCHOOL = 3
    COLLEGE = 4
    VOCATIONAL_SCHOOL = 5
    RESTAURANT = 6
    CAFE = 7
    CASUAL_DINING = 8
    BAR = 9
    DESSERT_SHOP = 10
    GROCERY = 11
    OTHER_SHOP = 12
    GYM = 13
    FIELD = 14
    OUTDOORS = 15
    ARTS = 16
    ENTERTAINMENT = 17
    STADIUM = 18
    MUSEUM = 19
    LIBRARY = 20
    EVENT_VENUE = 21
    HOTEL = 22
    WORSHIP = 23
    LEGAL_FINANCIAL = 24
    CAR_SERVICE = 25
    BEAUTY = 26
    MEDICAL = 27
    OTHER_SERVICE = 28


class Mode(Word):
    WALK = 0
    BIKE = 1
    TRANSIT = 2
    CAR = 3


class Role(Word):
    CHILD = 0  # under ESCORTED_UNDER_AGE
    STUDENT = 1
    WORKER = 2
    HOMEMAKER = 3
    UNEMPLOYED = 4
    RETIRED = 5


class Decider(Word):
    SURVEY = 0
    LLM = 1
    FALLBACK = 2
    HOUSEHOLD = 3
    SCENARIO = 4
    PLUGIN = 5
    USER = 6  # an edit in Studio


def _categories(labels: str) -> tuple[Category, ...]:
    return tuple(Category.parse(label) for label in labels.split())


SCHOOLS = _categories("preschool school college vocational_school")

# Where each activity can take place. Among these, `workplace` and the schools mean the agent's own, if it has one,
# except on an escort.
PLACES_FOR: dict[Activity, tuple[Category, ...]] = {
    Activity.SLEEP: _categories("home"),
    Activity.HOME: _categories("home"),
    Activity.MEAL: _categories("home workplace restaurant cafe casual_dining dessert_shop bar"),
    Activity.WORK: _categories(
        "home workplace legal_financial other_service event_venue hotel"
    ),  # also calls elsewhere
    Activity.EDUCATION: (Category.HOME, *SCHOOLS, Category.LIBRARY),
    Activity.SHOPPING: _categories("grocery other_shop"),
    Activity.SPORT: _categories("gym field outdoors"),
    Activity.LEISURE: _categories("home cafe bar outdoors arts entertainment stadium museum library event_venue hotel"),
    Activity.WORSHIP: _categories("worship"),
    Activity.ERRAND: _categories("legal_financial car_service beauty medical other_service"),
    Activity.ESCORT: _categories("preschool school field medical other_service"),
}

# The activities for which each persona has its own list of place categories.
LISTED_ACTIVITIES = (
    Activity.MEAL,
    Activity.SHOPPING,
    Activity.SPORT,
    Activity.LEISURE,
    Activity.WORSHIP,
    Activity.ERRAND,
)
