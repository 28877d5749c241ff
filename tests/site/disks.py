"""A disk that can be filled: a small tmpfs where mounting is allowed, or else a file-size limit."""

import errno
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


class Disk:
    def __init__(self, *, may_mount):
        self.folder = Path(tempfile.mkdtemp(prefix="memeval-disk-"))
        mount = ["mount", "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs", self.folder]
        may_mount = may_mount and os.geteuid() == 0 and shutil.which("mount")
        self.mounted = may_mount and not subprocess.run(mount, capture_output=True).returncode

    @contextmanager
    def full(self, writer, user=None):
        """No room for the process `writer`, which belongs to `user`, or for its children."""
        if not self.mounted:
            _limit_files(writer, user, "1")
            yield
            _limit_files(writer, user, "unlimited")
            return
        ballast = self.folder / "ballast"
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(65536))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        yield
        ballast.unlink()

    def remove(self):
        if self.mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)
        shutil.rmtree(self.folder)


def _limit_files(writer, user, size):
    if writer.poll() is not None:
        return
    # Even root may lack the right to limit another user's process, so that user does it.
    _set_limit(writer.pid, user, size)
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(writer.pid).children():
            _set_limit(child.pid, user, size)


def _set_limit(pid, user, size):
    command = ["prlimit", "--pid", str(pid), f"--fsize={size}:"]
    done = subprocess.run(command, user=user, cwd="/", capture_output=True, text=True)
    assert done.returncode == 0 or not psutil.pid_exists(pid), done.stderr
