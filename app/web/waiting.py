"""How an open page learns that it is out of date."""

from typing import Annotated

from fastapi import Query, Response

Seconds = Annotated[float, Query(ge=0, le=25)]


def outdated(is_outdated: bool) -> Response:
    return Response(status_code=200 if is_outdated else 204)
