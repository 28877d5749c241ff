"""Importing traces: hidden batches, then one short transaction that publishes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from annotations.core.errors import BadFile, Refused
from annotations.core.importing.comparison import NO_TRACE, Difference, compare, merged, quoted
from annotations.core.importing.inputs import ConflictingEntry, ImportReport, InputFile, Notice
from annotations.core.records import CaseRecord, HarnessVerdict, Setup
from annotations.models import Case, Source, StoredTrace, TraceSet
from annotations.models.cases import trace_columns
from annotations.selectors.records import bare_record
from annotations.services.bulk import insert_rows
from annotations.services.cases import insert_cases, public_id_of, publish_source
from annotations.services.imports.amendments import stage_amendments
from annotations.services.imports.harness import JudgeTally, stage_verdicts
from annotations.services.imports.staging import stage_source, staging
from annotations.services.imports.trace_sets import (
    SetChoice,
    describe_set,
    is_unlike,
    new_set_name,
    other_responses,
    refuse_mixing,
    stage_set,
)
from annotations.services.steps import commit_steps

BATCH_CASES = 900
BATCH_CHARACTERS = 8_000_000
SETUPS_KEPT = 10
RECORDS_TO_RECOGNISE = 50


def import_traces(
    *,
    study: str,
    inputs: Sequence[InputFile[CaseRecord]],
    into: SetChoice | None = None,
    user: User | None = None,
    dry_run: bool = False,
    skip_invalid: bool = False,
    preview: ImportReport | None = None,
) -> ImportReport:
    """Add the files' cases to the study of that slug, which is created if need be."""
    choice = into or SetChoice()
    with staging(study, dry_run=dry_run) as target:
        trace_set = stage_set(target, choice, dry_run=dry_run)
        run = _Import(trace_set, choice, dry_run=dry_run, skip_invalid=skip_invalid)
        for input_file in inputs:
            source = None if dry_run else stage_source(target, Source.Kind.TRACES, input_file, user)
            run.take(input_file, source)
            if run.report.added:
                refuse_mixing(trace_set, choice)
        run.report.summary = run.judge.summary(trace_set.name)
        described = describe_set(trace_set, choice, run.setups, run.report)
        run.report.confirm(preview)
        if not dry_run and (run.sources or run.report.unchanged):
            run.publish(described)
        return run.report


@dataclass(frozen=True, slots=True)
class _Arrival:
    public_id: str
    record: CaseRecord
    """Without its trace: a batch of those keeps the garbage collector busier than the import."""
    columns: dict[str, Any]

    @property
    def line(self) -> str:
        return str(self.columns["record"])

    @property
    def digest(self) -> str:
        return str(self.columns["digest"])


