"""Traced sets as the rows of a report."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from annotations.core.same_question import number_questions
from diagnostics.analysis.cases import TracedSet
from diagnostics.core.diagnosis import FactSurvival
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.report.statistics.cases import NamedCase, Outcomes, ReportCase, with_failures
from diagnostics.core.report.statistics.comparisons import CasesByQuestion
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.subject import ReportRun, Subject


class FileFindings(Findings):
    """A case's id is its place in `traced`. The sets must have one checker."""

    def __init__(self, sets: Mapping[str, TracedSet]) -> None:
        super().__init__(Subject(study=" and ".join(sets)))
        self._sets = sets
        self._owners = [name for name, each in sets.items() for _ in each.cases]
        self.traced = [case for each in sets.values() for case in each.cases]

    @cached_property
    def all_cases(self) -> Sequence[ReportCase]:
        cases = [
            ReportCase(
                pk,
                name,
                case.category,
                "",
                recorded=case.recorded,
                lengths=(len(case.reference_answer), len(case.response)),
                answered=case.answered,
            )
            for pk, (name, case) in enumerate(zip(self._owners, self.traced, strict=True))
        ]
        return with_failures(cases)

    @cached_property
    def run(self) -> ReportRun:
        caveats = dict.fromkeys(said for each in self._sets.values() for said in each.caveats)
        method = f"the tracer strategy (tracer version {tracer.VERSION})"
        [checker] = {each.checked_by for each in self._sets.values()}
        return ReportRun(TRACER, TRACER, method, checker, cost=0, caveats=tuple(caveats))

    @property
    def runs(self) -> Sequence[ReportRun]:
        return [self.run]

    @cached_property
    def questions(self) -> Mapping[str, CasesByQuestion]:
        return number_questions(
            (self._owners[pk], case.question, case.reference_answer, case.key, pk)
            for pk, case in enumerate(self.traced)
        )

    @property
    def setups(self) -> Mapping[str, Sequence[str]]:
        setups = {name: each.setup for name, each in self._sets.items()}
        return {
            n: (f"{s.system} {s.version}".strip(), s.base_model, s.dataset)
            for n, s in setups.items()
        }

    def stored_verdicts(self, run: ReportRun) -> Outcomes:
        return {pk: case.outcome for pk, case in enumerate(self.traced)}

    def scores(self) -> Mapping[int, float]:
        verdicts = enumerate(case.harness for case in self.traced)
        return {pk: each.score for pk, each in verdicts if each and each.score is not None}

    def named_cases(self, ids: Sequence[int]) -> tuple[NamedCase, ...]:
        return tuple(
            NamedCase(
                case_id=str(pk), source_key=self.traced[pk].key, question=self.traced[pk].question
            )
            for pk in ids
        )

    def fates(self, cases: Sequence[ReportCase]) -> Mapping[int, FactSurvival]:
        return {case.id: self.traced[case.id].fate for case in cases if case.recorded}
