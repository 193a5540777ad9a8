"""Programs that a deployment has around the service."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.serving import PATIENCE, eventually


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or missing(name)


def missing(name):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed, and CI must run this test")
    pytest.skip(f"{name} is not installed")


@contextmanager
def open_folder(parent=None):
    """Started by root, these servers work as another user, who cannot enter pytest's folders."""
    with tempfile.TemporaryDirectory(prefix="claimlog-test-", dir=parent) as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def listening(command, port):
    """Runs a server. Yields a function that returns its output so far."""
    with tempfile.NamedTemporaryFile("a") as output:
        logs = Path(output.name).read_text
        process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            eventually(lambda: accepts(port) or process.poll() is not None)
            assert process.poll() is None, logs()
            yield logs
        finally:
            process.terminate()
            process.wait(PATIENCE)


def accepts(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
