"""Fills the database with the demo's conversations."""

import asyncio
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from sqlalchemy import select

from app.demo.scene import SCENE, Scene
from app.demo.scripts import Action, Script
from app.errors import Code, Problem, SetupError
from app.intake.utterance import Utterance
from app.services.chat import chat
from app.services.custody import erase, set_hold
from app.services.delete_session import delete_session
from app.services.runs import Write
from app.services.service import Service
from app.services.set_info import set_info
from app.store.schema import events
from projections.streams import SESSION

DISPUTED = "demo-disputed"

_ACTOR = "demo"
_SCRIPTED_FAILURES = (Code.MODEL_FAILED, Code.MODEL_OUTPUT_UNUSABLE)


async def play_demo(service: Service, scripts: Sequence[Script], *, mix: bool = False) -> int:
    """Plays the scripts whose sessions do not exist, and counts them.

    The service must have been opened with DemoModel and demo_clock.
    """
    async with service.locks.hold(_ACTOR):
        if not mix and await _has_real_sessions(service):
            raise SetupError(
                "This database holds real sessions. The demo's would count in its reports, and events cannot "
                "be removed. Use another database or AGENT_DATA_DIR, or pass --mix."
            )
        new = [script for script in scripts if not (await service.session(script.id)).head]
        today = service.now().date()
        await asyncio.gather(*(_play(service, script, today) for script in new))
    return len(new)


async def _has_real_sessions(service: Service) -> bool:
    others = events.c.stream.startswith(SESSION), events.c.seq == 1, events.c.actor != _ACTOR
    return bool(await service.log.database.query(select(events.c.seq).where(*others).limit(1)))


async def _play(service: Service, script: Script, today: date) -> None:
    start = datetime.combine(today - timedelta(script.days_ago), script.at, service.settings.timezone)
    scene = Scene(script.id, start)
    SCENE.set(scene)
    write = Write(script.id, _ACTOR, claim_ref=script.id.upper())
    for action in script.steps:
        scene.begin(action)
        try:
            await _take(service, write, action, script.channel)
        except Problem as problem:
            if not (action.faults and problem.code in _SCRIPTED_FAILURES):
                raise


async def _take(service: Service, write: Write, action: Action, channel: str | None) -> None:
    if action.do == "delete":
        await delete_session(service, write)
    elif action.do == "erase":
        await erase(service, write)
    elif action.do == "hold":
        await set_hold(service, write, held=True)
    elif action.set:
        await set_info(service, write, action.set)
    else:
        await chat(service, write, Utterance(action.say, channel=channel))
