import json
from collections import Counter

import pytest

from tests import real_data
from tests.annotations.core.importing.traces.examples import cases, chain, content, initial
from tests.samples import read_traces

NOTHING = {"error": "No memory in that message"}
UNRECORDED = {"error": "Invalid number in evidence: 'D:1:2'"}


@pytest.fixture
def record():
    return content("classic_mem0.json")["0"][0]


def test_a_mem0_record_becomes_a_case():
    case = cases("classic_mem0.json")[0]
    assert (case.id, case.category, case.setup.system) == ("0_0", "single-hop", "mem0")
    assert case.trace.stores == ("Noor", "Felix")
    [turn] = case.trace.evidence
    assert (turn.speaker, turn.text[:9]) == ("Noor", "Big news:")
    [memory] = case.trace.memories
    assert chain(memory) == [
        ("add", "Noor adopted a greyhound called Biscuit"),
        ("update", "Noor has a dog called Biscuit who loves the beach"),
    ]
    assert [(e.source_turns, e.timestamp) for e in memory.events] == [
        ((turn.id,), turn.timestamp),
        ((), ""),
    ]
    assert [(hit.store, hit.rank, hit.score) for hit in case.trace.retrieved] == [
        ("Noor", 1, 0.74),
        ("Noor", 2, 0.61),
        ("Felix", 1, 0.52),
    ]


def test_a_turn_that_both_stores_read_is_shown_once(read, record):
    record["person2"]["memories"] = record["person1"]["memories"]
    [case] = read({"0": [record]})
    assert len(case.trace.evidence) == 1
    assert [memory.store for memory in case.trace.memories] == ["Noor", "Felix"]


def test_a_chain_that_two_entries_repeat_is_kept_once(read, record):
    [first] = record["person1"]["memories"]
    second = first | {
        "evidence_sentence": "Noor: [Image: a dog on sand] He loves it here.",
        "initial_results": first["update_chain"][1:],
    }
    record["person1"]["memories"].append(second)
    record["person2"]["memories"].append(NOTHING)
    [case] = read({"0": [record]})
    [memory] = case.trace.memories
    assert [event.source_turns for event in memory.events] == [("evidence-1",), ("evidence-2",)]
    turn = case.trace.evidence[1]
    assert (turn.caption, turn.text) == ("a dog on sand", "He loves it here.")


@pytest.mark.parametrize(
    ("entries", "recorded", "memories"),
    [
        ([NOTHING], [True], ()),
        ([UNRECORDED], [False], None),
        ([UNRECORDED, NOTHING], [False, True], ()),
    ],
)
def test_nothing_extracted_differs_from_not_recorded(read, record, entries, recorded, memories):
    record["person1"]["memories"] = record["person2"]["memories"] = entries
    [case] = read({"0": [record]})
    assert [turn.extraction_recorded for turn in case.trace.evidence] == recorded
    assert {turn.text for turn in case.trace.evidence} == {None}
    assert case.trace.memories == memories


def test_no_entries_mean_that_nothing_was_recorded(read, record):
    record["person1"]["memories"] = record["person2"]["memories"] = []
    [case] = read({"0": [record]})
    assert (case.trace.evidence, case.trace.memories) == (None, None)


def test_an_event_name_may_be_in_any_case(read, record):
    record["person1"]["memories"][0]["initial_results"][0]["event"] = " add"
    assert read({"0": [record]}) == cases("classic_mem0.json")[:1]


def test_an_unknown_event_is_refused(read, record):
    record["person1"]["memories"][0]["update_chain"][1]["event"] = "MERGE"
    [error] = read({"0": [record]})
    assert error.place == "record 0_0, field event"
    assert "'MERGE'" in error.cause


def test_an_adversarial_question_expects_abstention():
    mem0, a_mem = cases("classic_mem0.json")[-1], cases("classic_amem.json")[-1]
    assert (mem0.expected, mem0.reference_answer, mem0.trap_answer) == ("abstention", "", "")
    assert (a_mem.expected, a_mem.reference_answer) == ("abstention", "")
    assert a_mem.trap_answer == "Greyhound"


def test_a_mem_scores_become_one_ranking():
    hits = cases("classic_amem.json")[0].trace.retrieved
    assert [(hit.rank, hit.store, hit.score) for hit in hits] == [
        (1, "Felix", None),
        (2, "Noor", None),
        (3, "Felix", None),
    ]


def test_a_mem_is_known_by_its_scores_where_it_recorded_no_events(read):
    record = content("classic_amem.json")["0"][-1]
    record["person1"]["memories"] = []
    [case] = read({"0": [record]})
    assert (case.setup.system, case.trap_answer) == ("A-mem", "Greyhound")


def test_a_change_to_a_neighbour_is_not_in_the_notes_own_chain():
    case = cases("classic_amem.json")[1]
    note, neighbour = case.trace.memories
    assert [event.operation for event in note.events] == ["add", "link"]
    assert note.events[0].attributes["keywords"] == "Porto, aquarium"
    assert (neighbour.store, neighbour.events[0].operation) == ("", "update")
    assert initial(case) == [note.events[0].text]


def test_a_note_is_added_once_even_if_its_two_copies_differ_in_tags(read):
    record = content("classic_amem.json")["0"][0]
    record["person2"]["memories"][0]["initial_results"][0]["memory"]["tags"] = ["hobby"]
    [note] = read({"0": [record]})[0].trace.memories
    assert [event.source_turns for event in note.events] == [("evidence-1",)]


def test_an_envelope_needs_only_the_question_the_answer_and_the_response():
    traced, _, bare = cases("envelope.json")
    assert traced.trace == cases("classic_mem0.json")[0].trace
    assert (bare.id, bare.trace.memories, bare.trace.retrieved) == ("2", None, None)


@pytest.mark.parametrize("name", real_data.TRACES)
def test_the_published_files_lose_no_event_and_no_hit(name):
    path = real_data.real_file(name)
    records = [record for group in json.loads(path.read_bytes()).values() for record in group]

    def text(event):
        memory = event["memory"]
        return memory if isinstance(memory, str) else memory["content"]

    for record, case in zip(records, read_traces(path), strict=True):
        entries = record["person1"]["memories"] + record["person2"]["memories"]
        kept = Counter((write.memory.id, write.event.text) for write in case.trace.writes())
        given = [Counter((e["id"], text(e)) for e in x.get("update_chain", ())) for x in entries]
        assert all(events <= kept for events in given)
        assert kept <= sum(given, Counter())
        first = {text(event) for entry in entries for event in entry.get("initial_results", ())}
        assert set(initial(case)) == first
        hits = record["speaker_1_memories"] + record["speaker_2_memories"]
        assert sorted(h.text for h in case.trace.retrieved) == sorted(h["memory"] for h in hits)


@pytest.mark.parametrize("name", [real_data.MEM0_4O, real_data.A_MEM])
def test_the_two_adversarial_questions_that_locomo_answers_keep_their_answer(name):
    found = [c for c in read_traces(real_data.real_file(name)) if c.category == "adversarial"]
    assert Counter(case.expected for case in found) == {"abstention": 45, "answer": 2}
    assert all(bool(case.reference_answer) == (case.expected == "answer") for case in found)
