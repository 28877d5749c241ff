"""Imported runs: the results of MemEval's own evaluator, and the verdicts of a harness's judge."""

from collections import Counter
from collections.abc import Sequence

from django.utils import timezone
from pydantic import TypeAdapter

from annotations.core.batches import batches
from annotations.core.errors import BadFile, Conflict, Refused
from annotations.core.importing.comparison import same_text
from annotations.core.importing.files import UserFile
from annotations.core.importing.inputs import ImportReport, InputFile
from annotations.core.records import HarnessVerdict
from annotations.core.same_question import Clues, closest, wording
from annotations.models import Source, Study, TraceSet
from annotations.services.deletion.imports import BARE_CASES
from annotations.services.imports.matching import CaseIndex, NewCase, Target, known_cases
from annotations.services.imports.staging import earlier_copy, free_name, staging
from annotations.services.imports.trace_sets import SetChoice, stage_set
from annotations.services.imports.traces import harness_run_name
from annotations.services.steps import ROWS_A_STEP, CaseStep, ChangeStep, stage_step
from diagnostics.core.diagnosis import HARNESS, Judgement, Standing
from diagnostics.core.evaluators.memeval_results import Result, read_results
from diagnostics.models import Run, StoredFate, VerdictClaim
from diagnostics.selectors.runs import runs_of
from diagnostics.services.runs import checked_name
from diagnostics.services.verdicts import record_verdicts

JUDGEMENT = TypeAdapter(Judgement)


def import_verdicts(
    *,
    study: str,
    trace_set: str,
    name: str,
    files: Sequence[UserFile],
    create_cases: bool = False,
    skip_invalid: bool = False,
) -> ImportReport:
    """Create the run, or add to one that was imported. A verdict in it is never replaced."""
    checked_name(name)
    with staging(study, skip_invalid=skip_invalid) as stage:
        into, report = stage_set(stage, SetChoice(trace_set)), stage.report
        index = _ResultIndex(into, _imported_run(stage.study, name), create=create_cases)
        for file in files:
            opened = InputFile[Result](file.name, read_results(file), BARE_CASES, file.path)
            results = {}
            for result in stage.entries(opened):
                try:
                    results[index.place(result)] = result
                except BadFile as problem:
                    stage.reject(problem)
            source = stage.add_source(Source.Kind.VERDICTS, opened)
            source.records, source.sets = len(results), [into.name]
            if any(case not in index.held for case in results):
                stage.adding.add(source.pk)
            for batch in batches(index.store(source, results).items(), 2 * ROWS_A_STEP):
                own = {pk: results[case].judgement for pk, case in batch}
                stage_step(stage.study, WriteVerdicts(run=name, source=source.pk, judgements=own))
        if not stage.confirm():
            raise Refused(next(iter(report.problems), f"{files[0].name} holds no results."))
        report.added = len(index.placed.keys() - index.held.keys())
        report.unchanged = len(index.placed) - report.added
        report.created_cases = sum(isinstance(case, NewCase) for case in index.placed)
        strategy = next(iter(index.placed.values())).strategy
        stage.commit(lambda: _extend_run(into, name, strategy, report.added))
    return report


def _extend_run(into: TraceSet, name: str, strategy: str, added: int) -> None:
    run = _imported_run(into.study, name) or _create_run(into, name, strategy)
    run.trace_set = into if run.trace_set == into else None
    run.case_count = run.verdicts.count() + added
    run.save()


class _ResultIndex(CaseIndex):
    """Result files number conversations in several ways, so the question leads the search."""

    def __init__(self, trace_set: TraceSet, run: Run | None, *, create: bool) -> None:
        super().__init__(known_cases(trace_set.cases.all()), create=create)
        self.trace_set = trace_set.name
        self.placed: dict[Target, Result] = {}
        stored = run.verdicts.values_list("case", "standing", "outcome") if run else ()
        self.held = {case: (standing, outcome or None) for case, standing, outcome in stored}

    def place(self, result: Result) -> Target:
        """Its case. It may contradict neither an earlier row nor the run."""
        case, diagnosis = self._find(result), result.judgement.diagnosis
        if case in self.held and self.held[case] != (diagnosis.standing, diagnosis.outcome):
            cause = "the run has another verdict for this case; import under a new name"
            raise result.item.bad(cause)
        first = self.placed.setdefault(case, result)
        if first.judgement != result.judgement:
            where = f"{first.item.file}, {first.item.place}"
            raise result.item.bad(f"its case has a different result in {where}")
        return case

    def _find(self, result: Result) -> Target:
        question, response, bad = result.question, result.response, result.item.bad
        found = self.by_key[result.key] if question is None else self.by_wording[wording(question)]
        if not found and self.may_create:
            return self.new_case(self.trace_set, result)
        if not found:
            raise bad(
                f"the set {self.trace_set!r} has no such question; import its trace, or make a "
                "case without one (--create-cases)"
            )
        found = [case for case in found if response is None or same_text(case.response, response)]
        if not found:
            raise bad(
                f"it judges another response than the one in the set {self.trace_set!r}; "
                "were these results made for another system?",
                "qa_response",
            )
        if len(best := closest(Clues.of_key(result.key), found)) > 1:
            raise bad(f"it fits {len(best)} cases of the set {self.trace_set!r}")
        return best[0].pk


