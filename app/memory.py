"""The garbage collector's settings for a serving process."""

import gc


def collect_less_often() -> None:
    """With the defaults, a server would keep walking its modules and its turns in flight."""
    gc.freeze()
    gc.set_threshold(50_000)
