"""Bringing in the results of MemEval's own evaluator as a run."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils import timezone

from annotations.core.batches import batches
from annotations.core.errors import BadFile, Conflict, Refused
from annotations.core.importing.files import UserFile
from annotations.core.importing.inputs import InputFile
from annotations.core.records import CaseRecord
from annotations.models import Claim, Study, TraceSet
from annotations.models import Source as Import
from annotations.services.cases import insert_cases, public_id_of
from annotations.services.deletion.imports import BARE_CASES
from annotations.services.imports.claims import bare_claim
from annotations.services.imports.staging import publish_import, stage_source, staging
from annotations.services.imports.trace_sets import SetChoice, stage_set
from annotations.services.steps import ChangeStep, commit_steps, stage_step
from diagnostics.core.evaluators.judgement import Judgement
from diagnostics.core.evaluators.memeval_results import Result, read_results
from diagnostics.models import Run
from diagnostics.selectors.runs import runs_of
from diagnostics.services.runs import checked_name
from diagnostics.services.verdict_claims import claim_verdicts
from diagnostics.services.verdicts import record_verdicts

BATCH = 200


@dataclass
class VerdictImport:
    run: Run
    added: int = 0
    unchanged: int = 0
    skipped: list[BadFile] = field(default_factory=list)
    created_cases: int = 0


def import_verdicts(
    *,
    study: str,
    trace_set: str,
    name: str,
    files: Sequence[UserFile],
    create_cases: bool = False,
    skip_invalid: bool = False,
) -> VerdictImport:
    """Create the run, or add to one that was imported. A verdict in it is never replaced."""
    checked_name(name)
    with staging(study) as target:
        into = stage_set(target, SetChoice(trace_set), dry_run=False)
        found, skipped = _match(into, files, create_cases, skip_invalid)
        missing = [case for case in found if isinstance(case, str)]
        keys: dict[int | str, int] = {case: case for case in found if isinstance(case, int)}
        sources = [_stage_file(into, file, found, keys, create_cases) for file in files]
        results = {keys[case]: rows[0] for case, rows in found.items()}
        new = _new_results(target, name, results)
        for source, own in sources:
            for batch in batches(own.items(), BATCH):
                step = WriteVerdicts(run=name, source=source.pk, judgements=dict(batch))
                stage_step(target, step)
        with commit_steps(target):
            TraceSet.with_hidden.filter(pk=into.pk).update(published=True)
            for source, own in sources:
                if own:
                    publish_import(source, adds=any(case in new for case in own))
            run = _run_for(into, name, next(iter(results.values())))
            run.case_count = run.verdicts.count() + len(new)
            run.save()
    return VerdictImport(run, len(new), len(results) - len(new), skipped, len(missing))


def _match(
    trace_set: TraceSet, files: Sequence[UserFile], create: bool, skip_invalid: bool
) -> tuple[dict[int | str, list[Result]], list[BadFile]]:
    """Results by their case's primary key, or by the public id of a case to create."""
    cases = _Cases(trace_set)
    results: dict[int | str, list[Result]] = {}
    skipped = []
    for row in (row for file in files for row in read_results(file)):
        try:
            if isinstance(row, BadFile):
                raise row
            is_new = create and not cases.asking(row)
            case = public_id_of(trace_set, row.case()) if is_new else cases.find(row)
            first = results.setdefault(case, [row])[0]
            if first.judgement != row.judgement:
                where = f"{first.item.file}, {first.item.place}"
                raise row.item.bad(f"its case has a different result in {where}")
            results[case].append(row)
        except BadFile as error:
            if not skip_invalid:
                raise
            skipped.append(error)
    if not results:
        raise skipped[0] if skipped else Refused(f"{files[0].name} holds no results.")
    return results, skipped


def _stage_file(
    trace_set: TraceSet,
    file: UserFile,
    found: dict[int | str, list[Result]],
    keys: dict[int | str, int],
    create: bool,
) -> tuple[Import, dict[int, Judgement]]:
    """The file's import, and its verdicts by case. `keys` gains the cases that it makes."""
    own = {case: row for case, rows in found.items() for row in rows if row.item.file == file.name}
    opened: InputFile[CaseRecord] = InputFile(file.name, (), BARE_CASES, file.path)
    source = stage_source(trace_set.study, Import.Kind.VERDICTS, opened, None)
    source.records, source.sets = len(own), [trace_set.name]
    for batch in batches(own.items(), BATCH):
        records = {str(case): row.case() for case, row in batch if case not in keys}
        keys.update(insert_cases(trace_set=trace_set, source=source, records=records).items())
        claims = []
        for case, row in batch if create else ():
            with suppress(BadFile):
                claims.append(bare_claim(keys[case], source.pk, row.case()))
        Claim.objects.bulk_create(claims)
    return source, {keys[case]: row.judgement for case, row in own.items()}


class WriteVerdicts(ChangeStep):
    kind = "verdicts"
    run: str
    source: int = 0
    judgements: dict[int, Judgement]

    def apply(self, study: Study) -> None:
        run = runs_of(study).get(name=self.run)
        held = set(run.verdicts.filter(case__in=self.judgements).values_list("case", flat=True))
        new = {case: each for case, each in self.judgements.items() if case not in held}
        record_verdicts(run=run, judgements=new)
        claim_verdicts(run=run, source=self.source, judgements=self.judgements, written=new)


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

    def asking(self, result: Result) -> list[_Case]:
        if result.question is None:
            return self._by_key.get(result.key, [])
        return self._by_question.get(_words(result.question), [])

    def find(self, result: Result) -> int:
        found = self.asking(result)
        if not found:
            raise result.item.bad(
                f"the set {self._set.name!r} has no such question; import its trace, or make a "
                "case without one (--create-cases)"
            )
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
