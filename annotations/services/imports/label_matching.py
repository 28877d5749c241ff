"""Finding the case that each row of a label file is about."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from annotations.core.errors import BadFile, Refused
from annotations.core.importing.comparison import quoted
from annotations.core.importing.inputs import ImportReport
from annotations.core.importing.labels.rows import LabelRow, same_cell
from annotations.core.records import CaseRecord
from annotations.models import Study
from annotations.services.imports.staging import DEFAULT_SET

FEW_ROWS = 10


class KnownCase(NamedTuple):
    pk: int
    public_id: str
    trace_set: str
    source_key: str
    question: str
    response: str


class NewCase(NamedTuple):
    trace_set: str
    record: CaseRecord


Target = int | NewCase
"""The primary key of a case, or the case to create."""


class OtherResponse(BadFile):
    """The label judges a response that is not the case's."""


def rows_of(
    rows: list[LabelRow], column: str, wanted: str | None, report: ImportReport
) -> list[LabelRow]:
    """From a file that covers several annotators or sets, the rows of the one that is wanted."""
    names = sorted({getattr(row, column) for row in rows} - {""})
    if wanted is None or names in ([], [wanted]):
        return rows
    what, file = column.replace("_", " "), rows[0].file
    if len(names) == 1:
        report.note(f"{file}: its {what} {names[0]!r} is taken to be {wanted!r}")
        return rows
    if wanted not in names:
        listed = ", ".join(map(quoted, names[:FEW_ROWS]))
        raise Refused(f"{file}: no row has the {what} {wanted!r}; its {what}s are {listed}")
    kept = [row for row in rows if getattr(row, column) == wanted]
    report.note(f"{file}: {len(rows) - len(kept):,} rows of other {what}s are left out")
    return kept


def match_rows(
    study: Study,
    rows: Sequence[LabelRow],
    *,
    trace_set: str | None,
    create: bool,
    report: ImportReport,
) -> list[tuple[LabelRow, Target]]:
    """Pair the rows with their cases, and report the rest."""
    finder = _Finder(study, rows, trace_set, create)
    matched = []
    strangers: dict[str, list[OtherResponse]] = defaultdict(list)
    for row in rows:
        try:
            matched.append((row, finder.find(row)))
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
                f"{len(differing):,} of {len(differing) + found[file]:,} differ from the study's "
                f"({differing[0].place}: {differing[0].cause}). A label holds only for the "
                "response and the trace that it judged, so none was imported."
            )
    return matched


class _Finder:
    def __init__(
        self, study: Study, rows: Sequence[LabelRow], trace_set: str | None, create: bool
    ) -> None:
        self.chosen = trace_set
        self.create = create
        self.sets = dict(study.trace_sets.values_list("pk", "name"))
        if trace_set and not create and trace_set not in self.sets.values():
            known = ", ".join(self.sets.values()) or "none"
            raise Refused(
                f"The study {study.slug!r} has no trace set {trace_set!r}. Its sets: {known}."
            )
        self.named_sets = {row.trace_set for row in rows} - {""}
        self.by_id: dict[str, KnownCase] = {}
        self.by_key: dict[str, list[KnownCase]] = defaultdict(list)
        self.new: dict[tuple[str, str, str], NewCase] = {}
        ids, keys = {row.case_id for row in rows}, {row.source_key for row in rows}
        cases = study.cases.values_list(
            "pk", "public_id", "trace_set", "source_key", "question", "response"
        )
        for pk, public_id, set_id, key, question, response in cases.iterator():
            if public_id in ids or key.strip() in keys:
                case = KnownCase(pk, public_id, self.sets[set_id], key, question, response)
                self.by_id[public_id] = case
                self.by_key[key.strip()].append(case)

    def find(self, row: LabelRow) -> Target:
        case = self.by_id.get(row.case_id)
        if case is None or self.chosen not in (None, case.trace_set):
            case = self._by_key(row)
        elif row.source_key not in ("", case.source_key.strip()):
            raise row.bad(f"its case_id belongs to {case.source_key}, not to {row.source_key}")
        if case is None:
            return self._new_case(row)
        if row.question and not same_cell(row.question, case.question):
            raise row.bad(f"it asks {quoted(row.question)}, but its case {quoted(case.question)}")
        _check_response(row, case.response)
        return case.pk

    def _set_of(self, row: LabelRow) -> str | None:
        """None where the case may be in any set."""
        if self.chosen or self.create:
            return self.chosen or row.trace_set or DEFAULT_SET
        renamed = len(self.sets) == 1 and len(self.named_sets) == 1
        return None if renamed else row.trace_set or None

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
        fitting = [c for c in keyed if not row.question or same_cell(row.question, c.question)]
        if len(fitting) > 1:
            sets = sorted({case.trace_set for case in fitting})
            remedy = (
                f"in the sets {', '.join(sets)}; name the set (--set) or add a trace_set column"
                if len(sets) > 1
                else "with different questions; add a question or a case_id column"
            )
            raise row.bad(f"the source_key {row.source_key} fits {len(fitting)} cases, {remedy}")
        if fitting or self.create:
            return fitting[0] if fitting else None
        asking = f" that asks {quoted(row.question)}" if keyed else ""
        raise row.bad(
            f"{where} has no case {quoted(row.source_key)}{asking}; import its trace first, or "
            "create cases for labels with no trace (--create-cases)"
        )

    def _new_case(self, row: LabelRow) -> NewCase:
        name = self._set_of(row) or DEFAULT_SET
        key = (name, row.source_key, row.question.strip())
        case = self.new.setdefault(key, NewCase(name, row.case()))
        _check_response(row, case.record.response)
        return case


def _check_response(row: LabelRow, response: str) -> None:
    if row.response and not same_cell(row.response, response):
        cause = (
            f"it judges the response {quoted(row.response)}, but the case's is {quoted(response)}"
        )
        raise OtherResponse(row.file, row.place, cause)
