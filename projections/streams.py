"""The names of streams and of runs."""

from datetime import date

SESSION_ID = r"^[A-Za-z0-9._:@-]{1,128}$"
SESSION = "session/"
ACCESS = "access/"
DRAFTS = "drafts/"
CUSTOMER = "customer/"
_RUN_SEPARATOR = "~"


def session_stream(session_id: str) -> str:
    return SESSION + session_id


def access_stream(session_id: str) -> str:
    """Who has seen a session's sealed content."""
    return ACCESS + session_id


def searches_of(day: date) -> str:
    """Stands for a session id in the access stream of that day's searches. No real id has a tilde."""
    return f"searches~{day}"


def drafts_stream(session_id: str) -> str:
    return DRAFTS + session_id


def id_of(stream: str) -> str:
    return stream.partition("/")[2]


def run_id(stream: str, run: str) -> str:
    """A run's public id. It names its stream, so a run is found without an index."""
    return stream.replace("/", _RUN_SEPARATOR, 1) + _RUN_SEPARATOR + run


def parse_run_id(public_id: str) -> tuple[str, str] | None:
    """The stream and the run."""
    parts = public_id.split(_RUN_SEPARATOR)
    return (f"{parts[0]}/{parts[1]}", parts[2]) if len(parts) == 3 else None
