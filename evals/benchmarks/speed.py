"""Plays the same conversations against claimlog, LangGraph and the floor, in a cluster of its own.

python -m evals.benchmarks.speed
"""

import argparse
import json
import os
import platform
import resource
import sys
import tempfile
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import uvloop

from app.store.cluster import Cluster, private_cluster
from evals.benchmarks import measures
from evals.benchmarks.contender import contender, model_server
from evals.benchmarks.measures import Figures
from evals.benchmarks.server import CLAIMLOG, FLOOR, PEERS
from evals.benchmarks.targets import Target, targets
from tests.support.serving import sql

_NAMES = (CLAIMLOG, *PEERS)
_PACKAGES = (
    "claimlog",
    "langgraph",
    "langgraph-checkpoint-postgres",
    "fastapi",
    "uvicorn",
    "psycopg",
    "openai",
)
_ROWS = {
    "turns_a_second": ("Turns a second, 16 sessions", ",.0f"),
    "slowest_round": ("The same, in the slowest round", ",.0f"),
    "fastest_round": ("The same, in the fastest round", ",.0f"),
    "sdk_turns_a_second": ("Turns a second through the SDK", ",.0f"),
    "cpu_ms_a_turn": ("CPU a turn, ms", ".2f"),
    "cpu_ms_without_model": ("The same, with no model", ".2f"),
    "sdk_cpu_ms_a_turn": ("The same, through the SDK", ".2f"),
    "model_calls_a_turn": ("Model calls a turn", ".2f"),
    "prompt_tokens_a_turn": ("Prompt tokens a turn", ",.0f"),
    "longest_chain": ("Longest chain of calls", "g"),
    "bytes_at_12": ("Bytes a session, 12 turns", ",.0f"),
    "bytes_at_250": ("Bytes a session, 250 turns", ",.0f"),
    "bytes_at_500": ("Bytes a session, 500 turns", ",.0f"),
    "turn_ms_at_12": ("A turn at 12 turns, ms", ".2f"),
    "turn_ms_at_500": ("A turn at 500 turns, ms", ".2f"),
    "get_info_ms_at_12": ("`get_info` at 12 turns, ms", ".2f"),
    "get_info_ms_at_500": ("`get_info` at 500 turns, ms", ".2f"),
    "alone_seconds": ("One slow turn alone, s", ".2f"),
    "crowd_seconds": ("1,000 slow turns at once, s", ".2f"),
    "crowd_megabytes": ("Their peak memory, MB", ".0f"),
    "crowd_connections": ("Their database connections", "g"),
    "quiet_ms": ("One caller's turn, ms", ".2f"),
    "beside_worst_ms": ("Beside the worst messages", ".2f"),
    "beside_worst_p99_ms": ("The same, 99th percentile", ".0f"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, default=Path(".data/speed.json"), help="where the result goes")
    result = parser.parse_args().json
    result.parent.mkdir(parents=True, exist_ok=True)
    _allow_open_files(4 * measures.CROWD)
    with tempfile.TemporaryDirectory(prefix="claimlog-") as folder, private_cluster(Path(folder)) as cluster:
        setting = _setting(cluster)
        figures, profile = uvloop.run(_measure(cluster, Path(folder)))
    judged = targets(figures)
    verdicts = [{**target._asdict(), "met": target.met} for target in judged]
    whole = {"setting": setting, "figures": figures, "targets": verdicts, "profile": profile}
    result.write_text(json.dumps(whole, indent=2, ensure_ascii=False) + "\n", "utf-8")
    print(", ".join(f"{name} {value}" for name, value in setting.items()))
    _print_tables(figures, judged, profile)
    met = sum(target.met for target in judged)
    print(f"\n{met} of {len(judged)} targets are met. {result} has every figure.")


async def _measure(cluster: Cluster, logs: Path) -> tuple[dict[str, Figures], Figures]:
    with ExitStack() as stack:
        contenders = [stack.enter_context(contender(name, cluster, logs)) for name in _NAMES]
        with_floor = [*contenders, stack.enter_context(contender(FLOOR, cluster, logs))]
        print("Reports of 12 turns", file=sys.stderr)
        figures = await measures.reports(with_floor)
        for name, more in (await measures.turns_without_model([with_floor[0], with_floor[-1]])).items():
            figures[name] |= more
        for each in contenders:
            print(f"Conversations of 500 turns: {each.name}", file=sys.stderr)
            figures[each.name] |= await measures.long_conversations(each)
        profile = await measures.profile(contenders[0])
        print("The worst messages", file=sys.stderr)
        figures[CLAIMLOG] |= await measures.beside_worst(contenders[0])
    with ExitStack() as stack:
        print("Reports through the openai SDK", file=sys.stderr)
        url = stack.enter_context(model_server(logs))
        contenders = [stack.enter_context(contender(name, cluster, logs, model_url=url)) for name in _NAMES]
        for name, more in (await measures.reports(contenders)).items():
            figures[name] |= {f"sdk_{key}": figure for key, figure in more.items()}
    for name in _NAMES:
        print(f"1,000 sessions at once: {name}", file=sys.stderr)
        with contender(name, cluster, logs, model_seconds=1) as slow:
            figures[name] |= await measures.crowd(slow)
    return figures, profile


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


def _setting(cluster: Cluster) -> dict[str, object]:
    names = ("server_version", "fsync", "synchronous_commit")
    return {
        "cores": os.cpu_count(),
        "load average": round(os.getloadavg()[0], 1),
        "python": platform.python_version(),
        **{f"PostgreSQL {name}": sql(cluster.owner_url, f"SHOW {name}")[0][0] for name in names},
        **{package: version(package) for package in _PACKAGES},
    }


def _print_tables(figures: dict[str, Figures], judged: list[Target], profile: Figures) -> None:
    print(f"\n| | {' | '.join(figures)} |\n| --- |{' ---: |' * len(figures)}")
    for key, (label, form) in _ROWS.items():
        cells = (format(each[key], form) if key in each else "" for each in figures.values())
        print(f"| {label} | {' | '.join(cells)} |")
    print("\n| claimlog | Ratio | Target | |\n| --- | ---: | --- | --- |")
    for target in judged:
        verdict = "met" if target.met else "**missed**"
        print(f"| {target.measure} | {target.ratio:.2f} | {target.bound} {target.limit:g} | {verdict} |")
    print("\n| claimlog's CPU time | Share |\n| --- | ---: |")
    for part, share in profile.items():
        print(f"| {part} | {share:.0%} |")


if __name__ == "__main__":
    main()
