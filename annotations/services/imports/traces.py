"""Importing traces: hidden batches, then one short transaction that publishes them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from operator import attrgetter
from statistics import fmean
from typing import Unpack

from django.db import transaction
from django.db.models import F

from annotations.core.batches import batches
from annotations.core.errors import Refused
from annotations.core.importing.arrivals import Arrival, read_arrivals
from annotations.core.importing.comparison import Difference, compare, merged, quoted
from annotations.core.importing.inputs import ConflictingEntry, ImportReport, InputFile
from annotations.core.labelling.settlement import Status
from annotations.core.records import ADVERSARIAL, CaseRecord, ResultRecord, Setup
from annotations.models import Case, Claim, Source, StoredTrace, TraceSet
from annotations.selectors.records import bare_record
from annotations.services.bulk import insert_rows
from annotations.services.cases import insert_cases, public_id_of
from annotations.services.imports.claims import AmendCases, Kind, citing_entries
from annotations.services.imports.matching import SetIndex
from annotations.services.imports.staging import Options, Staging, staging
from annotations.services.imports.trace_sets import (
    SetChoice,
    add_description,
    is_unlike,
    new_set_name,
    note_description,
    refuse_mixing,
    stage_set,
)
from annotations.services.steps import ROWS_A_STEP, give_way, others_commits, stage_step, step_class

BATCH_CASES = 900
CASES_A_TURN = 300
CHARACTERS_A_CASE = 4_500
"""In a batch, a longer record counts as more than one."""
BATCH_VERDICTS = 150
MOST_UNSCORED = 0.1
SETUPS_KEPT = 10
RECORDS_TO_RECOGNISE = 50
SHOWN = attrgetter("category", "reference_answer", "biased_answer", "metadata_texts")


def import_traces(
    *,
    study: str,
    inputs: Sequence[InputFile[CaseRecord]],
    into: SetChoice | None = None,
    **options: Unpack[Options],
) -> ImportReport:
    """Add the files' cases to the study of that slug, which is created if need be."""
    choice = into or SetChoice()
    with staging(study, **options) as stage:
        trace_set = stage_set(stage, choice)
        run = _Import(stage, trace_set, choice)
        stage.report.layouts += [each.layout for each in inputs if each.layout]
        for input_file in read_arrivals(inputs, run.arrival):
            run.take(input_file)
            if stage.report.added:
                refuse_mixing(trace_set, choice)
        stage.report.summary = run.harness.text(trace_set.name)
        note_description(trace_set, choice, run.setups, stage.report)
        if stage.confirm() and (kept := stage.commit(run.describe_set)["kept"]):
            stage.report.note(
                f"The harness's run already had another verdict on {kept:,} cases, and keeps "
                "those. To take the new ones, delete that run and import the file again."
            )
        return stage.report


