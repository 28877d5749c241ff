"""The embedded web server."""

import gc
import signal
import socket
from collections.abc import Callable

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from annotations.core.errors import Refused
from annotations.worker import local_worker

THREADS = 4


def serve(*, host: str, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted, with a worker in this process unless Redis is configured."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise Refused(f"Cannot listen on {host}:{port}: {error}. Try another --port.") from None
    name = f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS += [name, socket.gethostname()]
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        max_request_body_size=settings.MAX_UPLOAD_BYTES,
        # Our middleware decides whom to trust, by one rule for this server and for gunicorn.
        clear_untrusted_proxy_headers=False,
    )
    # A request makes thousands of short-lived objects, and the default looks at them every 700.
    gc.set_threshold(20_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with local_worker():
        on_ready(f"http://{name}:{listener.getsockname()[1]}/")
        server.run()
