import pandas as pd
import pytest

from tests.analysis.samples import DIARIES, written
from trajllm_graph.analysis import diary_words as words
from trajllm_graph.analysis.diaries import read_diaries
from trajllm_graph.errors import InputError


def with_column(name, cells):
    return "".join(f"{line},{cell}\n" for line, cell in zip(DIARIES.splitlines(), [name, *cells], strict=True))


def test_a_survey_as_people_type_it_reads_like_a_clean_one(tmp_path):
    typed = """Person ID;HHID;Stop No;Purpose;Departure time;Travel mode;Latitude;Longitude
a;1;2;Work Related;5:00 PM;Train;35,09;139,0
a;1;1;At Home;8:00 AM;;35,0;139,0
a;1;3;Buy Something;17:40:00;Walking;35,09;139,003
a;1;4;Go home;;Public Bus;35,0;139,0
b;1;1;HOME;;;35,0;139,0
c;2;1;home;23:00;;35,5;139,0
c;2;2;Social;00:30;Vehicle Driver;35,51;139,0
c;2;3;home;04:00;taxi;35,5;139,0
"""
    clean = read_diaries(written(tmp_path, DIARIES))
    pd.testing.assert_frame_equal(read_diaries(written(tmp_path, typed)), clean)
    assert clean["day"].tolist() == [0, 0, 0, 0, 1, 2, 2, 2]
    assert clean["household"].tolist() == [0, 0, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("text", "activity"),
    [
        ("Pick-up or Drop-off Someone", "escort"),
        ("Pick-up or Deliver Something", "errand"),
        ("Buy Something", "shopping"),
        ("Personal Business", "errand"),
        ("Work from home", "home"),
        ("At someone else's home", "leisure"),
        ("Place of worship", "leisure"),
        ("eat_out", "leisure"),
        ("Other Purpose", "errand"),
        ("", None),
        ("3", None),
    ],
)
def test_activities_are_understood(text, activity):
    assert words.label_of(text, words.ACTIVITIES) == activity


@pytest.mark.parametrize(
    ("text", "mode"), [("School Bus", "transit"), ("Motorcycle", "car"), ("bike ride", "bike"), ("", "other")]
)
def test_modes_are_understood(text, mode):
    assert words.label_of(text, words.MODES) == mode


def test_dates_split_a_persons_days_and_give_their_type(tmp_path):
    text = with_column("date", ["2024-05-10"] * 4 + ["2024-05-11"] + ["2024-05-12"] * 3)
    stops = read_diaries(written(tmp_path, text.replace("\nb,", "\na,")))
    assert stops.groupby("day")["day_type"].first().tolist() == ["weekday", "saturday", "sunday"]


def test_what_the_first_row_says_holds_for_the_day(tmp_path):
    stops = read_diaries(written(tmp_path, with_column("gender", ["F", "", "", "", "", "Male", "", ""])))
    assert stops["sex"].tolist()[:4] == ["female"] * 4
    assert stops["sex"].isna().tolist() == [False] * 4 + [True] + [False] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DIARIES.replace("shopping", "xyzzy"), r"line 4: activity 'xyzzy' is not a spelling"),
        (DIARIES.replace("1020", ""), "line 3: depart_min is empty"),
        (DIARIES.replace("1020", "17:00"), "line 2: depart_min '480' is not a time like"),
        (DIARIES.replace("a,1,2", "a,1,1"), "line 4: seq '1' is repeated"),
        (DIARIES.replace("1020", "100"), "line 3: depart_min '100' is hours before"),
        (DIARIES.replace("lat", "north"), "no column lat"),
        (with_column("weight", [0] * 8), "every weight is 0"),
        (with_column("weekday", [1] * 8), "weekday '1' is not a spelling"),
        ("person,activity,depart,lat,lon\na,home,8.5,1,1\na,work,17,1,2\na,home,,1,1\n", "looks like hours"),
        (
            "person,activity,depart,lat,lon\n" + "".join(f"{n},home,{900 + n},1,1\n{n},work,,1,2\n" for n in range(60)),
            "looks like HHMM",
        ),
    ],
    ids=lambda value: value[:30] if "\n" not in value else "",
)
def test_a_bad_or_ambiguous_survey_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_diaries(written(tmp_path, text))
