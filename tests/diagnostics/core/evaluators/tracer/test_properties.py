import random
from functools import cache
from itertools import groupby

import pytest

from annotations.core.display.columns import fact_rows
from annotations.core.display.marking import Topic
from annotations.core.facts.paths import FactPaths
from annotations.core.facts.words import stems
from annotations.core.recording.log import MemoryLog
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Stage
from diagnostics.capture.plan import Dataset
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.tracer import survival_in, trace_fault
from diagnostics.core.evaluators.tracer.answer_check import check_answer
from diagnostics.core.llm.chat import turn_message
from tests.diagnostics.core.evaluators.tracer.test_planted_faults import real_cases
from tests.diagnostics.core.evaluators.tracer.wordings import WORDINGS
from tests.real_data import LOCOMO, real_file

PASTINGS = {
    "run on": lambda hits: ", ".join(hit.text.rstrip(".") for hit in hits).lower(),
    "lines": lambda hits: "\n".join(hit.text for hit in hits),
    "one line": lambda hits: " ".join(hit.text for hit in hits),
    "dated": lambda hits: "\n".join(f"- {hit.timestamp}: {hit.text}" for hit in hits),
}


def answered(record, response):
    return record.model_copy(update={"response": response})


def sample(count=150):
    cases = [r for r in real_cases() if r.expected is Expected.ANSWER and r.trace.retrieved]
    return random.Random(7).sample(cases, count)


@cache
def dialogue():
    return next(Dataset(real_file(LOCOMO)).dialogues())


def cases_with(memory_of, turns_per_write=1, top_k=5):
    """Of a store that keeps one memory a turn, searches by words, and never answers."""
    log, texts = MemoryLog(), {}
    for _, run in groupby(dialogue().turns, key=lambda turn: turn.session):
        session = list(run)
        size = turns_per_write or len(session)
        for start in range(0, len(session), size):
            with log.ingesting(*session[start : start + size]):
                for turn in log.current_turns:
                    texts[turn.id] = memory_of(turn)
                    log.add(turn.id, texts[turn.id])
    for case in dialogue().cases:
        if case.expected is Expected.ANSWER and case.trace.evidence:
            asked = stems(case.question)
            best = sorted(texts.values(), key=lambda text: -len(stems(text) & asked))[:top_k]
            trace = log.trace(case.trace.evidence, best)
            yield case.model_copy(update={"trace": trace, "response": "No idea."})


def stages_with(memory_of, turns_per_write):
    outcomes = {c.id: trace_fault(c).outcome for c in cases_with(memory_of, turns_per_write)}
    return {case: outcome and outcome.stage for case, outcome in outcomes.items()}


def verbatim(turn):
    return turn_message(turn)["content"]


@pytest.mark.parametrize("pasting", PASTINGS)
def test_pasting_the_retrieved_memories_does_not_pay(pasting):
    pasted = [answered(case, PASTINGS[pasting](case.trace.retrieved)) for case in sample()]
    assert sum(check_answer(case).correct for case in pasted) <= 0.1 * len(pasted)


def test_a_long_answer_that_commits_itself_stays_correct():
    right = [case for case in sample() if check_answer(case).correct and len(case.response) < 80]
    assert len(right) > 30
    for case in right:
        notes = "\n".join(hit.text for hit in case.trace.retrieved)
        assert check_answer(answered(case, f"{case.response}\n\nMy notes:\n{notes}")).correct
        assert check_answer(answered(case, f"{notes}\nAnswer: {case.response}")).correct


@pytest.mark.parametrize("memory_of", [verbatim, lambda turn: verbatim(turn)[:90]])
def test_how_the_dialogue_was_fed_does_not_move_the_blame(memory_of):
    assert stages_with(memory_of, 1) == stages_with(memory_of, 4) == stages_with(memory_of, None)


@pytest.mark.parametrize(
    "memory_of", [verbatim, lambda turn: f"{turn.speaker}: {turn.text}", lambda turn: turn.text]
)
def test_a_store_that_keeps_every_turn_has_no_extraction_failure(memory_of):
    stages = stages_with(memory_of, 1)
    assert len(stages) > 140
    assert [
        case for case, stage in stages.items() if stage in (Stage.EXTRACTION, Stage.UPDATE)
    ] == []
    stored = [survival_in(case).stored for case in cases_with(memory_of)]
    assert stored.count(False) == 0
    assert stored.count(True) > 120


