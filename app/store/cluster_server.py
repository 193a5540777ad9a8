"""Creates, starts and stops the PostgreSQL server of one folder. The caller serialises these steps."""

import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from app.store.cluster_programs import ClusterError, find_program

OWNER = "claimlog_owner"
PORT = 5432
SOCKET = f".s.PGSQL.{PORT}"
POLL_SECONDS = 0.02
STOP_SECONDS = 60

SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    # The data folder itself: it is private, and a relative path is never too long for a socket.
    "unix_socket_directories": ".",
    "fsync": "on",
    "synchronous_commit": "on",
    "max_connections": 200,
}


class Server:
    def __init__(self, home: Path) -> None:
        self.data = home / "data"
        self.log = home / "server.log"
        self._unfinished = home / "data.unfinished"
        self._lock = home / "server.lock"

    def is_running(self) -> bool:
        """Every server process inherits a lock, which unlike a pid cannot be stale or reused."""
        with self._lock.open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            return False

    def start(self) -> None:
        if not self.data.exists():
            self._create()
        version = self.data / "PG_VERSION"
        major = version.read_text().strip() if version.exists() else ""
        if not major.isdecimal():
            raise ClusterError(f"{version} is missing or damaged. Restore {self.data} from a backup.")
        program = find_program("postgres", major=int(major))
        self._remove_stale_pid_files()
        options = [f"--{name}={value}" for name, value in SETTINGS.items()]
        # Waiting reaps it: PostgreSQL would take a zombie for a running server.
        threading.Thread(target=self._spawn(program, self.data, options).wait, daemon=True).start()

    def stop(self) -> None:
        deadline = time.monotonic() + STOP_SECONDS
        pid = None
        while self.is_running():
            # A server that was only just started has not written its pid yet.
            if pid is None and (pid := self._pid()):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGINT)  # PostgreSQL's fast shutdown
            if time.monotonic() > deadline:
                raise self.failure(f"did not stop in {STOP_SECONDS} seconds")
            time.sleep(POLL_SECONDS)

    def failure(self, what: str) -> ClusterError:
        lines = self.log.read_text(errors="replace").strip().splitlines() if self.log.exists() else []
        return ClusterError("\n".join([f"PostgreSQL {what}. The end of {self.log}:", *lines[-8:]]))

    def _create(self) -> None:
        """Build the data aside, so that an interrupted initdb leaves nothing that looks like a cluster."""
        initdb = find_program("initdb")
        try:
            pwd.getpwuid(os.geteuid())
        except KeyError:
            raise ClusterError(
                f"PostgreSQL's initdb needs a user with a name, and id {os.geteuid()} has none. "
                "Add it to /etc/passwd, or set DATABASE_URL."
            ) from None
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished.mkdir(mode=0o700)
        options = ["--encoding=UTF8", "--locale=C", "--auth=trust", "--data-checksums", f"--username={OWNER}"]
        if self._spawn(initdb, self._unfinished, options).wait() != 0:
            raise self.failure("could not create its data folder")
        self._unfinished.rename(self.data)
        home = os.open(self.data.parent, os.O_RDONLY)
        try:
            os.fsync(home)
        finally:
            os.close(home)

    def _spawn(self, program: Path, data: Path, options: list[str]) -> subprocess.Popen[bytes]:
        data.chmod(0o700)
        identity = _unprivileged_identity(data) if os.geteuid() == 0 else {}
        with ExitStack() as stack:
            log = stack.enter_context(self.log.open("ab"))
            lock = stack.enter_context(self._lock.open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder = os.open(data, os.O_RDONLY)
            stack.callback(os.close, folder)
            # Through an inherited descriptor the server reaches its data even below a closed folder
            # such as /root, and gains nothing else.
            handle = Path(f"/proc/self/fd/{folder}")
            try:
                return subprocess.Popen(
                    [program, "-D", handle if identity and handle.exists() else data, *options],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd="/",
                    env=_environment(),
                    pass_fds=(lock.fileno(), folder),
                    start_new_session=True,  # Ctrl-C is for the service, which drains first
                    **identity,
                )
            except PermissionError as error:
                raise ClusterError(
                    f"The server's user may not run {program}, and PostgreSQL refuses to run as root. "
                    "Install PostgreSQL where every user can read it, or run claimlog as an ordinary user."
                ) from error

    def _pid(self) -> int | None:
        with suppress(FileNotFoundError, ValueError):
            pid = int((self.data / "postmaster.pid").read_bytes().partition(b"\n")[0])
            return pid if pid > 0 else None
        return None

    def _remove_stale_pid_files(self) -> None:
        """After a crash the old pid may be another program's, and PostgreSQL would refuse to start."""
        pid = self._pid()
        if pid is None or not _may_be_working_in(pid, self.data):
            (self.data / "postmaster.pid").unlink(missing_ok=True)
            (self.data / f"{SOCKET}.lock").unlink(missing_ok=True)


def _may_be_working_in(pid: int, folder: Path) -> bool:
    """A server that someone started by hand holds no lock of ours. In doubt, PostgreSQL decides."""
    process = Path(f"/proc/{pid}")
    try:
        is_zombie = b"State:\tZ" in (process / "status").read_bytes()
        return not is_zombie and (process / "cwd").samefile(folder)
    except (FileNotFoundError, ProcessLookupError):
        return not Path("/proc/self").exists()
    except PermissionError:
        return True


def _unprivileged_identity(data: Path) -> dict[str, Any]:
    """The data's owner. What root owns, being new or copied, is first handed to a system account."""
    if data.stat().st_uid == 0:
        account = _system_account()
        for path in (*data.rglob("*"), data):
            os.lchown(path, account.pw_uid, account.pw_gid)
    owner = data.stat()
    return {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}


def _system_account() -> pwd.struct_passwd:
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise ClusterError("PostgreSQL refuses to run as root. Add a user `postgres`, or run as another user.")


def _environment() -> dict[str, str]:
    """None of the service's secrets, PG* settings or locale."""
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return {**kept, "LC_ALL": "C", "TZ": "UTC"}
