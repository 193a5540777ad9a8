"""Reads a flow's file, and lays it over the flow that it extends."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from app import resources
from app.intake.flow import Flow, Wording

_NAME_IN = {"fields": "key", "stages": "code", "handoffs": "name"}


@cache
def shipped(name: str) -> Flow:
    base, own = (
        yaml.safe_load((resources.FLOWS / f"{each}.yaml").read_text("utf-8")) for each in ("base", name)
    )
    document = _merged(base, own)
    for section, attribute in _NAME_IN.items():
        for entry_name, entry in document.get(section, {}).items():
            entry[attribute] = entry_name
    for stage in document["stages"].values():
        if isinstance(stage.get("next"), str):
            stage["next"] = [{"to": stage["next"]}]
    return Flow.model_validate(document)


def load_flows(folder: Path | None = None) -> dict[str, Flow]:
    names = sorted(path.stem for path in resources.FLOWS.glob("*.yaml") if path.stem != "base")
    return {name: shipped(name) for name in names}


@cache
def base_wording() -> Wording:
    return Wording.model_validate(
        yaml.safe_load((resources.FLOWS / "base.yaml").read_text("utf-8"))["wording"]
    )


def _merged(base: Any, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {key: _merged(base.get(key), value) for key, value in own.items()}
