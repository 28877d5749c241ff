"""All the findings about some cases, and the report that `report --json` and the API give."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from annotations.core.batches import by_key
from annotations.core.records import ADVERSARIAL
from annotations.core.statistics.estimates import Statistic
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.report.rows import (
    ILLUSTRATIVE,
    STAGE_OF,
    UNJUDGEABLE,
    Outcomes,
    ReportCase,
    ReportRun,
    Rows,
    Subject,
)
from diagnostics.core.report.statistics import reviews, scoring
from diagnostics.core.report.statistics.accounting import GoldSummary, summarise_gold
from diagnostics.core.report.statistics.comparisons import (
    FEWEST_ANNOTATORS,
    FEWEST_CASES,
    Comparison,
    RunEntry,
    RunPair,
    SetPair,
    StandIn,
    best_comparison,
    compare_runs,
    compare_sets,
    stand_in,
)
from diagnostics.core.report.statistics.correction import Correction
from diagnostics.core.report.statistics.profiles import Profile
from diagnostics.core.report.statistics.set_findings import SetFindings

AIDED = "Labels made with reading aids share the tracer's rules, and can flatter these runs: {}."
REVISED = (
    "A second look has changed gold, which favours the runs that chose its suspects. Runs are "
    "therefore scored against the gold from before it."
)


class Report(Subject):
    caveats: tuple[str, ...]
    """What must be said wherever one of these figures is quoted."""
    gold: GoldSummary
    run: scoring.Evaluation | None = None
    """Present only where a run was named."""
    with_experts: reviews.ExpertsCurve | None
    runs: list[RunEntry]
    run_pairs: list[RunPair]
    profiles: list[Profile]
    set_pairs: list[SetPair]
    comparisons: list[Comparison]
    """Each set against the baseline, on the best evidence that both have."""
    corrected: list[Correction]
    second_looks: list[reviews.LookFindings]

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=None if self.run else {"run"})


class Findings:
    """Each part is worked out when first asked for, so a page pays only for what it shows."""

    def __init__(self, subject: Subject, rows: Rows) -> None:
        self.subject, self.rows, self.run = subject, rows, rows.run
        self.cases = [case for case in rows.cases if case.category != ADVERSARIAL]
        """Without the adversarial ones."""
        self.before_looks = rows.before_looks(self.cases)
        self.gold_name = (
            f"the gold of release {subject.release}" if subject.release else "current gold"
        )
        self.run_caveats = self.run.caveats if self.run else ()
        self.verdicts = rows.verdicts
        by_set = by_key((case.trace_set, case) for case in rows.cases)
        self.every_set = {n: SetFindings(by_set[n], rows) for n in rows.setups if n in by_set}
        self.sets = {name: own for name, own in self.every_set.items() if own.cases}
        """Without those that have only adversarial cases."""
        only = self.run and self.run.trace_set
        self._covered = [own for name, own in self.sets.items() if only in (None, name)]

    def report(self) -> Report:
        chosen = self.run.name if self.run else None
        other_runs = [each for run in self.runs if run.name != chosen for each in run.caveats]
        # Where the run could score nothing, a program still finds the set and its accounting.
        unscored = [own.profile(chosen) for own in self.sets.values() if own.is_unscored]
        profiles = [self.full_profile(each) for each in (*self.profiles, *unscored)]
        doubts = {each.trace_set: each.replay.doubt for each in profiles if each.replay}
        return Report(
            **dict(self.subject),
            caveats=(
                *self.caveats,
                *self.run_caveats,
                *other_runs,
                *self.gold_caveats,
                *self.aids_caveats(self.runs),
                *(f"{name}: {doubt}" for name, doubt in doubts.items() if doubt),
                *self.length_caveats,
            ),
            gold=self.gold,
            run=self.evaluation,
            with_experts=self.experts_curve,
            runs=self.run_entries,
            run_pairs=self.run_pairs,
            profiles=profiles,
            set_pairs=self.baseline_pairs if self.rows.baseline else self.set_pairs(None),
            comparisons=self.comparisons,
            corrected=self.corrections,
            second_looks=self.second_looks,
        )

    @cached_property
    def gold(self) -> GoldSummary:
        return summarise_gold(self.rows.cases)

    @property
    def scoring_gold(self) -> str:
        return self.gold_name if self.before_looks == self.cases else "gold before the second look"

    @cached_property
    def runs(self) -> Sequence[ReportRun]:
        return self.rows.runs()

    @cached_property
    def questions(self) -> dict[str, dict[int, ReportCase]]:
        """Each set's cases, by a number that is the same for the same question in any set."""
        cases = {case.id: case for case in self.cases}
        return {
            name: {question: cases[pk] for question, pk in own.items() if pk in cases}
            for name, own in self.rows.questions().items()
        }

    @cached_property
    def caveats(self) -> list[str]:
        """Those that hold for every figure."""
        caveats = [ILLUSTRATIVE] if self.subject.illustrative else []
        caveats += self.rows.caveats
        if count := self.gold.model_labelled:
            caveats.append(
                f"Model-labelled gold: {count:,} of {self.gold.total:,} cases rest on a model's "
                "labels, not on experts' alone."
            )
        if self.subject.filters:
            caveats.append(f"Filtered to {'; '.join(self.subject.filters)}.")
        few = by_key((own.dialogues_caveat, name) for name, own in self.sets.items())
        for said, names in few.items():
            if said:
                caveats.append(said if len(few) == 1 else f"{', '.join(names)}: {said}")
        return caveats

    @property
    def length_caveats(self) -> list[str]:
        return [f"{n}: {own.length_caveat}" for n, own in self.sets.items() if own.length_caveat]

    @cached_property
    def gold_caveats(self) -> list[str]:
        """Why a score against gold may not hold for all cases."""
        return ([REVISED] if self.before_looks != self.cases else []) + [
            f"{name}: {caveat}" if len(self.sets) > 1 else caveat
            for name, own in self.sets.items()
            if any(case.judged for case in own.cases)
            for caveat in own.sample.caveats
        ]

    def aids_caveats(self, runs: Iterable[ReportRun | None]) -> list[str]:
        traced = [run.name for run in runs if run and TRACER in run.evaluators()]
        aids = self.rows.aids() if traced else {}
        aided = aids and any(aids.get(c.id) in ("on", "mixed") for c in self.cases if c.judged)
        return [AIDED.format(", ".join(traced))] if aided else []

    @cached_property
    def outcomes_by_source(self) -> dict[str | None, Outcomes]:
        """The outcomes that a profile can rest on: gold's, and under its name the run's."""
        return {
            run: {pk: each for own in self.sets.values() for pk, each in own.rated[run].items()}
            for run in ([None, self.run.name] if self.run else [None])
        }

    @cached_property
    def score(self) -> scoring.RunScore | None:
        return scoring.score_run(self.before_looks, self.run, self.rows) if self.run else None

    @cached_property
    def disagreements(self) -> Counter[int]:
        runs = filter(None, [*reversed(self.runs), self.run] if len(self.runs) > 1 else ())
        said = ((run.evaluators(), self.verdicts(run)) for run in runs)
        return reviews.count_disagreements(said, self.run.evaluators() if self.run else None)

    @cached_property
    def doubtful(self) -> list[ReportCase]:
        doubts = self.run.doubts() if self.run else {}
        return reviews.doubtful_first(self.cases, self.disagreements, doubts)

    @cached_property
    def experts_curve(self) -> reviews.ExpertsCurve | None:
        if not (run := self.run):
            return None
        drawn = {case.id for own in self.sets.values() for case in own.placed_sample.drawn}
        sample = [case for case in self.before_looks if case.id in drawn]
        queue = reviews.doubtful_first(sample, self.disagreements, doubts := run.doubts())
        queue += [c for c in sample if c.id not in doubts and c.id not in self.disagreements]
        return reviews.experts_curve(queue, self.verdicts(run), self.disagreements)

    def stand_in(self, run: ReportRun) -> StandIn:
        people = sum(count >= FEWEST_CASES for count in self.rows.label_counts().values())
        if people < FEWEST_ANNOTATORS:
            return StandIn(annotators=people)
        labels, verdicts = self.rows.blind_stages(), self.verdicts(run)
        return stand_in(
            (given, said)
            for case in self.cases
            if case.gold != UNJUDGEABLE and (given := labels.get(case.id))
            if (said := STAGE_OF.get(verdicts.get(case.id, "")))
        )

    @cached_property
    def evaluation(self) -> scoring.Evaluation | None:
        if not ((run := self.run) and self.score):
            return None
        picked = {case.id for own in self.sets.values() for case in own.sample.hand_picked}
        return scoring.evaluate_run(self.score, self.before_looks, run, self.rows, picked)

    def _score_of(self, run: ReportRun) -> scoring.Score:
        if self.score and self.score.name == run.name:
            return scoring.Score(**dict(self.score))
        return scoring.score(scoring.pair_up(self.before_looks, self.verdicts(run)))

    @cached_property
    def run_entries(self) -> list[RunEntry]:
        return [
            RunEntry(
                **dict(self._score_of(run)),
                name=run.name,
                verdicts=len(run.verdicts()),
                calls=run.calls,
                cost=run.cost,
                stand_in=self.stand_in(run),
            )
            for run in self.runs
        ]

    @cached_property
    def run_pairs(self) -> list[RunPair]:
        """Against the chosen run, or else the newest."""
        if len(self.runs) < 2:
            return []
        verdicts = {run.name: self.verdicts(run) for run in self.runs}
        return compare_runs(self.before_looks, (self.run or self.runs[0]).name, verdicts)

    @cached_property
    def profiles(self) -> list[Profile]:
        return [each for own in self.sets.values() for each in own.profiles]

    @cached_property
    def leading_profiles(self) -> list[Profile]:
        return [lead for own in self.sets.values() if (lead := own.leading_profile)]

    @property
    def run_profiles(self) -> list[Profile]:
        """Those that can speak for their sets."""
        return [each for own in self.sets.values() for each in own.may_lead if each.run]

    @cached_property
    def spot_checked(self) -> set[str]:
        return {name for name, own in self.sets.items() if own.sample.is_a_spot_check}

    def full_profile(self, profile: Profile) -> Profile:
        return self.sets[profile.trace_set].full_profile(profile)

    @cached_property
    def baseline(self) -> str:
        """By default the first of the sets that share questions with the most others."""
        if self.rows.baseline or len(self.sets) < 2:
            return self.rows.baseline or next(iter(self.sets), "")
        rated = {case for outcomes in self.outcomes_by_source.values() for case in outcomes}
        asked = {
            name: [question for question, case in self.questions[name].items() if case.id in rated]
            for name in self.sets
        }
        sets_with = Counter(question for own in asked.values() for question in own)
        return max(asked, key=lambda name: max((sets_with[q] for q in asked[name]), default=0))

    def set_pairs(self, baseline: str | None) -> list[SetPair]:
        """Every pair, or each set against the baseline."""
        unseen = {name: own.unrecorded for name, own in self.sets.items()}
        return [
            pair
            for run, outcomes in (self.outcomes_by_source.items() if len(self.sets) > 1 else ())
            for pair in compare_sets(self.questions, run, outcomes, baseline, unseen if run else {})
        ]

    @cached_property
    def baseline_pairs(self) -> list[SetPair]:
        return self.set_pairs(self.baseline)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        shares: dict[str, dict[str, Statistic]] = {
            each.trace_set: {stage: share.corrected for stage, share in each.by_stage.items()}
            for each in self.corrections
            if not each.withheld
        }
        # A set that is labelled throughout needs no correction, and can stand beside one that has.
        whole = {
            each.trace_set: {stage: s.statistic() for stage, s in each.by_stage.items()}
            for each in self.profiles
            if not each.run and each.accuracy.total == each.cases
        }
        found = (
            best_comparison(
                self.baseline,
                name,
                whole | shares if shares.keys() & {self.baseline, name} else {},
                [pair for pair in self.baseline_pairs if pair.second == name],
                spot_checked=not self.spot_checked.isdisjoint((self.baseline, name)),
            )
            for name in self.sets
            if name != self.baseline
        )
        return list(filter(None, found))

    @cached_property
    def corrections(self) -> list[Correction]:
        return [own.correction(self.run) for own in self._covered] if self.run else []

    @property
    def can_correct(self) -> bool:
        return not all(own.placed_sample.flaw(own.verdicts) for own in self._covered)

    @property
    def second_looks(self) -> list[reviews.LookFindings]:
        runs = {run.name: self.verdicts(run) for run in self.runs if run.places_faults}
        return [reviews.look_findings(look, self.cases, runs) for look in self.rows.looks()]
