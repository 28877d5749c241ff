"""Importing labels: all are checked and staged, and then committed at one moment."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction

from annotations.core.batches import batches
from annotations.core.errors import BadFile, Refused
from annotations.core.importing.inputs import ImportReport, InputFile, Notice
from annotations.core.importing.labels.rows import LabelRow
from annotations.core.probes.stance import read_stance
from annotations.models import Claim, Source, Study, TraceSet
from annotations.selectors.team import attribution_notice
from annotations.services.cases import create_cases, public_id_of, required_labels
from annotations.services.imports.claims import bare_claim
from annotations.services.imports.label_matching import NewCase, Target, match_rows, rows_of
from annotations.services.imports.label_writers import (
    LABEL,
    NO_SEAT,
    ImportedLabel,
    LabelWriter,
    WriteGold,
    WriteLabels,
)
from annotations.services.imports.staging import (
    check_name,
    publish_import,
    stage_source,
    staging,
    watched,
)
from annotations.services.steps import commit_steps, stage_step

BATCH_LABELS = 100
PROBLEMS_TOLD = 5

Matches = list[tuple[LabelRow, Target]]


class Work(NamedTuple):
    writer: LabelWriter
    labels: dict[Target, LabelRow]
    """Those to write."""
    held: set[Target]
    """The cases that have their label already."""
    rows: Matches


def import_labels(
    *,
    study: str,
    inputs: Sequence[InputFile[LabelRow]],
    annotator: str | None = None,
    each_annotator: bool = False,
    trace_set: str | None = None,
    create_missing: bool = False,
    user: User | None = None,
    dry_run: bool = False,
    skip_invalid: bool = False,
    preview: ImportReport | None = None,
) -> ImportReport:
    """Store the files' labels as that annotator's work, as that of each row's own, or as gold."""
    check_name("set's name", trace_set, 100)
    if not create_missing and not Study.objects.filter(slug=study).exists():
        raise Refused(
            f"There is no study {study!r}. Import its traces first, or let the labels create "
            "their cases (--create-cases)."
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
    report.annotators = sorted({row.annotator for row in rows} - {""})
    if report.annotators and not (annotator or each_annotator):
        report.note(
            "The table names its annotators, and as gold it settles their cases with no agreement "
            "figures. You can store each person's labels as their own instead (--each-annotator)."
        )
    with staging(study, dry_run=dry_run) as target, nullcontext() if dry_run else watched(target):
        matched = match_rows(
            target, rows, trace_set=trace_set, create=create_missing, report=report
        )
        by_owner: dict[str | None, Matches] = defaultdict(list)
        for row, case in _fitted(target, matched, report):
            by_owner[row.annotator if each_annotator else annotator].append((row, case))
        work = list(_plan(target, by_owner, report))
        staged = []
        if not dry_run and (skip_invalid or not report.skipped):
            staged = list(_stage(target, inputs, work, user, report, create_missing))
        if report.skipped and not skip_invalid:
            raise _refusal(report)
        report.added = sum(len(each.labels) for each in work)
        new = {case for each in work for case in each.labels if isinstance(case, NewCase)}
        report.created_cases = len(new)
        report.confirm(preview)
        if staged:
            _commit(target, staged, report)
    return report


def _plan(
    study: Study, by_owner: dict[str | None, Matches], report: ImportReport
) -> Iterator[Work]:
    """Each person's labels, or the gold, less what cannot be stored."""
    promised: Counter[int] = Counter()
    on_new_case: Counter[NewCase] = Counter()
    for name, matched in by_owner.items():
        try:
            writer = WriteGold() if name is None else WriteLabels.of(name)
        except Refused as error:
            if matched[0][0].annotator != name:
                raise
            for row, _ in matched:
                report.skip(row.bad(str(error) if name else "it names no annotator"))
            continue
        if name and (notice := attribution_notice(study, name)):
            report.note(notice, first=True)
        labels = _one_a_case(matched, report)
        held = _drop_obstructed(labels, writer, promised, report)
        for case in [case for case in labels if isinstance(case, NewCase)]:
            on_new_case[case] += 1
            public_id = public_id_of(TraceSet(study=study, name=case.trace_set), case.record)
            if on_new_case[case] > required_labels(study, public_id):
                report.skip(labels.pop(case).conflict(NO_SEAT))
        yield Work(writer, labels, held, matched)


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
    labels: dict[Target, LabelRow],
    writer: LabelWriter,
    promised: Counter[int],
    report: ImportReport,
) -> set[Target]:
    """Returns the cases that have their label already."""
    held: set[Target] = set()
    known = {case: row for case, row in labels.items() if isinstance(case, int)}
    for step in _steps(writer, known):
        for case, cause in step.obstacles(list(step.cases()), promised):
            row = labels.pop(case)
            if cause:
                report.skip(row.conflict(cause))
            else:
                report.unchanged += 1
                held.add(case)
    return held


