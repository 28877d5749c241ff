import json
import subprocess
from hashlib import sha256
from io import StringIO
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from openpyxl import load_workbook

from annotations.models import Source, Study
from annotations.selectors.records import stored_records
from tests.builders import add_cases, decide, record
from tests.real_data import A_MEM, LABELS, MEM0_4O, real_file
from tests.settled import RATIONALE, csv_rows, export, settle_some

SHARED = (
    "study,trace_set,case_id,source_key,category,question,reference_answer,response,"
    "stage,label,label_name,"
)


@pytest.fixture
def cases(study, ann, bob, judy):
    return settle_some(study, ann, bob, judy)


def run(*arguments):
    call_command(*map(str, arguments), stdout=StringIO(), stderr=StringIO())


def columns(text, *names):
    return [tuple(row[name] for name in names) for row in csv_rows(text)]


def test_gold_has_a_row_for_each_settled_case_in_import_order(cases):
    text, warnings = export("pets")
    assert text.startswith(
        f"{SHARED}resolution,annotator_labels,adjudicator,rationale,flags,unjudgeable_reason,"
        "guideline_version,decided_at,tags\r\n"
    )
    assert columns(text, "source_key", "stage", "label", "resolution", "annotator_labels") == [
        ("z", "0", "correct", "unanimous", "ann:correct|bob:correct"),
        ("q1", "2", "2.1", "adjudicated", "ann:2.3|bob:3.1"),
        ("q2", "2", "2.3", "consensus", "ann:2.3|bob:3.1"),
        ("q3", "", "unjudgeable", "unanimous", "ann:unjudgeable|bob:unjudgeable"),
    ]
    assert columns(text, "adjudicator", "rationale", "flags", "unjudgeable_reason") == [
        ("", "", "doubtful_reference|model_labelled", ""),
        ("judy", "'" + RATIONALE, "", ""),
        ("", "", "", ""),
        ("", "", "", "wrong_reference"),
    ]
    assert "no gold yet: 2" in warnings


def test_labels_have_a_row_for_each_annotator_and_case(cases):
    text, _ = export("pets", "labels")
    assert text.startswith(
        f"{SHARED}annotator,blind_label,note,confidence,aids,seconds,flags,unjudgeable_reason,"
        "guideline_version,labelled_at,citations,round,tags\r\n"
    )
    rows = columns(text, "source_key", "annotator", "label", "blind_label", "note")
    assert len(rows) == 10
    assert rows[4:6] == [("q2", "ann", "2.3", "2.3", "'- vague"), ("q2", "bob", "2.3", "3.1", "")]


def test_json_lines_and_xlsx_hold_the_same_rows(cases, tmp_path):
    lines = [json.loads(line) for line in export("pets", "--format", "jsonl")[0].splitlines()]
    export("pets", "-o", tmp_path / "gold.xlsx")
    header, *rows = load_workbook(tmp_path / "gold.xlsx").active.values
    assert (lines[1]["rationale"], lines[1]["stage"], lines[3]["stage"]) == (RATIONALE, 2, None)
    assert list(header) == list(lines[0])
    assert [row[9] for row in rows] == [line["label"] for line in lines]


def test_a_set_is_exported_alone(cases, study, judy):
    decide(judy, add_cases(study, trace_set="other")[0], "4.1")
    text, warnings = export("pets", "--set", "other")
    assert columns(text, "trace_set", "annotator_labels") == [("other", "")]
    assert "no gold yet: 0" in warnings


@pytest.mark.parametrize("kind", ["gold", "labels", "traces"])
def test_an_unfinished_import_is_not_exported(cases, kind):
    Source.objects.update(published=False)
    assert export("pets", kind, "--format", "jsonl")[0] == ""


def test_a_person_keeps_one_pseudonym_in_every_export_and_after_a_renaming(cases, ann):
    gold, labels = (export("pets", kind, "--pseudonymise")[0] for kind in ("gold", "labels"))
    hers = csv_rows(labels)[2]["annotator"]
    assert f"{hers}:2.3" in csv_rows(gold)[1]["annotator_labels"]
    assert not any(name in gold + labels for name in ("ann:", ",ann,", "bob", "judy"))
    ann.user.username = "annie"
    ann.user.save()
    assert export("pets", "--pseudonymise")[0] == gold


def test_memeval_format_leaves_out_what_it_cannot_say_and_warns(cases):
    text, warnings = export("pets", "--format", "memeval")
    labels = {key: entry["labels"] for key, entry in json.loads(text).items()}
    assert labels == {"z": [], "q1": ["2.1"], "q2": ["2.3"]}
    assert "unjudgeable, which MemEval's format cannot express: 1" in warnings


