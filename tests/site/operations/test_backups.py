import json
import threading
from hashlib import sha256
from io import StringIO
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission, User
from django.core.management import CommandError, call_command
from django.db import connection

from annotations.models import Label, Release
from memeval_site.demo.building import prepare_demo
from memeval_site.operations import backups
from tests.builders import add_cases, label, member
from tests.installation import Installation

pytestmark = pytest.mark.django_db(transaction=True)


def run(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=output)
    return output.getvalue()


def everything():
    """Every row, by the present models rather than by the backup's own idea of them."""
    return {
        model._meta.label: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label not in ("axes", "sessions")
    }


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, *, tables=(), vouch=True, **changes):
    files = members(path)
    manifest = json.loads(files["manifest.json"]) | changes
    for table in manifest["tables"]:
        if table["name"] in tables:
            files[f"tables/{table['name']}.jsonl"] = content = tables[table["name"]]
            if vouch:
                table.update(sha256=sha256(content).hexdigest(), rows=content.count(b"\n"))
    with ZipFile(path, "w") as archive:
        for name, content in (files | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


@pytest.fixture
def backup(ann, tmp_path):
    label(ann, add_cases(ann.study, 2)[0], "2.3", note='Vague: "dog" 🐕\n\u2028')
    path = tmp_path / "backup.zip"
    assert "cases: 2, labels: 1" in run("backup", path)
    return path


def test_every_row_survives_a_move_to_the_other_kind_of_database_and_back(
    backup, postgres, tmp_path
):
    prepare_demo()
    run("release", "demo", "v1")
    User.objects.get(username="ann").user_permissions.add(Permission.objects.first())
    before = everything()
    run("backup", backup)

    other = Installation(tmp_path / "other")
    if connection.vendor == "sqlite":
        other.environment["DATABASE_URL"] = postgres.url(postgres.create_database())
    other.run("restore", backup)
    other.run("add_user", "newcomer")
    other.run("backup", tmp_path / "back.zip")
    Label.objects.update(note="spoilt")
    run("restore", tmp_path / "back.zip", "--replace")

    User.objects.get(username="newcomer").delete()
    assert everything() == before
    assert before["diagnostics.Verdict"]
    assert User.objects.create_user("next").pk > max(row["id"] for row in before["auth.User"])
    assert bytes(Release.objects.get().gzipped_csv).startswith(b"\x1f\x8b")


def test_a_backup_is_of_one_moment_and_holds_nobody_up(backup, bob):
    def label_meanwhile():
        label(bob, bob.study.cases.first(), "2.3")
        connection.close()

    def before_reading_gold(execute, sql, *arguments):
        if 'FROM "annotations_gold"' in sql:
            thread = threading.Thread(target=label_meanwhile)
            thread.start()
            thread.join()
        return execute(sql, *arguments)

    with connection.execute_wrapper(before_reading_gold):
        assert "labels: 1" in run("backup", backup)
    assert (Label.objects.count(), members(backup)["tables/annotations_gold.jsonl"]) == (2, b"")


def test_a_backup_is_private_and_replaces_only_a_backup_and_only_when_whole(backup, monkeypatch):
    def fill_the_disk(row):
        raise OSError(28, "No space left on device")

    assert backup.stat().st_mode & 0o777 == 0o600
    before, thesis = backup.read_bytes(), backup.with_name("thesis.tex")
    thesis.write_text("Chapter 1")
    with pytest.raises(CommandError, match="is not a backup"):
        run("backup", thesis)
    monkeypatch.setattr(backups, "as_json", fill_the_disk)
    with pytest.raises(CommandError, match="No space left"):
        run("backup", backup)
    assert (backup.read_bytes(), set(backup.parent.iterdir())) == (before, {backup, thesis})


def test_an_empty_installation_does_not_replace_a_backup(backup, tmp_path):
    before = backup.read_bytes()
    said = Installation(tmp_path / "elsewhere").run("backup", backup, status=1).stderr
    assert ("MEMEVAL_HOME" in said, backup.read_bytes()) == (True, before)


@pytest.mark.parametrize("table", ["messages_sent", "annotations"])
def test_a_restore_leaves_the_tables_of_other_programs(backup, table):
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE {table} (id integer)")
        run("restore", backup, "--replace")
        assert table in connection.introspection.table_names(cursor)
        cursor.execute(f"DROP TABLE {table}")


def test_a_restore_that_is_refused_changes_nothing(backup, study):
    def refuses(message, *options):
        with pytest.raises(CommandError, match=message):
            run("restore", backup, *options)
        assert everything() == before
        backup.write_bytes(whole)

    member(study, "late", "annotator")
    before, whole = everything(), backup.read_bytes()
    refuses("already holds data")
    backup.write_bytes(whole[:-100])
    refuses("not a backup, or it is damaged", "--replace")
    backup.unlink()
    refuses("cannot be read", "--replace")
    rewrite(backup, tables={"annotations_label": b""}, vouch=False)
    refuses("annotations_label: the backup is damaged", "--replace")
    rewrite(backup, memeval_backup=2)
    refuses("newer version", "--replace")
    rewrite(backup, migrations=[["annotations", "9001_later"]])
    refuses("9001_later.*newer version", "--replace")
    rewrite(backup, tables={"auth_user": b""})
    refuses("refers to a missing one", "--replace")


def test_a_later_version_restores_through_the_recorded_state(backup, installation, later_version):
    installation.environment |= later_version
    installation.run("restore", backup)
    installation.run("backup", backup)
    assert b"WHICH BREED DID ANN ADOPT? (Q1)" in members(backup)["tables/annotations_case.jsonl"]
    with pytest.raises(CommandError, match="newer version"):
        run("restore", backup, "--replace")
