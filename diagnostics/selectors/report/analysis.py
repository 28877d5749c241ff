"""The one implementation behind the admin's findings, `report` and the API."""

from functools import cached_property
from itertools import islice

from annotations.core.importing.labels.published import FORMAT as PUBLISHED_LABELS
from annotations.core.records import ADVERSARIAL
from annotations.selectors.agreement import study_agreement
from annotations.selectors.snapshot import snapshot, wait_for_change
from diagnostics.core.report.sections.layout import ILLUSTRATIVE
from diagnostics.core.report.statistics.cases import Outcomes, ReportCase, rated_outcomes
from diagnostics.core.report.statistics.comparisons import (
    CasesByQuestion,
    RunEntry,
    RunPair,
    SetPair,
    compare_runs,
    compare_sets,
)
from diagnostics.core.report.statistics.correction import (
    DEFAULT_PRECISION,
    Correction,
    LabellingNeed,
    correct_shares,
    labelling_need,
)
from diagnostics.core.report.statistics.evaluation import Evaluation, evaluate_run
from diagnostics.core.report.statistics.profiles import Profile, build_profile
from diagnostics.core.report.statistics.sampling import Sample, draw_sample, sampling_caveats
from diagnostics.core.report.statistics.scoring import pair_up, score
from diagnostics.core.report.statistics.summary import GoldSummary, Report, summarise_gold
from diagnostics.models import Run
from diagnostics.selectors.report import rows
from diagnostics.selectors.report.rows import ReportScope
from diagnostics.selectors.runs import runs_of

EXAMPLES = 3


