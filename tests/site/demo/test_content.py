import pytest

from annotations.core.records import LOCOMO_CATEGORIES, Expected
from annotations.core.taxonomy import Outcome
from annotations.core.trace import Operation
from tests.site.demo.files import intended_outcomes, records_by_set


@pytest.fixture(scope="module")
def content():
    return records_by_set()


@pytest.fixture(scope="module")
def records(content):
    return {f"{name}/{each.id}": each for name, own in content.items() for each in own}


def test_two_systems_answer_the_same_twenty_questions(content):
    facts, notes = ([record.question for record in own] for own in content.values())
    assert facts == notes
    assert len(set(facts)) == 20


def test_every_outcome_and_category_has_a_case(records):
    assert intended_outcomes().keys() == records.keys()
    assert set(intended_outcomes().values()) == set(Outcome)
    assert {record.category for record in records.values()} == set(LOCOMO_CATEGORIES.values())


def test_an_adversarial_question_expects_abstention(records):
    record = records["linked-notes/allotment_8"]
    assert (record.expected, record.trap_answer) == (Expected.ABSTENTION, "Folio")


def test_each_set_says_that_it_is_invented(records):
    for record in records.values():
        assert "Invented" in record.setup.system
        assert "says nothing about" in record.setup.version


def test_the_systems_write_in_their_own_styles(content):
    operations = {
        name: {write.event.operation for record in own for write in record.trace.writes()}
        for name, own in content.items()
    }
    assert operations == {
        "fact-store": {Operation.ADD, Operation.UPDATE, Operation.DELETE},
        "linked-notes": {Operation.ADD, Operation.UPDATE, Operation.LINK},
    }
    for record in content["linked-notes"]:
        assert {hit.score for hit in record.trace.retrieved} == {None}
        for write in record.trace.writes():
            assert write.event.attributes.keys() >= {"keywords", "tags", "context"}


def test_each_store_returns_six_to_ten_hits_in_order_of_score(records):
    for name, record in records.items():
        for store in record.trace.stores:
            scores = [hit.score or 0 for hit in record.trace.retrieved if hit.store == store]
            assert 6 <= len(scores) <= 10, name
            assert scores == sorted(scores, reverse=True), name


def test_no_deleted_memory_is_retrieved(records):
    memories = [memory for record in records.values() for memory in record.trace.memories]
    deleted = {memory.events[-1].text for memory in memories if memory.deleted}
    assert deleted
    assert deleted.isdisjoint(hit.text for each in records.values() for hit in each.trace.retrieved)


def test_only_new_words_move_a_timestamp(records):
    trace = records["fact-store/allotment_4"].trace
    chains = {memory.id: memory.events for memory in trace.memories}
    assert chains["tobias-swarm"][0].timestamp == "9:05 pm on 10 June, 2024"
    assert chains["tobias-swarm"][1].timestamp == "11:30 am on 18 August, 2024"
    stamps = {hit.text: hit.timestamp for hit in trace.retrieved}
    assert stamps[chains["tobias-swarm"][-1].text] == "11:30 am on 18 August, 2024"
    assert stamps[chains["ines-bees"][-1].text] == "8:15 am on 25 April, 2024"


def test_a_photo_that_nobody_read_leaves_an_empty_extraction(records):
    trace = records["fact-store/dumplings_0"].trace
    assert "Overdue Dumplings" in trace.evidence[0].caption
    assert trace.memories == ()
