import json

import pytest
from django.core.management import CommandError, call_command

from annotations.models import Dialogue, DialogueSession
from annotations.selectors.dialogues import (
    dialogue_of,
    doubts_about,
    evidence_positions,
)
from annotations.selectors.records import load_record, load_records, stored_records
from tests.builders import MAY, add_cases, record

WORDS = ["Hello.", "I adopted a greyhound.", "Look at him!"]


@pytest.fixture
def attach(study, tmp_path):
    def import_dataset(*records):
        (tmp_path / "dataset.json").write_text(json.dumps(records))
        call_command("import_dialogues", "pets", tmp_path / "dataset.json")

    return import_dataset


def locomo(*evidence, key="s1", before=()):
    turns = [{"speaker": "Ann", "dia_id": f"D1:{n}", "text": t} for n, t in enumerate(WORDS, 1)]
    turns[2]["blip_caption"] = "a thin dog"
    conversation = {"session_1": turns, "session_1_date_time": MAY, "session_2_date_time": MAY}
    asked = [*before, {"question": "Which breed?", "evidence": evidence}]
    return {"sample_id": key, "conversation": conversation, "qa": asked}


def longmemeval(key, date):
    sessions = [[{"role": "user", "content": text}] for text in WORDS]
    return {
        "question_id": key,
        "question": "Which breed?",
        "answer": "A greyhound",
        "haystack_session_ids": ["x", "y", "z"],
        "haystack_dates": [date] * 3,
        "haystack_sessions": sessions,
        "answer_session_ids": ["y"],
    }


def case_with(study, *evidence, key="0_0", **fields):
    trace = {"evidence": evidence or None} | fields.pop("trace", {})
    return add_cases(study, [record(key, question="Which breed?", trace=trace, **fields)])[0]


def texts(case):
    return [turn.text for turn in load_record(case).trace.evidence]


def test_omitted_words_and_captions_are_filled_in_place(study, attach):
    case = case_with(study, {"id": "a", "text": WORDS[1]}, {"id": "b"})
    assert (dialogue_of(case), evidence_positions(case)) == (None, {})
    attach(locomo("D1:2", "D1:3"))
    said, shown = load_record(case).trace.evidence
    assert (said.id, said.from_dataset) == ("a", False)
    assert (shown.id, shown.text, shown.caption) == ("b", WORDS[2], "a thin dog")
    assert (shown.from_dataset, shown.extraction_recorded) == (True, True)
    assert [(turn.text, turn.timestamp) for turn in dialogue_of(case)] == [(w, MAY) for w in WORDS]
    assert evidence_positions(case) == {"e1": 1, "e2": 2}
    assert stored_records([case])[0].trace.evidence[1].text is None


def test_evidence_that_a_trace_lacks_goes_after_its_own(study, attach):
    attach(locomo("D1:2", "D1:3"))
    case = case_with(study, {"id": "a", "text": WORDS[2]})
    assert texts(case) == [WORDS[2], WORDS[1]]
    assert not load_record(case).trace.evidence[1].extraction_recorded


def test_added_evidence_counts_as_read_where_an_event_names_its_session(study, attach):
    attach(locomo("D1:2"))
    event = {"operation": "add", "text": "Has a dog", "source_turns": ["session_1"]}
    case = case_with(study, trace={"memories": [{"id": "m", "events": [event]}]})
    assert load_record(case).trace.evidence[0].extraction_recorded


@pytest.mark.parametrize(
    "cited",
    [["D1:2; D1:3"], ["D1:2 D1:3"], ["D:1:2", "D1:03"], ["D1:2", "D", "D9:9", "D1:3", "D1:3"]],
)
def test_malformed_evidence_ids_are_read(study, attach, cited):
    attach(locomo(*cited))
    assert texts(case_with(study)) == WORDS[1:]


def test_an_entry_for_an_id_that_names_no_turn_stays_empty(study, attach):
    attach(locomo("D", "D1:2"))
    assert texts(case_with(study, {"id": "a"}, {"id": "b"})) == [None, WORDS[1]]


def test_a_question_in_two_dialogues_is_told_by_position_and_never_guessed(study, attach):
    attach(locomo("D1:2"), locomo("D1:3", key="s2", before=[{"question": "Who?"}]))
    assert texts(case_with(study, key="0_1")) == [WORDS[2]]
    assert dialogue_of(case_with(study, key="unplaced")) is None


def test_shared_sessions_are_stored_once_and_keep_each_dialogues_dates(study, attach):
    attach(longmemeval("a1", "Monday"), longmemeval("a2", "Friday"))
    attach(longmemeval("a2", "Friday"))
    assert (Dialogue.objects.count(), DialogueSession.objects.count()) == (2, 3)
    case = case_with(study, {"id": "y", "session": "y"}, question_id="a2")
    assert {turn.timestamp for turn in dialogue_of(case)} == {"Friday"}
    assert (texts(case), evidence_positions(case)) == ([WORDS[1]], {"e1": 1})


def test_another_version_of_a_dialogue_refuses_the_file(attach):
    attach(locomo("D1:2"))
    with pytest.raises(CommandError, match="record s1: conflict"):
        attach(locomo("D1:2", key="s2"), locomo("D1:3"))
    assert Dialogue.objects.count() == 1


def test_a_doubt_is_credited_and_spares_the_same_words_asked_as_a_trap(study, attach):
    doubt = {
        "question_id": "locomo_0_qa0",
        "question": "Which breed?",
        "golden_answer": "A greyhound",
        "error_type": "ATTRIBUTION_ERROR",
        "correct_answer": "A whippet",
    }
    attach(doubt, doubt)
    [shown] = doubts_about(case_with(study))
    assert (shown.kind, shown.suggested_answer) == ("Attribution error", "A whippet")
    assert "locomo-audit" in shown.credit
    assert doubts_about(case_with(study, key="0_7", reference_answer="")) == []


def test_a_batch_of_records_takes_two_queries(study, attach, django_assert_num_queries):
    attach(locomo("D1:2"))
    cases = [case_with(study, key=f"{number}_0") for number in range(5)]
    with django_assert_num_queries(2):
        assert all(each.trace.evidence for each in load_records(cases))
