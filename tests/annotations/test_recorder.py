import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command

from annotations.core.facts.whole_memory import WholeMemory
from annotations.models import Case
from annotations.recorder import Hit, Recorder, Refused, Turn
from diagnostics.models import Verdict
from tests.diagnostics.runs import evaluate
from tests.manual import example
from tests.real_data import ROOT
from tests.samples import read_traces

ASKED = {"question": "Which breed?", "reference_answer": "Greyhound", "response": "A dog"}
DOG = Turn(id="t1", text="I adopted a greyhound.", timestamp="3 May 2023")
CITY = Turn(id="t2", text="We moved to Porto.", timestamp="9 June 2023")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "traces.jsonl"


@pytest.fixture
def dialogue(path):
    dialogue = Recorder(path, system="notebook").dialogue()
    with dialogue.ingesting(DOG):
        dialogue.add(1, "Has a greyhound")
    with dialogue.ingesting(CITY):
        dialogue.update(1, "Has a dog")
        dialogue.add(2, "Lives in Porto")
        dialogue.add(3, "Has moved")
    return dialogue


def cases(path):
    return list(read_traces(path))


@pytest.mark.django_db
def test_the_docs_example_runs_without_django_and_gets_the_diagnosis_that_they_promise(path):
    script = example("recording.md", "The recorder", "python")
    script += "import sys; assert 'django' not in sys.modules"
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "DJANGO_SETTINGS_MODULE": ""}
    subprocess.run([sys.executable, "-c", script], cwd=path.parent, env=environment, check=True)

    call_command("import_traces", "mine", path)
    evaluate(Case.objects.get().study)

    assert Case.objects.get().trace_set.retrieval == "top_k=1"
    assert Verdict.objects.get().outcome.startswith("2.")


def test_each_write_is_linked_to_the_turns_being_ingested_and_dated_by_them(path, dialogue):
    dialogue.delete(1)
    dialogue.answered("q1", **ASKED, evidence=["t1"])

    [memory] = cases(path)[0].trace.memories
    assert [(e.operation, e.text, e.source_turns, e.timestamp) for e in memory.events] == [
        ("add", "Has a greyhound", ("t1",), "3 May 2023"),
        ("update", "Has a dog", ("t2",), "9 June 2023"),
        ("delete", "Has a dog", (), ""),
    ]


def test_a_trace_keeps_what_came_from_the_evidence_was_retrieved_or_has_no_source(path, dialogue):
    dialogue.add("old", "Likes animals")
    dialogue.answered("q1", **ASKED, evidence=["t1"], retrieved=["Has moved", Hit(text="Other")])
    dialogue.answered("q2", **ASKED)

    known, unknown = (case.trace for case in cases(path))
    assert [memory.id for memory in known.memories] == ["1", "3", "old"]
    assert [(hit.rank, hit.memory_id) for hit in known.retrieved] == [(1, "3"), (2, None)]
    assert (len(unknown.memories), unknown.evidence, unknown.retrieved) == (4, None, None)


def test_a_fact_that_is_said_again_counts_as_extracted_from_the_later_turn(path, dialogue):
    with dialogue.ingesting(Turn(id="t3", text="As I said, I have a dog.")):
        dialogue.restate(1)
    dialogue.answered("q1", **ASKED, evidence=["t3"])

    assert [write.event.text for write in cases(path)[0].trace.initial_writes()] == ["Has a dog"]


