"""Tells whether a JSON schema may be sent with `strict`. OpenAI refuses the call if it may not."""

from collections.abc import Mapping
from typing import Any

_KEYWORDS = frozenset(
    {"type", "title", "description", "enum", "const", "anyOf", "$defs", "$ref"}
    | {"properties", "required", "additionalProperties", "items", "minItems", "maxItems"}
    | {"pattern", "minimum", "maximum"}
)


def fits_strict(schema: Mapping[str, Any]) -> bool:
    return schema.get("type") == "object" and "anyOf" not in schema and _fits(schema)


def _fits(schema: object) -> bool:
    if not isinstance(schema, Mapping) or schema.keys() - _KEYWORDS:
        return False
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    properties = schema.get("properties", {})
    is_closed = schema.get("additionalProperties") is False and {*schema.get("required", ())} == {*properties}
    if ("object" in kinds and not is_closed) or not (kinds or schema.keys() & {"anyOf", "$ref"}):
        return False
    parts = [*properties.values(), *schema.get("anyOf", ()), *schema.get("$defs", {}).values()]
    if "array" in kinds:
        parts.append(schema.get("items"))
    return all(map(_fits, parts))
