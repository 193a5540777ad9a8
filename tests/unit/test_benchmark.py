"""The benchmark's scripts must stay conversations that the service really holds."""

from datetime import UTC, datetime

import pytest

from app.backends.offline import Offline
from app.bootstrap import native_backend
from app.flows.loading import shipped
from app.intake.utterance import Utterance
from app.settings import Settings
from evals.benchmarks.conversations import endless, report
from evals.benchmarks.model import PatternModel
from evals.benchmarks.server import CLAIMLOG, DEFAULT_PEER, PEERS
from evals.benchmarks.targets import targets

NOON = datetime(2026, 10, 20, 4, tzinfo=UTC)


@pytest.mark.parametrize(
    "steps", [report(0), report(1), endless(0, 60)], ids=["report", "another", "endless"]
)
async def test_a_script_reaches_its_stages_with_its_model_calls_and_no_violation(steps):
    session = Offline(native_backend(Settings(), PatternModel(0)), shipped("accident"))
    for step in steps:
        turn = await session.say(Utterance(step.text), NOON)
        assert (turn.stage, [attempt.violations for attempt in turn.attempts]) == (
            step.stage,
            [()] * step.model_calls,
        ), step


def test_claimlog_is_judged_against_whichever_peer_does_best():
    ours = {
        **{"turns_a_second": 400, "bytes_at_12": 10, "bytes_at_250": 200, "bytes_at_500": 400},
        **{"turn_ms_at_12": 2, "turn_ms_at_500": 2, "get_info_ms_at_12": 1, "get_info_ms_at_500": 1},
        **{"alone_seconds": 2, "crowd_seconds": 8, "crowd_megabytes": 200},
    }
    peers = {name: {"turns_a_second": 100, "bytes_at_12": 40, "bytes_at_500": 4000} for name in PEERS}
    assert all(target.met for target in targets({CLAIMLOG: ours, **peers}))

    best = next(name for name in PEERS if name != DEFAULT_PEER)
    peers[best] |= {"turns_a_second": 250, "bytes_at_500": 320}
    assert [target.ratio for target in targets({CLAIMLOG: ours, **peers}) if not target.met] == [1.6, 1.25]
