"""What each import says of a case, and the record that follows from those that remain."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from operator import attrgetter

from django.db.models import QuerySet

from annotations.core.importing.arrivals import trace_columns
from annotations.core.importing.comparison import Difference, compare, merged, same_text
from annotations.core.labelling.settlement import Status
from annotations.core.records import CaseRecord, ResultRecord
from annotations.models import Case, Claim, HistoryEntry, Label, StoredTrace, Study
from annotations.models.cases import metadata_column
from annotations.selectors.dialogues import FORMER, FORMER_LENGTH
from annotations.selectors.records import bare_record, load_record
from annotations.services.cases import lock_cases, note_probes, public_id_of
from annotations.services.imports.trace_sets import restate_dataset
from annotations.services.steps import CaseStep, ChangeStep, keys_in_batches
from annotations.services.tallies import recounting

Kind = Claim.Kind
UNJUDGED = {"category", "setup", "dialogue_id", "metadata"}
"""The parts of a record on which no verdict rests."""


def bare_claim(case: int, source: int, record: CaseRecord) -> Claim:
    content = record.model_dump_json(exclude_defaults=True)
    return Claim(case_id=case, source_id=source, kind=Kind.BARE, content=content)


def _record_claims(cases: Sequence[Case]) -> dict[Case, list[Claim]]:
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


@contextmanager
def _changing_records(cases: Sequence[Case]) -> Iterator[dict[Case, list[Claim]]]:
    """Replace locked cases' records inside it. It stores their claims in full, and yields them."""
    found = _record_claims(cases)
    Claim.objects.filter(case__in=cases, source__published=True).exclude(kind=Kind.LABEL).delete()
    Claim.objects.bulk_create(claim for claims in found.values() for claim in claims)
    with recounting([case.pk for case in cases]), keeping_citations(cases):
        yield found


def _record_from(
    case: Case, claims: Sequence[Claim], *, without: int = 0
) -> tuple[CaseRecord, int | None]:
    """The record that these imports leave, less one, and the last that added to its trace."""
    record, author = None, None
    for claim in (each for each in claims if each.source_id != without):
        form = ResultRecord if claim.kind == Kind.RESULT else CaseRecord
        said = form.model_validate_json(claim.content)
        if claim.kind == Kind.BARE:
            identity = {"id": case.source_key, "question": case.question}
            record = record or said.model_copy(update=identity)
        elif record is None or claim.kind == Kind.WHOLE:
            record, author = CaseRecord.model_validate_json(claim.content), claim.source_id
        elif compare(record, said) is Difference.FILLS_IN:
            record, author = merged(record, said), claim.source_id
    return record or bare_record(case), author


class AmendCases(ChangeStep):
    source: int
    lines: dict[int, str]
    """Whole records in the native format, by case."""

    def apply(self, study: Study) -> None:
        cases = list(lock_cases(self.lines))
        with _changing_records(cases):
            for case in cases:
                record = CaseRecord.model_validate_json(self.lines[case.pk])
                _replace_record(case, record, self.source)
        if any(case.biased_answer for case in cases):
            note_probes(study)


def effects_of_undoing(source: int, cases: QuerySet[Case]) -> tuple[list[int], set[int], set[int]]:
    """The cases whose labels judge a response that would go, the rest, and those that change."""
    labelled, others, changed = [], set(), set()
    for keys in keys_in_batches(cases):
        for case, claims in _record_claims(list(Case.objects.filter(pk__in=keys))).items():
            after, _ = _record_from(case, claims, without=source)
            if _judges_another_response(case, after):
                labelled.append(case.pk)
                continue
            others.add(case.pk)
            before, _ = _record_from(case, claims)
            if before.model_dump(exclude=UNJUDGED) != after.model_dump(exclude=UNJUDGED):
                changed.add(case.pk)
    return labelled, others, changed


def _judges_another_response(case: Case, record: CaseRecord) -> bool:
    differs = not same_text(case.response, record.response)
    return differs and case.history.exclude(actor=None, source=None).exists()


