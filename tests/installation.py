"""The product as its users run it: separate processes on one MEMEVAL_HOME."""

import os
import re
import subprocess
import sys

from tests.real_data import ROOT
from tests.servers import wait_until

MANAGE = (sys.executable, ROOT / "manage.py")
PASSWORD = "a long test password"
QUICK_SETTINGS = """
from memeval_site.settings import *
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
"""


class Installation:
    def __init__(self, home, *, program=MANAGE, **environment):
        self.home = home
        self.program = program
        self.environment = {**os.environ, "MEMEVAL_HOME": str(home), **environment}
        for name in ("DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE"):
            self.environment.pop(name, None)
        self.processes = []
        home.mkdir(exist_ok=True)

    def hash_quickly(self):
        """For tests that make many accounts: the real hasher is slow on purpose."""
        (self.home / "quick.py").write_text(QUICK_SETTINGS)
        self.environment |= {"PYTHONPATH": str(self.home), "DJANGO_SETTINGS_MODULE": "quick"}

    def run(self, *arguments, status=0, stdin=""):
        """Run a command to its end, and insist on its exit status."""
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environment,
            cwd=self.home,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, *arguments, program=None, cwd=None):
        """Start a command in the background. Its output goes to the file `process.log`."""
        log = self.home / f"process-{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*(program or self.program), *map(str, arguments)],
                env=self.environment,
                cwd=cwd or self.home,
                stdout=output,
                stderr=output,
            )
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *arguments):
        """Start `serve`, or the given command. The process's `url` has no trailing slash."""
        process = self.start(*arguments or ("serve", "--port", 0))

        def address():
            assert process.poll() is None, process.log.read_text()
            return re.search(r"http://127\.0\.0\.1:\d+", process.log.read_text())

        process.url = wait_until(address).group()
        return process

    def worker(self):
        celery = (sys.executable, "-m", "celery", "-A", "memeval_site")
        return self.start("worker", "--pool", "threads", "-c", 8, program=celery, cwd=ROOT)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()
