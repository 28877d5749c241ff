"""Importing labels. History cannot be hidden or taken back, so they go in one transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice

from django.contrib.auth.models import User
from django.db import transaction

from annotations.core.errors import BadFile, Refused
from annotations.core.importing.inputs import InputFile, Notice, Report
from annotations.core.importing.labels import LabelRow
from annotations.core.probes.stance import read_stance
from annotations.models import Case, Source, Study, TraceSet
from annotations.selectors.team import attribution_notice
from annotations.services.cases import create_cases, publish_source
from annotations.services.imports.label_matching import NewCase, Target, match_rows, rows_of
from annotations.services.imports.label_writers import AsAnnotator, AsGold, Rows, Writer
from annotations.services.imports.staging import check_name, stage_source, staging

BATCH_LABELS = 900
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
) -> Report:
    """Store the files' labels as that annotator's work, or as gold where none is named."""
    check_name("set's name", trace_set, 100)
    if not create_missing and not Study.objects.filter(slug=study).exists():
        raise Refused(
            f"There is no study {study!r}. Import its traces first, or let the labels create "
            "their cases with --create-cases."
        )
    report = Report()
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
        writer = AsGold() if annotator is None else AsAnnotator(target, annotator)
        if annotator and (notice := attribution_notice(target, annotator)):
            report.note(notice, first=True)
        matched = match_rows(
            target, rows, trace_set=trace_set, create=create_missing, report=report
        )
        labels = _one_a_case(_fitted(target, matched, report), report)
        with nullcontext() if dry_run else transaction.atomic():
            _drop_obstructed(labels, writer, report, lock=not dry_run)
            if report.skipped and not skip_invalid:
                raise _refusal(report)
            report.added = len(labels)
            report.created_cases = sum(isinstance(case, NewCase) for case in labels)
            if not dry_run:
                _write(target, inputs, labels, writer, user)
    return report


def _read(input_file: InputFile[LabelRow], report: Report) -> list[LabelRow]:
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


def _fitted(study: Study, matched: Matches, report: Report) -> Matches:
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


def _one_a_case(matched: Matches, report: Report) -> dict[Target, LabelRow]:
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
    labels: dict[Target, LabelRow], writer: Writer, report: Report, *, lock: bool
) -> None:
    # Every case is locked before any tally, which is the order that annotators lock them in.
    known = {case: row for case, row in labels.items() if isinstance(case, int)}
    for batch in _batches(known, lock=lock):
        for case, problem in writer.obstacles(batch):
            del labels[case.pk]
            if problem:
                report.skip(problem)
            else:
                report.unchanged += 1


def _batches(labels: dict[int, LabelRow], *, lock: bool = False) -> Iterator[Rows]:
    cases = Case.with_hidden.only("trace_set", "category", "status", "required_labels")
    cases = cases.select_for_update() if lock else cases
    keys = iter(sorted(labels))
    while batch := list(islice(keys, BATCH_LABELS)):
        yield {case: labels[case.pk] for case in cases.filter(pk__in=batch).order_by("pk")}


def _write(
    study: Study,
    inputs: Sequence[InputFile[LabelRow]],
    labels: dict[Target, LabelRow],
    writer: Writer,
    user: User | None,
) -> None:
    for name, input_file in {input_file.name: input_file for input_file in inputs}.items():
        if own := {case: row for case, row in labels.items() if row.file == name}:
            source = stage_source(study, Source.Kind.LABELS, input_file, user)
            source.records = len(own)
            by_key = _with_cases(source, own)
            publish_source(source=source)
            for batch in _batches(by_key):
                writer.write(batch, source.name)


def _with_cases(source: Source, labels: dict[Target, LabelRow]) -> dict[int, LabelRow]:
    by_key = {case: row for case, row in labels.items() if isinstance(case, int)}
    by_set = defaultdict(list)
    for case in labels:
        if isinstance(case, NewCase):
            by_set[case.trace_set].append(case)
    for name, missing in by_set.items():
        trace_set, _ = TraceSet.objects.get_or_create(study=source.study, name=name)
        for start in range(0, len(missing), BATCH_LABELS):
            batch = missing[start : start + BATCH_LABELS]
            records = [case.record for case in batch]
            made = create_cases(trace_set=trace_set, source=source, records=records)
            by_key |= {case.pk: labels[new] for case, new in zip(made, batch, strict=True)}
    return by_key


def _refusal(report: Report) -> Refused:
    told = report.problems[:PROBLEMS_TOLD]
    if rest := report.skipped - len(told):
        told.append(f"… and {rest:,} more.")
    return Refused("\n".join(told))
