"""SUMO routes. Each trip is a separate element, so that one that cannot be routed is dropped alone.

Car and bike trips are vehicles by default. A `personTrip` only offers a mode, and duarouter mostly walks instead.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from trajllm_graph.export.sinks import chunks, opened
from trajllm_graph.export.source import Source, unix_seconds

_VEHICLES = {"car": "DEFAULT_VEHTYPE", "bike": "DEFAULT_BIKETYPE"}
_MODES = {"walk": "", "bike": ' modes="bicycle"', "transit": ' modes="public"', "car": ' modes="car"'}
_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<!-- {credit} -->
<routes xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" \
xsi:noNamespaceSchemaLocation="http://sumo.dlr.de/xsd/routes_file.xsd">
"""


def write_sumo(source: Source, path: Path, persons: bool = False) -> int:
    rows = 0
    with opened(path) as file:
        file.write(_HEAD.format(credit=re.sub("-{2,}", "-", source.credit)).encode())  # "--" would end the comment
        for trips in chunks(day.sort_values("depart", kind="stable") for day in source.trips()):
            file.write("".join(_elements(trips, source.midnight, persons)).encode())
            rows += len(trips)
        file.write(b"</routes>\n")
    return rows


def _elements(trips: pd.DataFrame, midnight: int, persons: bool) -> Iterator[str]:
    for trip in trips.assign(depart=unix_seconds(trips["depart"]) - midnight).drop(columns="arrive").itertuples():
        who = f'id="{trip.agent_id}_{trip.date}_{trip.seq}" depart="{trip.depart}"'
        where = (
            f'fromLonLat="{trip.origin_lon:.6f},{trip.origin_lat:.6f}" '
            f'toLonLat="{trip.destination_lon:.6f},{trip.destination_lat:.6f}"'
        )
        if trip.mode in _VEHICLES and not persons:
            yield f'<trip {who} type="{_VEHICLES[trip.mode]}" {where}/>\n'
        else:
            yield f"<person {who}><personTrip {where}{_MODES[trip.mode]}/></person>\n"
