"""The small JSON object that a client may attach to a write."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator

from projections.text import storable

MOST_BYTES = 2048


def _checked(metadata: dict[str, Any]) -> dict[str, Any]:
    try:
        # Without escapes, so that half a surrogate pair shows and can be replaced.
        text = storable(json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":")))
    except ValueError:
        raise ValueError("JSON has no NaN and no infinity") from None
    if len(text.encode()) > MOST_BYTES:
        raise ValueError(f"expected at most {MOST_BYTES} bytes of JSON")
    return dict(json.loads(text))


Metadata = Annotated[dict[str, Any], AfterValidator(_checked)]
