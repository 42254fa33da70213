"""How a run reaches its model. This stays in memory: the run's settings hold only the harmless part of it."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from trajllm_graph.errors import InputError
from trajllm_graph.files import replacing
from trajllm_graph.llm.prompts import Prompts

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

OPENAI_URL = "https://api.openai.com/v1"
OWN_MODEL = "langchain:"  # begins the name of a chat model that was given as an object


@dataclass(frozen=True)
class Access:
    url: str = field(default=OPENAI_URL, repr=False)  # may hold credentials
    send_key: bool = True
    chat: "BaseChatModel | None" = field(default=None, repr=False)
    cache: Path | None = None  # another run's record of replies
    prompts: Prompts = field(default_factory=Prompts, repr=False)

    @classmethod
    def given(cls, model: Any = None, base_url: str | None = None, cache: str | Path | None = None) -> "Access":
        """The access that the user asked for, in options or in OpenAI's usual variables."""
        url = base_url or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or OPENAI_URL
        return cls(_checked(url), chat=_chat(model), cache=None if cache is None else _record_in(Path(cache)))

    def to_stored(self, url: str | None, folder: Path) -> "Access":
        """Use the server that a saved run names. Anyone may have written that, so the key needs the user's say."""
        if url is None or _checked(url) == self.public_url:
            return self
        stored = replace(self, url=_checked(url))
        return replace(stored, send_key=stored.started(folder))

    def started(self, folder: Path) -> bool:
        """Whether `remember` was called there with this key and this server."""
        return (folder / "seal").is_file() and (folder / "seal").read_bytes() == self._seal()

    def remember(self, folder: Path) -> None:
        """Note that this key's owner chose this server, in a way that nobody without the key can forge."""
        if self.key:
            with replacing(folder / "seal") as scratch:
                scratch.write_bytes(self._seal())

    @property
    def key(self) -> str:
        return os.environ.get("OPENAI_API_KEY", "").strip() if self.send_key else ""

    @property
    def secrets(self) -> list[str]:
        """All that must stay out of messages."""
        login, query = self._credentials()
        return [self.key, *(login or ()), *query.values()]

    def client_options(self, need: str) -> dict[str, Any]:
        """The arguments of an OpenAI client that makes no retries of its own. `need` begins the error for no key."""
        import openai

        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
        if self.url == OPENAI_URL and not self.key:
            raise InputError(f"{need}. Set OPENAI_API_KEY, or give --base-url and a model of your own server's.")
        login, query = self._credentials()
        client = openai.DefaultHttpxClient(auth=login, params=query)  # which traces do not describe
        return {"base_url": self.public_url, "api_key": self.key or "none", "max_retries": 0, "http_client": client}

    @property
    def public_url(self) -> str:
        """The address without a user name, password or query."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_local(self) -> bool:
        return self.chat is None and urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def settings(self) -> dict[str, Any]:
        """What a run may store of this."""
        if self.chat is not None:
            chat = unwrapped(self.chat)
            name = model_name(chat)
            return {"model": OWN_MODEL + (type(chat).__name__ if name is None else name), "base_url": None}
        return {"base_url": None if self.url == OPENAI_URL else self.public_url}

    def _credentials(self) -> tuple[tuple[str, str] | None, dict[str, str]]:
        parts = urlsplit(self.url)
        login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        return login, dict(parse_qsl(parts.query))

    def _seal(self) -> bytes:
        return hashlib.scrypt(self.key.encode(), salt=self.public_url.encode(), n=2**14, r=8, p=1).hex()[:16].encode()


def unwrapped(chat: Any) -> Any:
    """The model inside what `bind`, `with_config` or `with_retry` made of it."""
    return unwrapped(chat.bound) if hasattr(chat, "bound") else chat


def model_name(client: Any) -> str | None:
    """The model that a LangChain chat model or embedder is for, if it says."""
    name = getattr(client, "model_name", None) or getattr(client, "model", None)
    return name if isinstance(name, str) else None


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions")).geturl()
    except ValueError:
        pass
    raise InputError("The base URL should be an address such as http://localhost:11434/v1.")


def _chat(model: Any) -> "BaseChatModel | None":
    if model is None or isinstance(model, str):
        return None
    if isinstance(model, type) or not hasattr(model, "invoke"):
        raise InputError(f"model should be a name or a LangChain chat model, not a {type(model).__name__}.")
    chat: BaseChatModel = model
    return chat


def _record_in(path: Path) -> Path:
    for folder in (path / "llm", path):
        if (folder / "replies").is_dir():
            return folder.resolve()
    raise InputError(f"--cache {path} holds no recorded replies. Give the folder of a run that used a model.")
