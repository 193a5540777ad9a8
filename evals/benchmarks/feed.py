"""How soon a notice reaches a waiting consumer, and what the outbox adds to the cost of a report.

python -m evals.benchmarks.feed
"""

import argparse
import asyncio
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median, quantiles

import httpx2
import uvloop

from app.store.cluster import private_cluster
from evals.benchmarks.client import InvalidRun, connect, play
from evals.benchmarks.contender import Contender, contender
from evals.benchmarks.conversations import report
from evals.benchmarks.measures import AT_ONCE, SHORT
from evals.benchmarks.server import CLAIMLOG, SYSTEM_KEY
from evals.benchmarks.targets import Target
from tests.support.serving import sql

_REPORTS_A_ROUND = 64
_SETTLE_SECONDS = 0.3
"""After a round, for its last notices to be published and counted."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=20, help="rounds with the outbox, and as many without")
    pairs = max(parser.parse_args().pairs, 2)
    with (
        tempfile.TemporaryDirectory(prefix="claimlog-") as folder,
        private_cluster(Path(folder)) as cluster,
        contender(CLAIMLOG, cluster, Path(folder)) as service,
    ):
        samples = uvloop.run(_measure(service, pairs))
    print("| Measure | Median | Quartiles | Target | |\n| --- | ---: | --- | --- | --- |")
    for name, values, limit, form in samples:
        target, (low, _, high) = Target(name, median(values), "under", limit), quantiles(values)
        spread = f"{low:{form}} to {high:{form}}"
        verdict = "met" if target.met else "**missed**"
        print(f"| {name} | {target.ratio:{form}} | {spread} | under {limit:g} | {verdict} |")


async def _measure(service: Contender, pairs: int) -> list[tuple[str, list[float], float, str]]:
    print("Notices to a waiting consumer", file=sys.stderr)
    alone = await _delays(service, reports=3 * pairs, at_once=1)
    busy = await _delays(service, reports=15 * pairs, at_once=AT_ONCE)
    print("Reports with the outbox and without", file=sys.stderr)
    seconds, cpu = [], []
    for pair in range(pairs):
        # One process does both, in changing order, so that a slow minute or a growing table favours neither.
        costs = {is_on: await _round(service, is_on) for is_on in ((True, False), (False, True))[pair % 2]}
        seconds.append(costs[True][0] / costs[False][0])
        cpu.append(costs[True][1] / costs[False][1])
    return [
        ("From commit to a waiting consumer, one caller at a time, ms", alone, 250, ".0f"),
        (f"The same, with {AT_ONCE} callers at full speed, ms", busy, 250, ".0f"),
        ("A report's time with the outbox ÷ without", seconds, 1.05, ".3f"),
        ("The service's CPU time for it ÷ without", cpu, 1.05, ".3f"),
    ]


async def _delays(service: Contender, reports: int, at_once: int) -> list[float]:
    """From the event's time, which is read before its commit, to the consumer's having parsed the item."""
    callers = [service.caller(report(number)) for number in range(reports)]
    awaited, delays, cursor = {caller.id for caller in callers}, [], ""
    headers = {"Authorization": f"Bearer {SYSTEM_KEY}"}
    async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        playing = asyncio.create_task(play(service.port, callers, until=SHORT, at_once=at_once))
        while len(delays) < reports:
            query = {"cursor": cursor, "wait": "30", "limit": "1000"}
            page = (await http.get(f"http://127.0.0.1:{service.port}/feed", params=query)).json()
            if not page["items"]:
                await playing
                raise InvalidRun(f"Only {len(delays)} of {reports} notices came.")
            times = (item["time"] for item in page["items"] if item["subject"] in awaited)
            delays += (1000 * (time.time() - datetime.fromisoformat(at).timestamp()) for at in times)
            cursor = page["next"]
    await playing
    return delays


async def _round(service: Contender, has_outbox: bool) -> tuple[float, float]:
    """Its seconds, and the service's CPU seconds."""
    async with connect(service.port) as connection:
        await connection.post(f"/outbox/{has_outbox}")
    notices, before = _count_notices(service), await service.usage()
    callers = [service.caller(report(number)) for number in range(_REPORTS_A_ROUND)]
    seconds = await play(service.port, callers, until=SHORT, at_once=AT_ONCE)
    await asyncio.sleep(_SETTLE_SECONDS)
    cpu = (await service.usage())["cpu_seconds"] - before["cpu_seconds"]
    if (added := _count_notices(service) - notices) != has_outbox * _REPORTS_A_ROUND:
        raise InvalidRun(f"A round of {_REPORTS_A_ROUND} reports gave {added} notices.")
    return seconds, cpu


def _count_notices(service: Contender) -> int:
    return int(
        sql(service.owner_url, "SELECT count(*) FROM (SELECT id FROM feed UNION SELECT id FROM outbox) AS n")[
            0
        ][0]
    )


if __name__ == "__main__":
    main()
