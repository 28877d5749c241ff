import os
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from django.db import connection

from annotations.core.errors import Refused
from annotations.management.base import WorkbenchCommand
from annotations.models import Role
from memeval_site.demo.building import prepare_demo
from memeval_site.operations.server import serve

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8000
THINGS_TO_TRY = {
    Role.ANNOTATOR: "label cases, and discuss those in dispute",
    Role.ADJUDICATOR: "decide disputes",
    Role.RESEARCHER: "export gold, and read Stage Match and the audit in the admin",
}


class Command(WorkbenchCommand):
    help = "Serve two invented studies on this machine, apart from your own data."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, help=f"default: {USUAL_PORT}, or else a free one")
        parser.add_argument("--no-browser", action="store_true", help="do not open a browser")

    def handle(self, *, port: int | None, no_browser: bool, **options: Any) -> None:
        # Only our entry point moves the demo into a folder of its own; django-admin does not.
        if settings.MEMEVAL_HOME.name != "demo" or connection.vendor != "sqlite":
            raise Refused("Start the demo with `memeval demo`, which keeps it out of your data.")
        passwords = prepare_demo()

        def on_ready(url: str) -> None:
            self._announce(url, passwords)
            if not no_browser and _has_screen():
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

        if port is None:
            with suppress(Refused):
                return serve(host=LOOPBACK, port=USUAL_PORT, on_ready=on_ready)
        return serve(host=LOOPBACK, port=port or 0, on_ready=on_ready)

    def _announce(self, url: str, passwords: dict[str, str]) -> None:
        lines = [
            f"The MemEval Workbench demo is at {url} (Ctrl+C stops it)",
            "",
            f"  {'Username':<13}{'Password':<18}Sign in to",
            *(f"  {role:<13}{passwords[role]:<18}{what}" for role, what in THINGS_TO_TRY.items()),
            "",
            "Its cases are invented, its labels model-labelled and its figures illustrative.",
            f"Your work is kept in {settings.MEMEVAL_HOME}. Delete that folder to start afresh.",
        ]
        self.stdout.write("\n".join(lines))
        self.stdout.flush()


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser on top of the sign-ins."""
    named = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    return named or sys.platform in ("darwin", "win32")