@pytest.mark.parametrize(("retrieved", "memories"), [(["Has a dog"], None), (None, None), ([], ())])
def test_unseen_writes_are_not_recorded_rather_than_missing(path, retrieved, memories):
    dialogue = Recorder(path).dialogue()
    with dialogue.ingesting(DOG):
        pass
    dialogue.answered("q1", **ASKED, evidence=["t1"], retrieved=retrieved)

    trace = cases(path)[0].trace
    assert trace.memories == memories
    assert trace.evidence[0].extraction_recorded is (memories is not None)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda d: d.add(1, "Again"), "'1' was already added"),
        (lambda d: d.add(9, {"text": "x"}), "is a string, not a dict"),
        (lambda d: d.update(9, "New"), "No memory '9' was added"),
        (lambda d: d.ingesting([DOG]).__enter__(), r"write `\*turns`"),
        (lambda d: d.ingesting(Turn(id="t1", text="Else")).__enter__(), "Two different turns"),
        (lambda d: d.answered("q", **ASKED, evidence=["t9"]), "'t9' is no turn"),
        (lambda d: d.answered("q", **ASKED, evidence="t1"), "are lists"),
        (lambda d: d.answered("q", **ASKED, retrieved=[{"memory": "x"}]), "not a dict"),
        (lambda d: d.answered("q", **ASKED, catgory="x"), "field catgory: there is no such"),
        (lambda d: d.answered("q", **ASKED | {"response": None}), "field response: it is missing"),
    ],
)
def test_a_misuse_is_explained_and_writes_nothing(path, dialogue, misuse, message):
    with pytest.raises(Refused, match=message):
        misuse(dialogue)
    assert path.read_bytes() == b""


def test_a_file_is_continued_only_with_the_same_setup_and_new_ids(path, dialogue):
    dialogue.answered("q1", **ASKED)

    again = Recorder(path, system="notebook")
    assert ("q1" in again, "q2" in again) == (True, False)
    with pytest.raises(Refused, match="already holds a case 'q1'"):
        again.dialogue().answered("q1", **ASKED)
    with pytest.raises(Refused, match=r"other settings \(system 'notebook', not 'ledger'\)"):
        Recorder(path, system="ledger")


def test_a_line_cut_off_at_any_byte_is_dropped_and_a_whole_one_is_kept(path, dialogue):
    dialogue.answered("q1", **ASKED)
    first = path.read_bytes()
    dialogue.answered("é2", **ASKED, evidence=[Turn(id="t9")])
    both = path.read_bytes()

    for end in range(len(first), len(both)):
        path.write_bytes(both[:end])
        Recorder(path, system="notebook")
        assert path.read_bytes() == (both if end == len(both) - 1 else first)


def test_an_interrupted_write_is_taken_back(path, dialogue, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    dialogue.answered("q1", **ASKED)
    dialogue.add(4, "Rows")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", interrupt)
        with pytest.raises(KeyboardInterrupt):
            dialogue.answered("q2", **ASKED)
    dialogue.answered("q2", **ASKED)

    assert [(case.id, len(case.whole_store)) for case in cases(path)] == [("q1", 3), ("q2", 1)]


@pytest.mark.parametrize("content", ["my notes", 'a,b\n{"id":', json.dumps({"id": 1})])
def test_somebody_elses_file_is_left_as_it_is(path, content):
    path.write_text(content)
    with pytest.raises(Refused, match="line 1: this is not a native trace"):
        Recorder(path)
    assert path.read_text() == content


def test_any_text_from_any_thread_reads_back(path):
    recorder = Recorder(path)
    asked = ASKED | {"response": "one\ntwo\u2028 \0 \ud83d 犬"}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: recorder.dialogue().answered(n, **asked), range(20)))

    assert [case.response for case in cases(path)] == ["one\ntwo\u2028 \ufffd \ufffd 犬"] * 20


def test_the_whole_store_is_kept_once_for_a_dialogue(path, dialogue):
    for key in ("q1", "q2"):
        dialogue.answered(key, **ASKED, evidence=["t1"], retrieved=[])
    with dialogue.ingesting(CITY):
        dialogue.delete(3)
    dialogue.answered("q3", **ASKED, evidence=["t1"], retrieved=[])
    written = list(read_traces(path))
    assert [len(case.whole_store or ()) for case in written] == [3, 0, 1]
    assert {(case.dialogue_name, len(case.trace.memories)) for case in written} == {("q1", 1)}
    whole = WholeMemory(written)
    assert (whole.is_whole, [known.memory.deleted for known, _ in whole.search("moved")]) == (
        True,
        [True],
    )
