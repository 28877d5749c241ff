"""Finding the case that a label, a verdict or a retried question is about, or making it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from django.db.models import Q, QuerySet

from annotations.core.batches import batches, by_key
from annotations.core.errors import BadFile, Refused
from annotations.core.importing.comparison import quoted
from annotations.core.importing.inputs import ImportReport
from annotations.core.importing.labels import LabelRow, same_cell
from annotations.core.importing.traces.failures import marks_of
from annotations.core.labelling.settlement import Status
from annotations.core.records import CaseRecord
from annotations.core.same_question import Clues, wording
from annotations.models import Case, Claim, Source, Study, TraceSet
from annotations.selectors.records import stored_records
from annotations.selectors.studies import find_trace_set
from annotations.services.cases import insert_cases, public_id_of
from annotations.services.imports.claims import bare_claim
from annotations.services.imports.staging import DEFAULT_SET
from annotations.services.steps import ROWS_A_STEP

FEW_ROWS = 10


class KnownCase(NamedTuple):
    pk: int
    public_id: str
    trace_set: str
    source_key: str
    question: str
    response: str

    @property
    def clues(self) -> Clues:
        return Clues.of_key(self.source_key)


class NewCase(NamedTuple):
    trace_set: str
    record: CaseRecord


Target = int | NewCase
"""The primary key of a case, or the case to create."""
Matches = list[tuple[LabelRow, Target]]


class Row(Protocol):
    def case(self) -> CaseRecord:
        """The case without a trace that a label or a verdict describes. Raises `BadFile`."""


def known_cases(cases: QuerySet[Case]) -> Iterator[KnownCase]:
    rows = cases.values_list("pk", "public_id", "trace_set__name", *KnownCase._fields[3:])
    return map(KnownCase._make, rows.iterator())


class CaseIndex:
    """The cases that an import's rows may be about, and those that the import makes for them."""

    def __init__(self, cases: Iterable[KnownCase], *, create: bool) -> None:
        self.may_create = create
        self.by_id = known = {case.public_id: case for case in cases}
        self.by_key = by_key((case.source_key.strip(), case) for case in known.values())
        self.by_wording = by_key((wording(case.question), case) for case in known.values())
        self._new: dict[tuple[str, str, str], NewCase] = {}
        self._made: dict[Target, int] = {}

    def new_case(self, trace_set: str, row: Row) -> NewCase:
        """The same one for all rows that have its key and question."""
        record = row.case()
        identity = trace_set, record.id, wording(record.question)
        return self._new.setdefault(identity, NewCase(trace_set, record))

    def store(self, source: Source, rows: Mapping[Target, Row]) -> dict[int, Target]:
        """Returns the cases by primary key. New ones stay hidden until the source is published."""
        new = (case for case in rows if isinstance(case, NewCase) and case not in self._made)
        for name, missing in by_key((case.trace_set, case) for case in new).items():
            trace_set, _ = TraceSet.with_hidden.get_or_create(
                study=source.study, name=name, defaults={"published": False}
            )
            for batch in batches(missing, ROWS_A_STEP):
                records = {public_id_of(trace_set, case.record): case.record for case in batch}
                keys = insert_cases(trace_set=trace_set, source=source, records=records)
                self._made |= {case: keys[id_] for case, id_ in zip(batch, records, strict=True)}
        cases = {case if isinstance(case, int) else self._made[case]: case for case in rows}
        # A claim keeps a case that the row could have made, in case the import that did is undone.
        for some in batches(cases.items() if self.may_create else (), ROWS_A_STEP):
            claims = []
            for pk, case in some:
                with suppress(BadFile):
                    claims.append(bare_claim(pk, source.pk, rows[case].case()))
            Claim.objects.bulk_create(claims)
        return cases


class OtherResponse(BadFile):
    """The label judges a response that is not the case's."""


