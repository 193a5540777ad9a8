"""A stretch of network on loopback, which a test can cut."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.support.model_server import running


@contextmanager
def link_to(path):
    """Carries TCP connections to a Unix socket."""
    with running(Link(path)) as link:
        yield link


class Link(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, path):
        super().__init__(("127.0.0.1", 0), _Carrier)
        self.path = str(path)
        self.port = self.server_address[1]
        self.is_whole = threading.Event()
        self.mend()

    def cut(self):
        """Neither end is told. What is sent meanwhile arrives after the mending, as TCP would resend it."""
        self.is_whole.clear()

    def mend(self):
        self.is_whole.set()

    def stop(self):
        self.mend()
        self.shutdown()
        self.server_close()


class _Carrier(BaseRequestHandler):
    def handle(self):
        link, near = self.server, self.request
        near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.is_whole.wait()
        with socket.socket(socket.AF_UNIX) as far, suppress(OSError):
            far.connect(link.path)
            back = threading.Thread(target=_carry, args=(far, near, link.is_whole), daemon=True)
            back.start()
            _carry(near, far, link.is_whole)
            back.join()


def _carry(source, target, is_open):
    with suppress(OSError):
        while data := source.recv(65536):
            is_open.wait()
            target.sendall(data)
    is_open.wait()
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
