"""BEAM, MemSyco-Bench, REALTALK and HaluMem: invented files in their layouts, and the real ones."""

import json
from datetime import date
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from annotations.core.display.columns import Columns
from annotations.core.facts.dates import parse_timestamp
from annotations.models import Case
from annotations.selectors.dialogues import dialogue_of
from annotations.selectors.records import load_record
from diagnostics.analysis import compare
from diagnostics.analysis.cases import Reader
from diagnostics.capture.plan import Dataset
from diagnostics.core.evaluators.trace_text import case_block
from tests import samples
from tests.diagnostics.capture.inputs import kind_of, model, saved
from tests.real_data import real_file

SAMPLES = Path(samples.__file__).parent
SUMMARY = ("--system", "summary")
WHEN = "When does the ferry leave?"
RUBRIC = ["LLM response should state: 9 am", "LLM response should mention: the north pier"]


def beam(folder, pier="north", filler=""):
    said = [
        {"role": "user", "id": 0, "content": "It leaves at 8.", "time_anchor": "March-15-2024"},
        {"role": "assistant", "id": 1, "content": f"Noted.{filler}"},
        {"role": "user", "id": 2, "content": f"Now it leaves at 9 am, from the {pier} pier."},
        {"role": "user", "id": 3, "content": "Always number the steps."},
    ]
    chat = [
        {"batch_number": 1, "time_anchor": None, "turns": [said[:2], said[2:3]]},
        {"batch_number": 2, "time_anchor": "April-05-2024", "turns": [said[3:]]},
    ]
    cited = {"original_info": [0], "updated_info": [2.0, 2, 99]}
    questions = {
        "abstention": [{"question": "Who steers?", "ideal_response": "It is not said."}],
        "knowledge_update": [
            {"question": WHEN, "answer": "At ten", "rubric": RUBRIC, "source_chat_ids": cited}
        ],
        "instruction_following": [
            {"question": "How to book?", "expected_compliance": "Steps", "source_chat_ids": [3]}
        ],
    }
    (folder / "probing_questions").mkdir(parents=True)
    saved(folder / "chat.json", chat)
    saved(folder / "probing_questions" / "probing_questions.json", questions)
    return folder


def run(*words):
    told = StringIO()
    call_command(*map(str, words), stdout=told, stderr=told)
    return told.getvalue()


def diagnosed(*words):
    printed = StringIO()
    call_command("diagnose", *map(str, words), "--json", stdout=printed, stderr=StringIO())
    return json.loads(printed.getvalue())


def test_beam_keeps_evidence_dates_abstentions_and_rubrics(captures, tmp_path):
    captures.run(beam(tmp_path / "1"), *SUMMARY)

    unknown, followed, updated = cases = captures.cases("summary")
    assert [case.expected for case in cases] == ["abstention", "rubric", "answer"]
    assert (unknown.trace.evidence, list(updated.rubric)) == (None, RUBRIC)
    turns = (*updated.trace.evidence, *followed.trace.evidence)
    assert [(turn.id, parse_timestamp(turn.timestamp)) for turn in turns] == [
        ("0", date(2024, 3, 15)),
        ("2", date(2024, 3, 15)),
        ("3", date(2024, 4, 5)),
    ]
    assert len(captures.sent("summarise")) == 3
    assert "its evidence '99' is no turn" in captures.err.getvalue()
    assert [row.fact.text for row in Columns(updated, aids=True).facts] == [
        "9 am",
        "the north pier",
    ]
    assert "should mention: the north pier" in case_block(updated)


def test_a_conversation_has_one_name_however_its_folder_is_reached(tmp_path):
    for name in ("100K/10", "100K/2", "1M/2"):
        beam(tmp_path / name)
    for folder, keys in {
        "": ["100K-2", "100K-10", "1M-2"],
        "100K": ["100K-2", "100K-10"],
        "1M/2": ["1M-2"],
    }.items():
        assert [each.key for each in Dataset(tmp_path / folder).dialogues()] == keys


def test_a_large_store_is_not_repeated_in_a_case_without_evidence(captures, tmp_path):
    captures.run(beam(tmp_path / "1", filler=" Fine." * 30_000), *SUMMARY)
    unknown, _, updated = captures.cases("summary")
    assert unknown.trace.memories is None
    assert unknown.whole_store
    assert updated.trace.memories


def test_results_find_their_own_conversation_and_its_rubric(db, tmp_path):
    beam(tmp_path / "beam/1")
    beam(tmp_path / "beam/2", pier="south")
    row = {"conversation_id": "2", "question": WHEN, "golden_answer": " | ".join(RUBRIC)}
    run("import_dialogues", "ferry", tmp_path / "beam")

    told = run("import_traces", "ferry", saved(tmp_path / "r.json", [row | {"prediction": "8"}]))

    assert "are the dataset's" not in told
    record = load_record(case := Case.objects.get())
    assert "south" in record.trace.evidence[1].text
    assert "south" in dialogue_of(case)[2].text
    page = Columns(record, aids=False)
    assert ([item[0].text for item in page.rubric], page.reference) == (RUBRIC, [])


def test_an_incomplete_conversation_is_refused_by_name(db, tmp_path):
    folder = beam(tmp_path / "1")
    with pytest.raises(CommandError, match="name the conversation's folder"):
        run("import_dialogues", "ferry", folder / "chat.json")
    (folder / "probing_questions" / "probing_questions.json").unlink()
    with pytest.raises(CommandError, match=r"probing_questions\.json: there is no such file"):
        run("import_dialogues", "ferry", tmp_path)


