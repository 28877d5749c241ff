from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandParser

from annotations.management.base import WorkbenchCommand
from memeval_site.operations.server import serve


class Command(WorkbenchCommand):
    help = "Start the web server, with its own worker unless REDIS_URL is set."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        if not User.objects.exists():
            self.warn("Nobody can sign in yet. Run `memeval add_user NAME --admin`.")
        serve(host=host, port=port, on_ready=self.announce)

    def announce(self, url: str) -> None:
        self.stdout.write(f"MemEval Workbench is at {url} (Ctrl+C stops it)")
        for origin in settings.CSRF_TRUSTED_ORIGINS:
            self.stdout.write(f"Your team's address, from MEMEVAL_URL, is {origin}/")
        self.stdout.flush()