class WriteVerdicts(ChangeStep):
    run: str
    source: int = 0
    judgements: dict[int, Judgement]

    def apply(self, study: Study) -> None:
        _write(runs_of(study).get(name=self.run), self.source, self.judgements)


class WriteHarnessVerdicts(ChangeStep):
    """Only a failed call's verdict is ever replaced. Others that differ are counted as `kept`."""

    trace_set: int
    source: int = 0
    verdicts: dict[str, HarnessVerdict]
    """By the case's public id."""

    def apply(self, study: Study) -> Counter[str]:
        trace_set, runs = study.trace_sets.get(pk=self.trace_set), runs_of(study)
        run = runs.filter(trace_set=trace_set, strategy=HARNESS).first()
        run = run or _create_run(
            trace_set, free_name(harness_run_name(trace_set.name), runs), HARNESS
        )
        cases = study.cases.filter(public_id__in=self.verdicts).values_list("pk", "public_id")
        arriving = {pk: Judgement.of_harness(self.verdicts[public_id]) for pk, public_id in cases}
        run.verdicts.filter(case__in=arriving, standing=Standing.UNSCORED).delete()
        held = _write(run, self.source, arriving)
        Run.objects.filter(pk=run.pk).update(case_count=run.verdicts.count())
        return Counter(kept=sum(arriving[pk].diagnosis.standing != was for pk, was in held.items()))


def _write(run: Run, source: int, judgements: dict[int, Judgement]) -> dict[int, str]:
    """Store the verdicts that the run lacks, and claim all. Returns the others' standings."""
    held = dict(run.verdicts.filter(case__in=judgements).values_list("case", "standing"))
    new = {case: each for case, each in judgements.items() if case not in held}
    record_verdicts(run=run, judgements=new)
    if staged := Source.objects.filter(pk=source).first():
        # A file that was imported again stays unpublished, and its earlier import takes them.
        owner = staged if staged.published else earlier_copy(staged)
        claims = (
            VerdictClaim(
                run=run,
                case_id=case,
                source=owner or staged,
                judgement=JUDGEMENT.dump_json(each, exclude_defaults=True).decode(),
                written=case in new,
            )
            for case, each in judgements.items()
        )
        run.claims.filter(source=owner, case__in=new).delete()
        VerdictClaim.objects.bulk_create(claims, ignore_conflicts=True)
    return held


class WithdrawVerdicts(CaseStep):
    """A run gets the verdict that it would have from the other imports, or none."""

    source: int

    def apply(self, study: Study) -> None:
        StoredFate.objects.filter(case__in=self.cases).delete()
        for run in runs_of(study).filter(configuration__isnull=True):
            claims = run.claims.filter(case__in=self.cases).order_by("source")
            owners = dict(claims.filter(written=True).values_list("case", "source"))
            own = [case for case, owner in owners.items() if owner == self.source]
            run.verdicts.filter(case__in=own).delete()
            claims.filter(source=self.source).delete()
            held = run.verdicts.filter(case__in=self.cases).values("case")
            heirs: dict[int, tuple[int, Judgement]] = {}
            for claim in claims.exclude(case__in=held).exclude(judgement=""):
                heir = heirs.get(claim.case_id)
                if not heir or claim.written or heir[1].diagnosis.standing is Standing.UNSCORED:
                    heirs[claim.case_id] = claim.pk, JUDGEMENT.validate_json(claim.judgement)
            claims.filter(pk__in=[pk for pk, _ in heirs.values()]).update(written=True)
            record_verdicts(run=run, judgements={case: heirs[case][1] for case in heirs})


def _imported_run(study: Study, name: str) -> Run | None:
    if (run := runs_of(study).filter(name=name).first()) and not run.imported:
        raise Conflict(f"The run {name!r} was made here. Import under another name.")
    return run


def _create_run(trace_set: TraceSet, name: str, strategy: str) -> Run:
    return Run.objects.create(
        study=trace_set.study,
        name=name,
        strategy=strategy,
        trace_set=trace_set,
        state=Run.State.FINISHED,
        finished_at=timezone.now(),
    )
