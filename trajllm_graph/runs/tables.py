"""The columns of a run's tables, and the way from a day's arrays to its tables and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trajllm_graph.city.model import City
from trajllm_graph.clock import Day
from trajllm_graph.geo import haversine_km
from trajllm_graph.runs.stays import Reason, Stays
from trajllm_graph.vocabulary import AT_HOME, LISTED_ACTIVITIES, NONE, TRAITS, Activity, Decider, Mode

AGENT_COLUMNS = {
    **dict.fromkeys(("agent_id", "household_id"), "int64"),
    **{"name": "str", "age": "int64", "sex": "str", "employed": "bool"},
    **dict.fromkeys(("role", "occupation", "industry"), "str"),
    **dict.fromkeys(TRAITS, "float64"),
    **{"home_id": "str", "home_lat": "float64", "home_lon": "float64", "work_id": "str", "school_id": "str"},
    **{f"{activity.label}_places": "str" for activity in LISTED_ACTIVITIES},
    "background": "str",
}
_MICROSECONDS_PER_MINUTE = 60_000_000


def own_columns(agents: pd.DataFrame) -> list[str]:
    """The columns that came with a user's personas, and that the simulator only carries along."""
    return [name for name in agents.columns if name not in AGENT_COLUMNS]


def schema(table: str, timezone: str) -> pa.Schema:
    text, time, number = pa.string(), pa.timestamp("us", timezone), pa.float64()
    columns = {
        "stays": {"activity": text, "category": text, "place_id": text, "lat": number, "lon": number}
        | {"start": time, "end": time, "decided_by": text, "joint_id": pa.int64(), "reason": text},
        "trips": {"depart": time, "arrive": time, "mode": text, "purpose": text}
        | {"origin_id": text, "destination_id": text, "distance_km": number},
    }
    keys = {"agent_id": pa.int64(), "date": pa.date32(), "seq": pa.int32()}
    return pa.schema(keys | columns[table], metadata={"synthetic": "true"})


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Keeps `joint_id` an integer, which pandas would turn into a float for its gaps."""
    frame: pd.DataFrame = table.to_pandas()
    if "joint_id" in frame:
        frame["joint_id"] = pd.Int64Dtype().__from_arrow__(table["joint_id"])
    return frame


@dataclass(frozen=True)
class Tabulator:
    """Converts the days of some agents, given as rows of the agents table."""

    city: City
    agents: pd.DataFrame

    def tables(self, stays: Stays, day: Day, reasons: Sequence[Reason] = ()) -> dict[str, pa.Table]:
        moved = np.flatnonzero(stays.mode != NONE)
        trips, site = stays[moved], self._site(stays.row, stays.place)
        origin, destination = self._site(trips.row, trips.origin), site[moved]
        ids, lat, lon = self._sites
        columns = {
            "stays": [
                *self._keys(stays.row, day),
                _labels(Activity.labels(), stays.activity),
                _labels(self.city.categories.labels, stays.category),
                *(ids.take(site), lat[site], lon[site]),
                *(_instants(day, stays.start), _instants(day, stays.end)),
                _labels(Decider.labels(), stays.decided_by),
                pa.array(stays.joint, mask=stays.joint == NONE),
                stays.explained(reasons) if reasons else pa.nulls(len(stays), pa.string()),
            ],
            "trips": [
                *self._keys(trips.row, day),
                *(_instants(day, trips.depart), _instants(day, trips.start)),
                *(_labels(Mode.labels(), trips.mode), _labels(Activity.labels(), trips.activity)),
                *(ids.take(origin), ids.take(destination)),
                haversine_km(lat[origin], lon[origin], lat[destination], lon[destination]).round(4),
            ],
        }
        return {name: pa.table(arrays, schema=schema(name, day.timezone)) for name, arrays in columns.items()}

    def stays(self, stays: pa.Table, trips: pa.Table, day: Day) -> Stays:
        """The inverse of `tables`."""
        row = np.searchsorted(self.agents["agent_id"].to_numpy(), stays["agent_id"].to_numpy())
        start, end = (_minutes(day, stays[name]) for name in ("start", "end"))
        depart = np.where(stays["seq"].to_numpy() == 0, 0, np.roll(end, 1))
        place = self._places(stays["place_id"])
        origin, mode = place.copy(), np.full(len(row), NONE)
        origin[depart < start], mode[depart < start] = (
            self._places(trips["origin_id"]),
            _codes(Mode.labels(), trips["mode"]),
        )
        activity, category = (
            _codes(Activity.labels(), stays["activity"]),
            _codes(self.city.categories.labels, stays["category"]),
        )
        decided_by, joint = _codes(Decider.labels(), stays["decided_by"]), stays["joint_id"].fill_null(NONE).to_numpy()
        return Stays(row, activity, category, place, origin, mode, depart, start, end, decided_by, joint)

    @cached_property
    def _sites(self) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """Id, latitude and longitude of the city's places, followed by each agent's home."""
        places, homes = self.city.places[["place_id", "lat", "lon"]], self.agents[["home_id", "home_lat", "home_lon"]]
        sites = pd.concat([places, homes.set_axis(places.columns, axis=1)])
        ids = pa.chunked_array(pa.array(sites["place_id"])).cast(pa.string()).combine_chunks()
        return ids, sites["lat"].to_numpy(), sites["lon"].to_numpy()

    @cached_property
    def _place_index(self) -> pd.Index:
        return pd.Index(self.city.places["place_id"].to_numpy(), object)

    def _site(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        return np.where(places == AT_HOME, len(self.city.places) + rows, places)

    def _places(self, ids: pa.ChunkedArray) -> np.ndarray:
        """A home is not among the city's places, so it comes out as -1, which is AT_HOME."""
        encoded = ids.combine_chunks().dictionary_encode()
        return np.asarray(self._place_index.get_indexer(encoded.dictionary.to_pylist())[encoded.indices.to_numpy()])

    def _keys(self, rows: np.ndarray, day: Day) -> list[object]:
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        seq = np.arange(len(rows)) - np.repeat(firsts, np.diff(firsts, append=len(rows)))
        return [self.agents["agent_id"].to_numpy()[rows], pa.repeat(day.date, len(rows)), seq.astype(np.int32)]


def _labels(words: list[str], codes: np.ndarray) -> pa.Array:
    return pa.array(words).take(codes)


def _codes(words: list[str], labels: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.index_in(labels, pa.array(words)).to_numpy(), int)


def _instants(day: Day, minutes: np.ndarray) -> pa.Array:
    microseconds = (int(day.start.timestamp()) // 60 + minutes.astype(np.int64)) * _MICROSECONDS_PER_MINUTE
    return pa.array(microseconds, pa.timestamp("us", day.timezone))


def _minutes(day: Day, instants: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(
        instants.cast(pa.int64()).to_numpy() // _MICROSECONDS_PER_MINUTE - int(day.start.timestamp()) // 60
    )
