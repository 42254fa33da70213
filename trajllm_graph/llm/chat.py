"""One request to a LangChain chat model."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import PrivateAttr, SecretStr

from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.llm.access import OPENAI_URL, OWN_MODEL, Access, unwrapped
from trajllm_graph.llm.faults import classify
from trajllm_graph.llm.question import Message, response_format, rough_tokens, wire_text
from trajllm_graph.llm.schema import Schema
from trajllm_graph.settings import Settings

REASONING_TOKENS = 4000  # a reasoning model's thoughts count towards the limit on its reply
_FLAWED_ENDINGS = {"length": "cut off", "content_filter": "refusal"}


@dataclass(frozen=True)
class Request:
    kind: str
    messages: list[Message]
    schema: Schema
    max_tokens: int
    seed: int

    @property
    def most_prompt_tokens(self) -> int:
        """No token is shorter than a byte; the rest allows for the server's chat template."""
        return len(wire_text(self.messages, self.schema).encode()) + 64


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int
    reply_tokens: int
    flaw: str | None = None  # "cut off" or "refusal"


class Chat:
    def __init__(self, settings: Settings, access: Access) -> None:
        own = access.chat is not None
        self.where = f"model {settings.model!r}" + ("" if own else f" at {access.public_url}")
        self._model = access.chat if access.chat is not None else _connect(settings, access, self.where)
        self._own, self._inner = own, unwrapped(self._model)
        reasons = (getattr(self._inner, "profile", None) or {}).get("reasoning_output")
        self.spare_tokens = REASONING_TOKENS if reasons else 0

    def send(self, request: Request) -> Reply:
        """Raises `Transient`, `Rejected` or `RunStopped`."""
        try:
            return _reply(self._invoke(request), request)
        except openai.LengthFinishReasonError as error:
            usage = error.completion.usage
            spent = (
                (usage.prompt_tokens, usage.completion_tokens)
                if usage
                else (_prompt_tokens(request), request.max_tokens)
            )
            return Reply("", *spent, flaw="cut off")
        except openai.ContentFilterFinishReasonError:
            return Reply("", _prompt_tokens(request), 0, flaw="refusal")
        except Exception as error:
            key = getattr(self._inner, "openai_api_key", None)
            secrets = (key.get_secret_value(),) if isinstance(key, SecretStr) else ()
            raise classify(error, self.where, secrets) from None

    def close(self) -> None:
        if not self._own and isinstance(self._model, ChatOpenAI):
            self._model.root_client.close()

    def _invoke(self, request: Request) -> Any:
        config = RunnableConfig(run_name=f"model:{request.kind}")
        if isinstance(self._inner, BaseChatOpenAI):
            form = response_format(request.kind, request.schema)
            seed = {} if self._inner.use_responses_api else {"seed": request.seed}
            options: dict[str, Any] = {
                "response_format": form,
                "max_tokens": request.max_tokens,
                "stream": False,
            } | seed
            return self._model.invoke(request.messages, config, **options)
        try:
            titled = {"title": request.kind, "description": "The reply.", **request.schema}
            structured = self._model.with_structured_output(titled, include_raw=True)
        except (NotImplementedError, AttributeError):
            *before, (role, last) = request.messages
            told = f"{last}\nReply with JSON alone, to this schema: {json.dumps(request.schema)}"
            return self._model.invoke([*before, (role, told)], config)
        result: Any = structured.invoke(request.messages, config)
        return result["raw"]


class _DiscreetChatOpenAI(ChatOpenAI):
    """Servers may quote a key in an error. This takes it out before LangChain's tracers see it."""

    _where: str = PrivateAttr("")
    _secrets: tuple[str, ...] = PrivateAttr(())
    _withheld: str | None = PrivateAttr(None)  # the address that was denied the user's key

    def _get_request_payload(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The SDK sends `extra_body` as it is. Checking these two against its types is a fifth of a call's work."""
        payload = super()._get_request_payload(*args, **kwargs)
        body = {name: payload.pop(name) for name in ("messages", "response_format")}
        return payload | {"messages": [], "extra_body": body}

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        try:
            return super()._generate(*args, **kwargs)
        except Exception as error:
            if self._withheld and getattr(error, "status_code", None) in (401, 403):
                raise RunStopped(
                    f"This run names the server {self._withheld}, which wants a key. "
                    "If you trust it with yours, say so by giving that address as --base-url."
                ) from None
            raise classify(error, self._where, self._secrets) from None


def _connect(settings: Settings, access: Access, where: str) -> BaseChatModel:
    _check_usable(settings, access)
    parts = urlsplit(access.url)
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    query = dict(parse_qsl(parts.query))
    model = _DiscreetChatOpenAI(
        model=settings.model,
        base_url=access.public_url,
        api_key=SecretStr(access.key or "none"),
        timeout=settings.timeout,
        max_retries=0,
        use_responses_api=False,
        http_client=openai.DefaultHttpxClient(auth=login, params=query),  # which traces do not describe
    )
    model._where, model._secrets = where, (access.key, *(login or ()), *query.values())
    model._withheld = None if access.send_key else access.public_url
    return model


def _check_usable(settings: Settings, access: Access) -> None:
    if settings.model.startswith(OWN_MODEL):
        name = settings.model.removeprefix(OWN_MODEL)
        raise InputError(f"This run was given its model ({name}) as a LangChain object. Pass it again, as model=.")
    if not (access.key.isascii() and access.key.isprintable()):
        raise InputError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
    if access.url == OPENAI_URL and not access.key:
        raise InputError(
            "This needs a model. Set OPENAI_API_KEY, or give --base-url and --model for a server of your own."
        )


def _reply(message: AIMessage, request: Request) -> Reply:
    calls = getattr(message, "tool_calls", None)
    text = json.dumps(calls[0]["args"]) if calls else str(getattr(message, "text", message))
    ending = getattr(message, "response_metadata", {}).get("finish_reason", "")
    flaw = "refusal" if getattr(message, "additional_kwargs", {}).get("refusal") else _FLAWED_ENDINGS.get(ending)
    if (usage := getattr(message, "usage_metadata", None)) and usage["input_tokens"]:
        return Reply(text, usage["input_tokens"], usage["output_tokens"], flaw)
    return Reply(text, _prompt_tokens(request), rough_tokens(text), flaw)


def _prompt_tokens(request: Request) -> int:
    return rough_tokens(wire_text(request.messages, request.schema))
