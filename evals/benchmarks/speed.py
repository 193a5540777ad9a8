"""Plays the same conversations against claimlog and against LangGraph, in a cluster of its own.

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
from evals.benchmarks.contender import contender
from evals.benchmarks.measures import Figures
from evals.benchmarks.server import CLAIMLOG, PEERS
from evals.benchmarks.targets import Target, targets
from tests.support.serving import sql

_NAMES = (CLAIMLOG, *PEERS)
_PACKAGES = ("claimlog", "langgraph", "langgraph-checkpoint-postgres", "fastapi", "uvicorn", "psycopg")
_ROWS = {
    "turns_a_second": ("Turns a second, 16 sessions", ",.0f"),
    "slowest_round": ("The same, in the slowest round", ",.0f"),
    "fastest_round": ("The same, in the fastest round", ",.0f"),
    "cpu_ms_a_turn": ("The service's CPU time a turn, ms", ".2f"),
    "model_calls_a_report": ("Model calls a report", "g"),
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
        print("Reports of 12 turns", file=sys.stderr)
        figures = await measures.reports(contenders)
        for each in contenders:
            print(f"Conversations of 500 turns: {each.name}", file=sys.stderr)
            figures[each.name] |= await measures.long_conversations(each)
        profile = await measures.profile(contenders[_NAMES.index(CLAIMLOG)])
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
        print(f"| {label} | {' | '.join(format(each[key], form) for each in figures.values())} |")
    print("\n| claimlog | Ratio | Target | |\n| --- | ---: | --- | --- |")
    for target in judged:
        verdict = "met" if target.met else "**missed**"
        print(f"| {target.measure} | {target.ratio:.2f} | {target.bound} {target.limit:g} | {verdict} |")
    print("\n| claimlog's CPU time | Share |\n| --- | ---: |")
    for part, share in profile.items():
        print(f"| {part} | {share:.0%} |")


if __name__ == "__main__":
    main()
