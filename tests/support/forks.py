"""Runs `claimlog` in a process of its own, forked from one that has done the slow imports already."""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", "tests.support.warm", __name__])
_ENVIRONMENT = dict(os.environ)
_READ_LATE = ("AGENT_", "DATABASE_URL", "PYTEST_")


def start_claimlog(arguments, *, env, cwd, stdin, stdout, stderr):
    """The three streams are paths. Whatever a fork could not show gets a new interpreter."""
    env = dict(os.environ if env is None else env)
    # Python and the libraries read some variables as they start.
    if any(not name.startswith(_READ_LATE) for name, _ in env.items() ^ _ENVIRONMENT.items()):
        with Path(stdin).open() as given, Path(stdout).open("a") as output, Path(stderr).open("a") as errors:
            command = [sys.executable, "-m", "app", *arguments]
            return subprocess.Popen(command, env=env, cwd=cwd, stdin=given, stdout=output, stderr=errors)
    return _Fork(_CONTEXT.Process(target=_run, args=(arguments, env, cwd, stdin, stdout, stderr)))


class _Fork:
    """The part of `subprocess.Popen` that the tests use."""

    def __init__(self, process):
        process.start()
        self._process = process
        self.pid, self.terminate, self.kill = process.pid, process.terminate, process.kill

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("claimlog", timeout)
        return self.returncode


def _run(arguments, env, cwd, stdin, stdout, stderr):
    gc.freeze()  # a collection would copy all the memory that the fork shares
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    os.dup2(os.open(stdin, os.O_RDONLY), 0)
    os.dup2(os.open(stdout, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(os.open(stderr, os.O_WRONLY | os.O_APPEND), 2)
    sys.stdin, sys.argv = os.fdopen(0), ["claimlog", *arguments]
    runpy.run_module("app", run_name="__main__")
