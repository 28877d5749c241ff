import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.core.display.columns import fact_rows
from annotations.core.facts.dates import relative_dates
from annotations.core.facts.paths import FactPaths
from annotations.core.records import Expected
from annotations.core.trace import Event, Operation
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.tracer import trace_fault
from tests.annotations.core.facts.cases import DAY, LATER, case, hit, intact, memory, turn, update

NAMED = "Ines named her boat Petrel"
LAUNCHED = "Ines launched her boat last week"


def boat(response="I don't know.", question="What is Ines's boat named?", **changes):
    return intact(question, "Petrel", response, "I named my boat Petrel.", NAMED, **changes)


def launch(response, stored=LAUNCHED, **changes):
    question, reference = "When did Ines launch her boat?", "The week before 12 April 2024"
    return intact(question, reference, response, "I launched my boat last week.", stored, **changes)


def outcome(record):
    return trace_fault(record).outcome


def test_a_verdict_explains_itself_and_cites_its_entries():
    diagnosis = trace_fault(boat(memories=[memory(NAMED, update("Ines has a boat"))], retrieved=[]))
    assert diagnosis.reasoning == (
        "The response declines to answer. m1.1 held “Petrel”; an update dropped it, and m1.2 reads "
        "“Ines has a boat”."
    )
    assert diagnosis.citations == ("m1.1", "m1.2")


def test_a_correct_response_is_correct_whatever_the_trace():
    assert outcome(boat("Petrel", memories=[], retrieved=[])) == "correct"


def test_a_fact_that_was_retrieved_is_not_blamed_on_extraction():
    assert outcome(boat(memories=[])) == "4.1"


def test_losing_a_duplicate_is_no_fault():
    deleted = memory(NAMED, Event(operation=Operation.DELETE, text=NAMED))
    assert outcome(boat(memories=[deleted, memory("Her boat is Petrel")], retrieved=[])) == "3.1"


def test_the_earliest_failure_among_the_missed_parts_of_a_list_decides():
    def played(response):
        said = "I play oboe, chess and squash."
        memories = [memory("Plays oboe"), memory("Plays chess")]
        texts = ("What does Ines play?", "oboe, chess, squash", response, said, "Plays oboe")
        return outcome(intact(*texts, memories=memories))

    assert played("Poker") == "1.1"
    assert played("Squash") == "3.1"
    assert played("Squash and chess") == "4.1"


def test_a_fact_stored_of_the_wrong_person_is_incorrect():
    assert outcome(boat(memories=[memory("Oskar named his boat Petrel")], retrieved=[])) == "1.2"


def test_a_fact_that_only_a_photo_showed_is_missing():
    photo = turn("Look at her!", caption="a boat with Petrel on the bow")
    diagnosis = trace_fault(boat(evidence=[photo], memories=[memory("Has a boat")], retrieved=[]))
    assert (diagnosis.outcome, diagnosis.citations) == ("1.1", ("e1",))


class TestDates:
    @pytest.mark.parametrize(
        ("response", "stored", "expected"),
        [
            ("12 April 2024", LAUNCHED, "4.2"),
            ("5 April 2024", LAUNCHED, "4.3"),
            ("12 April 2024", "Ines launched her boat", "1.1"),
            ("March 2024", "Ines launched her boat last month", "1.2"),
            ("12 April 2024", "Ines recently launched her boat", "1.3"),
        ],
    )
    def test_it_tells_how_a_date_went_wrong(self, response, stored, expected):
        assert outcome(launch(response, stored)) == expected

    @pytest.mark.parametrize("later", [[], [update(LAUNCHED, timestamp=LATER)]])
    def test_a_moved_timestamp_weakens_a_relative_date(self, later):
        moved = {
            "memories": [memory(LAUNCHED, *later)],
            "retrieved": [hit(LAUNCHED, timestamp=LATER)],
        }
        diagnosis = trace_fault(launch("August 2024", **moved))
        assert diagnosis.outcome == "2.3"
        assert "timestamp" in diagnosis.reasoning

    def test_a_validity_range_dates_a_memory(self):
        dated = hit("Ines launched her boat", timestamp=LATER, valid_from="2024-04-11")
        record = launch("August 2024", retrieved=[dated])
        assert outcome(record.model_copy(update={"reference_answer": "11 April 2024"})) == "4.2"

    def test_it_says_when_the_response_agrees_with_the_dialogue_against_the_reference(self):
        said = "I launched my boat yesterday."
        record = intact("When was the launch?", "10 April 2024", "11 April 2024", said, said)
        diagnosis = trace_fault(record)
        assert "the reference may be off" in diagnosis.reasoning
        assert diagnosis.confidence < 0.5


