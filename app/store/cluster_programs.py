"""Finds the PostgreSQL that is installed on this machine."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

OLDEST_MAJOR = 15

# Debian, the PGDG RPMs, Homebrew and Postgres.app keep the server off the PATH.
PACKAGE_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
    "opt/claimlog-postgresql/bin",  # where make installs it for root
)


class ClusterError(Exception):
    """The private cluster cannot run. The message says what to mend."""


def find_program(name: str, *, major: int | None = None) -> Path:
    """A program such as `pg_dump`, of the given major version or else of the newest one installed."""
    installed = _installations()
    if major is not None and major not in installed:
        raise ClusterError(
            f"The data was written by PostgreSQL {major}, which is not installed "
            f"(found: {', '.join(map(str, sorted(installed))) or 'none'}). "
            "Install that version, or convert the data with pg_upgrade."
        )
    major = major or max(installed, default=0)
    if major < OLDEST_MAJOR:
        raise ClusterError(
            f"No PostgreSQL server of version {OLDEST_MAJOR} or later is installed. Install one "
            "(`apt install postgresql`, `brew install postgresql@17`), or set DATABASE_URL."
        )
    program = shutil.which(name, path=installed[major]) or shutil.which(name)
    if program is None:
        raise ClusterError(f"{name} is not in {installed[major]}. Install PostgreSQL's client programs.")
    return Path(program)


def _installations() -> dict[int, Path]:
    found: dict[int, Path] = {}
    for folder in dict.fromkeys(_server_folders()):
        if major := _major_version(folder / "postgres"):
            found.setdefault(major, folder)
    return found


def _server_folders() -> Iterator[Path]:
    packaged = [folder for pattern in PACKAGE_FOLDERS for folder in Path("/").glob(pattern)]
    installed_by_make = Path(sys.prefix, "postgresql", "bin")
    for folder in (*map(Path, os.get_exec_path()), *packaged, installed_by_make):
        if initdb := shutil.which("initdb", path=folder):
            yield Path(initdb).resolve().parent


def _major_version(server: Path) -> int | None:
    try:
        answer = subprocess.run([server, "--version"], capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    version = re.search(rb"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(version[1]) if version else None
