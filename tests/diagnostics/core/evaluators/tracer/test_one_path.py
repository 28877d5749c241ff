"""The labelling page, fact survival and the verdict never contradict each other."""

import random

import pytest

from annotations.core.display.columns import Columns
from annotations.core.facts.paths import FactPaths
from annotations.core.records import Expected
from annotations.core.taxonomy import Stage
from annotations.core.trace import Event, Operation
from diagnostics.core.evaluators.tracer import survival_in, trace_fault
from tests.annotations.core.facts.cases import DAY, LATER, case, hit, memory, turn, update
from tests.diagnostics.core.evaluators.tracer.test_planted_faults import real_cases

STORIES = [
    ("What does Ines play?", "oboe", "I play the oboe.", "Ines plays the oboe"),
    ("What did Ines buy?", "a red racing kayak", "I bought a red kayak.", "Bought a red kayak"),
    ("Why did Ines get shoes?", "running", "Oskar, these are for running!", "Got running shoes"),
    ("When did Ines move?", "11 April 2024", "I moved yesterday.", "Ines moved yesterday"),
    ("When did Ines move?", "10 April 2024", "It was yesterday.", "Ines moved yesterday"),
    ("What does Ines grow?", "figs, kale", "I grow figs and kale.", "Ines grows figs"),
]
SHOWN_AS = {"yes": True, "not-recorded": None, "no": False, "partly": False, "elsewhere": False}


def invented(chance):
    question, reference, said, noted = chance.choice(STORIES)
    texts = [said, noted, "Ines likes tea", noted.replace("Ines", "Oskar")]

    def some_memory():
        text, source = chance.choice(texts), chance.choice(["t1", "t1", "t9"])
        later = [update(chance.choice(texts)), Event(operation=Operation.DELETE, text=text)]
        timestamp = DAY if source == "t1" else LATER
        ending = chance.sample(later, chance.choice([0, 0, 1]))
        return memory(text, *ending, source=source, timestamp=timestamp)

    def some_hit():
        return hit(chance.choice(texts), timestamp=chance.choice([DAY, DAY, LATER, ""]))

    def recorded(make):
        return [make() for _ in range(chance.randrange(3))] if chance.random() < 0.9 else None

    return case(
        question,
        reference,
        evidence=[turn(said, extraction_recorded=chance.random() < 0.9)],
        memories=recorded(some_memory),
        updates_recorded=chance.random() < 0.9,
        retrieved=recorded(some_hit),
    )


def stage_on_the_page(row):
    """The stage after the last that has the fact, as an annotator reads the row."""
    signs = [row.extracted, row.kept, row.retrieved]
    having = [n for n, sign in enumerate(signs, 1) if sign in ("yes", "elsewhere")]
    return max(having, default=0) + 1


def check(record):
    """Returns the verdict's stage, or None where it names none."""
    rows, survival = Columns(record, aids=True).facts, survival_in(record)
    verdict = trace_fault(record.model_copy(update={"response": "I don't know."}))
    assert all(row.followed for row in rows)
    for step, column in (("stored", "extracted"), ("kept", "kept"), ("retrieved", "retrieved")):
        shown = {SHOWN_AS[getattr(row, column)] for row in rows}
        assert getattr(survival, step) is next(x for x in (False, None, True) if x in shown), step
    if not verdict.outcome:
        assert None in (survival.stored, survival.kept, survival.retrieved)
        return None
    stage = verdict.outcome.stage
    assert (stage is Stage.UTILIZATION) is bool(survival.retrieved)
    if stage is Stage.EXTRACTION:
        assert survival.stored is False
    if stage is Stage.UPDATE:
        assert not survival.kept
    if not any("not-recorded" in (row.extracted, row.kept, row.retrieved) for row in rows):
        assert stage == min(map(stage_on_the_page, rows))
    return stage


def test_on_invented_traces():
    chance = random.Random(3)
    stages = [check(invented(chance)) for _ in range(1500)]
    assert min(stages.count(stage) for stage in (None, 1, 2, 3, 4)) > 50


def test_on_the_real_traces_whose_facts_can_all_be_followed():
    checked = [
        check(record)
        for record in real_cases()
        if record.expected is Expected.ANSWER
        and 0 < survival_in(record).followed == len(Columns(record, aids=True).facts)
        and not survival_in(record).unfollowed
    ]
    assert len(checked) > 500


def test_no_hit_changes_what_was_stored():
    chance = random.Random(4)
    for record in [invented(chance) for _ in range(500)]:
        trace = record.trace
        own = trace.memories and [m for m in trace.memories if m.events[0].source_turns == ("t1",)]
        alone = trace.model_copy(update={"memories": own, "retrieved": ()})
        without_hits = record.model_copy(update={"trace": alone})
        assert survival_in(without_hits).stored is survival_in(record).stored


@pytest.mark.parametrize(
    ("memories", "retrieved", "lost_at"),
    [
        ([], [], Stage.EXTRACTION),
        ([memory("Plays the oboe", update("Plays music"), source="t2")], [], Stage.UPDATE),
        ([memory("Plays the oboe", source="t2")], [], Stage.RETRIEVAL),
        ([], [hit("Plays the oboe")], None),
    ],
)
def test_a_path_names_the_turn_that_states_its_fact_and_the_stage_that_lost_it(
    memories, retrieved, lost_at
):
    evidence = [turn("Guess what I took up."), turn("I play the oboe.", id="t2")]
    paths = FactPaths(
        case(
            "What does Ines play?",
            "oboe",
            evidence=evidence,
            memories=memories,
            retrieved=retrieved,
        )
    )
    [path] = map(paths.path, paths.reference.needed)
    assert (path.turns, path.lost_at, path.loss_recorded) == (("e2",), lost_at, True)