class _Import:
    def __init__(
        self, trace_set: TraceSet, choice: SetChoice, *, dry_run: bool, skip_invalid: bool
    ) -> None:
        self.trace_set = trace_set
        self.choice = choice
        self.dry_run = dry_run
        self.skip_invalid = skip_invalid
        self.report = ImportReport()
        self.setups: list[Setup] = []
        self.sources: list[Source] = []
        self.judge = JudgeTally()
        # The digests of what this import has accepted and the database cannot tell it about.
        self.unwritten: dict[str, str] = {}

    def take(self, input_file: InputFile[CaseRecord], source: Source | None) -> None:
        before = self.report.added + self.report.filled
        self.report.layouts += filter(None, [input_file.layout])
        for number, batch in enumerate(self._batches(input_file)):
            new, fills, verdicts = self._sort(input_file, batch)
            self.judge.add(verdicts.values())
            if source:
                stage_verdicts(self.trace_set, verdicts)
            if not number and (new or self.report.conflicting):
                self._propose_set(input_file, batch, all_new=len(new) == len(batch))
            if source and (new or fills):
                self._write(source, new, fills)
        if source and (taken := self.report.added + self.report.filled - before):
            source.records, source.sets = taken, [self.trace_set.name]
            self.sources.append(source)

    def publish(self, described: list[str]) -> None:
        with commit_steps(self.trace_set.study) as counts:
            self.trace_set.published = True
            self.trace_set.save(update_fields=["published", *described])
            for source in self.sources:
                publish_source(source=source)
        if kept := counts["kept"]:
            self.report.note(
                f"The harness's run already had another verdict on {kept:,} cases, and keeps "
                "those. To take the new ones, delete that run and import the file again."
            )

    def _batches(self, input_file: InputFile[CaseRecord]) -> Iterator[list[_Arrival]]:
        batch: list[_Arrival] = []
        characters = 0
        for entry in input_file.entries:
            if isinstance(entry, Notice):
                self.report.note(entry)
            elif isinstance(entry, BadFile):
                self._reject(entry)
            else:
                batch.append(self._arrival(entry))
                characters += len(batch[-1].line)
                if len(batch) >= BATCH_CASES or characters >= BATCH_CHARACTERS:
                    yield batch
                    batch, characters = [], 0
        if batch:
            yield batch

    def _arrival(self, record: CaseRecord) -> _Arrival:
        bare = record.model_copy(update={"trace": NO_TRACE, "whole_store": None})
        return _Arrival(public_id_of(self.trace_set, record), bare, trace_columns(record))

    def _sort(
        self, input_file: InputFile[CaseRecord], batch: list[_Arrival]
    ) -> tuple[list[_Arrival], dict[Case, _Arrival], dict[str, HarnessVerdict]]:
        """Count the batch, and return its new cases, what fills in known ones, and any verdicts."""
        cases = Case.objects if self.dry_run else Case.with_hidden
        known = cases.filter(public_id__in=[each.public_id for each in batch])
        digests = dict(known.values_list("public_id", "trace__digest"))
        differing = [e.public_id for e in batch if digests.get(e.public_id, e.digest) != e.digest]
        held = self._held(differing)
        new, fills, verdicts = [], {}, {}
        for arrival in batch:
            skipped = self.report.skipped
            self.report.sample(arrival.record.question)
            if earlier := self.unwritten.get(arrival.public_id):
                self._count_repeat(input_file, arrival, earlier)
            elif arrival.public_id not in digests:
                self.report.added += 1
                self._accept(arrival)
                new.append(arrival)
            elif arrival.public_id not in held:
                self.report.unchanged += 1
            elif filled := self._fill(input_file, held[arrival.public_id][1], arrival):
                fills[held[arrival.public_id][0]] = filled
            verdict = getattr(arrival.record, "verdict", None)
            if verdict and skipped == self.report.skipped:
                verdicts[arrival.public_id] = verdict
        return new, fills, verdicts

    def _propose_set(
        self, input_file: InputFile[CaseRecord], first: list[_Arrival], *, all_new: bool
    ) -> None:
        chosen, report, file = self.trace_set, self.report, input_file.name
        if other := self._set_that_has(first[:RECORDS_TO_RECOGNISE]):
            report.proposed_set = other.name
            report.note(
                f"{file}: the study already has these cases, in the set {other.name!r}. In the "
                f"set {chosen.name!r} they are a second copy, with no labels.",
                first=True,
            )
        elif chosen.published and (count := other_responses(chosen, [e.record for e in first])):
            report.proposed_set = report.proposed_set or new_set_name(chosen.study, file)
            doubt = (
                f"{file}: the set {chosen.name!r} has other responses to {count:,} of the file's "
                f"first {len(first):,} questions. A set is one configuration of one system, so "
                f"name a new set (--set {report.proposed_set}). To pool them, name this one."
            )
            if not (self.choice.named or self.dry_run):
                raise Refused(doubt)
            report.note(doubt, first=True)
        elif all_new and is_unlike(chosen, input_file.format, first[0].record.setup):
            report.proposed_set = report.proposed_set or new_set_name(chosen.study, file)

    def _set_that_has(self, first: list[_Arrival]) -> TraceSet | None:
        """By the records, so that a file is known when renamed, saved again or read better."""
        others = TraceSet.objects.filter(study=self.trace_set.study_id).select_related("study")
        for other in others.exclude(name=self.trace_set.name):
            wanted = {public_id_of(other, each.record): each for each in first}
            if Case.objects.filter(public_id__in=wanted).count() < len(wanted):
                continue
            differences = (
                compare(held, wanted[key].record.model_validate_json(wanted[key].line))
                for key, (_, held) in self._held(list(wanted)).items()
            )
            if all(isinstance(each, Difference) for each in differences):
                return other
        return None

    def _held(self, public_ids: list[str]) -> dict[str, tuple[Case, CaseRecord]]:
        cases = list(Case.with_hidden.filter(public_id__in=public_ids))
        lines = dict(StoredTrace.objects.filter(case__in=cases).values_list("case", "record"))
        return {
            case.public_id: (
                case,
                CaseRecord.model_validate_json(line)
                if (line := lines.get(case.pk))
                else bare_record(case),
            )
            for case in cases
        }

    def _count_repeat(
        self, input_file: InputFile[CaseRecord], arrival: _Arrival, earlier: str
    ) -> None:
        if earlier == arrival.digest:
            self.report.unchanged += 1
        else:
            cause = "an earlier record has the same key and question, and other content"
            self._reject(ConflictingEntry(input_file.name, f"record {arrival.record.id}", cause))

    def _fill(
        self, input_file: InputFile[CaseRecord], held: CaseRecord, arrival: _Arrival
    ) -> _Arrival | None:
        arriving = arrival.record.model_validate_json(arrival.line)
        difference = compare(held, arriving)
        if difference is Difference.FILLS_IN:
            self.report.filled += 1
            self._accept(arrival)
            return self._arrival(merged(held, arriving))
        if difference is Difference.NONE:
            self.report.unchanged += 1
        else:
            cause = (
                f"conflict: the set {self.trace_set.name!r} already has this case "
                f"({quoted(held.question)}) with another {difference}; traces of another system "
                "or run need a set of their own"
            )
            self._reject(ConflictingEntry(input_file.name, f"record {held.id}", cause))
        return None

    def _accept(self, arrival: _Arrival) -> None:
        self.unwritten[arrival.public_id] = arrival.digest
        setup = arrival.record.setup
        if setup and setup not in self.setups and len(self.setups) < SETUPS_KEPT:
            self.setups.append(setup)

    def _reject(self, problem: BadFile) -> None:
        if not self.skip_invalid:
            raise problem
        self.report.skip(problem)

    @transaction.atomic
    def _write(self, source: Source, new: list[_Arrival], fills: dict[Case, _Arrival]) -> None:
        records = {each.public_id: each.record for each in new}
        keys = insert_cases(trace_set=self.trace_set, source=source, records=records)
        traces = {keys[each.public_id]: each for each in new}
        stored = set(StoredTrace.objects.filter(case__in=fills).values_list("case", flat=True))
        amendments = {}
        for case, fill in fills.items():
            shown = (fill.record.category, fill.record.reference_answer, fill.record.biased_answer)
            if case.pk in stored or shown != (
                case.category,
                case.reference_answer,
                case.biased_answer,
            ):
                amendments[case.pk] = fill.line
            else:
                traces[case.pk] = fill
        stage_amendments(source, amendments)
        insert_rows(
            StoredTrace,
            [{"case": pk, "source": source.pk, **each.columns} for pk, each in traces.items()],
        )
        for each in traces.values():
            del self.unwritten[each.public_id]