class RestoreTraces(CaseStep):
    """Gives cases what the other imports say, and counts those that had to stay as they are."""

    source: int = 0

    def apply(self, study: Study) -> Counter[str]:
        done = []
        with _changing_records(cases := self.lock()) as claimed:
            for case, claims in claimed.items():
                record, author = _record_from(case, claims, without=self.source)
                if _judges_another_response(case, record):
                    continue
                done.append(case)
                _replace_record(case, record, author)
                if case.source_id == self.source:
                    Case.objects.filter(pk=case.pk).update(source=_heir(case, claims, self.source))
        Claim.objects.filter(case__in=done, source=self.source).delete()
        return Counter(kept=len(cases) - len(done))


def _heir(case: Case, claims: Sequence[Claim], source: int) -> int:
    """The first other import to describe the case, or else to label it. Without one, this one."""
    describing = (claim.source_id for claim in claims)
    labelling = case.history.order_by("pk").values_list("source", flat=True)
    return next((each for each in chain(describing, labelling) if each and each != source), source)


class ReadAlone(CaseStep):
    """Makes results what they would be if they had been read without their dataset."""

    claims: list[int]

    def apply(self, study: Study) -> None:
        datasets = {}
        with _changing_records(self.lock()) as claimed:
            for case, claims in claimed.items():
                for claim in (each for each in claims if each.pk in self.claims):
                    alone, claim.alone = json.loads(claim.alone), ""
                    claim.content = json.dumps(json.loads(claim.content) | alone)
                    claim.save()
                    if setup := alone.get("setup"):
                        datasets[case.trace_set_id, claim.source_id] = setup["dataset"]
                _replace_record(case, *_record_from(case, claims))
        for (trace_set, source), dataset in datasets.items():
            if not Claim.objects.filter(source=source).exclude(alone="").exists():
                restate_dataset(trace_set, source, dataset)


def _replace_record(case: Case, record: CaseRecord, source_id: int | None) -> None:
    """Call it inside `_changing_records`. A case that is given no source has no trace."""
    if source_id:
        columns = trace_columns(record) | {"source_id": source_id}
        StoredTrace.objects.update_or_create(case=case, defaults=columns)
    else:
        StoredTrace.objects.filter(case=case).delete()
    if case.response != record.response and case.status in (Status.OPEN, Status.FAILED):
        case.status = (Status.OPEN if record.answered else Status.FAILED).value
    if (case.source_key, case.question) != (record.id, record.question):
        # A failure was known by less than its answer is.
        case.source_key, case.question = record.id, record.question
        case.public_id = public_id_of(case.trace_set, record)
    case.category, case.reference_answer = record.category, record.standard
    case.biased_answer, case.response = record.biased_answer, record.response
    case.metadata = metadata_column(record.metadata_texts)
    case.save()


def citing_entries(cases: Collection[Case | int]) -> QuerySet[HistoryEntry]:
    """Through a plain queryset, which can rewrite them."""
    return QuerySet(HistoryEntry).filter(case__in=cases, details__has_key="citations")


@contextmanager
def keeping_citations(cases: Collection[Case | int]) -> Iterator[None]:
    """Change traces inside it. A citation of an entry that changes becomes that entry's words.

    It names the entry by its place in the trace, and would otherwise come to mean another.
    """
    cited = Case.objects.filter(pk__in=citing_entries(cases).values("case")).order_by("pk")
    before = {case: load_record(case).trace.entries() for case in cited.select_for_update()}
    yield
    for case, entries in before.items():
        now = load_record(case).trace.entries()
        former = {
            ref: " ".join(f"{FORMER} {text}".split())[:FORMER_LENGTH]
            for ref, text in entries.items()
            if text and text != now.get(ref)
        }
        for pk, details in citing_entries([case]).values_list("pk", "details"):
            details["citations"] = sorted({former.get(ref, ref) for ref in details["citations"]})
            citing_entries([case]).filter(pk=pk).update(details=details)
        labels = Label.of_all_rounds.filter(case=case)
        for pk, refs in labels.values_list("pk", "citations"):
            labels.filter(pk=pk).update(citations=sorted({former.get(r, r) for r in refs}))
