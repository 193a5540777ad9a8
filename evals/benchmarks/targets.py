"""The targets, each a ratio of figures from one run."""

import operator
from collections.abc import Mapping
from typing import Literal, NamedTuple

from evals.benchmarks.measures import Figures
from evals.benchmarks.server import CLAIMLOG, DEFAULT_PEER, FLOOR, PEERS

_TESTS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class Target(NamedTuple):
    measure: str
    ratio: float
    bound: Literal["at least", "at most", "under"]
    limit: float

    @property
    def met(self) -> bool:
        return bool(_TESTS[self.bound](self.ratio, self.limit))


def targets(figures: Mapping[str, Figures]) -> list[Target]:
    ours, default = figures[CLAIMLOG], figures[DEFAULT_PEER]
    smallest = min(figures[peer]["bytes_at_500"] for peer in PEERS)
    first_half = ours["bytes_at_250"]
    turn, get_info = (ours[f"{name}_ms_at_500"] / ours[f"{name}_ms_at_12"] for name in ("turn", "get_info"))

    def against(key: str, *others: str) -> float:
        return ours[key] / max(figures[other][key] for other in others)

    rate, sdk_rate = "turns_a_second", "sdk_turns_a_second"
    return [
        Target("CPU a turn with no model ÷ the floor", against("cpu_ms_without_model", FLOOR), "at most", 2),
        Target("Turns a second ÷ LangGraph's default", against(rate, DEFAULT_PEER), "at least", 2),
        Target("Turns a second ÷ its fastest", against(rate, *PEERS), "at least", 1.2),
        Target("Through the SDK ÷ its default", against(sdk_rate, DEFAULT_PEER), "at least", 2),
        Target("Through the SDK ÷ its fastest", against(sdk_rate, *PEERS), "at least", 1.4),
        Target(
            "1,000 slow turns at once ÷ one alone",
            ours["crowd_seconds"] / ours["alone_seconds"],
            "at most",
            3,
        ),
        Target("Their peak memory ÷ 400 MB", ours["crowd_megabytes"] / 400, "under", 1),
        Target(
            "A turn beside the worst messages ÷ alone",
            ours["beside_worst_ms"] / ours["quiet_ms"],
            "at most",
            2,
        ),
        Target(
            "Bytes at 12 turns ÷ its default", ours["bytes_at_12"] / default["bytes_at_12"], "at most", 0.25
        ),
        Target("Bytes at 500 turns ÷ its smallest", ours["bytes_at_500"] / smallest, "under", 1),
        Target("Bytes of turns 251–500 ÷ of 1–250", ours["bytes_at_500"] / first_half - 1, "at most", 1.1),
        Target("A turn at 500 turns ÷ at 12", turn, "at most", 1.3),
        Target("`get_info` at 500 turns ÷ at 12", get_info, "at most", 1.3),
    ]
