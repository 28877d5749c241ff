import json
import re
import shlex
import subprocess
import sys

import pandas
import pytest
from django.core.management import CommandError

from annotations.core.records import CaseRecord
from diagnostics.analysis import Refused, diagnose
from diagnostics.analysis.cases import Reader
from diagnostics.analysis.results import findings_in
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope
from tests import real_data
from tests.builders import add_cases, record
from tests.diagnostics.reports import printed, report
from tests.diagnostics.runs import evaluate
from tests.installation import Installation
from tests.real_data import ROOT, real_file

EXAMPLE = ROOT / "docs/examples/traces.jsonl"


def figures(found):
    [profile] = found["profiles"]
    if profile["bottleneck"]:
        del profile["bottleneck"]["examples"]
    # A study adds the file's name to a dialogue that has only a number.
    profile["accuracy_by_dialogue"] = list(profile["accuracy_by_dialogue"].values())
    return found["gold"], found["run"] | {"by_set": None}, profile | {"trace_set": None}


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        (real_data.MEM0_4O, None),
        (real_data.A_MEM, None),
        ("results/mem0-scored.json", "default-harness"),
    ],
)
def test_it_gives_the_figures_of_a_studys_report(study, name, answers):
    traces, dialogues = real_file(name), real_file(real_data.LOCOMO)
    printed("import_dialogues", "pets", dialogues)
    printed("import_traces", "pets", traces)
    evaluate(study, answers_from=answers)

    found = json.loads(printed("diagnose", traces, "--dialogues", dialogues, "--json"))

    assert figures(found) == figures(report(study, "--run", "tracer"))
    assert any("harness's own judge" in each for each in found["caveats"]) == bool(answers)


def test_the_screen_shows_the_bottleneck_and_its_commands_run(db, tmp_path):
    path = tmp_path / "My traces.jsonl"
    path.write_text("\n".join(record(f"q{n}").model_dump_json() for n in range(8)))

    screen = printed("diagnose", path)

    assert "The leading bottleneck is update" in screen
    assert "stored 100.0%, kept 0.0%" in screen
    assert screen.count("said       I adopted a greyhound.") == 3
    assert "stored     not found; closest: Ann adopted a dog" in screen
    assert len(screen.splitlines()) < 42
    closing = screen.splitlines()[-1].partition("memeval ")[2]
    assert "8 new" in printed(*shlex.split(closing))


def test_the_command_touches_no_home_and_its_page_needs_nothing_else(tmp_path):
    installation = Installation(
        tmp_path, MEMEVAL_HOME=str(tmp_path / "home"), DATABASE_URL="nonsense"
    )
    hostile = record(question="<script>Which?</script>\x1b[2J")
    (tmp_path / "t.jsonl").write_text(hostile.model_dump_json())

    done = installation.run("diagnose", "t.jsonl", EXAMPLE, "--html", "page.html")

    page = (tmp_path / "page.html").read_text("utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["page.html", "t.jsonl"]
    assert ("\x1b" in done.stdout, "<script" in page) == (False, False)
    assert (
        page.count("Update chains</span>")
        == sum(r["label"] != "correct" for r in diagnose(EXAMPLE).rows) + 1
    )
    assert set(re.findall(r'(?:href|src)="([^#][^"]*)', page)) == {"data:,"}


def test_python_needs_no_settings_even_for_a_notebook(tmp_path):
    before, after = tmp_path / "before.jsonl", tmp_path / "after.jsonl"
    before.write_text(record().model_dump_json())
    found = {"retrieved": [{"text": "Ann adopted a greyhound"}]}
    after.write_text(record(response="A greyhound", trace=found).model_dump_json())
    script = f"""
from diagnostics.analysis import compare, diagnose
for result in (diagnose({str(EXAMPLE)!r}), compare({str(before)!r}, {str(after)!r})):
    assert "accuracy" in str(result).lower() and "&lt;table" in result._repr_html_()
from django.conf import settings
assert not settings.configured
"""
    subprocess.run([sys.executable, "-c", script], env={"PYTHONPATH": str(ROOT)}, check=True)


def test_records_give_rows_for_a_data_frame():
    frame = pandas.DataFrame(
        diagnose([record("a"), record("a"), record("b", response="A greyhound")]).rows
    )
    assert frame[["label", "stage", "kept"]].values.tolist() == [
        ["2.1", 2, False],
        ["correct", 0, False],
    ]


def test_bad_input_is_refused_with_its_place(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text(f"{record().model_dump_json()}\n{{broken\n")
    with pytest.raises(Refused, match=r"t\.jsonl: line 2"):
        diagnose(path)
    with pytest.raises(Refused, match="same key and question"):
        diagnose([record(), record(response="Else")])
    with pytest.raises(CommandError, match="would overwrite"):
        printed("diagnose", path, "--html", path)
    with pytest.raises(CommandError, match="cannot be written"):
        printed("diagnose", EXAMPLE, "--html", tmp_path / "none" / "page.html")


def test_the_examples_are_cases_that_show_what_was_said():
    screen = printed("diagnose", real_file(real_data.MEM0_4O))

    assert screen.count("\n  said ") == 3
    assert "(not recorded)" not in screen


def test_a_record_is_judged_as_it_would_be_in_a_file():
    asked = {"id": "1", "question": "Where?", "reference_answer": "", "response": "I don't know"}
    assert diagnose(CaseRecord(**asked, category="5")).rows[0]["label"] == "correct"
    with pytest.raises(Refused, match="not a dict"):
        diagnose([asked])


def test_the_next_steps_import_the_dialogues_first():
    dialogues = ROOT / "docs/examples/dialogue.json"
    screen = printed("diagnose", EXAMPLE, "--dialogues", dialogues)
    assert f"import_dialogues traces {dialogues} && memeval import_traces" in screen


def test_rows_carry_their_dialogue_from_files_and_from_a_study(study):
    asked = [record("a", dialogue_id="first"), record("b", dialogue_id="second"), record("c")]
    add_cases(study, asked)

    for findings in (findings_in({"set": Reader().read(asked)}), findings_of(ReportScope(study))):
        assert sorted(case.dialogue for case in findings.cases) == ["", "first", "second"]
