"""What a released version offered still works, and what it stored still opens."""

import csv
import json
from io import StringIO

import pytest
from django.core.management import call_command

from annotations.models import Gold
from tests.released.freeze import EXPORTS, FOLDER
from tests.released.surface import surface

pytestmark = pytest.mark.parametrize(
    "version", sorted(path.parent for path in FOLDER.glob("*/surface.txt")), ids=lambda p: p.name
)
EXPORT = """
from django.core.management import call_command
for arguments in {!r}:
    call_command("export", *arguments)
"""


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def records(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def exports_as_released(installation, version, names):
    names = [name for name in names if (version / name).exists()]
    exports = [(*EXPORTS[name], "-o", name) for name in names]
    installation.run("shell", "--no-imports", "--command", EXPORT.format(exports))
    for name in names:
        then, now = version / name, installation.home / name
        if name.startswith("release"):
            assert now.read_bytes() == then.read_bytes()
        elif name.endswith(".csv"):
            # New columns may follow the released ones.
            assert [row[: len(rows(then)[0])] for row in rows(now)] == rows(then)
        else:
            assert records(now) == records(then)


def test_commands_routes_and_fields_are_only_ever_added(version):
    released = (version / "surface.txt").read_text(encoding="utf-8").splitlines()
    now = surface()
    limits = dict(line.rsplit(" ", 1) for line in now if " maxLength " in line)
    # A complaint may leave it out. Exports still always have it.
    for line in sorted(set(released) - now - {"native required reference_answer"}):
        # A length limit may rise.
        name, value = line.rsplit(" ", 1)
        assert name in limits, f"gone or changed: {line}"
        assert int(limits[name]) > int(value), line


def test_its_embedded_database_opens_whole(version, upgraded):
    exports_as_released(upgraded(version.name), version, EXPORTS)


def test_its_backup_restores(version, installation):
    installation.run("restore", version / "backup.zip")
    check = "from tests.patterns import assert_patterns_hold as check; assert check()"
    installation.run("shell", "--no-imports", "--command", check)
    exports_as_released(installation, version, ["labels.csv", "release.csv"])


def test_its_exports_import(version, db, tmp_path):
    header, *gold = rows(version / "gold.csv")
    own = [row for row in gold if row[header.index("trace_set")] == "fact-store"]
    with (labels := tmp_path / "gold.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *own])
    quiet = {"stdout": StringIO(), "stderr": StringIO()}
    call_command("import_traces", "again", version / "traces.jsonl", set="fact-store", **quiet)
    call_command("import_labels", "again", labels, gold=True, **quiet)
    outcomes = Gold.objects.order_by("case").values_list("outcome", flat=True)
    assert list(outcomes) == [row[header.index("label")] for row in own] != []
    # Releases have had an archive since 0.3.
    for archive in version.glob("release.zip"):
        call_command("import_release", "published", archive, **quiet)
        assert Gold.objects.filter(case__study__slug="published").count() == len(gold)
