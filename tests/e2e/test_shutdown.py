"""SIGTERM lets every turn in flight finish."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.store.cluster_server import Server
from tests.support.model_server import model_server
from tests.support.models import Held, as_server, openai_settings, plain_model
from tests.support.programs import accepts
from tests.support.serving import PATIENCE, environment_for, eventually, ok, serving_process

SLOW = "我开得很慢，还是撞了"
LEFT = "我走神了，就撞了"


def turns_completed(api):
    entries = [json.loads(line) for line in api.logs().splitlines()]
    return sorted(entry["session_id"] for entry in entries if entry["event"] == "turn_completed")


def stream(api, name, text):
    return api.stream("POST", "/chat?stream=true", json={"sessionId": name, "text": text})


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_drains_every_turn_and_then_stops_the_private_cluster(tmp_path, workers):
    left = Held("走神", plain_model)
    held = Held("慢", left)
    with model_server(as_server(held)) as model, ThreadPoolExecutor() as threads:
        environment = environment_for(None, data_dir=tmp_path, **openai_settings(model))
        with serving_process(environment, "--workers", str(workers)) as api:
            eventually(lambda: api.logs().count("Application startup complete") == workers)
            for name in ("json", "left", "sse"):
                api.session(name).say("你好")
            with stream(api, "left", LEFT):
                left.wait_for()
            plain = threads.submit(api.session("json").post, "/chat", text=SLOW)
            with stream(api, "sse", SLOW) as streamed:
                held.wait_for(2)
                api.process.terminate()
                eventually(lambda: api.logs().count("Shutting down") == workers)
                if workers == 1:
                    eventually(lambda: not accepts(api.port))
                held.release()
                assert "event: done" in list(streamed.iter_lines())
            ok(plain.result())
            # No connection is left to wait for, only the turn whose client went away.
            eventually(lambda: api.logs().count("Waiting for application shutdown") == workers)
            left.release()
            assert api.process.wait(PATIENCE) == 0
            assert turns_completed(api) == ["json", "json", "left", "left", "sse", "sse"]
    assert not Server(tmp_path / "postgres").is_running()
