"""No command replaces a file of data with a report."""

import sqlite3
from contextlib import closing

import pytest
from django.core.management import CommandError

from memeval_site.management.commands.export import KINDS
from tests.builders import add_cases, label, record
from tests.diagnostics.reports import printed
from tests.diagnostics.runs import evaluate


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
            printed("export", "pets", "--format", "csv", "-o", path)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("a.jsonl", "traces", "a study has imported"),
        ("labels.csv", "verdicts", "a study has imported"),
        ("other.jsonl", "gold", "traces or results"),
        ("results.csv", "gold", "traces or results"),
        ("results.csv", "traces", "traces or results"),
    ],
)
def test_an_export_replaces_no_input(study, traces, name, kind, cause):
    traces.with_name("labels.csv").write_text("source_key,label\nq1,2.3\n")
    traces.with_name("other.jsonl").write_text(record("q2").model_dump_json())
    traces.with_name("results.csv").write_text("question,gold,prediction\nWho?,Ann,Bob\n")
    printed("import_traces", "pets", traces)
    printed("import_labels", "pets", "labels.csv", "--gold")
    before = traces.with_name(name).read_bytes()
    with pytest.raises(CommandError, match=cause):
        printed("export", "pets", kind, "-o", name, "--format", "jsonl")
    assert traces.with_name(name).read_bytes() == before


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_an_export_replaces_an_earlier_one_or_other_text(study, ann, bob, tmp_path, suffix):
    [case] = add_cases(study)
    label(ann, case, "2.3"), label(bob, case, "2.3"), evaluate(study)
    path = tmp_path / f"out.{suffix}"
    path.write_text("Last week's notes")
    last = ["traces", "traces"] if suffix == "jsonl" else ["gold"]
    for kind in [*(each for each in KINDS if each != "traces"), *last]:
        printed("export", "pets", kind, "-o", path)
    assert b"Last week" not in path.read_bytes()
