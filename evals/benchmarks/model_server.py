"""Serves the benchmark's model as chat completions on loopback. It shares the cores, so it is bare."""

import json
import sys

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from evals.benchmarks.model import PatternModel

_MODEL = PatternModel(0)


async def _complete(scope: Scope, receive: Receive, send: Send) -> None:
    request = json.loads(await Request(scope, receive).body())
    completion = await _MODEL.complete(request["messages"], schema=request.get("response_format"))
    message = {"role": "assistant", "content": completion.text}
    answer = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": completion.prompt_tokens,
            "completion_tokens": completion.completion_tokens,
        },
    }
    await JSONResponse(answer)(scope, receive, send)


if __name__ == "__main__":
    uvicorn.run(
        _complete, port=int(sys.argv[1]), lifespan="off", log_config=None, access_log=False, ws="none"
    )
