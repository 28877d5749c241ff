"""Importing labels: all are checked and staged, and then committed at one moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

from django.db import transaction

from annotations.core.batches import by_key
from annotations.core.errors import Refused
from annotations.core.importing.comparison import quoted
from annotations.core.importing.inputs import SAMPLES_KEPT, ImportReport, InputFile
from annotations.core.importing.labels import LabelRow
from annotations.models import Case, Source, Study, TraceSet
from annotations.selectors.studies import tags_by_version
from annotations.selectors.team import attribution_notice
from annotations.services.cases import public_id_of, required_labels
from annotations.services.imports.label_writers import NO_SEAT, LabelWriter, writer_for
from annotations.services.imports.matching import LabelIndex, Matches, NewCase, Target
from annotations.services.imports.staging import Options, Staging, check_name, staging, watched
from annotations.services.steps import give_way, stage_step

PROBLEMS_TOLD = 5
NAMES_TOLD = 10
PROBE_TEXTS = {"question", "reference_answer", "biased_answer", "response"}


def import_labels(
    *,
    study: str,
    inputs: Sequence[InputFile[LabelRow]],
    annotator: str | None = None,
    each_annotator: bool = False,
    trace_set: str | None = None,
    create_missing: bool = False,
    any_tags: bool = False,
    **options: Unpack[Options],
) -> ImportReport:
    """Store the files' labels as that annotator's work, as that of each row's own, or as gold."""
    check_name("set's name", trace_set, 100)
    if not create_missing and not Study.objects.filter(slug=study).exists():
        raise Refused(
            f"There is no study {study!r}. Import its traces first, or let the labels create "
            "their cases (--create-cases)."
        )
    with staging(study, **options) as stage:
        report = stage.report
        rows = [row for each in inputs for row in _chosen_rows(stage, each, annotator, trace_set)]
        report.annotators = sorted({row.annotator for row in rows} - {""})
        if report.annotators and not (annotator or each_annotator):
            report.note(
                "The table names its annotators, and as gold it settles their cases with no "
                "agreement figures. You can store each person's labels as their own instead "
                "(--each-annotator)."
            )
        run = _Import(stage, LabelIndex(stage.study, rows, trace_set, create=create_missing))
        matched = _fitted(stage, run.index.match(rows, report), any_tags)
        owners = (row.annotator if each_annotator else annotator for row, _ in matched)
        for name, own in by_key(zip(owners, matched, strict=True)).items():
            run.plan(name, own)
        run.count()
        if not stage.dry_run:
            with watched(stage.study):
                run.store(inputs)
    return report


def _chosen_rows(
    stage: Staging, file: InputFile[LabelRow], annotator: str | None, trace_set: str | None
) -> list[LabelRow]:
    report, name = stage.report, file.name
    entries = stage.entries(file, read_on=True)
    read = [row if row.file == name else replace(row, file=name) for row in entries]
    for row in read[:SAMPLES_KEPT]:
        subject = row.question or row.source_key or row.case_id
        report.sample(f"{row.assessment.outcome.display}: {subject}")
    own = _rows_of(read, "annotator", annotator, report)
    rows = _rows_of(own, "trace_set", trace_set, report)
    if annotator and any(row.is_gold for row in own):
        report.note(
            f"{name}: this is a gold export, and its rows count as {annotator}'s blind labels. "
            "Unless they were labelled afresh, agreement with the gold, with those who made it or "
            "with another import of this file is inflated: do not report it. Import gold as gold "
            "(--gold), and people's own labels from a labels export."
        )
    return rows


