"""The log's fields as a FastGPT app's variables, and the app's changes to them as fills.

An app may name a field by its business key or its form key, at the top or inside a `state` object.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from app.backends.direct import stated_fill
from app.intake.flow import Field, Flow
from app.intake.redaction import for_model
from projections.conversation import Conversation
from projections.events.attempt import Violation
from projections.events.session import FieldValue, Fill, Source

_STATE = "state"
_STAGE_NAMES = ("stage", "stage_code", "stageCode", "next_stage_code", "nextStageCode")


@dataclass(slots=True)
class Changes:
    fills: dict[str, Fill] = field(default_factory=dict)
    stage: str | None = None
    """As the app wrote it: it may be no stage at all."""
    violations: list[Violation] = field(default_factory=list)


def variable_names(flow: Flow) -> tuple[str, ...]:
    return (*flow.fields, *flow.by_form_key, *_STAGE_NAMES, _STATE, *flow.groups)


def variables_of(flow: Flow, conversation: Conversation, stage: str) -> dict[str, Any]:
    """Empty fields are sent too, or FastGPT would fill them from what it stored on an earlier turn."""
    shown = {
        key: _shown(spec, conversation) for key, spec in flow.fields.items() if spec.level != "sensitive"
    }
    state = {
        group: {key: shown[key] for key in keys if key in shown} for group, keys in flow.keys_by_group.items()
    }
    by_form_key = {name: shown[spec.key] for name, spec in flow.by_form_key.items()}
    return {"stage": stage, **shown, **by_form_key, _STATE: state}


def changes_in(
    flow: Flow, returned: Mapping[str, Any], sent: Mapping[str, Any], source: Source, now: datetime
) -> Changes:
    changes, before = Changes(), dict(_leaves(flow, sent))
    for name, raw in _leaves(flow, returned):
        if spec := _field_named(flow, name):
            _take(flow, changes, spec, raw, before.get(spec.key), source, now)
        elif not _is_empty(raw) and (code := _code(raw)) != before.get("stage"):
            changes.stage = code
    changes.violations = list(dict.fromkeys(changes.violations))
    return changes


def _field_named(flow: Flow, name: str) -> Field | None:
    return flow.fields.get(name) or flow.by_form_key.get(name)


def _shown(spec: Field, conversation: Conversation) -> FieldValue | None:
    value = conversation.confirmed(spec.key)
    if value is None:
        # A variable of type boolean would turn "" into a no.
        return None if spec.type == "yes_no" else ""
    return for_model(value) if isinstance(value, str) and spec.level != "public" else value


def _leaves(flow: Flow, variables: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Fields and stages, from the top, from `state` and from its groups, whatever those are called."""
    for name, raw in variables.items():
        if _field_named(flow, name) or name in _STAGE_NAMES:
            yield name, raw
        elif (
            depth < 2
            and (depth or name in (_STATE, *flow.groups))
            and isinstance(inner := _opened(raw), dict)
        ):
            yield from _leaves(flow, inner, depth + 1)
        elif name == _STATE and len(code := str(raw).strip()) == 4 and code.isdecimal():
            yield "stage", code


def _opened(raw: object) -> object:
    """A variable of type string holds its object as JSON."""
    if isinstance(raw, str):
        with suppress(ValueError, RecursionError):
            return json.loads(raw, strict=False)
    return raw


def _take(
    flow: Flow, changes: Changes, spec: Field, raw: object, was: object, source: Source, now: datetime
) -> None:
    if raw == was or (_is_empty(raw) and _is_empty(was)):
        return
    if spec.level == "sensitive":
        changes.violations.append(Violation("sensitive_variable", f"{spec.key}: only set_info writes it"))
        return
    try:
        fill = stated_fill(spec, raw, source, now)
    except ValueError as error:
        changes.violations.append(Violation("invalid_variable", f"{spec.key}: {error}"))
        return
    # FastGPT gives a variable its declared type, so 2 may come back as "2".
    if fill.value == was or _is_same_time(fill, was):
        return
    first = changes.fills.setdefault(spec.key, fill)
    if first.value != fill.value:
        changes.violations.append(Violation("conflicting_variables", f"{spec.key}: it has two new values"))
        changes.fills[spec.key] = fill if flow.is_injury(fill) else first


def _is_same_time(fill: Fill, was: object) -> bool:
    return fill.earliest is not None and bool(was) and fill.earliest == datetime.fromisoformat(str(was))


def _code(raw: object) -> str:
    """A variable of type number has lost the zeros of 0003."""
    return f"{raw:04}" if type(raw) is int else str(raw).strip()


def _is_empty(raw: object) -> bool:
    return raw is None or (isinstance(raw, str) and raw.strip() in ("", "null", "undefined"))