def _steps(
    writer: LabelWriter, rows: dict[int, LabelRow], source: int = 0
) -> Iterator[LabelWriter]:
    for batch in batches(sorted(rows.items()), BATCH_LABELS):
        labels = {case: _label_of(row) for case, row in batch}
        yield writer.model_copy(update={"labels": labels, "source": source})


def _label_of(row: LabelRow) -> ImportedLabel:
    return ImportedLabel(row.assessment, row.blind_view, row.aids, row.seconds)


def _stage(
    study: Study,
    inputs: Sequence[InputFile[LabelRow]],
    work: list[Work],
    user: User | None,
    report: ImportReport,
    create: bool,
) -> Iterator[tuple[Source, bool]]:
    """Each file's import, and whether it adds anything.

    A label whose seat somebody took since the check leaves `work`, and is reported.
    """
    made: dict[Target, int] = {}
    for name, input_file in {input_file.name: input_file for input_file in inputs}.items():
        source, adds = stage_source(study, Source.Kind.LABELS, input_file, user), False
        for writer, labels, held, rows in work:
            own = [case for case, row in labels.items() if row.file == name]
            new = [case for case in own if isinstance(case, NewCase) and case not in made]
            made.update(_create_cases(source, new).items())
            targets = {made[case] if isinstance(case, NewCase) else case: case for case in own}
            for step in _steps(
                writer, {pk: labels[case] for pk, case in targets.items()}, source.pk
            ):
                with transaction.atomic():
                    for pk in step.reserve():
                        del step.labels[pk]
                        report.skip(labels.pop(targets[pk]).conflict(NO_SEAT))
                    stage_step(study, step)
                adds = adds or bool(step.labels)
            taken = {
                made[case] if isinstance(case, NewCase) else case: row
                for row, case in reversed(rows)
                if row.file == name and (case in labels or case in held)
            }
            _claim(source, writer.name if isinstance(writer, WriteLabels) else "", taken, create)
        if source.records:
            yield source, adds


def _claim(source: Source, annotator: str, rows: dict[int, LabelRow], create: bool) -> None:
    source.records += len(rows)
    source.annotators += [annotator] if annotator and rows else []
    for batch in batches(rows.items(), BATCH_LABELS):
        claims = []
        for case, row in batch:
            content = LABEL.dump_json(_label_of(row), exclude_defaults=True).decode()
            fields = {"kind": Claim.Kind.LABEL, "annotator": annotator, "content": content}
            claims.append(Claim(case_id=case, source=source, **fields))
            with suppress(BadFile):
                claims += [bare_claim(case, source.pk, row.case())] if create else []
        Claim.objects.bulk_create(claims)
        sets = TraceSet.with_hidden.filter(cases__in=dict(batch)).values_list("name", flat=True)
        source.sets = sorted({*source.sets, *sets})


def _commit(study: Study, sources: list[tuple[Source, bool]], report: ImportReport) -> None:
    with commit_steps(study) as counts:
        TraceSet.with_hidden.filter(study=study, published=False).update(published=True)
        report.imports = [publish_import(source, adds=adds) for source, adds in sources]
    if overtaken := counts["overtaken"]:
        report.added -= overtaken
        report.unchanged += overtaken
        report.note(
            f"While the import ran, people labelled or decided {overtaken:,} of its cases "
            "themselves. Their work stands."
        )


def _create_cases(source: Source, cases: list[NewCase]) -> dict[NewCase, int]:
    keys: dict[NewCase, int] = {}
    by_set = defaultdict(list)
    for case in cases:
        by_set[case.trace_set].append(case)
    for name, missing in by_set.items():
        trace_set, _ = TraceSet.with_hidden.get_or_create(
            study=source.study, name=name, defaults={"published": False}
        )
        for batch in batches(missing, BATCH_LABELS):
            records = [case.record for case in batch]
            made = create_cases(trace_set=trace_set, source=source, records=records)
            keys |= {new: case.pk for case, new in zip(made, batch, strict=True)}
    return keys


def _refusal(report: ImportReport) -> Refused:
    told = report.problems[:PROBLEMS_TOLD]
    if rest := report.skipped - len(told):
        told.append(f"… and {rest:,} more.")
    return Refused("\n".join(told))