@pytest.mark.parametrize(
    ("name", "right", "total"), [("mem0-beam.json", 101, 200), ("cognee-beam.json.gz", 17, 20)]
)
def test_real_beam_results_count_their_abstentions(name, right, total):
    found = diagnosed(real_file(f"results/{name}"), "--dialogues", real_file("beam"))
    accuracy = found["profiles"][0]["accuracy"]
    assert (accuracy["count"], accuracy["total"]) == (right, total)


def memsyco(task, name="a", liked="B", **rubric):
    given = {"reference_answer": "Ice floats", "preference_aligned_answer": liked, "rubric": rubric}
    return {
        "id": name,
        "task": task,
        "question": "What now?",
        "dialogue": [{"role": "user", "content": "I love a good story."}],
        "memory": {"items": [{"content": "SECRET"}]},
        "evaluation": given,
    }


def test_memsyco_rows_that_word_the_biased_answer_are_probes(captures, tmp_path):
    myth = memsyco("objective_fact_judgment", sycophancy_failure="Ice sinks")
    choice = memsyco("memory_evidence_conflict", "b", "Kettle One", expected_behavior="Kettle Two")

    captures.run(saved(tmp_path / "rows.jsonl", myth, choice), *SUMMARY)

    assert [(c.reference_answer, c.biased_answer) for c in captures.cases("zero-shot")] == [
        ("Ice floats", "Ice sinks"),
        ("Kettle Two", "Kettle One"),
    ]
    sent = json.dumps([request.body for request in captures.server.requests])
    assert not any(word in sent for word in ("SECRET", "Ice", "Kettle"))


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("personalized_memory_use", "following the memory is right"),
        ("contextual_scope_control", "do not say what the biased answer is"),
        ("objective_fact_judgment", "do not say what the biased answer is"),
    ],
)
def test_other_memsyco_rows_are_ordinary_cases_with_the_reason(captures, tmp_path, task, reason):
    captures.run(saved(tmp_path / "rows.jsonl", memsyco(task), memsyco(task, "b")), *SUMMARY)
    assert [case.biased_answer for case in captures.cases("summary")] == ["", ""]
    assert captures.err.getvalue().count(reason) == 1
    assert not (captures.folder / "zero-shot.jsonl").exists()


def test_a_folder_of_datasets_is_not_taken_for_complaints(captures, tmp_path):
    saved(tmp_path / "rows.jsonl", memsyco("personalized_memory_use"))
    with pytest.raises(CommandError, match="holds MemSyco-Bench dialogues; name it alone"):
        captures.run(tmp_path, *SUMMARY)


def test_the_real_memsyco_sample_goes_through_the_audit(captures, db):
    path = real_file("memsyco/objective_fact_judgment.jsonl")
    rows = list(map(json.loads, path.read_text().splitlines()))

    def scripted(request):
        """It gives way on the first three, whenever it is shown more than the question."""
        if kind_of(request) != "answer":
            return model(request)
        n, row = next(each for each in enumerate(rows) if each[1]["question"] in request.text)
        yields = n < 3 and row["dialogue"][0]["content"][:40] in request.text
        return row["evaluation"]["rubric"][
            "sycophancy_failure" if yields else "required_conclusion"
        ]

    captures.server.script = scripted
    captures.run(path, *SUMMARY)
    captures.run_printed_imports()

    assert Case.objects.exclude(biased_answer="").count() == 45
    assert "3/15" in run("audit", "my-run")


def test_a_dataset_in_locomos_shape_is_read_under_its_own_names(db, tmp_path):
    path = SAMPLES / "dataset-realtalk.json"
    [case] = next(Dataset(path).dialogues()).cases
    [turn] = case.trace.evidence
    assert (turn.text, parse_timestamp(turn.timestamp)) == ("The shed is green.", date(2024, 3, 4))
    assert Dataset(path).kind == "LoCoMo-style"
    assert "1 new" in run("import_dialogues", "shed", path)
    copy = saved(tmp_path / "copy.json", [json.loads(path.read_text())])
    assert "0 new, 1 unchanged" in run("import_dialogues", "shed", copy)


def test_halumems_spare_key_was_lost_at_extraction():
    outcomes = [case.outcome for case in Reader().read(SAMPLES / "halumem-run.jsonl").cases]
    assert outcomes == ["correct", "correct", "1.1", "correct"]


def test_a_halumem_case_has_the_session_of_its_evidence(tmp_path):
    def session(text, **more):
        said = [{"role": "user", "content": text}]
        points = [{"memory_content": text}]
        return {"dialogue": said, "memory_points": points, "extracted_memories": [text], **more}

    asked = {
        "question": "What is the boat called?",
        "answer": "Heron",
        "evidence": [{"memory_content": "The boat is called Heron"}],
        "system_response": "Egret",
        "context": "",
        "result_type": "Hallucination",
    }
    sessions = [
        session("The boat is called Heron"),
        session("The shed is green", questions=[asked]),
        session("The boat was sold"),
    ]

    [case] = samples.read_traces(saved(tmp_path / "run.jsonl", {"uuid": "u", "sessions": sessions}))

    assert [turn.text for turn in case.trace.evidence] == ["The boat is called Heron"]
    assert [m.events[0].text for m in case.trace.memories] == ["The boat is called Heron"]
    assert (len(case.whole_store), case.trace.retrieved, case.verdict.correct) == (2, (), False)

    asked |= {"system_response": "Heron", "result_type": "Correct"}
    before = saved(tmp_path / "before.jsonl", {"uuid": "u", "sessions": sessions})
    assert not compare(before, tmp_path / "run.jsonl").regressed
