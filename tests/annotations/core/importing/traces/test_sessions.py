import pytest

from annotations.core.importing.files import limits
from annotations.core.importing.inputs import Notice
from annotations.core.importing.traces.memeval.chains import is_rewrite
from tests.annotations.core.importing.traces.examples import cases, chain, content, initial
from tests.samples import FOLDER, read_traces

LOCOMO = "sessions_locomo_mem0.json"
OPENCLAW = "sessions_locomo_openclaw.json"
LONGMEMEVAL = "sessions_longmemeval_mem0.json"


def test_a_history_is_rebuilt_across_sessions():
    dog = cases(LOCOMO)[0].trace.memories[0]
    assert [(e.operation, e.source_turns, e.timestamp[-10:]) for e in dog.events] == [
        ("add", ("D1:1",), "arch, 2024"),
        ("update", ("session_3",), "June, 2024"),
    ]


def test_the_evidence_sessions_memories_come_first():
    case = cases(LOCOMO)[2]
    ids = [memory.id for memory in case.trace.memories]
    assert ids == ["m-move", "m-job", "m-travel", "m-dog", "m-cello"]
    assert len(initial(case)) == 3


def test_joined_evidence_lines_become_turns(read):
    record = content(LOCOMO)["0"][0]
    del record["evidence_memory_traces"]
    record["person1"]["memories"][0]["evidence_sentence"] += "\nD1:2: Felix: Lovely!\nTruly."
    [case] = read({"0": [record]})
    assert [(t.id, t.speaker, t.session) for t in case.trace.evidence] == [
        ("D1:1", "Noor", "session_1"),
        ("D1:2", "Felix", "session_1"),
    ]
    assert case.trace.evidence[1].text == "Lovely!\nTruly."


def test_a_failed_conversation_is_reported_and_counts_as_one_failure():
    *_, case, notice = read_traces(FOLDER / LOCOMO)
    assert isinstance(notice, Notice)
    assert "whole of conversation conv-2" in notice.message
    assert "Rate limit reached" in case.error


def test_a_failure_at_the_start_does_not_hide_the_format(read):
    groups = content(LOCOMO)
    _, notice, case = read({"0": groups["1"], "1": groups["0"][:1]})
    assert (notice.place, case.id) == ("record 0_0", "1_0")


def test_longmemeval_evidence_is_the_answer_sessions_without_their_words():
    case = cases(LONGMEMEVAL)[0]
    assert [(turn.id, turn.text) for turn in case.trace.evidence] == [("s-bike", None)]
    assert initial(case) == ["Bought a green Brompton for commuting"]
    assert (case.question_id, case.question_date) == ("bike01", "2024/05/02 (Thu) 09:30")


def test_longmemeval_says_what_a_right_response_is():
    assert [case.expected for case in cases(LONGMEMEVAL)] == ["answer", "rubric", "abstention"]


def test_an_eventless_session_differs_from_one_that_is_missing(read):
    record = content(LONGMEMEVAL)["0"][0] | {"answer_session_ids": ["s-thanks", "s-lost"]}
    record["person1"]["memories"][1]["has_answer"] = False
    [case] = read({"0": [record]})
    recorded = {turn.id: turn.extraction_recorded for turn in case.trace.evidence}
    assert recorded == {"s-thanks": True, "s-lost": False}
    assert initial(case) == []


def test_openclaw_changes_are_chained_by_file():
    case = cases(OPENCLAW)[0]
    adopted, news = "- Adopted a greyhound called Biscuit", "\n- Moved from Leeds to Porto"
    news += "\n- Works at the aquarium"
    assert chain(case.trace.memories[0]) == [
        ("add", f"# Noor\n{adopted}"),
        ("update", f"# Noor\n{adopted}{news}"),
        ("update", f"# Noor\n- Has a dog called Biscuit{news}"),
    ]
    assert case.trace.retrieved[0].memory_id == case.trace.memories[0].id == "MEMORY.md"


@pytest.mark.parametrize(
    ("update", "rewritten"),
    [("- c", False), ("## Pets\n- c", False), ("# Noor\n- c", True), ("# N.\n- b\n- c", True)],
)
def test_a_rewritten_file_is_told_from_an_append(update, rewritten):
    assert is_rewrite("# Noor\n## Pets\n- a\n- b", update) is rewritten


@pytest.fixture
def long_file():
    record = content(OPENCLAW)["0"][0]
    record["person2"]["memories"] = []
    record["person1"]["memories"] = [
        {
            "evidence_sentence": "D10:1: Noor: Hello." if n == 10 else "",
            "update_chain": [
                {"event": "UPDATE" if n > 1 else "ADD", "file": "M.md", "memory": f"{n} " * 2500}
            ],
        }
        for n in range(1, 21)
    ]
    return {"0": [record]}


def test_appends_to_a_long_file_are_merged_around_the_evidence(read, long_file):
    [memory] = read(long_file)[0].trace.memories
    assert [len(event.source_turns) for event in memory.events] == [1, 8, 1, 10]
    assert memory.events[2].source_turns == ("D10:1",)
    assert set(memory.events[-1].text.split()) == {str(n) for n in range(1, 21)}


def test_a_file_is_not_rebuilt_past_the_record_limit(read, long_file, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 200_000)
    assert "with M.md rebuilt, the record is larger" in read(long_file)[0].cause
