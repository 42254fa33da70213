"""JSON Schemas for replies, and a lenient reading of a reply against its schema.

They are written by hand because every token of a schema is paid for in every call.
"""

from collections.abc import Iterable
from typing import Any

from trajllm_graph.text import one_line

Schema = dict[str, Any]

CLOCK: Schema = {"type": "string", "pattern": "^([01][0-9]|2[0-3]):[0-5][0-9]$"}
_TYPES: dict[str, type | tuple[type, ...]] = {
    "object": dict,
    "array": list,
    "string": str,
    "number": (int, float),
    "boolean": bool,
    "null": type(None),
}


class Mismatch(ValueError):
    """A reply does not have the shape that its schema asks for."""


def fields(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def listing(items: Schema, most: int, fewest: int = 1) -> Schema:
    return {"type": "array", "items": items, "minItems": fewest, "maxItems": most}


def choice(options: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(options)}


def text(characters: int) -> Schema:
    return {"type": "string", "maxLength": characters}


def optional(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def without_limits(schema: Schema) -> Schema:
    """The schema's shape alone, for servers that refuse keywords on length and pattern."""
    plain = {key: value for key, value in schema.items() if key not in ("maxLength", "pattern", "minItems", "maxItems")}
    if "properties" in plain:
        plain["properties"] = {name: without_limits(part) for name, part in plain["properties"].items()}
    if "items" in plain:
        plain["items"] = without_limits(plain["items"])
    if "anyOf" in plain:
        plain["anyOf"] = [without_limits(option) for option in plain["anyOf"]]
    return plain


def conform(value: Any, schema: Schema, name: str = "the reply") -> Any:
    """A reply's value with its text cut to one line of the allowed length. A `Mismatch` says what else is wrong."""
    if "anyOf" in schema:
        return None if value is None else conform(value, schema["anyOf"][0], name)
    if not isinstance(value, _TYPES[schema["type"]]):
        raise Mismatch(f"{name} is missing, or is no {schema['type']}")
    if isinstance(value, dict):
        return {key: conform(value.get(key), part, key) for key, part in schema["properties"].items()}
    if isinstance(value, list):
        if not schema["minItems"] <= len(value) <= schema["maxItems"]:
            raise Mismatch(f"{name} needs {schema['minItems']} to {schema['maxItems']} items")
        items = [conform(item, schema["items"], name) for item in value]
        return list(dict.fromkeys(items)) if "enum" in schema["items"] else items
    if "enum" in schema and value not in schema["enum"]:
        raise Mismatch(f"{name} is not one of the choices")
    return one_line(value)[: schema.get("maxLength")] if isinstance(value, str) else value
