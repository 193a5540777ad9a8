"""The names of streams and of runs."""

SESSION = "session/"
_RUN_SEPARATOR = "~"


def session_stream(session_id: str) -> str:
    return SESSION + session_id


def id_of(stream: str) -> str:
    return stream.partition("/")[2]


def run_id(stream: str, run: str) -> str:
    """A run's public id. It names its stream, so a run is found without an index, and it fits in a URL path."""
    return stream.replace("/", _RUN_SEPARATOR, 1) + _RUN_SEPARATOR + run
