"""A study's rows, as findings need them. The admin, `report` and the API all come through here."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from annotations.core.labelling.agreement import StudyAgreement
from annotations.selectors.agreement import study_agreement
from annotations.selectors.snapshot import snapshot, wait_for_change
from diagnostics.core.diagnosis import FactSurvival, ReplayStep
from diagnostics.core.evaluators.harness import HARNESS
from diagnostics.core.evaluators.replay import REPLAY
from diagnostics.core.report.sections.layout import Section
from diagnostics.core.report.sections.topics import all_sections
from diagnostics.core.report.statistics.cases import NamedCase, Outcomes, ReportCase
from diagnostics.core.report.statistics.comparisons import CasesByQuestion
from diagnostics.core.report.statistics.correction import DEFAULT_PRECISION
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.subject import Labelling, ReportRun, Subject
from diagnostics.core.report.statistics.summary import Report
from diagnostics.models import Run
from diagnostics.selectors.report import rows
from diagnostics.selectors.report.caveats import run_caveats
from diagnostics.selectors.report.fates import fates_of
from diagnostics.selectors.report.filters import filtered
from diagnostics.selectors.report.methods import checker_of, checking_run, labelling_of, method_of
from diagnostics.selectors.report.rows import ReportScope
from diagnostics.selectors.runs import runs_of

MOST_TRACED_FOR_A_PAGE = 1000


class Analysis(Findings):
    def __init__(self, scope: ReportScope, precision: float = DEFAULT_PRECISION) -> None:
        wait_for_change(scope.study)
        self.scope = scope
        self.patient = scope.viewer is None
        """Whether it may take minutes to follow every fact of a large set."""
        super().__init__(
            Subject(
                study=scope.study.slug,
                trace_set=scope.trace_set.name if scope.trace_set else None,
                release=scope.release.name if scope.release else None,
                filters=scope.filters.in_words(),
                illustrative=scope.study.illustrative,
                unqueued_categories=scope.study.excluded_categories,
                baseline=scope.baseline.name if scope.baseline else None,
                precision=precision,
            )
        )
        self._fates: dict[str, Mapping[int, FactSurvival] | None] = {}

    @snapshot()
    def report(self) -> Report:
        return super().report()

    @snapshot()
    def sections(self) -> list[Section]:
        return all_sections(self)

    @cached_property
    def all_cases(self) -> Sequence[ReportCase]:
        return filtered(self.scope, rows.case_rows(self.scope, self._traces), self._traces)

    @cached_property
    def setups(self) -> Mapping[str, Sequence[str]]:
        return {
            each.name: (f"{each.system} {each.version}".strip(), each.base_model, each.dataset)
            for each in self.scope.study.trace_sets.all()
        }

    @cached_property
    def labelling(self) -> Labelling:
        return labelling_of(self.scope, {case.id for case in self.all_cases}, set(self.bases[None]))

    @cached_property
    def runs(self) -> Sequence[ReportRun]:
        return [self._described(run) for run in self.stored_runs.values()]

    @cached_property
    def run(self) -> ReportRun | None:
        return self._described(self.scope.run) if self.scope.run else None

    @cached_property
    def stored_runs(self) -> dict[str, Run]:
        only, runs = self.scope.trace_set, runs_of(self.scope.study)
        return {
            run.name: run
            for run in runs.select_related("trace_set", "job", "study")
            if not only or run.trace_set_id in (None, only.pk) or run == self.scope.run
        }

    @cached_property
    def questions(self) -> Mapping[str, CasesByQuestion]:
        return rows.questions_by_set(self.scope.study, self.scope.cases)

    def stored_verdicts(self, run: ReportRun) -> Outcomes:
        chosen = self.scope.run
        return rows.verdicts_of(
            chosen if chosen and chosen.name == run.name else self.stored_runs[run.name]
        )

    def named_cases(self, ids: Sequence[int]) -> tuple[NamedCase, ...]:
        return rows.named_cases(ids)

    def fates(self, cases: Sequence[ReportCase]) -> Mapping[int, FactSurvival] | None:
        name = cases[0].trace_set if cases else ""
        if name not in self._fates:
            traced = {case.id: self._traces[case.id].source for case in cases if case.recorded}
            most = None if self.patient else MOST_TRACED_FOR_A_PAGE
            self._fates[name] = fates_of(self.scope.study, name, traced, most)
        return self._fates[name]

    def votes(self) -> Mapping[str, Outcomes]:
        return rows.votes_of(self.scope.run) if self.scope.run else {}

    def scores(self) -> Mapping[int, float]:
        return rows.scores_of(checking_run(self.scope.run)) if self.scope.run else {}

    def aids(self) -> Mapping[int, str]:
        return rows.reading_aids(self.scope)

    @cached_property
    def experts(self) -> StudyAgreement:
        return study_agreement(self.scope.study, self.scope.trace_set)

    @cached_property
    def replays(self) -> Mapping[int, Sequence[ReplayStep]] | None:
        run = self.scope.run
        return rows.replay_steps(run) if run and run.strategy == REPLAY else None

    @cached_property
    def hidden(self) -> set[int]:
        return rows.hidden_cases(self.scope)

    @cached_property
    def _traces(self) -> dict[int, rows.TraceOutline]:
        return rows.trace_outlines(self.scope.study)

    def _described(self, run: Run) -> ReportRun:
        return ReportRun(
            name=run.name,
            strategy=run.strategy,
            method=method_of(run),
            checked_by=checker_of(run),
            made_here=not run.imported,
            places_faults=run.strategy != HARNESS,
            cancelled=run.state == Run.State.CANCELLED,
            trace_set=run.trace_set.name if run.trace_set else None,
            calls=None if run.imported else run.sent_calls + run.reused_calls,
            cost=run.spent,
            caveats=tuple(run_caveats(run)),
        )