def _rows_of(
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
        listed = ", ".join(map(quoted, names[:NAMES_TOLD]))
        raise Refused(f"{file}: no row has the {what} {wanted!r}; its {what}s are {listed}")
    kept = [row for row in rows if getattr(row, column) == wanted]
    report.note(f"{file}: {len(rows) - len(kept):,} rows of other {what}s are left out")
    return kept


def _fitted(stage: Staging, matched: Matches, any_tags: bool) -> Matches:
    study = stage.study
    probes = study.cases.exclude(biased_answer="").in_bulk() if study.has_probes else {}
    fitted, tags, plain = [], tags_by_version(study).values(), Case()
    for row, target in matched:
        case = probes.get(target, plain)
        if isinstance(target, NewCase):
            case = Case(**target.record.model_dump(include=PROBE_TEXTS))
        try:
            row.assessment.check_tags([row.assessment.tags] if any_tags else tags)
            said, first = case.fit(row.assessment), row.first and case.fit(row.first)
            fitted.append((replace(row, assessment=said, first=first), target))
        except Refused as error:
            stage.report.skip(row.bad(str(error)))
    return fitted


def _one_a_case(matched: Matches, report: ImportReport) -> dict[Target, LabelRow]:
    """Where rows disagree about a case, none of them is taken."""
    by_case = by_key((case, row) for row, case in matched)
    labels = {}
    for case, rows in by_case.items():
        if len({row.assessment.view for row in rows}) == 1:
            labels[case] = rows[0]
            report.unchanged += len(rows) - 1
            continue
        for row in rows:
            other = next(o for o in rows if o.assessment.view != row.assessment.view)
            place = other.place if other.file == row.file else f"{other.file}, {other.place},"
            report.skip(row.bad(f"{place} gives the same case another label"))
    return labels


class _Work(NamedTuple):
    """The labels of one person, or the gold."""

    writer: LabelWriter
    rows: Matches
    labels: dict[Target, LabelRow]
    """Those to write."""
    held: set[Target]
    """The cases that have their label already."""


class _Import:
    def __init__(self, stage: Staging, index: LabelIndex) -> None:
        self.stage, self.study, self.report, self.index = stage, stage.study, stage.report, index
        self.work: list[_Work] = []
        self.promised: Counter[int] = Counter()
        self.on_new_case: Counter[NewCase] = Counter()

    def plan(self, name: str | None, rows: Matches) -> None:
        """Add a person's labels, or the gold, less what cannot be stored."""
        try:
            writer = writer_for(name)
        except Refused as error:
            if rows[0][0].annotator != name:
                raise
            for row, _ in rows:
                self.report.skip(row.bad(str(error) if name else "it names no annotator"))
            return
        if name and (notice := attribution_notice(self.study, name)):
            self.report.note(notice, first=True)
        labels, held = _one_a_case(rows, self.report), set[Target]()
        known = {case: row for case, row in labels.items() if isinstance(case, int)}
        for step in writer.steps(known):
            for pk, cause in step.obstacles(list(step.cases()), self.promised):
                row = labels.pop(pk)
                if cause:
                    self.report.skip(row.conflict(cause))
                else:
                    self.report.unchanged += 1
                    held.add(pk)
        for case in [case for case in labels if isinstance(case, NewCase)]:
            self.on_new_case[case] += 1
            public_id = public_id_of(TraceSet(study=self.study, name=case.trace_set), case.record)
            if self.on_new_case[case] > required_labels(self.study, public_id):
                self.report.skip(labels.pop(case).conflict(NO_SEAT))
        self.work.append(_Work(writer, rows, labels, held))

    def count(self) -> None:
        """Report what the work would add, or refuse it with its first problems."""
        if self.report.skipped and not self.stage.skip_invalid:
            told = self.report.problems[:PROBLEMS_TOLD]
            if rest := self.report.skipped - len(told):
                told.append(f"… and {rest:,} more.")
            raise Refused("\n".join(told))
        cases = [case for each in self.work for case in each.labels]
        self.report.added = len(cases)
        self.report.created_cases = len({case for case in cases if isinstance(case, NewCase)})

    def store(self, inputs: Sequence[InputFile[LabelRow]]) -> None:
        for name, input_file in {each.name: each for each in inputs}.items():
            source = self.stage.add_source(Source.Kind.LABELS, input_file)
            for work in self.work:
                self._stage(source, name, work)
        self.count()
        if self.stage.confirm() and (overtaken := self.stage.commit()["overtaken"]):
            self.report.added -= overtaken
            self.report.unchanged += overtaken
            self.report.note(
                f"While the import ran, people labelled or decided {overtaken:,} of its cases "
                "themselves. Their work stands."
            )

    def _stage(self, source: Source, file: str, work: _Work) -> None:
        """A label whose seat somebody took since the check leaves `work`, and is reported."""
        rows: dict[Target, LabelRow] = {}
        for row, case in work.rows:
            if row.file == file and (case in work.labels or case in work.held):
                rows.setdefault(case, row)
        cases = self.index.store(source, rows)
        new = {pk: rows[case] for pk, case in cases.items() if work.labels.get(case) is rows[case]}
        for step in work.writer.steps(new, source.pk):
            with transaction.atomic():
                for pk in step.reserve():
                    del step.labels[pk]
                    self.report.skip(work.labels.pop(cases.pop(pk)).conflict(NO_SEAT))
                stage_step(self.study, step)
            give_way()
            if step.labels:
                self.stage.adding.add(source.pk)
        work.writer.claim(source, {pk: rows[case] for pk, case in cases.items()})