class _Import:
    def __init__(self, stage: Staging, trace_set: TraceSet, choice: SetChoice) -> None:
        self.stage, self.report = stage, stage.report
        self.trace_set, self.choice = trace_set, choice
        self.arrival = partial(Arrival.of, stage.study.slug, trace_set.name)
        self.commits_before = others_commits()
        self.index = SetIndex(trace_set)
        self.setups: list[Setup] = []
        """Those of the records that add something."""
        self.stated: dict[int, list[Setup]] = defaultdict(list)
        """Those of all records, by source."""
        self.harness = HarnessSummary()
        # The digests of what this import has accepted and the database cannot tell it about.
        self.unwritten: dict[str, str] = {}
        self.failures: set[str] = set()

    def take(self, input_file: InputFile[Arrival]) -> None:
        source = self.stage.add_source(Source.Kind.TRACES, input_file)
        source.sets = [self.trace_set.name]
        arrivals = self.stage.entries(input_file)
        for number, batch in enumerate(batches(arrivals, BATCH_CASES, _weight)):
            new, fills, accepted = self._classify(input_file.name, self._with_counterparts(batch))
            self.harness.add(each.record for each in accepted)
            if not number and (new or self.report.conflicting):
                self._propose_set(input_file, batch, all_new=len(new) == len(batch))
            if not self.stage.dry_run:
                _stage_verdicts(self.trace_set, source, accepted)
                if new or fills:
                    self.stage.adding.add(source.pk)
                    self._write_in_turns(source, new, fills)
                self._claim(source, accepted, new)

    def describe_set(self) -> None:
        given = self.choice.given()
        describes = any(getattr(self.trace_set, name) != given[name] for name in given)
        for owner in self.report.imports:
            if describes or owner in self.stated:
                add_description(self.trace_set, owner, given, self.stated.get(owner, []))

    def _with_counterparts(self, batch: list[Arrival]) -> list[Arrival]:
        ids = self.index.counterparts({each.public_id: each.record for each in batch})
        return [e._replace(public_id=ids[e.public_id]) if e.public_id in ids else e for e in batch]

    def _classify(
        self, file: str, batch: list[Arrival]
    ) -> tuple[list[Arrival], dict[Case, Arrival], list[Arrival]]:
        """Count the batch, and return its new cases, what fills in known ones, and all accepted."""
        cases = Case.objects if self.stage.dry_run else Case.with_hidden
        known = cases.filter(public_id__in=[each.public_id for each in batch])
        digests = dict(known.values_list("public_id", "trace__digest"))
        differing = [e.public_id for e in batch if digests.get(e.public_id, e.digest) != e.digest]
        held = _held(differing)
        new, fills, accepted = [], {}, []
        for arrival in batch:
            skipped = self.report.skipped
            self.report.sample(arrival.record.question)
            if earlier := self.unwritten.get(arrival.public_id):
                self._count_repeat(file, arrival, earlier)
            elif arrival.public_id not in digests:
                self.report.added += 1
                self._accept(arrival)
                new.append(arrival)
            elif arrival.public_id not in held:
                self.report.unchanged += 1
            elif filled := self._fill(file, *held[arrival.public_id], arrival):
                fills[held[arrival.public_id][0]] = filled
            if skipped == self.report.skipped:
                accepted.append(arrival)
        return new, fills, accepted

    def _claim(self, source: Source, accepted: list[Arrival], new: list[Arrival]) -> None:
        """Keep what the file says of the cases that are not its own, or that a dataset changed."""
        source.records += len(accepted)
        for each in accepted:
            _note_setup(self.stated[source.pk], each.record)
        by_id = {each.public_id: each for each in accepted}
        own = {each.public_id for each in new if not each.alone}
        known = Case.with_hidden.filter(public_id__in=by_id.keys() - own)
        rows = []
        for pk, public_id, digest in known.values_list("pk", "public_id", "trace__digest"):
            arrival = by_id[public_id]
            kind = Kind.RESULT if isinstance(arrival.record, ResultRecord) else Kind.TRACE
            content = "" if digest == arrival.digest else arrival.line
            said = {"kind": kind.value, "content": content, "alone": arrival.alone}
            rows.append({"case": pk, "source": source.pk, **said})
        insert_rows(Claim, rows)

    def _propose_set(
        self, input_file: InputFile[Arrival], first: list[Arrival], *, all_new: bool
    ) -> None:
        chosen, report, file = self.trace_set, self.report, input_file.name
        if other := self._set_that_has(first[:RECORDS_TO_RECOGNISE]):
            report.proposed_set = other.name
            report.note(
                f"{file}: the study already has these cases, in the set {other.name!r}. In the "
                f"set {chosen.name!r} they are a second copy, with no labels.",
                first=True,
            )
        elif count := self.index.other_responses([each.record for each in first]):
            report.proposed_set = report.proposed_set or new_set_name(chosen.study, file)
            doubt = (
                f"{file}: the set {chosen.name!r} has other responses to {count:,} of the file's "
                f"first {len(first):,} questions. A set is one configuration of one system, so "
                f"name a new set (--set {report.proposed_set})."
            )
            if not (self.choice.named or self.stage.dry_run):
                raise Refused(f"{doubt} To pool them, name this one.")
            report.note(doubt, first=True)
        elif all_new and is_unlike(chosen, input_file.format, first[0].record.setup):
            report.proposed_set = report.proposed_set or new_set_name(chosen.study, file)

    def _set_that_has(self, first: list[Arrival]) -> TraceSet | None:
        """By the records, so that a file is known when renamed, saved again or read better."""
        others = TraceSet.objects.filter(study=self.trace_set.study_id).select_related("study")
        for other in others.exclude(name=self.trace_set.name):
            wanted = {public_id_of(other, each.record): each for each in first}
            if Case.objects.filter(public_id__in=wanted).count() < len(wanted):
                continue
            pairs = ((held, wanted[key].whole()) for key, (_, held) in _held(wanted).items())
            if all(isinstance(compare(*pair), Difference) for pair in pairs):
                return other
        return None

    def _count_repeat(self, file: str, arrival: Arrival, earlier: str) -> None:
        if earlier == arrival.digest or not arrival.record.answered:
            self.report.unchanged += 1
        elif self.stage.dry_run and earlier in self.failures:
            self.report.filled += 1
        else:
            cause = "an earlier record has the same key and question, and other content"
            self.stage.reject(ConflictingEntry(file, f"record {arrival.record.id}", cause))

    def _fill(self, file: str, case: Case, held: CaseRecord, arrival: Arrival) -> Arrival | None:
        arriving = arrival.whole()
        difference = compare(held, arriving)
        if arriving.answered and not held.answered and case.status != Status.FAILED:
            difference = "response"
        if difference is Difference.FILLS_IN:
            self.report.filled += 1
            self._accept(arrival)
            return self.arrival(merged(held, arriving))
        if difference is Difference.NONE:
            self.report.unchanged += 1
        else:
            cause = (
                f"conflict: the set {self.trace_set.name!r} already has this case "
                f"({quoted(held.question)}) with another {difference}; traces of another system "
                "or run need a set of their own"
            )
            self.stage.reject(ConflictingEntry(file, f"record {held.id}", cause))
        return None

    def _accept(self, arrival: Arrival) -> None:
        self.unwritten[arrival.public_id] = arrival.digest
        if not arrival.record.answered:
            self.failures.add(arrival.digest)
        _note_setup(self.setups, arrival.record)

    def _write_in_turns(
        self, source: Source, new: list[Arrival], fills: dict[Case, Arrival]
    ) -> None:
        """One transaction is quicker, but keeps people waiting if they are saving labels."""
        alone = others_commits() == self.commits_before
        *earlier, last = [new] if alone or not new else batches(new, CASES_A_TURN, _weight)
        for turn in earlier:
            self._write(source, turn, {})
            give_way()
        self._write(source, last, fills)

    @transaction.atomic
    def _write(self, source: Source, new: list[Arrival], fills: dict[Case, Arrival]) -> None:
        records = {each.public_id: each.record for each in new}
        keys = insert_cases(trace_set=self.trace_set, source=source, records=records)
        failed = [keys[each.public_id] for each in new if not each.record.answered]
        Case.with_hidden.filter(pk__in=failed).update(status=Status.FAILED)
        traces = {keys[each.public_id]: each for each in new}
        stored = set(StoredTrace.objects.filter(case__in=fills).values_list("case", flat=True))
        stored |= set(citing_entries(list(fills)).values_list("case", flat=True))
        amendments = {}
        for case, fill in fills.items():
            if case.pk in stored or not case.response.strip() or SHOWN(fill.record) != SHOWN(case):
                amendments[case.pk] = fill.line
            else:
                traces[case.pk] = fill
        for batch in batches(amendments.items(), ROWS_A_STEP):
            stage_step(source.study, AmendCases(source=source.pk, lines=dict(batch)))
        insert_rows(
            StoredTrace,
            [{"case": pk, "source": source.pk, **each.columns} for pk, each in traces.items()],
        )
        for each in traces.values():
            del self.unwritten[each.public_id]


