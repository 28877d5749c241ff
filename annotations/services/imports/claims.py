"""What each import says of a case, and the record that follows from those that remain."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from annotations.core.importing.comparison import Difference, compare, merged
from annotations.core.records import CaseRecord, ResultRecord
from annotations.models import Case, Claim, StoredTrace
from annotations.selectors.records import bare_record

Kind = Claim.Kind


def bare_claim(case: int, source: int, record: CaseRecord) -> Claim:
    content = record.model_dump_json(exclude_defaults=True)
    return Claim(case_id=case, source_id=source, kind=Kind.BARE, content=content)


def record_claims(cases: Sequence[Case]) -> dict[Case, list[Claim]]:
    """Oldest first and with their content, including those that the case and its trace imply."""
    published = {"case__in": cases, "source__published": True}
    traces = {each.case_id: each for each in StoredTrace.objects.filter(**published)}
    stored = defaultdict(list)
    for claim in Claim.objects.filter(**published).exclude(kind=Kind.LABEL):
        claim.content = claim.content or traces[claim.case_id].record
        stored[claim.case_id].append(claim)
    found = {}
    for case in cases:
        claims = {case.source_id: bare_claim(case.pk, case.source_id, bare_record(case))}
        if trace := traces.get(case.pk):
            whole = Claim(case=case, source_id=trace.source_id, content=trace.record)
            claims[trace.source_id] = whole
        claims |= {claim.source_id: claim for claim in stored[case.pk]}
        found[case] = sorted(claims.values(), key=attrgetter("source_id"))
    return found


def detach_claims(cases: Sequence[Case]) -> dict[Case, list[Claim]]:
    """Store the claims of locked cases in full. Call it before their records change."""
    found = record_claims(cases)
    Claim.objects.filter(case__in=cases, source__published=True).exclude(kind=Kind.LABEL).delete()
    Claim.objects.bulk_create(claim for claims in found.values() for claim in claims)
    return found


def fold(case: Case, claims: Sequence[Claim]) -> tuple[CaseRecord, int | None]:
    """The record that these imports alone would leave, and the last that added to its trace."""
    record, author = None, None
    for claim in claims:
        form = ResultRecord if claim.kind == Kind.RESULT else CaseRecord
        said = form.model_validate_json(claim.content)
        if claim.kind == Kind.BARE:
            identity = {"id": case.source_key, "question": case.question}
            record = record or said.model_copy(update=identity)
        elif record is None or claim.kind == Kind.WHOLE:
            record, author = CaseRecord.model_validate_json(claim.content), claim.source_id
        elif compare(record, said) in set(Difference) - {Difference.NONE}:
            record, author = merged(record, said), claim.source_id
    return record or bare_record(case), author
