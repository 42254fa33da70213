"""One request to a LangChain chat model, in the form that its server accepts."""

import json
import math
import re
import warnings
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import PrivateAttr, SecretStr

from trajllm_graph.errors import InputError
from trajllm_graph.llm.access import OPENAI_URL, OWN_MODEL, Access, unwrapped
from trajllm_graph.llm.budget import Tokens
from trajllm_graph.llm.faults import Refused, Unsupported, classify, redacted
from trajllm_graph.llm.question import Message, response_format, rough_tokens, wire_text, with_schema
from trajllm_graph.llm.schema import Schema, without_limits
from trajllm_graph.settings import Settings

_NOT_ACCEPTED = "(?=.*(support|unknown|unrecognized|not permitted|not allowed|extra|both|same time))"
# The parts of a request that some server refuses, each with the words of its complaint, in the order of giving them up.
_OPTIONAL = {
    "seed": r"\bseed\b",  # Gemini
    "temperature": "temperature",  # reasoning models
    "reasoning_effort": "reasoning",
    "max_tokens": _NOT_ACCEPTED + ".*max_tokens",  # OpenAI's reasoning models; Ollama reads only this one
    "max_completion_tokens": _NOT_ACCEPTED + ".*max_completion_tokens",
    "schema limits": "maxLength|pattern|minItems|maxItems|too many states",  # Azure, Gemini
    "response_format": "response_format|json_schema",
}
_LIMITS = {"max_tokens", "max_completion_tokens"}
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "num_predict")
_CUT_OFF, _REFUSAL = {"length", "max_tokens", "max_output_tokens"}, {"content_filter", "refusal"}


@dataclass(frozen=True)
class Request:
    kind: str
    messages: list[Message]
    schema: Schema
    max_tokens: int
    seed: int


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: Tokens
    counted: bool  # by the server, rather than by us
    flaw: str | None  # "cut off" or "refusal"


def profile_of(model: str) -> dict[str, Any]:
    """What LangChain knows of an OpenAI model, also under a name such as openai/gpt-6-luna. Empty for any other."""
    return dict(ChatOpenAI(model=model.rpartition("/")[2], api_key=SecretStr("none")).profile or {})


def thinks(model: str) -> bool | None:
    """Whether a run's model thinks before it replies, with its reasoning turned as low as it goes. None if unknown."""
    profile = profile_of(model.removeprefix(OWN_MODEL))
    if not profile.get("reasoning_output"):
        return profile.get("reasoning_output")
    return model.startswith(OWN_MODEL) or "none" not in profile.get("reasoning_effort_levels", ())


class Chat:
    """A part of a request that the server refuses is left out of all later ones."""

    def __init__(self, settings: Settings, access: Access) -> None:
        self._own = access.chat is not None
        self.where = f"model {settings.model!r}" + ("" if self._own else f" at {access.public_url}")
        self._model: Any = _without_retries(access.chat) if self._own else _connect(settings, access, self.where)
        self._inner = unwrapped(self._model)
        keys = [value for value in vars(self._inner).values() if isinstance(value, SecretStr)]
        self._secrets = [key for key in map(SecretStr.get_secret_value, keys) if len(key) >= 8]  # not "none"
        profile = getattr(self._inner, "profile", None) or profile_of(settings.model.removeprefix(OWN_MODEL))
        self.thinks = bool(profile.get("reasoning_output") if self._own else thinks(settings.model))
        self._own_limit = None if isinstance(self._inner, BaseChatOpenAI) else _chosen_limit(self._model, profile)
        efforts = () if self._own else profile.get("reasoning_effort_levels", ())
        self._options = {"temperature": settings.temperature, "reasoning_effort": next(iter(efforts), None)}
        warnings.filterwarnings("ignore", ".*OpenAI's structured output feature")  # a refusal that is handled here
        self.unsupported: set[str] = set()
        if settings.temperature is not None and profile.get("temperature") is False:
            self.unsupported.add("temperature")
        if isinstance(self._inner, BaseChatOpenAI) and str(self._inner.root_client.base_url).startswith(OPENAI_URL):
            self._options["max_tokens"] = None

    def most_tokens(self, request: Request) -> Tokens:
        """No token is shorter than a byte; the rest of the prompt allows for the server's chat template."""
        return Tokens(len(wire_text(request.messages, request.schema).encode()) + 64, self._limit(request))

    def send(self, request: Request) -> Reply:
        """Raises a `Fault` or `RunStopped`."""
        config, options = RunnableConfig(run_name=f"model:{request.kind}"), self._request_options(request)
        try:
            invoke = self._invoke_openai if isinstance(self._inner, BaseChatOpenAI) else self._invoke_other
            message = invoke(request, config, options)
        except Exception as error:
            fault = classify(error, self.where, self._secrets)
            if isinstance(fault, Refused) and (part := self._blamed(fault.complaint, options)):
                self.unsupported.add(part)
                raise Unsupported(part) from None
            raise fault from None
        return self._reply(message, request)

    def close(self) -> None:
        if not self._own:
            self._model.root_client.close()

    def _limit(self, request: Request) -> int:
        return self._own_limit or request.max_tokens

    def _request_options(self, request: Request) -> dict[str, Any]:
        options = dict.fromkeys(sorted(_LIMITS), self._limit(request)) | {"seed": request.seed} | self._options
        options |= {"schema limits": True, "response_format": True}
        return {name: value for name, value in options.items() if value is not None and name not in self.unsupported}

    def _blamed(self, complaint: str, options: dict[str, Any]) -> str | None:
        """The part of a request that a server complains of. The last limit on the reply is never given up."""
        limits = _LIMITS & options.keys() - self.unsupported
        for part, words in _OPTIONAL.items():
            if part in options and limits != {part} and re.search(words, complaint, re.IGNORECASE | re.DOTALL):
                return part
        return None

    def _invoke_openai(self, request: Request, config: RunnableConfig, options: dict[str, Any]) -> Any:
        body = {name: value for name, value in options.items() if name != "schema limits"}
        if "response_format" in body:
            body["response_format"] = response_format(request.kind, _accepted_schema(request, options))
        if self._inner._use_responses_api({}):
            known = {name: body[name] for name in body.keys() & {"response_format", "temperature"}}
            return self._model.invoke(request.messages, config, stream=False, max_tokens=request.max_tokens, **known)
        # As `extra_body` nothing is renamed, and a reply that is cut off is returned, not raised.
        theirs = getattr(self._model, "kwargs", {}).get("extra_body") or self._inner.extra_body or {}
        return self._model.invoke(request.messages, config, stream=False, extra_body=theirs | body)

    def _invoke_other(self, request: Request, config: RunnableConfig, options: dict[str, Any]) -> Any:
        limit = {name: self._limit(request) for name in _LIMIT_FIELDS}
        model = _with_fields(self._model, limit | {name: options[name] for name in options.keys() & {"temperature"}})
        if "response_format" not in options:
            return model.invoke(request.messages, config)
        try:
            titled = {"title": request.kind, "description": "The reply.", **_accepted_schema(request, options)}
            structured = model.with_structured_output(titled, include_raw=True)
        except (NotImplementedError, AttributeError):
            self.unsupported.add("response_format")
            return model.invoke(with_schema(request.messages, request.schema), config)
        return structured.invoke(request.messages, config)["raw"]

    def _reply(self, message: AIMessage, request: Request) -> Reply:
        calls, metadata = getattr(message, "tool_calls", None), getattr(message, "response_metadata", {})
        text = json.dumps(calls[0]["args"]) if calls else str(getattr(message, "text", message))
        text = redacted(text, self._secrets)
        endings = {str(metadata.get(name)).lower() for name in ("finish_reason", "stop_reason", "done_reason")}
        endings.add((metadata.get("incomplete_details") or {}).get("reason", ""))
        refused = endings & _REFUSAL or getattr(message, "additional_kwargs", {}).get("refusal")
        flaw = "refusal" if refused else "cut off" if endings & _CUT_OFF else None
        usage = getattr(message, "usage_metadata", None)
        if not (usage and usage["input_tokens"]):
            written = request.max_tokens if flaw == "cut off" else rough_tokens(text)
            return Reply(text, Tokens(rough_tokens(wire_text(request.messages, request.schema)), written), False, flaw)
        prompt, details = usage["input_tokens"], usage.get("input_token_details", {})
        written = max(usage["output_tokens"], usage["total_tokens"] - prompt)  # some count thinking only in the total
        read = min(details.get("cache_read", 0), prompt)
        stored = min(details.get("cache_creation", 0), prompt - read)
        return Reply(text, Tokens(prompt, written, read, stored), True, flaw)


