"""Installs each real memory system into an environment of its own, and runs its contract test.

python -m tests.systems [NAME ...]
"""

import os
import subprocess
import sys
import time

from tests.systems.environments import PACKAGES, build


def main():
    failed = False
    for name in sys.argv[1:] or PACKAGES:
        started = time.monotonic()
        build(name)
        command = [sys.executable, "-m", "pytest", "-q", "tests/systems/test_contract.py"]
        done = subprocess.run(
            command, env=os.environ | {"MEMORY_SYSTEM": name}, capture_output=True, text=True
        )
        if done.returncode:
            sys.stderr.write(done.stdout + done.stderr)
        failed |= bool(done.returncode)
        result = "FAILED" if done.returncode else "passed"
        sys.stdout.write(f"{name:<10}{result} in {time.monotonic() - started:.0f} s\n")
        sys.stdout.flush()
    sys.exit(failed)


if __name__ == "__main__":
    main()
