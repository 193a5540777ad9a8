"""How soon a waiting caller hears an advisor who writes on another replica, alone and in a crowd."""

import argparse
import asyncio
import random
import resource
import time
from statistics import median, quantiles

from tests.support.postgres import migrated_database, postgres_server
from tests.support.serving import Api, environment_for, ok, serving_process, sql

_REPLIES = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--callers", type=int, default=1000)
    callers = parser.parse_args().callers
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, callers + 1000), most))
    with (
        postgres_server() as server,
        migrated_database(server) as url,
        serving_process(environment_for(url)) as desk,
        serving_process(environment_for(url)) as replica,
    ):
        seqs = {
            f"s-{n}": desk.session(f"s-{n}").send("human_requested")["receipt"]["seq"] for n in range(callers)
        }
        for crowd in (["s-0"], list(seqs)):
            ms = asyncio.run(_delays(desk, replica.port, crowd, seqs))
            [(connections,)] = sql(
                url, "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
            )
            print(
                f"{len(crowd):,} waiting: median {median(ms):.0f} ms, p95 {quantiles(ms, n=20)[-1]:.0f} ms, "
                f"longest {max(ms):.0f} ms, {connections} database connections for both processes"
            )


async def _delays(desk: Api, port: int, crowd: list[str], seqs: dict[str, int]) -> list[float]:
    """From the start of the advisor's request to the arrival of their words."""
    waits = {name: await _wait(port, name, seqs[name]) for name in crowd}
    chance, delays = random.Random(1), []
    await asyncio.sleep(len(crowd) / 200)
    for _ in range(_REPLIES):
        # So that the replies fall anywhere between two of the server's looks.
        await asyncio.sleep(chance.uniform(0.02, 0.12))
        name, started = chance.choice(crowd), time.perf_counter()
        seqs[name] = ok(desk.post(f"/sessions/{name}/reply", json={"text": "您好"}))["receipt"]["seq"]
        reader, writer = waits[name]
        await reader.readuntil("您好".encode())
        delays.append((time.perf_counter() - started) * 1000)
        writer.close()
        waits[name] = await _wait(port, name, seqs[name])
    for _, writer in waits.values():
        writer.close()
    return delays


async def _wait(port: int, session_id: str, after: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    path = f"/sessions/{session_id}/messages/stream?after={after}"
    writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    await reader.readuntil(b"\r\n\r\n")
    return reader, writer


if __name__ == "__main__":
    main()