class _DiscreetChatOpenAI(ChatOpenAI):
    """Servers may quote a key in an error. This takes it out before LangChain's tracers see it."""

    _where: str = PrivateAttr()
    _access: Access = PrivateAttr()

    def _get_request_payload(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The SDK sends `extra_body` as it is. Checking messages against its types is much of a call's work."""
        payload = super()._get_request_payload(*args, **kwargs)
        return payload | {"messages": [], "extra_body": payload["extra_body"] | {"messages": payload["messages"]}}

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        try:
            return super()._generate(*args, **kwargs)
        except Exception as error:
            raise classify(error, self._where, self._access.secrets, not self._access.send_key) from None


def _connect(settings: Settings, access: Access, where: str) -> ChatOpenAI:
    if settings.model.startswith(OWN_MODEL):
        name = settings.model.removeprefix(OWN_MODEL)
        raise InputError(f"This run was given its model ({name}) as a LangChain object. Pass it again, as model=.")
    options = access.client_options("This needs a model")
    model = _DiscreetChatOpenAI(model=settings.model, timeout=settings.timeout, use_responses_api=False, **options)
    model._where, model._access = where, access
    return model


def _accepted_schema(request: Request, options: dict[str, Any]) -> Schema:
    return request.schema if "schema limits" in options else without_limits(request.schema)


def _chosen_limit(model: Any, profile: dict[str, Any]) -> int | None:
    """The limit on a reply that the user set on a model. Some classes default to the model's most, which is none."""
    layers = getattr(model, "kwargs", {}), vars(unwrapped(model))
    limits = (layer.get(name) for layer in layers for name in _LIMIT_FIELDS)
    most = profile.get("max_output_tokens") or math.inf
    return next((limit for limit in limits if isinstance(limit, int) and 0 < limit < most), None)


def _without_retries(model: Any) -> Any:
    """A retry inside the user's model would be billed unseen, so the caller makes them all."""
    changes: dict[str, Any] = {"max_retries": 0, "max_attempt_number": 1}
    if isinstance(inner := unwrapped(model), BaseChatOpenAI):
        root = inner.root_client.with_options(max_retries=0)
        changes |= {"root_client": root, "client": root.chat.completions, "max_tokens": None}
    return _with_fields(model, changes)


def _with_fields(model: Any, values: dict[str, Any]) -> Any:
    """A model with those of the fields that it, or a model that it wraps, has. The user's object is not changed."""
    update = {name: value for name, value in values.items() if name in getattr(type(model), "model_fields", ())}
    if hasattr(model, "bound"):
        update["bound"] = _with_fields(model.bound, values)
    if not update:
        return model
    copy = model.model_copy(update=update)
    for name in vars(copy).keys() - type(copy).model_fields.keys():
        del vars(copy)[name]  # a cached client, made from the old values
    return copy
