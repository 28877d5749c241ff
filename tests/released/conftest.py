import lzma
import shutil
from functools import cache

import pytest

from tests.installation import Installation
from tests.released.freeze import FOLDER


@pytest.fixture(scope="session")
def upgraded_home(tmp_path_factory):
    """A release's database after a first command. Each is upgraded once, since that is slow."""

    @cache
    def upgrade(version):
        home = tmp_path_factory.mktemp("upgraded")
        database = lzma.decompress((FOLDER / version / "memeval.sqlite3.xz").read_bytes())
        (home / "memeval.sqlite3").write_bytes(database)
        Installation(home).run("shell", "--no-imports", "--command", "pass")
        return home

    return upgrade


@pytest.fixture
def upgraded(upgraded_home, tmp_path):
    return lambda version: Installation(shutil.copytree(upgraded_home(version), tmp_path / "home"))
