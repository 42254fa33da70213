"""JSON Schemas for replies, and a lenient reading of a reply against its schema.

They are written by hand because every token of a schema is paid for in every call.
"""

from collections.abc import Iterable
from typing import Any

from jsonschema import Draft202012Validator, validators

from trajllm_graph.text import one_line

Schema = dict[str, Any]

CLOCK: Schema = {"type": "string", "pattern": "^([01][0-9]|2[0-3]):[0-5][0-9]$"}

# A pattern guides a server's grammar. Times and dates are then read leniently, by whoever asked for them.
_Validator = validators.extend(Draft202012Validator, {"pattern": lambda *_: ()})
_COMPLAINTS = {
    "type": "is missing, or is no {}",
    "enum": "is not one of the choices",
    "minItems": "needs at least {} items",
    "maxItems": "needs at most {} items",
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


def conform(value: Any, schema: Schema) -> Any:
    """A reply's value, tidied and validated. A `Mismatch` says what is wrong, in none of the reply's own words."""
    value = _tidied(value, schema)
    for error in _Validator(schema).iter_errors(value):
        name = next((part for part in reversed(error.path) if isinstance(part, str)), "the reply")
        raise Mismatch(
            f"{name} {_COMPLAINTS.get(str(error.validator), 'is not as asked').format(error.validator_value)}"
        )
    return value


def _tidied(value: Any, schema: Schema) -> Any:
    """Forgives what is harmless: extra fields, repeated choices, and text that is too long or on several lines."""
    schema = schema.get("anyOf", [schema])[0]
    if isinstance(value, dict) and "properties" in schema:
        return {key: _tidied(value.get(key), part) for key, part in schema["properties"].items()}
    if isinstance(value, list) and "items" in schema:
        items = [_tidied(item, schema["items"]) for item in value]
        return list(dict.fromkeys(map(str, items))) if "enum" in schema["items"] else items
    return one_line(value)[: schema.get("maxLength")] if isinstance(value, str) else value