def _weight(arrival: Arrival) -> float:
    return max(1, len(arrival.line) / CHARACTERS_A_CASE)


def _held(public_ids: Collection[str]) -> dict[str, tuple[Case, CaseRecord]]:
    """Also what this import has written, and is still hidden."""
    cases = Case.with_hidden.filter(public_id__in=public_ids).annotate(line=F("trace__record"))
    read = CaseRecord.model_validate_json
    return {c.public_id: (c, read(c.line) if c.line else bare_record(c)) for c in cases}


def _note_setup(setups: list[Setup], record: CaseRecord) -> None:
    if record.setup and record.setup not in setups and len(setups) < SETUPS_KEPT:
        setups.append(record.setup)


def harness_run_name(trace_set: str) -> str:
    return f"{trace_set[:92]}-harness"


def _stage_verdicts(trace_set: TraceSet, source: Source, arrivals: list[Arrival]) -> None:
    """Those that a results file brings. The diagnostics app stores them as a run."""
    verdicts = {
        each.public_id: each.record.verdict
        for each in arrivals
        if isinstance(each.record, ResultRecord) and each.record.answered and each.record.verdict
    }
    for batch in batches(verdicts.items(), BATCH_VERDICTS):
        fields = {"trace_set": trace_set.pk, "source": source.pk, "verdicts": dict(batch)}
        stage_step(trace_set.study, step_class("harness-verdicts").model_validate(fields))


