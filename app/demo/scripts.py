"""The form of scripts.yaml."""

from datetime import time
from importlib.resources import files
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, model_validator

Fault = Literal["bad_json", "promises_payment", "server_error"]


class Action(BaseModel):
    """One step of the caller, the app, an admin or an advisor."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    say: str | None = None
    set: dict[str, Any] | None = None
    do: Literal["delete", "erase", "hold", "take", "close"] | None = None
    reply: str | None = None
    correct: dict[str, Any] | None = None
    facts: tuple[tuple[str, bool | int | str, str], ...] = ()
    """What the model finds in the text: a form key, a value and a quote."""
    acts: tuple[tuple[str, str | None], ...] = ()
    """What else the model finds that the text does: an act, and what it is about."""
    faults: tuple[Fault, ...] = ()
    """What goes wrong in the model's calls, in order."""
    after_seconds: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, action: Any) -> Any:
        return {"say": action} if isinstance(action, str) else action


class Customer(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str
    policy: dict[str, Any]
    open_claims: tuple[dict[str, Any], ...] = ()
    opt_out: bool = False


class Script(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str
    days_ago: int
    at: time
    ends: str
    """The stage and reason at which its last conversation ends. A test holds the service to it."""
    channel: str | None = None
    customer: Customer | None = None
    steps: tuple[Action, ...]

    @model_validator(mode="before")
    @classmethod
    def _with_passages(cls, script: dict[str, Any]) -> dict[str, Any]:
        passages = (action if isinstance(action, list) else [action] for action in script["steps"])
        return {**script, "steps": [action for passage in passages for action in passage]}


def load_scripts() -> list[Script]:
    source = (files(__package__) / "scripts.yaml").read_text(encoding="utf-8")
    return [Script.model_validate(script) for script in yaml.safe_load(source)["scripts"]]
