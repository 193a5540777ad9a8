"""A private PostgreSQL cluster in the data folder, shared by every process that uses that folder."""

import fcntl
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psycopg
import structlog

from app.store.cluster_programs import ClusterError, find_program
from app.store.cluster_server import OWNER, POLL_SECONDS, PORT, Server

__all__ = ["Cluster", "ClusterError", "find_program", "private_cluster"]

DATABASE = "claimlog"
SERVICE_ROLE = "claimlog_service"
START_SECONDS = 300  # crash recovery is part of it
_WATCH_SECONDS, _LONGEST_WATCH_SECONDS = 0.5, 8.0

# Needs no escaping in a URL, and leaves room for the socket's name in the 104 bytes that macOS allows.
PLAIN_PATH = re.compile(r"[A-Za-z0-9_./-]{1,85}")
_logger = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Cluster:
    owner_url: str
    """A superuser, for migrations."""
    service_url: str
    """An ordinary login, with only the rights that migrations grant it."""


@contextmanager
def private_cluster(data_dir: Path, *, keep_running: bool = False) -> Iterator[Cluster]:
    """Start the cluster in `data_dir/postgres`, or join it if it runs. The last one out stops it.

    With `keep_running`, a server that dies meanwhile is started again.
    """
    home = data_dir.resolve() / "postgres"
    server = Server(home)
    with ExitStack() as stack:
        try:
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            home.mkdir(mode=0o700, exist_ok=True)
            users = stack.enter_context((home / "users.lock").open("a"))
            host = stack.enter_context(_plain_path_to(server.data))
            stack.callback(_leave, home, users, server)
            with _gate(home):
                fcntl.flock(users, fcntl.LOCK_SH)
                with _connect(server, _url(host, OWNER, "postgres")) as connection:
                    _provision(connection)
        except (OSError, psycopg.Error) as error:
            raise ClusterError(
                f"Cannot keep a database in {data_dir}: {error}. "
                "Set AGENT_DATA_DIR to a folder that you can write to, on a local disk with free space."
            ) from error
        if keep_running:
            stack.enter_context(_kept_running(home, server))
        yield Cluster(_url(host, OWNER, DATABASE), _url(host, SERVICE_ROLE, DATABASE))


@contextmanager
def _kept_running(home: Path, server: Server) -> Iterator[None]:
    leaving = threading.Event()

    def watch() -> None:
        pause = _WATCH_SECONDS
        while not leaving.wait(pause):
            # A server that cannot stay up, as on a full disk, is tried less and less often.
            pause = min(pause * 2, _LONGEST_WATCH_SECONDS) if _restart(home, server) else _WATCH_SECONDS

    watcher = threading.Thread(target=watch, name="private-cluster", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        leaving.set()
        watcher.join()


def _restart(home: Path, server: Server) -> bool:
    """Start the server if it is down, and say whether it was."""
    try:
        with _gate(home):
            if server.is_running():
                return False
            _logger.warning("private_cluster_down", log=str(server.log))
            # An empty database in place of a lost one would hide the loss.
            if server.data.exists():
                server.start()
    except (OSError, ClusterError) as error:
        _logger.error("private_cluster_not_started", cause=str(error))
    return True


@contextmanager
def _gate(home: Path) -> Iterator[None]:
    """One process at a time comes or goes, so nobody joins a server that is being stopped."""
    with (home / "gate.lock").open("a") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        yield


def _leave(home: Path, users: IO[str], server: Server) -> None:
    with _gate(home), users:
        try:
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        server.stop()


@contextmanager
def _plain_path_to(folder: Path) -> Iterator[Path]:
    if PLAIN_PATH.fullmatch(str(folder)):
        yield folder
        return
    # Not TMPDIR, which may be as long or as odd as the folder itself.
    with tempfile.TemporaryDirectory(prefix="claimlog-", dir="/tmp") as links:
        link = Path(links, "socket")
        link.symlink_to(folder)
        yield link


def _url(host: Path, role: str, database: str) -> str:
    return f"postgresql://{role}@/{database}?host={host}&port={PORT}"


def _connect(server: Server, url: str) -> psycopg.Connection:
    """Whatever runs already is either a server to adopt, or the remains of one and about to end."""
    deadline = time.monotonic() + START_SECONDS
    started = False
    while time.monotonic() < deadline:
        if not server.is_running():
            if started:
                raise server.failure("could not start")
            server.start()
            started = True
        try:
            return psycopg.connect(url, autocommit=True, connect_timeout=10)
        except psycopg.OperationalError:
            time.sleep(POLL_SECONDS)
    raise server.failure(f"accepted no connection in {START_SECONDS} seconds")


def _provision(connection: psycopg.Connection) -> None:
    if not connection.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [SERVICE_ROLE]).fetchone():
        connection.execute(f"CREATE ROLE {SERVICE_ROLE} LOGIN")
    if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE]).fetchone():
        connection.execute(f"CREATE DATABASE {DATABASE}")