class LabelIndex(CaseIndex):
    """A label names its case by id or by key. Its question and response only have to fit."""

    def __init__(
        self, study: Study, rows: Sequence[LabelRow], trace_set: str | None, *, create: bool
    ) -> None:
        self.chosen = trace_set
        sets = list(study.trace_sets.values_list("name", flat=True))
        if trace_set and not create:
            find_trace_set(study, trace_set)
        self.one_set_each = len(sets) == len({row.trace_set for row in rows} - {""}) == 1
        ids, keys = {row.case_id for row in rows}, {row.source_key for row in rows}
        cases = known_cases(study.cases.all())
        named = (case for case in cases if case.public_id in ids or case.source_key.strip() in keys)
        super().__init__(named, create=create)

    def match(self, rows: Sequence[LabelRow], report: ImportReport) -> Matches:
        """Pair the rows with their cases, and report the rest."""
        matched = []
        strangers: dict[str, list[OtherResponse]] = defaultdict(list)
        for row in rows:
            try:
                matched.append((row, self._find(row)))
            except BadFile as problem:
                report.skip(problem)
                if isinstance(problem, OtherResponse):
                    strangers[row.file].append(problem)
        found = Counter(row.file for row, target in matched if isinstance(target, int))
        for file, differing in strangers.items():
            # Where two systems happen to give the same response, their traces still differ.
            if len(differing) > max(FEW_ROWS, found[file] / 3):
                raise Refused(
                    f"{file}: these labels were made for another system's responses: "
                    f"{len(differing):,} of {len(differing) + found[file]:,} differ from the "
                    f"study's ({differing[0].place}: {differing[0].cause}). A label holds only for "
                    "the response and the trace that it judged, so none was imported."
                )
        return matched

    def _find(self, row: LabelRow) -> Target:
        case = self.by_id.get(row.case_id)
        if case is None or self.chosen not in (None, case.trace_set):
            case = self._by_key(row)
        elif row.source_key not in ("", case.source_key.strip()):
            raise row.bad(f"its case_id belongs to {case.source_key}, not to {row.source_key}")
        if case is None:
            new = self.new_case(self._set_of(row) or DEFAULT_SET, row)
            _check_response(row, new.record.response)
            return new
        if not _asks(row, case):
            raise row.bad(f"it asks {quoted(row.question)}, but its case {quoted(case.question)}")
        _check_response(row, case.response)
        return case.pk

    def _set_of(self, row: LabelRow) -> str | None:
        """None where the case may be in any set."""
        if self.chosen or self.may_create:
            return self.chosen or row.trace_set or DEFAULT_SET
        return None if self.one_set_each else row.trace_set or None

    def _by_key(self, row: LabelRow) -> KnownCase | None:
        wanted = self._set_of(row)
        where = f"the set {wanted!r}" if wanted else "the study"
        if not row.source_key:
            raise row.bad(
                f"{where} has no case {quoted(row.case_id)}; another study's ids need a source_key"
                if row.case_id
                else "it has neither a case_id nor a source_key"
            )
        keyed = [c for c in self.by_key.get(row.source_key, ()) if wanted in (None, c.trace_set)]
        fitting = [c for c in keyed if _asks(row, c)]
        if len(fitting) > 1:
            sets = sorted({case.trace_set for case in fitting})
            remedy = (
                f"in the sets {', '.join(sets)}; name the set (--set) or add a trace_set column"
                if len(sets) > 1
                else "with different questions; add a question or a case_id column"
            )
            raise row.bad(f"the source_key {row.source_key} fits {len(fitting)} cases, {remedy}")
        if fitting or self.may_create:
            return fitting[0] if fitting else None
        asking = f" that asks {quoted(row.question)}" if keyed else ""
        raise row.bad(
            f"{where} has no case {quoted(row.source_key)}{asking}; import its trace first, or "
            "create cases for labels with no trace (--create-cases)"
        )


def _asks(row: LabelRow, case: KnownCase) -> bool:
    given, held = row.question, case.question
    return not given or wording(given) == wording(held) or same_cell(given, held)


def _check_response(row: LabelRow, response: str) -> None:
    if row.response and not same_cell(row.response, response):
        cause = (
            f"it judges the response {quoted(row.response)}, but the case's is {quoted(response)}"
        )
        raise OtherResponse(row.file, row.place, cause)


class SetIndex:
    """The cases that a set had before an import of traces, by their question's wording."""

    def __init__(self, trace_set: TraceSet) -> None:
        self.cases = Case.objects.filter(study=trace_set.study_id, trace_set=trace_set.pk)
        asked = self.cases.values_list("question", flat=True)
        self.spellings = by_key((wording(each), each) for each in asked.iterator())

    def _asking(self, records: Iterable[CaseRecord]) -> Q:
        spellings = (self.spellings.get(wording(each.question), ()) for each in records)
        return Q(question__in=set().union(*spellings))

    def other_responses(self, records: list[CaseRecord]) -> int:
        """How many questions the set answers otherwise, or 0 for the few that dialogues share."""
        if not self.spellings:
            return 0
        cases = self.cases.exclude(response="")
        same = cases.filter(self._asking(records))
        held = by_key((wording(case.question), case.response.split()) for case in same)
        answers = ((each, held[wording(each.question)]) for each in records if each.answered)
        differing = sum(each.response.split() not in known for each, known in answers if known)
        return differing if differing > max(1, min(len(records), cases.count()) / 4) else 0

    def counterparts(self, arriving: Mapping[str, CaseRecord]) -> dict[str, str]:
        """For records whose public id no case has, the public id of the case that they belong to.

        A failure may lack its question, and a file of retries has positions of its own.
        """
        if not self.spellings:
            return {}
        known = Case.with_hidden.filter(public_id__in=arriving).values_list("public_id", flat=True)
        new = {key: arriving[key] for key in arriving.keys() - set(known)}
        alike = Q(source_key__in=[each.id for each in new.values()]) | self._asking(new.values())
        if all(record.answered for record in new.values()):
            alike &= Q(status=Status.FAILED)
        cases = list(self.cases.filter(alike).exclude(public_id__in=arriving).order_by("pk"))
        held = dict(zip((case.public_id for case in cases), stored_records(cases), strict=True))
        return dict(_pairs(held, new)) | {ours: theirs for theirs, ours in _pairs(new, held)}


def _pairs(one: Mapping[str, CaseRecord], other: Mapping[str, CaseRecord]) -> list[tuple[str, str]]:
    """The id of each answer among the other records, with that of its failure among the first."""
    failures = {marks_of(each)[0]: key for key, each in one.items() if not each.answered}
    pairs = []
    for key, record in sorted(other.items()):
        if record.answered and (marks := [each for each in marks_of(record) if each in failures]):
            pairs.append((key, failures.pop(marks[0])))
    return pairs