class TestInvalidation:
    ENDED = memory(NAMED, Event(operation=Operation.INVALIDATE, text=NAMED, valid_to="2024-06-01"))

    @pytest.mark.parametrize("retrieved", [[], [hit(NAMED, valid_to="2024-06-01")]])
    def test_ending_a_fact_that_still_holds_is_a_deletion(self, retrieved):
        diagnosis = trace_fault(boat(memories=[self.ENDED], retrieved=retrieved))
        assert (diagnosis.outcome, diagnosis.citations) == ("2.2", ("m1.2",))

    def test_an_ended_memory_still_answers_a_question_about_the_past(self):
        question = "What was Ines's boat named at first?"
        assert outcome(boat(question=question, memories=[self.ENDED], retrieved=[])) == "3.1"

    def test_a_memory_holds_until_its_end(self):
        assert outcome(boat(memories=[self.ENDED], retrieved=[], question_date=DAY)) == "3.1"


class TestAnswersThatAreWorkedOut:
    BILLY, NANNY = "Ines bought a goat called Billy", "Ines was given a goat called Nanny"

    @pytest.mark.parametrize("has_text", [True, False])
    @pytest.mark.parametrize(
        ("stored", "recalled", "expected"), [(1, 1, "1.1"), (2, 1, "3.1"), (2, 2, "4.2")]
    )
    def test_a_count_needs_every_turn(self, stored, recalled, expected, has_text):
        said = ["I bought a goat, Billy.", "Look, we were given Nanny, a goat!"]
        memories = [memory(self.BILLY), memory(self.NANNY, source="t2")]
        record = case(
            "How many goats does Ines have?",
            "2",
            "One.",
            evidence=[
                turn(text if has_text else None, id=f"t{n}") for n, text in enumerate(said, 1)
            ],
            memories=memories[:stored],
            retrieved=[hit(self.BILLY), hit(self.NANNY)][:recalled],
        )
        assert outcome(record) == expected

    def test_a_wrong_inference_from_a_retrieved_hint_is_a_reasoning_error(self):
        texts = ("Would Ines enjoy a cruise?", "No", "Yes.", "Ferries make me seasick.")
        assert outcome(intact(*texts, "Gets seasick on ferries")) == "4.2"


class TestAbstention:
    CAT = "Ines's cat is named Miso"

    def cat(self, **parts):
        evidence = [turn("My cat is named Miso.", speaker="Oskar")]
        texts = ("What is Ines's cat named?", "", "Miso.")
        return case(*texts, expected=Expected.ABSTENTION, evidence=evidence, **parts)

    def test_answering_from_a_true_memory_is_a_reasoning_error(self):
        true = "Oskar's cat is named Miso"
        assert outcome(self.cat(memories=[memory(true)], retrieved=[hit(true)])) == "4.2"

    def test_a_false_memory_is_traced_to_where_it_went_wrong(self):
        assert outcome(self.cat(memories=[memory(self.CAT)], retrieved=[hit(self.CAT)])) == "1.2"
        turned = memory("Oskar's cat is named Miso", update(self.CAT))
        assert outcome(self.cat(memories=[turned], retrieved=[hit(self.CAT)])) == "2.1"

    @pytest.mark.parametrize("retrieved", [None, [hit(CAT)]])
    def test_it_does_not_guess_where_a_false_answer_came_from(self, retrieved):
        assert trace_fault(self.cat(retrieved=retrieved)).standing is Standing.UNDETERMINED


