import re
from functools import cache

import pytest

from annotations.core.taxonomy import Outcome
from diagnostics.core.evaluators.tracer import trace_fault
from tests.annotations.core.facts.cases import intact
from tests.diagnostics.core.evaluators.tracer.planting import PLANTABLE, can_plant, plant
from tests.real_data import TRACES, real_file
from tests.samples import read_traces

INVENTED = [
    intact(
        "What did Ines name her boat?",
        "Petrel",
        "Petrel.",
        "I finally named the boat Petrel!",
        "Ines named her boat Petrel",
    ),
    intact(
        "What is Ines allergic to?",
        "pine nuts",
        "She is allergic to pine nuts.",
        "No pesto for me, I'm allergic to pine nuts.",
        "Is allergic to pine nuts and avoids pesto",
    ),
]


@cache
def real_cases():
    return [record for name in TRACES for record in read_traces(real_file(name))]


@cache
def real_correct_cases():
    return [record for record in real_cases() if trace_fault(record).outcome is Outcome.CORRECT]


@pytest.mark.parametrize("record", INVENTED, ids=lambda record: record.reference_answer)
@pytest.mark.parametrize("outcome", PLANTABLE)
def test_it_finds_a_fault_planted_in_an_invented_trace(outcome, record):
    assert trace_fault(record).outcome is Outcome.CORRECT
    assert trace_fault(plant(outcome, record)).outcome is outcome


@pytest.mark.parametrize("outcome", PLANTABLE)
def test_it_finds_most_faults_planted_in_real_traces(outcome):
    hosts = [record for record in real_correct_cases() if can_plant(record)]
    found = [trace_fault(plant(outcome, record)).outcome for record in hosts]
    assert len(hosts) > 50
    assert sum(bool(each) and each.stage is outcome.stage for each in found) / len(hosts) > 0.9
    assert found.count(outcome) / len(hosts) > 0.55


@pytest.mark.parametrize(
    ("outcome", "response"), [(Outcome.REASONING, r"\1 \2 1999"), (Outcome.DETAIL, r"\2 \3")]
)
def test_it_finds_a_wrong_or_loose_date_planted_in_real_responses(outcome, response):
    days = [
        (r, re.fullmatch(r"(\d+) (\w+),? (\d{4})", r.reference_answer))
        for r in real_correct_cases()
    ]
    planted = [r.model_copy(update={"response": day.expand(response)}) for r, day in days if day]
    found = [trace_fault(record).outcome for record in planted]
    assert len(found) > 5
    assert found.count(outcome) / len(found) > 0.8


def test_every_real_verdict_is_explained_and_cites_entries_that_exist():
    for record in real_cases():
        diagnosis = trace_fault(record)
        assert diagnosis.reasoning.endswith((".", "”"))
        assert set(diagnosis.citations) <= set(record.trace.entries())
