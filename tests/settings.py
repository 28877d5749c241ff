"""The real settings, pointed away from anything that the developer's environment names."""

import atexit
import os
import shutil
import tempfile

POSTGRESQL = os.environ.get("MEMEVAL_TEST_DATABASE") == "postgresql"

for name in list(os.environ):
    if name in {"DATABASE_URL", "REDIS_URL"} or (
        name.startswith("MEMEVAL_") and "TEST" not in name
    ):
        del os.environ[name]
os.environ["MEMEVAL_HOME"] = home = tempfile.mkdtemp(prefix="memeval-test-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
# The tests start hundreds of processes, and each would compile the project afresh.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Playwright keeps an event loop in the main thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from memeval_site.settings import *  # noqa: E402, F403
from memeval_site.settings import DATABASES, MEMEVAL_HOME  # noqa: E402

if POSTGRESQL:
    # The `postgres` fixture starts the server and fills in its port.
    DATABASES["default"] = {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "postgres",
        "USER": "memeval",
        "HOST": "127.0.0.1",
    }
else:
    DATABASES["default"] |= {"CONN_MAX_AGE": 0, "TEST": {"NAME": MEMEVAL_HOME / "test.sqlite3"}}
    # This database need not outlive a crash. Those of real processes still wait for the disk.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test's client would first go through every static file.
WHITENOISE_AUTOREFRESH = True
