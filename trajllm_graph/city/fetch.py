"""Fetches a city from OpenStreetMap through OSMnx, which paces its requests as Nominatim and Overpass ask."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from trajllm_graph.city.build import build_city
from trajllm_graph.city.extent import Box
from trajllm_graph.city.mapping import CategoryMap
from trajllm_graph.city.model import City
from trajllm_graph.city.readers import Source, features
from trajllm_graph.city.readers.osm import TAGS, refuse_cut_short
from trajllm_graph.city.readers.source import OSM_CREDIT, OSM_KEYS, place_aliases
from trajllm_graph.errors import InputError, TrajLLMError, require
from trajllm_graph.files import refuse_existing
from trajllm_graph.tabular import as_table
from trajllm_graph.vocabulary import Category

MAX_AREA_KM2 = 2500  # one Overpass query; more is too much to ask of a shared server
POINT_RADIUS_KM = 3  # around a place that has no boundary
_BUSY, _MAX_BUSY_REPLIES = (429, 504), 3


def fetch_city(
    place: str,
    *,
    name: str | None = None,
    bbox: str | Sequence[float] | None = None,
    nominatim_url: str | None = None,
    overpass_url: str | None = None,
    **options: Any,
) -> City:
    """Build a city from OpenStreetMap: within the boundary of `place`, or within `bbox` if there is one.

    `options` are those of `build_city`. Replies are cached, so a second try asks nothing of the servers.
    """
    if options.get("out") is not None:
        refuse_existing(Path(options["out"]))
    with _osmnx(nominatim_url=nominatim_url, overpass_url=overpass_url) as osmnx:
        area, found = _boundary(osmnx, place) if bbox is None else (_box_shape(Box.parse(bbox)), place)
        km2 = features.area_m2(require("geopandas", "geo").GeoSeries([area], crs=features.WGS84))[0] / 1e6
        if km2 > MAX_AREA_KM2:
            raise InputError(
                f"{found} covers {km2:,.0f} km², and the limit for a fetch is {MAX_AREA_KM2:,}. Name a smaller place, "
                "give --bbox, or download an .osm.pbf extract for `trajllm city build`."
            )
        source = _download(osmnx, area, found)
    return build_city(source, name=name or place, **options)


def _boundary(osmnx: Any, place: str) -> tuple[Any, str]:
    """A place's boundary or, if it is only a point, a square around it; and its full name."""
    try:
        found = osmnx.geocode_to_gdf(place).iloc[0]
        return found.geometry.buffer(0), found["display_name"]
    except osmnx._errors.InsufficientResponseError:
        raise InputError(f"OpenStreetMap knows no place called {place!r}. Try it with its country.") from None
    except TypeError:
        west, south, east, north = osmnx.utils_geo.bbox_from_point(osmnx.geocode(place), POINT_RADIUS_KM * 1000)
        return _box_shape(Box(west, south, east, north)), f"{POINT_RADIUS_KM} km around {place}"


def _box_shape(box: Box) -> Any:
    shapely = require("shapely", "geo")
    if box.west <= box.east:
        return shapely.box(*box)
    return shapely.MultiPolygon([shapely.box(*box._replace(east=180)), shapely.box(*box._replace(west=-180))])


def _download(osmnx: Any, area: Any, name: str) -> Source:
    dwellings = [tag.removeprefix("building=") for tag in CategoryMap().tags(Category.HOME.label)]
    try:
        layer = osmnx.features_from_polygon(area, dict.fromkeys(OSM_KEYS, True) | {"building": dwellings})
    except osmnx._errors.InsufficientResponseError:
        raise InputError(f"OpenStreetMap has no places in {name}.") from None
    ids = np.array([f"{element}/{number}" for element, number in layer.index])
    tags = pd.DataFrame(layer).reindex(columns=list(TAGS)).assign(place_id=ids)
    table = as_table(tags, f"OpenStreetMap ({name.replace('/', ', ')})", place_aliases({}))
    return replace(features.layer_source(layer, table), credits=(OSM_CREDIT,))


@contextmanager
def _osmnx(**urls: str | None) -> Iterator[Any]:
    """OSMnx, set to name this program, to cache in the user's cache folder, and to give up on a busy server."""
    osmnx, requests = require("osmnx", "geo"), require("requests", "geo")
    settings = {
        "http_user_agent": f"trajllm-graph/{version('trajllm-graph')} (through OSMnx)",
        "cache_folder": Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "trajllm-graph" / "osm",
        "doh_url_template": None,
        "requests_kwargs": osmnx.settings.requests_kwargs | {"hooks": {"response": _reply_check()}},
        **{name: url for name, url in urls.items() if url},
    }
    before = {name: getattr(osmnx.settings, name) for name in settings}
    vars(osmnx.settings).update(settings)
    try:
        yield osmnx
    except requests.RequestException as error:
        server = urlsplit(error.request.url).netloc if error.request else error
        raise TrajLLMError(
            f"Cannot fetch from {server} ({type(error).__name__}). Check the connection, or download an .osm.pbf "
            "extract for `trajllm city build`."
        ) from error
    finally:
        vars(osmnx.settings).update(before)


def _reply_check() -> Callable[..., None]:
    """A check of each reply, since OSMnx would retry a busy server for ever, and cache a reply that was cut short."""
    busy_replies = 0

    def check(reply: Any, **_: Any) -> None:
        nonlocal busy_replies
        url = urlsplit(reply.url)
        busy_replies += reply.status_code in _BUSY
        if url.path.endswith("/status") or reply.is_redirect:
            return
        if reply.status_code in _BUSY and busy_replies < _MAX_BUSY_REPLIES:
            return
        if not reply.ok:
            raise TrajLLMError(f"{url.netloc} answered {reply.status_code} {reply.reason}. Try again later.")
        if b'"remark"' in reply.content[-2000:] or not reply.content.lstrip().startswith((b"{", b"[")):
            refuse_cut_short(reply.json(), f"The reply from {url.netloc}")

    return check
