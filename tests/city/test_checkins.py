import pandas as pd
import pytest

import trajllm_graph as tg
from tests.city.towns import real_places
from trajllm_graph.city.checkins import read_checkins
from trajllm_graph.errors import InputError

KAGGLE = """userId,venueId,venueCategoryId,venueCategory,latitude,longitude,timezoneOffset,utcTimestamp
1,v1,c1,Café,35.70,139.61,540,Tue Apr 03 18:17:18 +0000 2012
2,v1,c1,Café,35.70,139.61,540,Tue Apr 03 19:00:00 +0000 2012
2,v2,c2,Bar,35.71,139.62,540,Wed Apr 04 10:00:00 +0000 2012
"""
PUBLISHERS = KAGGLE.partition("\n")[2].replace(",", "\t").encode("latin-1")


@pytest.mark.parametrize("content", [KAGGLE.encode(), PUBLISHERS])
def test_both_of_foursquares_layouts(tmp_path, content):
    (path := tmp_path / "checkins.txt").write_bytes(content)
    checkins = read_checkins(path)
    assert checkins.iloc[0].tolist() == ["1", "v1", "Café", 35.7, 139.61, pd.Timestamp("2012-04-04 03:17:18")]
    venues = real_places(tg.build_city(path))
    assert venues[["place_id", "category", "popularity"]].to_numpy().tolist() == [["v1", "cafe", 2], ["v2", "bar", 1]]


@pytest.mark.parametrize(
    ("header", "cells", "timezone", "hour"),
    [
        ("local_time", "2024-07-01 12:00", "Asia/Tokyo", 12),
        ("date,time", "2024-07-01,12:00", None, 12),
        ("utc_time", "2024-07-01 12:00", None, 8),
        ("timestamp", "2024-07-01T12:00Z", "Europe/London", 13),
        ("utc_time,utc_offset", "2024-07-01 12:00,-4", None, 8),
    ],
)
def test_times_become_local(tmp_path, header, cells, timezone, hour):
    (tmp_path / "c.csv").write_text(f"user,venue_id,category,lat,lon,{header}\n1,v,Bar,40.75,-73.98,{cells}\n")
    assert read_checkins(tmp_path / "c.csv", timezone)["time"].tolist() == [pd.Timestamp(2024, 7, 1, hour)]


def test_a_position_of_0_0_is_none(tmp_path, caplog):
    rows = ["1,v,Bar,0,0", *["1,v,Bar,40.75,-73.98"] * 20, "1,lost,Bar,0.0,0.0"]
    (path := tmp_path / "c.csv").write_text("time,user,venue_id,category,lat,lon\n2024-07-01 12:00,")
    path.write_text(path.read_text() + "\n2024-07-01 12:00,".join(rows))
    assert read_checkins(path)[["venue_id", "lat", "lon"]].to_numpy().tolist() == [["v", 40.75, -73.98]] * 21
    assert "left out 1 of 22 check-ins" in caplog.text
    city = tg.build_city(path)
    assert real_places(city)[["place_id", "lat", "popularity"]].to_numpy().tolist() == [["v", 40.75, 21]]
    assert city.report["dropped"] == {"no position": 1}
    path.write_text(path.read_text().replace("40.75,-73.98", "0,0"))
    with pytest.raises(InputError, match="line 2: venue_id 'v' has no position"):
        read_checkins(path)
