"""Real PostgreSQL and Redis servers on free loopback ports."""

import atexit
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, *, seconds=60, ignoring=()):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except ignoring:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline + 1, f"still waiting after {seconds} s"
        time.sleep(0.05)


def program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


class Postgres:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.programs = Path(program("initdb", *debian)).resolve().parent
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="memeval-postgres-")
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        # A test that skips or fails before its clean-up must leave no server behind.
        atexit.register(self.remove)
        self.process = None
        options = ["-U", "memeval", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        assert self._launch("initdb", *options).wait() == 0
        self.start()

    def _launch(self, name, *arguments):
        return subprocess.Popen(
            [self.programs / name, "-D", self.folder, *arguments],
            user=self.user,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def start(self):
        self.process = self._launch("postgres", "-h", "127.0.0.1", "-p", str(self.port), "-k", "")
        wait_until(lambda: self.execute("SELECT 1"), ignoring=psycopg.OperationalError)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def remove(self):
        atexit.unregister(self.remove)
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://memeval@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            return connection.execute(statement).statusmessage

    def create_database(self, template="template1"):
        name = f"db_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name


class Redis:
    """It keeps nothing on disk, so it restarts empty."""

    def __init__(self):
        self.program = program("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([self.program, *options], stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            wait_until(client.ping, ignoring=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()
