import re
import sqlite3
from contextlib import closing

import pytest
from django.db.migrations import RunPython, RunSQL, SeparateDatabaseAndState
from django.db.migrations.loader import MigrationLoader

from memeval_site.operations.database import OWN_APPS
from tests.installation import Installation


def schema(installation):
    """The clauses of each table and index, in any order."""
    with closing(sqlite3.connect(installation.home / "memeval.sqlite3")) as database:
        statements = database.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL")
        return {
            name: set(re.split(r', (?=CONSTRAINT|"\w+" )', sql.partition("(")[2][:-1]))
            for name, sql in statements
        }


def test_a_first_start_makes_a_private_file_with_the_tables_of_the_migrations(tmp_path):
    first_start, migrated = Installation(tmp_path / "first"), Installation(tmp_path / "migrated")
    first_start.run("clearsessions")
    migrated.run("migrate")
    assert "annotations_label" in schema(migrated)
    assert schema(first_start) == schema(migrated)
    for each in (first_start, migrated):
        assert (each.home / "memeval.sqlite3").stat().st_mode & 0o777 == 0o600


def test_a_first_start_skips_no_step_that_an_empty_database_needs():
    by_hand = {
        (key, operation.elidable)
        for key, migration in MigrationLoader(None).disk_migrations.items()
        for operation in migration.operations
        if key[0] in OWN_APPS
        and isinstance(operation, RunPython | RunSQL | SeparateDatabaseAndState)
    }
    assert (("annotations", "0009_count_label_patterns"), True) in by_hand
    assert [key for key, elidable in by_hand if not elidable] == []


def test_an_upgrade_copies_the_embedded_database_and_shuts_the_old_version_out(
    tmp_path, later_version
):
    installation = Installation(tmp_path / "home")
    installation.run("add_user", "ann")
    assert not (installation.home / "copies").exists()
    present = dict(installation.environment)
    installation.environment |= later_version
    said = installation.run("migrate").stderr

    [copy] = (installation.home / "copies").iterdir()
    assert str(copy) in said
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("SELECT username FROM auth_user").fetchall() == [("ann",)]
        assert ("9001_shout",) not in database.execute("SELECT name FROM django_migrations")
    installation.environment = present
    assert "from a newer version" in installation.run("add_user", "bob", status=1).stderr


def test_a_damaged_database_gets_a_message(tmp_path):
    (tmp_path / "memeval.sqlite3").write_text("not a database" * 100)
    assert (
        "The database cannot be used"
        in Installation(tmp_path).run("clearsessions", status=1).stderr
    )


@pytest.mark.parametrize("asking", [(), ("help",), ("--help",), ("-h",)])
def test_help_leads_with_our_commands_and_makes_no_database(tmp_path, asking):
    lines = Installation(tmp_path).run(*asking).stdout.splitlines()
    names = [line.split()[0] for line in lines if line.startswith("  ")]
    assert (names[:2], "restore" in names, "runserver" in names) == (
        ["demo", "diagnose"],
        True,
        False,
    )
    assert not (tmp_path / "memeval.sqlite3").exists()


def test_the_version_is_ours_and_not_djangos(tmp_path):
    assert Installation(tmp_path).run("--version").stdout.startswith("MemEval Workbench")
