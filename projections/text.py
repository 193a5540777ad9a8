"""Makes text from outside safe to encode and to store."""

import re

# PostgreSQL refuses NUL, and UTF-8 has no encoding for half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)
