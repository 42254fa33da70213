"""Fetches a city from OpenStreetMap through OSMnx, which paces its requests as Nominatim and Overpass ask."""

import os
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from trajllm_graph.city.build import build_city
from trajllm_graph.city.extent import Box
from trajllm_graph.city.mapping import CategoryMap
from trajllm_graph.city.model import City
from trajllm_graph.city.readers import Source, features
from trajllm_graph.city.readers.osm import refuse_cut_short, reply_source
from trajllm_graph.city.readers.source import OSM_KEYS
from trajllm_graph.errors import InputError, TrajLLMError, require
from trajllm_graph.files import refuse_existing
from trajllm_graph.vocabulary import Category

MAX_AREA_KM2 = 2500  # one Overpass query; more is too much to ask of a shared server
ALL_BUILDINGS_KM2 = 250  # in a larger area, buildings of no stated use are too many to ask for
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
    """Build a city from OpenStreetMap. Replies are cached, so a second try asks nothing of the servers.

    Args:
        place: The name of a place, within whose boundary to build.
        name: The city's name. By default, that of `place`.
        bbox: West, south, east and north, to use instead of the boundary.
        nominatim_url: Another server for the boundary.
        overpass_url: Another server for the places.
        **options: As for `build_city`.

    Example:
        >>> city = tg.fetch_city("Kyoto", out="cities/kyoto")  # needs the internet
    """
    if options.get("out") is not None:
        refuse_existing(Path(options["out"]))
    with _osmnx(nominatim_url=nominatim_url, overpass_url=overpass_url) as osmnx:
        box = None if bbox is None else Box.parse(bbox)
        area, found = _boundary(osmnx, place) if box is None else (_box_shape(box), place)
        km2 = features.area_m2(require("geopandas", "geo").GeoSeries([area], crs=features.WGS84))[0] / 1e6
        if km2 > MAX_AREA_KM2:
            raise InputError(
                f"{found} covers {km2:,.0f} km², and the limit for a fetch is {MAX_AREA_KM2:,}. Name a smaller place, "
                "give --bbox, or download an .osm.pbf extract for `trajllm city build`."
            )
        source = _download(osmnx, _query(osmnx, area, box, _buildings(km2, options)), area, found)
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


def _buildings(km2: float, options: Mapping[str, Any]) -> list[str]:
    """The values of `building` to ask for: destinations, and dwellings unless a file gives the homes."""
    mapping = CategoryMap(options.get("categories"))
    labels = [category.label for category in Category if category != Category.HOME or not options.get("homes")]
    tags = [tag.partition("=") for label in labels for tag in mapping.tags(label)]
    values = [value for key, _, value in tags if key == "building" and re.fullmatch(r"\w+", value)]
    return [value for value in values if value != "yes" or km2 <= ALL_BUILDINGS_KM2]


def _query(osmnx: Any, area: Any, box: Box | None, buildings: Sequence[str]) -> str:
    """Overpass QL that finds each tag within one bounding box, and then keeps to the boundary's convex hull."""
    west, south, east, north = box or area.bounds
    settings = f"[out:json][timeout:{osmnx.settings.requests_timeout}]"
    settings += f"[bbox:{south:.6f},{west:.6f},{north:.6f},{east:.6f}]"
    tags = "".join(f'nwr["{key}"];' for key in OSM_KEYS) + f'nwr["building"~"^({"|".join(buildings)})$"];'
    hull = " ".join(f"{lat:.6f} {lon:.6f}" for lon, lat in area.convex_hull.exterior.coords[:-1])
    within = "" if box else f'nwr._(poly:"{hull}");'
    return f"{settings};({tags});{within}(._;>;);out;"


def _download(osmnx: Any, query: str, area: Any, name: str) -> Source:
    """What the query finds inside the area. OSMnx's public functions would repeat the boundary for every tag."""
    reply = osmnx._overpass._overpass_request(OrderedDict(data=query))
    if not reply.get("elements"):
        raise InputError(f"OpenStreetMap has no places in {name}.")
    source = reply_source(reply, f"OpenStreetMap ({name.replace('/', ', ')})")
    inside = require("shapely", "geo").intersects_xy(area, source.rows["lon"], source.rows["lat"])
    return replace(source, rows=source.rows[inside].reset_index(drop=True))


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
