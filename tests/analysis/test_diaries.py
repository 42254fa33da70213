import json

import pandas as pd
import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from tests.analysis.samples import DIARIES, written
from tests.fitting.toy_survey import toy_survey
from trajllm_graph.analysis.diaries import read_diaries
from trajllm_graph.analysis.diary_words import VOCABULARIES
from trajllm_graph.cli import trajllm
from trajllm_graph.errors import InputError
from trajllm_graph.fitting.geography import city_of_diaries

UNCLEAR = """person,activity,depart_min,mode
1,Home,480,
1,Home-based work,720,Business car
1,Non-work,780,Non-motorized
1,Other (not home or work),840,Public bike
1,Post office,900,walk
1,Home,,walk
"""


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
        ("Other (not home or work)", "errand"),
        ("Post office", "errand"),
        ("Drop off child at school", "escort"),
        ("Employer's business", "work"),
        ("Visit doctor", "errand"),
        ("Coffee shop", "leisure"),
        *[(text, None) for text in ("", "3", "Home-based work", "Non-work", "Not at home", "Work/school", "Homework")],
        *[(text, None) for text in ("Second home", "Nursing home", "Box office", "Looking for work", "Workshop")],
    ],
)
def test_activities_are_understood(text, activity):
    assert VOCABULARIES["activity"].meaning(text) == activity


@pytest.mark.parametrize(
    ("text", "mode"),
    [
        ("School Bus", "transit"),
        ("Motorcycle", "car"),
        ("bike ride", "bike"),
        ("", "other"),
        ("Not stated", "other"),
        ("Public bike", "bike"),
        ("Cargo bike", "bike"),
        ("Business car", "car"),
        ("Cable car", "transit"),
        ("Bus passenger", "transit"),
        ("Non-motorized", None),
        ("No car", None),
        ("Car and train", None),
        ("Walk/bike", None),
    ],
)
def test_modes_are_understood(text, mode):
    assert VOCABULARIES["mode"].meaning(text) == mode


def test_unclear_labels_are_refused_together(tmp_path):
    with pytest.raises(InputError, match=r"line 3: .*'Home-based work'.*'Non-work', mode 'Non-motorized'\. .*--label"):
        read_diaries(written(tmp_path, UNCLEAR))


def test_the_users_meanings_settle_and_override(tmp_path):
    labels = {
        "activity": {"home-based work": "work", "Non-work": "Leisure", "Post office": "shopping"},
        "mode": {"Non-motorized": "walk"},
    }
    stops = read_diaries(written(tmp_path, UNCLEAR), labels=labels)
    assert stops["activity"].tolist() == ["home", "work", "leisure", "errand", "shopping", "home"]
    assert stops["mode"].tolist()[1:] == ["car", "walk", "bike", "walk", "walk"]
    meanings = tg.diary_labels(tmp_path / "diaries.csv", labels).to_numpy().tolist()
    assert (meanings[0], meanings[-2]) == (["activity", "Home", "home", 2], ["mode", "Public bike", "bike", 1])


def test_codes_can_be_given_meanings(tmp_path):
    path = written(tmp_path, "person,activity,depart,mode,sex,day\na,1,480,-9,2,7\na,2,900,1,2,7\na,1,,1,2,7\n")
    labels = {"activity": {1: "home", 2: "work"}, "mode": {1: "bike"}, "sex": {2: "female"}, "weekday": {7: "sunday"}}
    stop = read_diaries(path, labels=labels).iloc[1]
    assert stop[["activity", "mode", "sex", "day_type"]].tolist() == ["work", "bike", "female", "sunday"]


@pytest.mark.parametrize(
    ("labels", "message"), [({"activity": {"work": "wrk"}}, "Did you mean 'work'"), ({"purpose": {}}, "activity, mode")]
)
def test_a_mistaken_meaning_is_refused(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        read_diaries(written(tmp_path, DIARIES), labels=labels)


def test_the_command_takes_meanings_and_prints_them_all(week, tmp_path):
    given = ["activity:Home-based work=work", "activity:Non-work=leisure", "mode:Non-motorized=walk"]
    command = ["evaluate", str(week.path), "--no-report", "--diaries", str(written(tmp_path, UNCLEAR))]
    command += [f"--label={label}" for label in given]
    printed = " ".join(CliRunner().invoke(trajllm, command).stdout.split())
    assert "activity Non-work leisure 1" in printed and "activity Post office errand 1" in printed
    labels = json.loads(CliRunner().invoke(trajllm, [*command, "--json"]).stdout)["labels"]
    assert {"column": "mode", "label": "Public bike", "meaning": "bike", "rows": 1} in labels


@pytest.mark.parametrize(
    "text",
    [
        "person,purpose,departure_time\na,work,08:00\na,home,17:00\nb,shopping,10:00\nb,home,11:00\nc,home,\n",
        "person,purpose,departure_time\na,home,08:00\na,work,17:00\n",  # the purpose at each origin
        "person,purpose,departure_time\na,work,08:00\na,work,17:00\n",  # the way home has the purpose of the way out
        "person_id,o_purpose,d_purpose,depart_time\na,home,work,08:00\na,work,home,17:00\n",
    ],
)
def test_a_table_of_trips_is_refused_with_the_reason(tmp_path, text):
    with pytest.raises(InputError, match=r"one row for each trip.*need one row for each stop"):
        read_diaries(written(tmp_path, text))


def test_a_night_shift_is_no_table_of_trips(tmp_path):
    stops = read_diaries(written(tmp_path, "person,purpose,departure_time\na,home,21:00\na,work,\n"))
    assert stops["activity"].tolist() == ["home", "work"]


@pytest.mark.parametrize("code", [0, -1])
def test_a_code_for_no_position_is_no_position(tmp_path, code):
    survey = toy_survey(60)
    lost = survey["household"] % 10 == 0
    survey.loc[lost, ["lat", "lon"]] = code
    stops = read_diaries(written(tmp_path, survey.to_csv(index=False)))
    assert stops["lat"].isna().tolist() == stops["lon"].isna().tolist() == lost.tolist()
    assert city_of_diaries(stops, "town", None).homes["lon"].between(174, 175).all()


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
        (DIARIES.replace("shopping", "xyzzy"), r"line 4: activity 'xyzzy' is not clearly"),
        (DIARIES.replace("1020", ""), "line 3: depart_min is empty"),
        (DIARIES.replace("1020", "17:00"), "line 2: depart_min '480' is not a time like"),
        (DIARIES.replace("a,1,2", "a,1,1"), "line 4: seq '1' is repeated"),
        (DIARIES.replace("1020", "100"), "line 3: depart_min '100' is hours before"),
        (DIARIES.replace("lat", "north"), "no column lat"),
        (with_column("weight", [0] * 8), "every weight is 0"),
        (with_column("weekday", [1] * 8), "weekday '1' is not clearly"),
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
