"""The model that every contender calls: a few patterns, in the service's own process."""

import asyncio
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from app.llm.fake import FIRST_ALLOWED_STAGE
from app.llm.model import ChatMessage, Completion

# A group is named after the form key that it quotes.
_FACTS = re.compile(
    r"(?P<accident_time>\d+分钟前)|(?P<description>我追尾了前车)|(?P<has_injury>人都没事)"
    r"|^在(?P<location>\w+路口)|(?P<vehicle_count>一共两辆车)"
    r"|(?P<has_non_motor>没有非机动车)|(?P<at_scene>我还在现场)"
    r"|(?P<party1_plate>沪\w{6})|(?P<party2_plate>苏\w{6})|(?P<party1_damage>前保险杠)|(?P<party2_damage>后备箱)"
    r"|我叫(?P<party1_name>\w+)\D+(?P<party1_id_tail>\d+)\D+(?P<party1_phone_tail>\d+)"
    r"|对方叫(?P<party2_name>\w+)\D+(?P<party2_id_tail>\d+)\D+(?P<party2_phone_tail>\d+)"
)
_NOT_AS_QUOTED = {"has_injury": False, "vehicle_count": 2, "has_non_motor": False, "at_scene": True}
_ASKED_FOR = re.compile("^任务：.*询问([^。]+)。", re.MULTILINE)


class PatternModel:
    name = "benchmark"

    def __init__(self, seconds: float) -> None:
        self.calls = 0
        self._seconds = seconds

    async def complete(
        self, messages: Sequence[ChatMessage], *, schema: Mapping[str, Any] | None = None
    ) -> Completion:
        self.calls += 1
        await asyncio.sleep(self._seconds)
        text = _extraction(messages[-1]["content"]) if schema else _reply(messages[0]["content"])
        prompt_length = sum(len(message["content"]) for message in messages)
        return Completion(text, prompt_tokens=prompt_length, completion_tokens=len(text))

    async def close(self) -> None:
        """There is nothing to release."""


def _extraction(said: str) -> str:
    facts = [
        {"key": key, "value": _NOT_AS_QUOTED.get(key, quote), "quote": quote}
        for match in _FACTS.finditer(said)
        for key, quote in match.groupdict().items()
        if quote
    ]
    return json.dumps({"facts": facts}, ensure_ascii=False)


def _reply(prompt: str) -> str:
    stage, asked = FIRST_ALLOWED_STAGE.findall(prompt)[0], _ASKED_FOR.search(prompt)
    return f"<state>{stage}</state>好的，已记录。" + (f"请告诉我{asked[1]}。" if asked else "")
