"""A webhook endpoint on loopback, which checks each post with the packages that a real one would use."""

import json
import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.model_server import running
from tests.support.serving import eventually

SECRET = "whsec_" + b64encode(b"a webhook secret for tests only.").decode()


def receiver(answer=lambda item: 204, secret=SECRET):
    """`answer(item)` gives a status, a status with headers, or None to hang up."""
    return running(_Receiver(answer, secret))


class _Receiver(ThreadingHTTPServer):
    def __init__(self, answer, secret):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?token=hidden"
        self.answer = answer
        self.secret = secret
        self.posts = []
        """Every item that was properly signed, whatever the answer."""
        self.taken = []
        self.unsigned = 0
        self.stopping = threading.Event()

    def setting(self, name="core", **more):
        return {"name": name, "url": self.url, "secret": self.secret, **more}

    def wait_for(self, count):
        """The sessions of the items that it has taken."""
        eventually(lambda: len(self.taken) >= count)
        return [item["subject"] for item in self.taken]

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        headers = dict(self.headers)
        try:
            Webhook(server.secret).verify(body, headers)
        except WebhookVerificationError:
            server.unsigned += 1
            return self._answer(401)
        event, item = from_http_event(HTTPMessage(headers, body)), json.loads(body)
        assert (event.get_id(), event.get_data()) == (headers["webhook-id"], item["data"])
        server.posts.append(item)
        answer = server.answer(item)
        if answer is None:
            self.close_connection = True
            return None
        if answer in (200, 204):
            server.taken.append(item)
        return self._answer(*answer) if isinstance(answer, tuple) else self._answer(answer)

    def _answer(self, status, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": "0", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
