import sqlite3
from collections import Counter
from contextlib import closing

import psycopg
import pytest
from django.core.management import CommandError, call_command

from annotations.core.taxonomy import Outcome
from annotations.models import Case, Gold
from annotations.selectors.records import load_records
from tests import real_data
from tests.builders import record
from tests.real_data import real_file
from tests.servers import wait_until


def test_the_published_files_import_together(db, capsys):
    labels = list(map(real_file, real_data.LABELS))
    call_command("import_traces", "s", real_file(real_data.MEM0_4O))
    call_command("import_labels", "s", *labels, "--gold", "--create-cases")
    call_command("import_dialogues", "s", real_file(real_data.LOCOMO))
    assert "1,477 new, 1,278 of them on new cases" in capsys.readouterr().out
    traced = Case.objects.exclude(trace=None).exclude(category="adversarial")
    stages = Counter(Outcome(code).stage for code in traced.values_list("gold__outcome", flat=True))
    assert [stages[stage] for stage in range(5)] == [71, 46, 1, 4, 30]
    turns = [turn for each in load_records(list(traced)) for turn in each.trace.evidence or ()]
    assert any(turn.from_dataset for turn in turns)
    assert all(turn.text for turn in turns)


def test_the_published_labels_are_refused_on_another_models_traces(db):
    call_command("import_traces", "s", real_file(real_data.MEM0_41))
    with pytest.raises(CommandError, match="made for another system's responses"):
        call_command("import_labels", "s", real_file(real_data.LABELS[0]), "--gold")
    assert not Gold.objects.exists()


def test_a_files_text_cannot_steer_the_terminal(db, tmp_path):
    for said in ("Yes", "No"):
        (tmp_path / said).write_text(record("\x1b[2J", response=said).model_dump_json())
    with pytest.raises(CommandError, match="another response") as refusal:
        call_command("import_traces", "s", tmp_path / "Yes", tmp_path / "No")
    assert "\x1b" not in str(refusal.value)


def test_an_empty_file_argument_is_not_taken_for_the_current_folder(db):
    with pytest.raises(CommandError, match="name is empty"):
        call_command("import_traces", "s", "")


def count(installation, rows):
    url = installation.environment.get("DATABASE_URL")
    path = installation.home / "memeval.sqlite3"
    with closing(psycopg.connect(url) if url else sqlite3.connect(path, timeout=20)) as database:
        return database.execute(f"SELECT count(*) FROM annotations_{rows}").fetchone()[0]


def test_a_killed_import_shows_nothing_and_two_more_at_once_clear_it_up(installation, tmp_path):
    line = record("KEY").model_dump_json() + "\n"
    for name, cases in (("long", 30_000), ("short", 2_000)):
        (tmp_path / name).write_text("".join(line.replace("KEY", f"q{n}") for n in range(cases)))
    killed = installation.start("import_traces", "s", tmp_path / "long", "--set", "lost")
    wait_until(lambda: count(installation, "case"))
    killed.kill()
    killed.wait()
    visible = ("source WHERE published", "traceset WHERE published", "tally")
    assert [count(installation, rows) for rows in visible] == [0, 0, 0]

    rivals = [installation.start("import_traces", "s", tmp_path / "short") for _ in range(2)]
    assert [rival.wait(120) for rival in rivals] == [0, 0]
    assert sorted("2,000 new" in rival.log.read_text() for rival in rivals) == [False, True]
    tables = ("case", "storedtrace", "seat", "source", "traceset")
    assert [count(installation, rows) for rows in tables] == [2_000, 2_000, 4_000, 1, 1]
