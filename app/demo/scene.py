"""The demo's clock and model. Scripts play at once, so both answer for the script of the calling task."""

import asyncio
import json
import random
import re
import time
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from typing import Any

from app.demo.scripts import Action, Fault
from app.llm.fake import FIRST_ALLOWED_STAGE
from app.llm.model import ChatMessage, Completion, ModelError

_CHARACTERS_PER_TOKEN = 1.5
_ASKED_FOR = re.compile("^任务：.*询问([^。]+)。", re.MULTILINE)


class Scene:
    """One script in play. Its clock runs at the real pace, and skips the caller's pauses."""

    def __init__(self, name: str, start: datetime) -> None:
        self.random = random.Random(name)
        self.action = Action()
        self.faults: list[Fault] = []
        self._origin = start - timedelta(seconds=time.monotonic())

    def now(self) -> datetime:
        return self._origin + timedelta(seconds=time.monotonic())

    def begin(self, action: Action) -> None:
        self.action, self.faults = action, list(action.faults)
        pause = self.random.uniform(5, 40) if action.after_seconds is None else action.after_seconds
        self._origin += timedelta(seconds=pause)

    def suffers(self, fault: Fault) -> bool:
        return self.faults[:1] == [fault] and bool(self.faults.pop(0))


SCENE: ContextVar[Scene] = ContextVar("scene")


def demo_clock() -> datetime:
    scene = SCENE.get(None)
    return scene.now() if scene else datetime.now(UTC)


class DemoModel:
    """No model at all: its answers are the script's, and its delays and token counts are invented."""

    name = "demo:scripted"

    async def complete(
        self, messages: Sequence[ChatMessage], *, schema: Mapping[str, Any] | None = None
    ) -> Completion:
        scene = SCENE.get()
        await asyncio.sleep(scene.random.lognormvariate(-2.2, 0.5))
        if scene.suffers("server_error"):
            raise ModelError("server_error", "The demo's script has the model fail here.")
        prompt = "".join(message["content"] for message in messages)
        text = _extraction(scene) if schema else _reply(scene, prompt)
        return Completion(text, prompt_tokens=_tokens(prompt), completion_tokens=_tokens(text))

    async def close(self) -> None:
        """There is nothing to release."""


def _extraction(scene: Scene) -> str:
    if scene.suffers("bad_json"):
        return "好的，用户说的事实如下。"
    facts = [{"key": key, "value": value, "quote": quote} for key, value, quote in scene.action.facts]
    acts = [{"act": act, "about": about, "quote": scene.action.say} for act, about in scene.action.acts]
    return json.dumps({"facts": facts, "acts": acts}, ensure_ascii=False)


def _reply(scene: Scene, prompt: str) -> str:
    stage = FIRST_ALLOWED_STAGE.findall(prompt)[0]
    if scene.suffers("promises_payment"):
        return f"<state>{stage}</state>您放心，这次肯定全额赔付。"
    asks = _ASKED_FOR.search(prompt)
    return f"<state>{stage}</state>这个问题理赔专员会为您说明。" + (f"请告诉我{asks[1]}。" if asks else "")


def _tokens(text: str) -> int:
    return round(len(text) / _CHARACTERS_PER_TOKEN)