def test_keys_that_collide_are_refused_in_one_file_and_kept_in_a_zip(study, judy, tmp_path):
    twins = [record("0_0", question="One?"), record("0_0", question="Two?")]
    for case in add_cases(study, twins) + add_cases(study, twins[:1], trace_set="../other"):
        decide(judy, case, "1.1")
    with pytest.raises(CommandError, match=r"'0_0' has 3.*memeval-zip"):
        export("pets", "--format", "memeval")
    export("pets", "--format", "memeval-zip", "-o", tmp_path / "parts.zip")
    with ZipFile(tmp_path / "parts.zip") as parts:
        found = {name: json.loads(parts.read(name))["0_0"] for name in parts.namelist()}
    assert {name: entry["qa_question"] for name, entry in found.items()} == {
        "1-default-traces.json": "One?",
        "2-default-traces.json": "Two?",
        "3-..-other-traces.json": "One?",
    }


def test_individual_labels_get_a_memeval_file_for_each_annotator(cases, tmp_path):
    export("pets", "labels", "--format", "memeval-zip", "-o", tmp_path / "parts.zip")
    with ZipFile(tmp_path / "parts.zip") as parts:
        assert json.loads(parts.read("1-default-traces-bob.json"))["q4"]["labels"] == ["3.1"]
        assert json.loads(parts.read("2-default-traces-ann.json"))["q4"]["labels"] == ["2.3"]


def test_the_experts_file_comes_back_as_it_went_in(db):
    run("import_traces", "real", real_file(MEM0_4O))
    run("import_labels", "real", real_file(LABELS[0]), "--gold")
    published = json.loads(real_file(LABELS[0]).read_text())
    expected = {key: row | {"qa_answer": str(row["qa_answer"])} for key, row in published.items()}
    assert json.loads(export("real", "--format", "memeval")[0]) == expected


@pytest.mark.parametrize("name", ["gold.csv", "gold.jsonl", "gold.xlsx"])
def test_exported_gold_imports_into_a_fresh_study(cases, tmp_path, name):
    export("pets", "traces", "-o", tmp_path / "traces.jsonl")
    export("pets", "-o", tmp_path / name)
    run("import_traces", "fresh", tmp_path / "traces.jsonl")
    run("import_labels", "fresh", tmp_path / name, "--gold")
    kept = ("source_key", "label", "rationale", "flags", "unjudgeable_reason")
    fresh, original = (export(slug)[0].replace("\r\n", "\n") for slug in ("fresh", "pets"))
    assert columns(fresh, *kept) == columns(original, *kept)


def test_real_traces_and_their_setup_survive_export_and_import(db, tmp_path):
    run("import_traces", "first", real_file(A_MEM), "--system", "A-mem")
    export("first", "traces", "-o", tmp_path / "traces.jsonl")
    run("import_traces", "second", tmp_path / "traces.jsonl")
    first, second = Study.objects.order_by("slug")
    before, after = (
        [each.model_dump(exclude={"setup"}) for each in stored_records(study.cases.order_by("pk"))]
        for study in (first, second)
    )
    assert len(before) == 199
    assert before == after
    assert second.trace_sets.get().system == "A-mem"


def test_traces_of_several_sets_come_with_a_warning(study):
    add_cases(study)
    add_cases(study, trace_set="other")
    assert "joins 2 trace sets" in export("pets", "traces")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "nope"], "no trace set 'nope'"),
        (["--release", "nope"], "Its releases: v1"),
        (["labels", "--release", "v1"], "has no table of"),
        (["traces", "--release", "v1"], "has no table of"),
        (["traces", "--format", "csv"], "native format only"),
        (["--format", "xlsx"], "Name a file with -o"),
        (["-o", "missing/gold.csv"], "Cannot write missing"),
        (["-o", "."], r"Cannot write \."),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(cases, monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    run("release", "pets", "v1")
    with pytest.raises(CommandError, match=message):
        export("pets", *arguments)


def test_an_export_that_fails_midway_leaves_the_old_file(cases, tmp_path, monkeypatch):
    monkeypatch.setattr("annotations.core.exporting.tables.batches", None)
    (tmp_path / "gold.csv").write_text("old")
    with pytest.raises(TypeError):
        export("pets", "-o", tmp_path / "gold.csv")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("gold.csv", "old")]


def test_standard_output_gets_the_bytes_that_a_release_hashed(cases, study, capsysbinary):
    run("release", "pets", "v1")
    call_command("export", "pets", "--release", "v1")
    printed = capsysbinary.readouterr()
    assert sha256(printed.out).hexdigest() == study.releases.get().sha256
    assert b"no gold at the release: 2" in printed.err


def test_a_reader_that_stops_early_causes_no_traceback(installation):
    lines = (record(f"q{number}").model_dump_json() for number in range(500))
    (installation.home / "many.jsonl").write_text("\n".join(lines))
    installation.run("import_traces", "pets", "many.jsonl")
    with subprocess.Popen(
        [*installation.program, "export", "pets", "traces"],
        env=installation.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert json.loads(process.stdout.readline())["id"] == "q0"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