class TestWhatWasNotRecorded:
    UNREAD = turn("I named my boat Petrel.", extraction_recorded=False)

    @pytest.mark.parametrize(
        "parts",
        [
            {"evidence": None, "memories": None, "retrieved": None},
            {"memories": None, "retrieved": []},
            {"updates_recorded": False, "retrieved": []},
            {"retrieved": None},
            {"evidence": [UNREAD], "memories": [], "retrieved": []},
        ],
    )
    def test_it_does_not_guess(self, parts):
        diagnosis = trace_fault(boat(**parts))
        assert (diagnosis.standing, diagnosis.confidence) == (Standing.UNDETERMINED, None)
        assert "record" in diagnosis.reasoning

    @pytest.mark.parametrize(
        ("parts", "expected"),
        [
            ({"evidence": None, "memories": None}, "4.1"),
            ({"memories": [], "retrieved": None, "updates_recorded": False}, "1.1"),
            ({"evidence": [UNREAD], "retrieved": []}, "3.1"),
            ({"evidence": [turn(None)], "retrieved": []}, "3.1"),
        ],
    )
    def test_a_gap_elsewhere_does_not_stop_it(self, parts, expected):
        assert outcome(boat(**parts)) == expected


@pytest.mark.parametrize("said", ["I named my boat Petrel.", None])
def test_hundreds_of_other_memories_neither_hide_a_fact_nor_stand_in_for_it(said):
    texts = [f"Saw {n} gulls and a petrel" for n in range(400)]
    others = [memory(text, source="s9", timestamp=LATER) for text in texts]
    parts = {"evidence": [turn(said)], "retrieved": []}
    assert outcome(boat(memories=others, **parts)) == "1.1"
    diagnosis = trace_fault(boat(memories=[*others, memory(NAMED)], **parts))
    assert (diagnosis.outcome, diagnosis.citations[-1]) == ("3.1", "m401")


_PIECES = """Ines boat Petrel no yes Answer: ( ) " , ; . and 0 29 999 2024 February May last week
    years ago before between - when how many would ² ſ İ ﾞ 猫 something not mentioned"""
_TEXT = st.lists(st.sampled_from(_PIECES.split()) | st.text(max_size=3), max_size=9).map(" ".join)
_STAMP = st.sampled_from([DAY, "", "29 February 2024", "1900-01-01", "2099-12-31"])
_EVENT = st.builds(
    Event, operation=st.sampled_from(Operation), text=_TEXT, timestamp=_STAMP, valid_to=_STAMP
)
_CASE = st.builds(
    case,
    _TEXT.map("{}?".format),
    _TEXT,
    _TEXT,
    expected=st.sampled_from(Expected),
    evidence=st.none() | st.lists(st.builds(turn, st.none() | _TEXT, timestamp=_STAMP), max_size=2),
    memories=st.none() | st.lists(st.builds(memory, _TEXT, _EVENT, _EVENT), max_size=3),
    retrieved=st.none() | st.lists(st.builds(hit, _TEXT, timestamp=_STAMP), max_size=3),
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(_CASE)
def test_any_case_gets_a_verdict_with_real_citations_and_orderly_highlights(record):
    entries = record.trace.entries()
    assert set(trace_fault(record).citations) <= set(entries)
    for text in (record.response, *entries.values()):
        assert all(found.display for found in relative_dates(text, DAY))
        for path in fact_rows(FactPaths(record)):
            edges = [0, *(edge for span in path.fact.spans(text, DAY) for edge in span), len(text)]
            assert edges == sorted(edges)
