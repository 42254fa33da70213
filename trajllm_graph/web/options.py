"""What whoever starts the server decides. Visitors choose only among these, by name."""

import ipaddress
import re
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

_TILE_ADDRESS = re.compile(r"https?://(\{s\}\.)?[\w.-]+(:\d+)?/\S*")
_OPENSTREETMAP = ("https://tile.openstreetmap.org/{z}/{x}/{y}.png", "© OpenStreetMap contributors")


class Limits(BaseModel):
    """How much one visitor may ask for."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    agents: PositiveInt = 20_000
    days: PositiveInt = 31
    agent_days: PositiveInt = 200_000
    model_agent_days: PositiveInt = 200  # where every agent calls the model
    start_day_agents: PositiveInt = 2_000
    shown_agents: PositiveInt = 10_000  # a larger run is drawn from a sample
    running: PositiveInt = 2  # simulations at once
    waiting: NonNegativeInt = 32  # in each queue
    kept: PositiveInt = 64  # finished simulations
    kept_seconds: PositiveFloat = 3600  # since a finished simulation was last looked at


class ServerOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    runs: tuple[Path, ...] = ()  # runs, or folders of runs
    cities: tuple[str, ...] = ()  # offered before the built-in one
    scenarios: tuple[Path, ...] = ()  # offered beside the examples
    demo_agents: int = Field(5_000, ge=0)  # of the week that the page opens with; 0 opens the first of `runs`

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    allow_hosts: tuple[str, ...] = ()
    tiles: str | None = None
    tiles_credit: str | None = None

    model: str | None = None
    base_url: str | None = None
    budget: float | None = Field(None, gt=0)
    price: tuple[float, float] | None = None
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if (self.model is None) != (self.budget is None) or (self.base_url and not self.model):
            raise ValueError("to let visitors use a model, give both --model and --budget (dollars, in all)")
        if self.host in ("0.0.0.0", "::", "") and not self.allow_hosts:
            raise ValueError(f"with --host {self.host}, give the name or address that visitors type as --allow-host")
        if self.tiles not in (None, "osm"):
            _check_tiles(str(self.tiles), self.tiles_credit)
        return self

    @property
    def private(self) -> bool:
        """Whether only this machine can reach the server."""
        try:
            loopback = ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            loopback = self.host == "localhost"
        return loopback and not self.allow_hosts

    @property
    def host_names(self) -> set[str | None]:
        """The names that the server answers to."""
        typed = (urlsplit(name if "//" in name else f"//{name}").hostname for name in self.allow_hosts)
        return {"localhost", "127.0.0.1", "::1", self.host.lower(), *filter(None, typed)}

    @property
    def tile_layer(self) -> dict[str, str] | None:
        if self.tiles is None:
            return None
        url, credit = _OPENSTREETMAP if self.tiles == "osm" else (self.tiles, "")
        return {"url": url, "credit": self.tiles_credit or credit}


def _check_tiles(url: str, credit: str | None) -> None:
    if not _TILE_ADDRESS.fullmatch(url) or not all(part in url for part in ("{z}", "{x}", "{y}")):
        raise ValueError("--tiles is 'osm', or an address such as https://tiles.example.org/{z}/{x}/{y}.png")
    if not credit:
        raise ValueError("--tiles needs --tiles-credit, the words that the tiles' provider asks you to show")
