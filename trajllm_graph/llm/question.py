"""One thing to ask a model: a prompt from `prompts/`, the schema of the reply, and how to read it."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from trajllm_graph.llm.prompts import Prompts
from trajllm_graph.llm.schema import Mismatch, Schema, conform

Answer = TypeVar("Answer")
Message = tuple[str, str]  # role and content

_TOKEN = re.compile(r" ?[A-Za-z]{1,9}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}|\s+|.")


@dataclass(frozen=True)
class Question(Generic[Answer]):
    kind: str  # the name of its prompt
    facts: Mapping[str, Any]  # what fills the prompt
    schema: Schema
    read: Callable[[Any], Answer]  # turns a reply that fits the schema into an answer; ValueError if it is senseless
    reply_tokens: int  # the usual length of a reply
    partition: str = "once"  # the part of the record that it belongs to: a date, if it is about one day
    asker: str = ""  # tells apart questions that read alike but deserve answers of their own
    prompts: Prompts = field(default_factory=Prompts)  # the `Llm` that asks it puts in its own

    @cached_property
    def messages(self) -> list[Message]:
        """Our instructions go in the system message; names, memories and other data only in the user's."""
        instructions, data = self.prompts.render(self.kind, self.facts)
        return [("system", instructions), ("user", data)]

    def key(self, model: str, seed: int, temperature: float | None = None) -> str:
        """What a recorded reply is found by. Changing it would make every stored run pay again."""
        parts = [model, seed, self.partition, self.asker, self.messages, self.schema]
        content = json.dumps(parts if temperature is None else [*parts, temperature])
        return hashlib.blake2b(content.encode(), digest_size=16).hexdigest()

    def answer(self, reply: str) -> Answer:
        """Reads the first JSON object after any thinking aloud, whatever fence or prose is around it."""
        said = after_thinking(reply)
        try:
            value, _ = json.JSONDecoder().raw_decode(said, said.index("{"))
        except (ValueError, RecursionError):
            raise Mismatch("the reply is not JSON") from None
        return self.read(conform(value, self.schema))


def after_thinking(reply: str) -> str:
    return reply if reply.lstrip().startswith("{") else reply.rpartition("</think>")[2]


def with_schema(messages: list[Message], schema: Schema) -> list[Message]:
    """The messages with the schema spelt out, for a server that does not enforce it."""
    (role, instructions), *data = messages
    return [(role, f"{instructions} Keep to this JSON Schema: {json.dumps(schema, separators=(',', ':'))}"), *data]


def response_format(name: str, schema: Schema) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}


def wire_text(messages: list[Message], schema: Schema) -> str:
    """Everything in a request that a model reads."""
    form = json.dumps(response_format("reply", schema), separators=(",", ":"))
    return "\n".join([*(f"<{role}>{content}" for role, content in messages), form])


def rough_tokens(words: str) -> int:
    """A count of tokens that needs no tokenizer, for estimates and for servers that report none."""
    return len(_TOKEN.findall(words))
