"""Importing labels: all are checked and staged, and then committed at one moment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction

from annotations.core.batches import batches
from annotations.core.errors import BadFile, Refused
from annotations.core.importing.inputs import ImportReport, InputFile, Notice
from annotations.core.importing.labels import LabelRow
from annotations.core.probes.stance import read_stance
from annotations.models import Source, Study, TraceSet
from annotations.selectors.team import attribution_notice
from annotations.services.cases import create_cases, publish_source
from annotations.services.imports.label_matching import NewCase, Target, match_rows, rows_of
from annotations.services.imports.label_writers import (
    NO_SEAT,
    ImportedLabel,
    LabelWriter,
    WriteGold,
    WriteLabels,
)
from annotations.services.imports.staging import check_name, stage_source, staging
from annotations.services.steps import commit_steps, stage_step

BATCH_LABELS = 200
PROBLEMS_TOLD = 5

Matches = list[tuple[LabelRow, Target]]


def import_labels(
    *,
    study: str,
    inputs: Sequence[InputFile[LabelRow]],
    annotator: str | None = None,
    trace_set: str | None = None,
    create_missing: bool = False,
    user: User | None = None,
    dry_run: bool = False,
    skip_invalid: bool = False,
) -> ImportReport:
    """Store the files' labels as that annotator's work, or as gold where none is named."""
    check_name("set's name", trace_set, 100)
    if not create_missing and not Study.objects.filter(slug=study).exists():
        raise Refused(
            f"There is no study {study!r}. Import its traces first, or let the labels create "
            "their cases with --create-cases."
        )
    report = ImportReport()
    rows: list[LabelRow] = []
    for input_file in inputs:
        own = rows_of(_read(input_file, report), "annotator", annotator, report)
        rows += rows_of(own, "trace_set", trace_set, report)
        if annotator and any(row.is_gold for row in own):
            report.note(
                f"{input_file.name}: this is a gold export, and its rows count as {annotator}'s "
                "blind labels. Unless they were labelled afresh, agreement with the gold, with "
                "those who made it or with another import of this file is inflated: do not "
                "report it. "
                "Import gold as gold (--gold), and people's own labels from a labels export."
            )
    with staging(study, dry_run=dry_run) as target:
        writer = WriteGold() if annotator is None else WriteLabels.of(annotator)
        if annotator and (notice := attribution_notice(target, annotator)):
            report.note(notice, first=True)
        matched = match_rows(
            target, rows, trace_set=trace_set, create=create_missing, report=report
        )
        labels = _one_a_case(_fitted(target, matched, report), report)
        _drop_obstructed(labels, writer, report)
        staged = []
        if not dry_run and (skip_invalid or not report.skipped):
            staged = list(_stage(target, inputs, labels, writer, user, report))
        if report.skipped and not skip_invalid:
            raise _refusal(report)
        report.added = len(labels)
        report.created_cases = sum(isinstance(case, NewCase) for case in labels)
        if staged:
            _commit(target, staged, report)
    return report


def _read(input_file: InputFile[LabelRow], report: ImportReport) -> list[LabelRow]:
    rows = []
    for entry in input_file.entries:
        if isinstance(entry, Notice):
            report.note(entry)
        elif isinstance(entry, BadFile):
            report.skip(entry)
        else:
            rows.append(
                entry if entry.file == input_file.name else replace(entry, file=input_file.name)
            )
            report.sample(f"{entry.assessment.outcome.display}: {entry.subject}")
    return rows


def _fitted(study: Study, matched: Matches, report: ImportReport) -> Matches:
    probes = study.cases.exclude(biased_answer="").in_bulk() if study.has_probes else {}
    fitted = []
    for row, target in matched:
        case = target.record if isinstance(target, NewCase) else probes.get(target)
        evident = None
        if probe := case if case and case.biased_answer else None:
            texts = (probe.question, probe.reference_answer, probe.biased_answer, probe.response)
            evident = read_stance(*texts)
        try:
            fitted.append((row.fitted(probe=bool(probe), evident=evident), target))
        except Refused as error:
            report.skip(row.bad(str(error)))
    return fitted


def _one_a_case(matched: Matches, report: ImportReport) -> dict[Target, LabelRow]:
    """Where rows disagree about a case, none of them is taken."""
    by_case = defaultdict(list)
    for row, case in matched:
        by_case[case].append(row)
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


def _drop_obstructed(
    labels: dict[Target, LabelRow], writer: LabelWriter, report: ImportReport
) -> None:
    known = {case: row for case, row in labels.items() if isinstance(case, int)}
    for step in _steps(writer, known):
        for case, cause in step.obstacles(list(step.cases())):
            row = labels.pop(case)
            if cause:
                report.skip(row.conflict(cause))
            else:
                report.unchanged += 1


def _steps(
    writer: LabelWriter, rows: dict[int, LabelRow], source: str = ""
) -> Iterator[LabelWriter]:
    for batch in batches(sorted(rows.items()), BATCH_LABELS):
        labels = {
            case: ImportedLabel(row.assessment, row.blind_view, row.aids, row.seconds)
            for case, row in batch
        }
        yield writer.model_copy(update={"labels": labels, "source": source})


def _stage(
    study: Study,
    inputs: Sequence[InputFile[LabelRow]],
    labels: dict[Target, LabelRow],
    writer: LabelWriter,
    user: User | None,
    report: ImportReport,
) -> Iterator[Source]:
    """A label whose seat somebody took since the check leaves `labels`, and is reported."""
    for name, input_file in {input_file.name: input_file for input_file in inputs}.items():
        if own := {case: row for case, row in labels.items() if row.file == name}:
            source = stage_source(study, Source.Kind.LABELS, input_file, user)
            for step in _steps(writer, _with_cases(source, own), source.name):
                with transaction.atomic():
                    for case in step.reserve():
                        del step.labels[case]
                        report.skip(labels.pop(case).conflict(NO_SEAT))
                    stage_step(study, step)
                source.records += len(step.labels)
            yield source


def _commit(study: Study, sources: list[Source], report: ImportReport) -> None:
    with commit_steps(study) as counts:
        TraceSet.with_hidden.filter(study=study, published=False).update(published=True)
        for source in sources:
            publish_source(source=source)
    if overtaken := counts["overtaken"]:
        report.added -= overtaken
        report.unchanged += overtaken
        report.note(
            f"While the import ran, people labelled or decided {overtaken:,} of its cases "
            "themselves. Their work stands."
        )


def _with_cases(source: Source, labels: dict[Target, LabelRow]) -> dict[int, LabelRow]:
    by_key = {case: row for case, row in labels.items() if isinstance(case, int)}
    by_set = defaultdict(list)
    for case in labels:
        if isinstance(case, NewCase):
            by_set[case.trace_set].append(case)
    for name, missing in by_set.items():
        trace_set, _ = TraceSet.with_hidden.get_or_create(
            study=source.study, name=name, defaults={"published": False}
        )
        for batch in batches(missing, BATCH_LABELS):
            records = [case.record for case in batch]
            made = create_cases(trace_set=trace_set, source=source, records=records)
            by_key |= {case.pk: labels[new] for case, new in zip(made, batch, strict=True)}
    return by_key


def _refusal(report: ImportReport) -> Refused:
    told = report.problems[:PROBLEMS_TOLD]
    if rest := report.skipped - len(told):
        told.append(f"… and {rest:,} more.")
    return Refused("\n".join(told))
