"""Writes this version's folder, from the demo. Run it once for each release:

python -m tests.released.freeze 0.1
"""

import lzma
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.installation import Installation

FOLDER = Path(__file__).parent
EXPORTS = {
    "gold.csv": ("demo", "gold"),
    "labels.csv": ("demo", "labels"),
    "verdicts.csv": ("demo", "verdicts"),
    "history.csv": ("demo", "history"),
    "release.csv": ("demo", "--release", "v1"),
    "release.zip": ("demo", "--release", "v1"),
    "traces.jsonl": ("demo", "traces", "--set", "fact-store"),
}
BUILD = """
from django.contrib.auth.models import User
from memeval_site.demo.building import prepare_demo
from tests.released.surface import documented, surface
prepare_demo()
User.objects.update(password="!")
print(*documented(sorted(surface())), sep="\\n")
"""


def freeze(target):
    target.mkdir()
    with TemporaryDirectory() as home:
        installation = Installation(Path(home))
        installation.environment.pop("DATABASE_URL", None)
        surface = installation.run("shell", "--no-imports", "--command", BUILD).stdout
        (target / "surface.txt").write_text(surface, encoding="utf-8")
        installation.run("release", "demo", "v1")
        installation.run("backup", target / "backup.zip")
        for name, arguments in EXPORTS.items():
            installation.run("export", *arguments, "-o", target / name)
        with closing(sqlite3.connect(Path(home, "memeval.sqlite3"))) as database:
            database.executescript("PRAGMA journal_mode=DELETE; VACUUM")
            (target / "memeval.sqlite3.xz").write_bytes(lzma.compress(database.serialize()))


if __name__ == "__main__":
    freeze(FOLDER.resolve() / sys.argv[1])
