"""No command replaces a file of data with a report."""

import sqlite3
from contextlib import closing

import pytest
from django.core.management import CommandError

from tests.builders import add_cases, record
from tests.diagnostics.reports import printed


@pytest.fixture
def traces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.jsonl", "b.jsonl"):
        (tmp_path / name).write_text(record().model_dump_json())
    return tmp_path / "a.jsonl"


@pytest.mark.parametrize(
    "command", ["diagnose b.jsonl", "compare b.jsonl b.jsonl", "report pets"], ids=str
)
def test_a_page_replaces_only_a_page(study, traces, command):
    add_cases(study)
    with pytest.raises(CommandError, match=r"would overwrite a\.jsonl, which is not an HTML page"):
        printed(*command.split(), "--html", "a.jsonl")
    assert traces.read_text() == record().model_dump_json()

    page = traces.with_name("page.html")
    page.write_text("<!doctype html>Last week")
    printed(*command.split(), "--html", page)
    assert "Last week" not in page.read_text()


@pytest.mark.django_db(transaction=True)
def test_an_export_replaces_neither_a_database_nor_a_backup(study, tmp_path):
    database, backup = tmp_path / "work.db", tmp_path / "backup.zip"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("create table labels (outcome)")
    printed("backup", backup)
    for path in (database, backup):
        before = path.read_bytes()
        with pytest.raises(CommandError, match="is a database or a backup"):
            printed("export", "pets", "-o", path)
        assert path.read_bytes() == before
