"""Prometheus metrics. Every label comes from a fixed set, and none from a client."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead

from projections.events.attempt import Attempt

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60)

REQUESTS = Histogram("claimlog_request_seconds", "HTTP requests", ["route", "status"], buckets=_SECONDS)
TURNS = Counter("claimlog_turns", "Closed turns: completed, or the code of their failure", ["outcome"])
TURNS_IN_FLIGHT = Gauge(
    "claimlog_turns_in_flight", "Runs that hold or await a lock", multiprocess_mode="livesum"
)
MOVES = Counter("claimlog_stage_moves", "Moves to a stage, hand-offs among them", ["stage", "reason"])
JOB_FAILURES = Counter("claimlog_job_failures", "Steps of background jobs that failed", ["job"])
_ATTEMPTS = Histogram("claimlog_model_call_seconds", "Model calls", ["purpose", "status"], buckets=_SECONDS)
_REPAIRS = Counter("claimlog_model_repairs", "Model calls that were repairs", ["purpose"])
_TOKENS = Counter("claimlog_model_tokens", "Tokens, as the model server counts them", ["kind"])


def count_attempts(attempts: Iterable[Attempt]) -> None:
    for attempt in attempts:
        _ATTEMPTS.labels(attempt.purpose, attempt.status).observe(attempt.ms / 1000)
        if attempt.repair:
            _REPAIRS.labels(attempt.purpose).inc()
        for kind, tokens in (("prompt", attempt.prompt_tokens), ("completion", attempt.completion_tokens)):
            if tokens:
                _TOKENS.labels(kind).inc(tokens)


def exposition() -> bytes:
    """Of all the server's workers, when it has several."""
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    _forget_dead_workers(Path(os.environ["PROMETHEUS_MULTIPROC_DIR"]))
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


def _forget_dead_workers(folder: Path) -> None:
    """uvicorn replaces a dead worker and tells no one, so its gauges would keep their last values."""
    for pid in {int(file.stem.rpartition("_")[2]) for file in folder.glob("gauge_live*.db")}:
        try:
            os.kill(pid, 0)
        except (ProcessLookupError, PermissionError):
            with suppress(FileNotFoundError):  # another worker came first
                mark_process_dead(pid)  # type: ignore[no-untyped-call]