class HarnessSummary:
    def __init__(self) -> None:
        self.verdicts: Counter[bool | None] = Counter()
        self.votes: Counter[bool | None] = Counter()
        self.scores: list[float] = []
        self.failures = 0
        self.only_retrieves = True

    def add(self, records: Iterable[CaseRecord]) -> None:
        """Most harnesses do not judge the adversarial questions, which is no failed call."""
        for record in records:
            self.failures += not record.answered
            self.only_retrieves &= not (record.answered or record.error)
            verdict = getattr(record, "verdict", None)
            if verdict and (verdict.correct is not None or record.category != ADVERSARIAL):
                self.verdicts[verdict.correct] += 1
                self.votes.update(verdict.votes.values())
                self.scores += [] if verdict.score is None else [verdict.score]

    def text(self, trace_set: str) -> str:
        if not self.failures:
            return self._judged(trace_set)
        if self.only_retrieves:
            return "No case has a response to label, so all stay out of the annotators' queue."
        return (
            f"The system failed on {self.failures:,} of the questions. They count as wrong, and "
            f"stay out of the queue until an import answers them. {self._judged(trace_set)}"
        ).strip()

    def _judged(self, trace_set: str) -> str:
        """A harness reports either the majority of its votes or their mean, so both stand."""
        if not self.verdicts:
            return ""
        accepted, failed = self.verdicts[True], self.verdicts[None]
        judged = self.verdicts.total() - failed
        rated = failed <= MOST_UNSCORED * self.verdicts.total()
        share = f" ({accepted / judged:.1%})" if rated else ""
        sentences = [
            f"The harness's own judge accepts {accepted:,} of {judged:,} responses{share}."
        ]
        if self.scores and rated:
            sentences.append(f"Those score 0.5 or more; the mean is {fmean(self.scores):.3f}.")
        if rated and (votes := self.votes[True] + self.votes[False]):
            mean = self.votes[True] / votes
            count = f"{mean * judged:,.{0 if judged > 100 else 1}f}".removesuffix(".0")
            sentences.append(
                f"That is by the majority of its votes; their mean is {count} of "
                f"{judged:,} ({mean:.1%})."
            )
        if failed:
            sentences.append(f"{failed:,} more have no valid verdict, and are unscored.")
        return " ".join([*sentences, f"Its verdicts are the run {harness_run_name(trace_set)!r}."])
