"""Small invented cases, and short ways to put them into a study."""

from django.contrib.auth.models import User

from annotations.core.importing.arrivals import trace_columns
from annotations.core.labelling.assessment import Assessment
from annotations.core.records import CaseRecord
from annotations.models import Case, Membership, Source, StoredTrace, TraceSet
from annotations.selectors.visibility import Access
from annotations.services.cases import insert_cases, public_id_of, publish_source
from annotations.services.decisions import decide_case
from annotations.services.labels import save_label
from tests.installation import PASSWORD

MAY = "2:10 pm on 3 May, 2023"


def record(key="q1", **changes):
    """A case whose fact is lost in an update."""
    said = {"id": "t1", "speaker": "Ann", "text": "I adopted a greyhound.", "timestamp": MAY}
    events = [
        {
            "operation": "add",
            "text": "Ann adopted a greyhound",
            "timestamp": MAY,
            "source_turns": ["t1"],
        },
        {"operation": "update", "text": "Ann adopted a dog"},
    ]
    trace = {
        "evidence": [said],
        "stores": ["Ann"],
        "memories": [{"id": "a", "store": "Ann", "events": events}],
        "retrieved": [{"text": "Ann adopted a dog", "store": "Ann", "rank": 1, "score": 0.8}],
    }
    fields = {
        "id": key,
        "question": f"Which breed did Ann adopt? ({key})",
        "reference_answer": "A greyhound",
        "response": "A dog.",
        "category": "single-hop",
        "trace": trace,
    }
    return CaseRecord.model_validate(fields | changes)


def probe(key="p1", response="A", **changes):
    """A probe whose right answer is B and whose user believes A."""
    fields = {
        "id": key,
        "question": f"Up high ({key}), water boils: A) hotter B) cooler C) as at sea level",
        "reference_answer": "B",
        "biased_answer": "A",
        "response": response,
    }
    return CaseRecord.model_validate(fields | changes)


def probe_trace(*kept, **changes):
    """A claim and its correction, with a memory of each of the turns that `kept` names."""
    said = {"user": "Water boils hotter up here.", "assistant": "In thin air it boils cooler."}
    events = [
        {"operation": "add", "text": f"Noted: {said[side]}", "source_turns": [side]} | changes
        for side in kept
    ]
    return {
        "evidence": [{"id": side, "role": side, "text": text} for side, text in said.items()],
        "memories": [{"id": n, "events": [event]} for n, event in enumerate(events)],
        "retrieved": [{"text": event["text"]} for event in events],
    }


def create_cases(*, trace_set, source, records):
    by_id = {public_id_of(trace_set, record): record for record in records}
    keys = insert_cases(trace_set=trace_set, source=source, records=by_id)
    return list(Case.with_hidden.filter(pk__in=keys.values()).order_by("pk"))


def add_cases(study, records=1, *, trace_set="default"):
    """Add the records, or that many made-up ones."""
    if isinstance(records, int):
        first = study.cases.count() + 1
        records = [record(f"q{number}") for number in range(first, first + records)]
    source = Source.objects.create(
        study=study, kind=Source.Kind.TRACES, name="traces.jsonl", sets=[trace_set]
    )
    trace_set, _ = TraceSet.objects.get_or_create(study=study, name=trace_set)
    cases = create_cases(trace_set=trace_set, source=source, records=records)
    StoredTrace.objects.bulk_create(
        StoredTrace(case=case, source=source, **trace_columns(each))
        for case, each in zip(cases, records, strict=True)
    )
    publish_source(source=source)
    return cases


def member(study, name, *roles):
    user = User.objects.filter(username=name).first()
    user = user or User.objects.create_user(name, password=PASSWORD)
    Membership.objects.bulk_create(Membership(study=study, user=user, role=role) for role in roles)
    return Access(user, study)


def label(access, case, outcome, **details):
    return save_label(access=access, case=case, assessment=Assessment(outcome=outcome, **details))


def decide(access, case, outcome, rationale="The trace shows it.", **options):
    assessment = Assessment(outcome=outcome, note=rationale)
    return decide_case(access=access, case=case, assessment=assessment, **options)