class Analysis:
    """Each part is worked out when first asked for, so a page pays only for what it shows."""

    def __init__(self, scope: ReportScope, precision: float = DEFAULT_PRECISION) -> None:
        wait_for_change(scope.study)
        self.scope = scope
        self.precision = precision
        self._verdicts: dict[int, Outcomes] = {}

    @snapshot()
    def report(self) -> Report:
        scope = self.scope
        return Report(
            study=scope.study.slug,
            trace_set=scope.trace_set.name if scope.trace_set else None,
            release=scope.release.name if scope.release else None,
            illustrative=scope.study.illustrative,
            caveats=(*self.caveats, *self.other_run_caveats, *self.gold_caveats),
            gold=self.gold,
            run=self.evaluation,
            runs=self.run_entries,
            run_pairs=self.run_pairs,
            profiles=self.profiles,
            set_pairs=self.set_pairs,
            corrected=self.corrections,
        )

    @cached_property
    def gold(self) -> GoldSummary:
        return summarise_gold(self._all_cases)

    @cached_property
    def cases(self) -> list[ReportCase]:
        return [case for case in self._all_cases if case.category != ADVERSARIAL]

    @cached_property
    def caveats(self) -> list[str]:
        caveats = [ILLUSTRATIVE] if self.scope.study.illustrative else []
        if count := self.gold.model_labelled:
            caveats.append(
                f"Model-labelled gold: {count:,} of {self.gold.total:,} cases rest on a model's "
                "labels, not on experts' alone."
            )
        return caveats + (_run_caveats(run) if (run := self.scope.run) else [])

    @cached_property
    def other_run_caveats(self) -> list[str]:
        """Of the runs that only the comparison of runs shows."""
        return [each for run in self._runs if run != self.scope.run for each in _run_caveats(run)]

    @cached_property
    def gold_caveats(self) -> list[str]:
        """Why a score against gold may not hold for all cases."""
        return [
            f"{name}: {caveat}" if len(self._sets) > 1 else caveat
            for name, sample in self._samples.items()
            if any(case.judged for case in self._sets[name])
            for caveat in sampling_caveats(sample)
        ]

    @cached_property
    def evaluation(self) -> Evaluation | None:
        if not (run := self.scope.run):
            return None
        return evaluate_run(
            run.name,
            self.cases,
            self.verdicts(run),
            votes=rows.votes_of(run),
            aids=rows.reading_aids(self.scope),
            hand_picked={case.id for each in self._samples.values() for case in each.hand_picked},
            experts=study_agreement(self.scope.study, self.scope.trace_set),
        )

    @cached_property
    def run_entries(self) -> list[RunEntry]:
        return [
            RunEntry(
                **dict(score(pair_up(self._gold_outcomes, self.verdicts(run)))),
                name=run.name,
                verdicts=len(self.verdicts(run)),
                calls=None if run.imported else run.sent_calls + run.reused_calls,
                cost=run.spent,
            )
            for run in self._runs
        ]

    @cached_property
    def run_pairs(self) -> list[RunPair]:
        """Against the chosen run, or else the newest."""
        if len(self._runs) < 2:
            return []
        verdicts = {run.name: self.verdicts(run) for run in self._runs}
        return compare_runs(self._gold_outcomes, (self.scope.run or self._runs[0]).name, verdicts)

    @cached_property
    def profiles(self) -> list[Profile]:
        return [
            self._profile(name, run, outcomes)
            for name, cases in self._sets.items()
            for run, outcomes in self.bases.items()
            if any(case.id in outcomes for case in cases)
        ]

    @cached_property
    def set_pairs(self) -> list[SetPair]:
        if len(self._sets) < 2:
            return []
        return [
            pair
            for run, outcomes in self.bases.items()
            for pair in compare_sets(self.questions, run, outcomes)
        ]

    @cached_property
    def corrections(self) -> list[Correction]:
        if not (run := self.scope.run):
            return []
        return [
            self._correction(name, run)
            for name in self._sets
            if not run.trace_set or run.trace_set.name == name
        ]

    @cached_property
    def labelling_needs(self) -> dict[str, LabellingNeed]:
        verdicts = self.verdicts(self.scope.run) if self.scope.run else {}
        return {
            each.trace_set: need
            for each in self.corrections
            if (need := labelling_need(each, self._samples[each.trace_set], verdicts))
        }

    @cached_property
    def bases(self) -> dict[str | None, Outcomes]:
        """The outcomes that a profile can rest on: gold's, and under its name the run's."""
        bases: dict[str | None, Outcomes] = {None: self._gold_outcomes}
        if run := self.scope.run:
            bases[run.name] = rated_outcomes(self.cases, self.verdicts(run))
        return bases

    @cached_property
    def questions(self) -> dict[str, CasesByQuestion]:
        return rows.questions_by_set(self.scope)

    @cached_property
    def hidden(self) -> set[int]:
        return rows.hidden_cases(self.scope)

    def verdicts(self, run: Run) -> Outcomes:
        if run.pk not in self._verdicts:
            self._verdicts[run.pk] = rows.verdicts_of(run)
        return self._verdicts[run.pk]

    @cached_property
    def _all_cases(self) -> list[ReportCase]:
        return rows.case_rows(self.scope)

    @cached_property
    def _gold_outcomes(self) -> Outcomes:
        return rated_outcomes(self.cases, None)

    @cached_property
    def _sets(self) -> dict[str, list[ReportCase]]:
        names = self.scope.study.trace_sets.values_list("name", flat=True)
        sets: dict[str, list[ReportCase]] = {name: [] for name in names}
        for case in self.cases:
            sets[case.trace_set].append(case)
        return {name: cases for name, cases in sets.items() if cases}

    @cached_property
    def _samples(self) -> dict[str, Sample]:
        excluded = self.scope.study.excluded_categories
        return {name: draw_sample(cases, excluded) for name, cases in self._sets.items()}

    @cached_property
    def _runs(self) -> list[Run]:
        only = self.scope.trace_set
        return [
            run
            for run in runs_of(self.scope.study)
            if not only or run.trace_set_id in (None, only.pk) or run == self.scope.run
        ]

    def _profile(self, name: str, run: str | None, outcomes: Outcomes) -> Profile:
        cases = self._sets[name]
        profile = build_profile(name, run, cases, outcomes)
        caveats = [] if run else sampling_caveats(self._samples[name])
        if run and (missing := profile.cases - profile.accuracy.total):
            caveats.append(f"Unscored or without a verdict: {missing:,} of {profile.cases:,}.")
        if worst := profile.bottleneck:
            fitting = (case.id for case in cases if outcomes.get(case.id) == worst.label)
            shown = list(islice((pk for pk in fitting if pk not in self.hidden), EXAMPLES))
            worst = worst.model_copy(update={"examples": rows.named_cases(shown)})
        checked = score(pair_up(rated_outcomes(cases, None), outcomes)).stage_match if run else None
        return profile.model_copy(
            update={"caveats": tuple(caveats), "bottleneck": worst, "stage_match": checked}
        )

    def _correction(self, name: str, run: Run) -> Correction:
        sample = self._samples[name]
        correction = correct_shares(name, run.name, sample, self.verdicts(run), self.precision)
        if not sample.hand_picked or sample.imported_only:
            return correction
        [first_open] = rows.named_cases([sample.rest[0].id])
        return correction.model_copy(update={"ends_at": first_open})


def _run_caveats(run: Run) -> list[str]:
    caveats = []
    if run.status != Run.State.FINISHED:
        caveats.append(f"Run {run} is {run.status}, so its figures are incomplete.")
    traces = not run.imported and run.snapshot.tracer_version
    if traces and run.study.sources.filter(format=PUBLISHED_LABELS).exists():
        caveats.append(
            f"Run {run} uses the tracer, which was tuned on some of MemEval's published labels, "
            "so its scores on those cases are optimistic."
        )
    return caveats
