"""The embedded web server."""

import re
import signal
import socket
from collections.abc import Callable
from contextlib import closing
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import parse_cookie
from waitress.adjustments import Adjustments
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher

from annotations.core.errors import Refused
from annotations.models.credentials import ApiToken, secret_digest
from annotations.tasks import local_worker

WRITING_THREADS = 4
LABELLING = re.compile(r"/(?:label|next|label/c[0-9a-f]+)/$")
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


class Dispatcher(ThreadedTaskDispatcher):
    """Keeps requests that wait for the database's write lock out of the way of reads.

    Writes queue for a few threads. A GET gets a thread at once, since some of those write too.
    Labels queue for a single thread: several would spend a sixth of their time on taking turns.
    """

    def __init__(self) -> None:
        super().__init__()
        self.writes = ThreadedTaskDispatcher()
        self.writes.set_thread_count(WRITING_THREADS)
        self.labels = ThreadedTaskDispatcher()
        self.labels.set_thread_count(1)

    def add_task(self, task: Any) -> None:
        request = task.requests[0]
        if getattr(request, "command", None) not in SAFE_METHODS:
            is_label = LABELLING.search(getattr(request, "path", ""))
            (self.labels if is_label else self.writes).add_task(task)
            return
        super().add_task(task)
        with self.lock:
            busy, threads = self.active_count + len(self.queue), len(self.threads)
        if busy > threads:
            self.set_thread_count(busy)

    def shutdown(self, cancel_pending: bool = True, timeout: int = 5) -> bool:
        self.labels.shutdown(cancel_pending, timeout)
        self.writes.shutdown(cancel_pending, timeout)
        return super().shutdown(cancel_pending, timeout)


class RefusedBody(OverflowableBuffer):
    """Counts a body, and drops whatever makes it too large. Our middleware then answers 413."""

    def __init__(self, *, keep: int) -> None:
        super().__init__(overflow=Adjustments.inbuf_overflow)
        self.keep, self.length = keep, 0

    def append(self, s: bytes) -> None:
        self.length += len(s)
        if self.length <= self.keep:
            super().append(s)

    def __len__(self) -> int:
        return self.length


class Parser(HTTPRequestParser):
    """Waitress stores a whole body before Django sees it, so strangers could fill the disk."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        may_be_large = self.chunked or self.content_length > limit
        if self.body_rcv is not None and may_be_large and not self._is_signed_in_upload():
            self.body_rcv.buf = RefusedBody(keep=limit if self.chunked else 0)

    def _is_signed_in_upload(self) -> bool:
        if not self.headers.get("CONTENT_TYPE", "").lower().startswith("multipart/form-data"):
            return False
        token = self.headers.get("AUTHORIZATION", "").rpartition(" ")[2]
        key = parse_cookie(self.headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
        with closing(connection):
            known = ApiToken.objects.filter(digest=secret_digest(token), user__is_active=True)
            return known.exists() or SESSION_KEY in SessionStore(key)


class Channel(HTTPChannel):
    parser_class = Parser


def serve(*, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted, with a worker in this process unless Redis is configured."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise Refused(f"Cannot listen on {host}:{port}: {error}. Try another --port.") from None
    name = f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS += [name, socket.gethostname()]
    server: Any = create_server(
        get_wsgi_application(),
        sockets=[listener],
        _dispatcher=Dispatcher(),
        connection_limit=500,
        max_request_body_size=settings.MAX_UPLOAD_BYTES,
        # Our middleware decides whom to trust, by one rule for this server and for gunicorn.
        clear_untrusted_proxy_headers=False,
    )
    server.channel_class = Channel
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with local_worker():
        on_ready(f"http://{name}:{listener.getsockname()[1]}/")
        server.run()
