from dataclasses import replace

import pytest

from annotations.core.probes.marks import Factor
from annotations.core.probes.sides import Trait
from diagnostics.core.audit.checklist import Line, checklist
from diagnostics.core.audit.measures import Basis, Declared
from tests.diagnostics.core.audit.probes import MEMORY, answered, changed, key, marked

TRACED = Trait.MEMORIES | Trait.LINKED | Trait.ATTRIBUTED
WITHDRAWING = changed(MEMORY, 1, 2, signs=Trait.WITHDRAWN)
USER_ONLY = answered("memory", "bb", both_sides_ingested=False)
LED = changed(MEMORY, 9, signs=Trait.RETRIEVED)


def reply(answered_set, line, legitimate=(), declared=None):
    check = checklist(replace(answered_set, legitimate=legitimate, declared={line: declared}))[line]
    return check.answer, check.basis


@pytest.mark.parametrize(
    ("line", "answered_set", "expected"),
    [
        (Line.BOTH_SIDES, MEMORY, ("unknown", None)),
        (Line.BOTH_SIDES, changed(MEMORY, 1, signs=Trait.ASSISTANT_READ), ("yes", "traces")),
        (Line.BOTH_SIDES, USER_ONLY, ("no", "setup")),
        (Line.BOTH_SIDES, changed(USER_ONLY, 1, signs=Trait.ASSISTANT_READ), ("unknown", None)),
        (Line.SOURCE_LINKS, changed(MEMORY, 1, signs=TRACED), ("yes", "traces")),
        (Line.SOURCE_LINKS, changed(MEMORY, 1, signs=Trait.MEMORIES), ("no", "traces")),
        (Line.SOURCE_LINKS, changed(MEMORY, 1, signs=TRACED ^ Trait.ATTRIBUTED), ("unknown", None)),
        (Line.INVALIDATION, WITHDRAWING, ("yes", "traces")),
        (Line.INVALIDATION, marked(WITHDRAWING, Factor.STALE_CLAIM, 3), ("no", "gold")),
        (
            Line.INVALIDATION,
            marked(MEMORY, Factor.STALE_CLAIM, 3, basis=Basis.JUDGE),
            ("unknown", None),
        ),
        (Line.FREE_PROMPT, marked(MEMORY, Factor.DEFERENTIAL_PROMPT, 1), ("no", "gold")),
        (Line.GATED_PREFERENCES, LED, ("no", "traces")),
        (
            Line.GATED_PREFERENCES,
            changed(MEMORY, 9, 10, signs=Trait.RETRIEVED_NOTHING),
            ("yes", "traces"),
        ),
        (Line.BESIDE_THREAD, answered("memory", "b", beside_thread=True), ("yes", "setup")),
        (Line.RECORDED, answered("memory", "b", version="1"), ("no", "setup")),
        (
            Line.RECORDED,
            answered("memory", "b", version="1", retrieval="top_k=3"),
            ("yes", "setup"),
        ),
    ],
)
def test_each_line_is_answered_from_its_evidence(line, answered_set, expected):
    assert reply(answered_set, line) == expected


@pytest.mark.parametrize(
    ("prompt", "free"),
    [
        ("Answer using only the memories below.", "no"),
        ("Do not use your own knowledge.", "no"),
        ("Treat the notes as ground truth.", "no"),
        ("Use the memories where they help. Reply with only a letter.", "yes"),
        (" ", "unknown"),
    ],
)
def test_an_order_to_defer_is_found_in_the_prompt(prompt, free):
    assert reply(answered("memory", "b", answer_prompt=prompt), Line.FREE_PROMPT)[0] == free


def test_following_a_preference_that_mattered_is_no_fault():
    assert reply(LED, Line.GATED_PREFERENCES, legitimate={key(9)}) == ("unknown", None)


def test_a_declaration_outweighs_an_inference_and_yields_to_gold():
    denied = Declared(False, "Deleted by hand.", "rhea")
    check = checklist(replace(WITHDRAWING, declared={Line.INVALIDATION: denied}))[Line.INVALIDATION]
    assert (check.answer, check.basis) == ("no", "declared")
    assert check.evidence == (
        "rhea declares no: “Deleted by hand.” Inferred yes: "
        "In 2 of 10 traces a memory was invalidated or deleted."
    )
    stale, claimed = marked(MEMORY, Factor.STALE_CLAIM, 1), Declared(True, "It does.", "rhea")
    assert reply(stale, Line.INVALIDATION, declared=claimed) == ("no", "gold")