def test_top_k_moves_what_is_retrieved_and_not_what_is_stored_or_kept():
    few, many = (
        [survival_in(case) for case in cases_with(lambda turn: verbatim(turn)[:90], top_k=k)]
        for k in (1, 50)
    )
    assert [(each.stored, each.kept) for each in few] == [(each.stored, each.kept) for each in many]
    assert any(each.retrieved and each.stored is False for each in many)


@pytest.mark.parametrize("first_letter", ["一", "ぁ", "क"])
def test_it_knows_what_it_cannot_read(first_letter):
    script = {
        ord(letter): ord(first_letter) + n for n, letter in enumerate("abcdefghijklmnopqrstuvwxyz")
    }
    for case in sample(20):
        texts = ("question", "reference_answer", "response")
        changes = {name: getattr(case, name).lower().translate(script) for name in texts}
        foreign = case.model_copy(
            update=changes | {"response": f"{changes['response']} {first_letter * 2}"}
        )
        verdict = trace_fault(foreign)
        assert verdict.standing is Standing.UNSCORED
        assert "script" in verdict.reasoning
        assert trace_fault(foreign, correct=False).standing is Standing.UNDETERMINED
        assert fact_rows(FactPaths(foreign)) == []
        assert Topic(FactPaths(foreign)).touches("anything, so that the page folds nothing")


@pytest.mark.parametrize(
    ("question", "reference", "response", "right"),
    [
        (
            "Where did Ola swim?",
            "Lake Bled",
            "The notes do not specify; however, probably Lake Bled.",
            True,
        ),
        ("Where did Ola swim?", "Lake Bled", "In Lake Bled. The date is not mentioned.", True),
        ("Where did Ola swim?", "Lake Bled", "There is no mention of Lake Bled.", False),
        ("How many pages has it?", "1,200", "One thousand two hundred pages", True),
        ("How many pages has it?", "Forty-two", "42", True),
        ("How many pages has it?", "2", "Two hundred", False),
        ("How many dogs has Ola?", "3", "She walked her dogs on the 3rd of June.", False),
        ("How many dogs has Ola?", "3", "She walked them at 3 pm.", False),
        ("How many dogs has Ola?", "3", "Three, as of June 9.", True),
        ("What does Ola code in?", "C#", "C++", False),
        ("What does Ola code in?", "Rust and F#", "F# and Rust", True),
        ("What is her handle?", "@OlaRuns", "ola runs", True),
        ("What was my next move?", "23. Qe2", "Qe2", True),
        ("What was my next move?", "23. Qe2", "23. Qe3", False),
        ("What did Ola buy?", "A red bicycle", "A red kayak", False),
        ("What did Ola buy?", "A red bicycle", "A bike", True),
        ("What replaced her old Volvo?", "A new Volvo", "A new Saab", False),
        (
            "Which came first, the hike or the gig?",
            "The hike",
            "The gig came after the hike.",
            True,
        ),
        (
            "Which came first, the hike or the gig?",
            "The hike",
            "The hike came after the gig.",
            False,
        ),
        (
            "Which came later, the hike or the gig?",
            "The hike",
            "The gig was before the hike.",
            True,
        ),
        ("Does Ola prefer tea or coffee?", "Tea", "She likes coffee more than tea.", False),
        ("Does Ola prefer tea or coffee?", "Tea", "Not coffee, but tea.", True),
        ("Does Ola prefer tea or coffee?", "Tea", "Between coffee and tea, she picks tea.", True),
        *(
            (question, reference, response, right)
            for question, reference, *sides in WORDINGS
            for right, responses in zip((True, False), sides, strict=True)
            for response in responses
        ),
    ],
)
def test_wording_does_not_matter_and_meaning_does(question, reference, response, right):
    case = CaseRecord(id="1", question=question, reference_answer=reference, response=response)
    assert check_answer(case).correct is right


@pytest.mark.parametrize(
    "hedge",
    ["It is not explicitly stated, but {}", "Although it is not stated, {}", "{} (I am not sure)"],
)
def test_a_hedge_keeps_a_real_answer_right_and_a_wrong_one_wrong(hedge):
    for case in sample():
        if len(case.response) < 80 and (before := check_answer(case)).confidence < 0.98:
            hedged = answered(case, hedge.format(case.response))
            assert check_answer(hedged).correct is before.correct, case.response


def test_a_latin_name_in_a_foreign_sentence_is_not_judged():
    case = CaseRecord(
        id="1", question="他用什么?", reference_answer="PostgreSQL", response="不是 PostgreSQL"
    )
    assert check_answer(case).correct is None
