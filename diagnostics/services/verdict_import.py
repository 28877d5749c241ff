"""Bringing in the results of MemEval's own evaluator as a run."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils import timezone

from annotations.core.batches import batches
from annotations.core.errors import BadFile, Conflict, Refused
from annotations.core.importing.files import Source
from annotations.models import Study, TraceSet
from annotations.services.steps import ChangeStep, commit_steps, large_change, stage_step
from diagnostics.core.evaluators.judgement import Judgement
from diagnostics.core.evaluators.memeval_results import Result, read_results
from diagnostics.models import Run
from diagnostics.selectors.runs import runs_of
from diagnostics.services.runs import checked_name
from diagnostics.services.verdicts import record_verdicts

BATCH = 200


@dataclass
class VerdictImport:
    run: Run
    added: int = 0
    unchanged: int = 0
    skipped: list[BadFile] = field(default_factory=list)


def import_verdicts(
    *, trace_set: TraceSet, name: str, files: Sequence[Source], skip_invalid: bool = False
) -> VerdictImport:
    """Create the run, or add to one that was imported. A verdict in it is never replaced."""
    checked_name(name)
    cases = _Cases(trace_set)
    results: dict[int, Result] = {}
    skipped = []
    for row in (row for file in files for row in read_results(file)):
        try:
            if isinstance(row, BadFile):
                raise row
            first = results.setdefault(cases.find(row), row)
            if first.judgement != row.judgement:
                where = f"{first.item.file}, {first.item.place}"
                raise row.item.bad(f"its case has a different result in {where}")
        except BadFile as error:
            if not skip_invalid:
                raise
            skipped.append(error)
    if not results:
        raise skipped[0] if skipped else Refused(f"{files[0].name} holds no results.")
    study, first = trace_set.study, next(iter(results.values()))
    with large_change(study):
        new = _new_results(study, name, results)
        for batch in batches(new.items(), BATCH):
            stage_step(study, WriteVerdicts(run=name, judgements=dict(batch)))
        with commit_steps(study):
            run = _run_for(trace_set, name, first)
            run.case_count = run.verdicts.count() + len(new)
            run.save()
    return VerdictImport(run, len(new), len(results) - len(new), skipped)


class WriteVerdicts(ChangeStep):
    kind = "verdicts"
    run: str
    judgements: dict[int, Judgement]

    def apply(self, study: Study) -> Counter[str]:
        record_verdicts(run=runs_of(study).get(name=self.run), judgements=self.judgements)
        return Counter()


def _run_for(trace_set: TraceSet, name: str, first: Result) -> Run:
    run, _ = runs_of(trace_set.study).get_or_create(
        study=trace_set.study,
        name=name,
        defaults={
            "strategy": first.strategy,
            "trace_set": trace_set,
            "state": Run.State.FINISHED,
            "finished_at": timezone.now(),
        },
    )
    _refuse_own_run(run)
    if run.trace_set != trace_set:
        run.trace_set = None
    return run


def _refuse_own_run(run: Run) -> None:
    if not run.imported:
        raise Conflict(f"The run {run.name!r} was made here. Import under another name.")


def _new_results(study: Study, name: str, results: dict[int, Result]) -> dict[int, Judgement]:
    known = {}
    if run := runs_of(study).filter(name=name).first():
        _refuse_own_run(run)
        stored = run.verdicts.values_list("case", "standing", "outcome")
        known = {case_id: (standing, outcome or None) for case_id, standing, outcome in stored}
    new = {}
    for case_id, result in results.items():
        diagnosis = result.judgement.diagnosis
        if case_id not in known:
            new[case_id] = result.judgement
        elif known[case_id] != (diagnosis.standing, diagnosis.outcome):
            raise result.item.bad(
                f"the run {name!r} has another verdict for this case; import under a new name"
            )
    return new


class _Case(NamedTuple):
    pk: int
    key: str
    response: str


class _Cases:
    """Result files number conversations in several ways, so the question leads the search."""

    def __init__(self, trace_set: TraceSet) -> None:
        self._set = trace_set
        self._by_key = defaultdict(list)
        self._by_question = defaultdict(list)
        rows = trace_set.cases.values_list("pk", "source_key", "question", "response")
        for pk, key, question, response in rows:
            case = _Case(pk, key, _words(response))
            self._by_key[key].append(case)
            self._by_question[_words(question)].append(case)

    def find(self, result: Result) -> int:
        if result.question is None:
            found = self._by_key.get(result.key, [])
        else:
            found = self._by_question.get(_words(result.question), [])
        if not found:
            raise result.item.bad(f"the set {self._set.name!r} has no such question")
        if result.response is not None:
            found = [case for case in found if case.response == _words(result.response)]
        if not found:
            raise result.item.bad(
                f"it judges another response than the one in the set {self._set.name!r}; "
                "were these results made for another system?",
                "qa_response",
            )
        position = result.key.rpartition("_")[2]
        found = (
            [case for case in found if case.key == result.key]
            or [case for case in found if case.key.rpartition("_")[2] == position]
            or found
        )
        if len(found) > 1:
            raise result.item.bad(f"it fits {len(found)} cases of the set {self._set.name!r}")
        return found[0].pk


def _words(text: str) -> str:
    return " ".join(text.split())
