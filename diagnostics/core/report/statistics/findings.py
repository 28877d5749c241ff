"""All the findings about some cases, and the report that `report --json` and the API give."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice
from operator import attrgetter
from statistics import median
from typing import Any

from annotations.core.records import ADVERSARIAL
from annotations.core.statistics.estimates import Statistic
from annotations.core.trace import Documented
from diagnostics.core.diagnosis import FactSurvival
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.report.statistics.accounting import (
    NO_VERDICT,
    Account,
    GoldSummary,
    account_for,
    gold_with_failures,
    summarise_gold,
    verdicts_with_failures,
)
from diagnostics.core.report.statistics.comparisons import (
    ENOUGH_SHARED,
    Comparison,
    RunEntry,
    RunPair,
    SetPair,
    best_comparison,
    compare_runs,
    compare_sets,
)
from diagnostics.core.report.statistics.correction import (
    Correction,
    LabellingNeed,
    Sample,
    correct_shares,
    draw_sample,
    labelling_need,
    sampling_caveats,
)
from diagnostics.core.report.statistics.dialogues import dialogues_caveat
from diagnostics.core.report.statistics.loss_patterns import SURVIVAL, LossPattern, PatternSearch
from diagnostics.core.report.statistics.profiles import (
    Profile,
    build_profile,
    count_tags,
    replayed,
    survival_of,
)
from diagnostics.core.report.statistics.routing import (
    ExpertsCurve,
    count_disagreements,
    doubtful_first,
    experts_curve,
)
from diagnostics.core.report.statistics.rows import (
    ILLUSTRATIVE,
    STAGE_OF,
    UNDETERMINED,
    UNJUDGEABLE,
    UNPLACED,
    UNSCORED,
    Checker,
    Outcomes,
    ReportCase,
    ReportRun,
    Rows,
    Subject,
    grouped,
    rated_outcomes,
    unplaced,
    unrecorded_stages,
)
from diagnostics.core.report.statistics.scoring import (
    Evaluation,
    RunScore,
    evaluate_run,
    pair_up,
    score,
    score_run,
    share_matched,
    stage_pairs,
)
from diagnostics.core.report.statistics.second_look import LookFindings, look_findings
from diagnostics.core.report.statistics.stand_in import StandIn, stand_in

EXAMPLES = 3
FAR_LONGER = 20
LONG_RESPONSE = 400
AIDED = "Labels made with reading aids share the tracer's rules, and can flatter these runs: {}."
REVISED = (
    "A second look has changed gold, which favours the runs that chose its suspects. Runs are "
    "therefore scored against the gold from before it."
)


class Report(Documented):
    study: str
    trace_set: str | None
    release: str | None
    filters: tuple[str, ...]
    """In words. Every figure is of the cases that pass them."""
    illustrative: bool
    caveats: tuple[str, ...]
    """What must be said wherever one of these figures is quoted."""
    gold: GoldSummary
    run: Evaluation | None = None
    """Present only where a run was named."""
    with_experts: ExpertsCurve | None
    runs: list[RunEntry]
    run_pairs: list[RunPair]
    profiles: list[Profile]
    set_pairs: list[SetPair]
    comparisons: list[Comparison]
    """Each set against the baseline, on the best evidence that both have."""
    corrected: list[Correction]
    second_looks: list[LookFindings]

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=None if self.run else {"run"})


class Findings:
    """Each part is worked out when first asked for, so a page pays only for what it shows."""

    def __init__(self, subject: Subject, rows: Rows) -> None:
        self.subject, self.rows, self.run = subject, rows, rows.run
        self.cases = [case for case in rows.cases if case.category != ADVERSARIAL]
        """Without the adversarial ones, as are `sets`."""
        self._whole_sets = grouped(rows.cases, attrgetter("trace_set"))
        by_set = grouped(self.cases, attrgetter("trace_set"))
        self.sets = {name: by_set[name] for name in rows.setups if name in by_set}
        self._verdicts: dict[str, Outcomes] = {}
        self._patterns: dict[tuple[str, str | None], list[LossPattern]] = {}
        self._facts: dict[str, Mapping[int, FactSurvival] | None] = {}

    def report(self) -> Report:
        subject = self.subject
        chosen = self.run.name if self.run else None
        other_runs = [each for run in self.runs if run.name != chosen for each in run.caveats]
        profiles = [self.full_profile(each) for each in (*self.profiles, *self._unscored_sets())]
        doubts = {each.trace_set: each.replay.doubt for each in profiles if each.replay}
        return Report(
            study=subject.study,
            trace_set=subject.trace_set,
            release=subject.release,
            filters=subject.filters,
            illustrative=subject.illustrative,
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
            set_pairs=self.baseline_pairs if subject.baseline else self.set_pairs(None),
            comparisons=self.comparisons,
            corrected=self.corrections,
            second_looks=self.second_looks,
        )

    @cached_property
    def gold(self) -> GoldSummary:
        return summarise_gold(self.rows.cases)

    @property
    def gold_name(self) -> str:
        release = self.subject.release
        return f"the gold of release {release}" if release else "current gold"

    @cached_property
    def before_looks(self) -> list[ReportCase]:
        """The cases with the gold that runs are scored against: without a second look's changes."""
        cases = self.cases
        for look in reversed(self.rows.looks()):
            cases = [
                c._replace(gold=look.gold[c.id]) if look.results.get(c.id) == c.gold else c
                for c in cases
            ]
        return cases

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
        if count := self.gold.model_labelled:
            caveats.append(
                f"Model-labelled gold: {count:,} of {self.gold.total:,} cases rest on a model's "
                "labels, not on experts' alone."
            )
        if self.subject.filters:
            caveats.append(f"Filtered to {'; '.join(self.subject.filters)}.")
        few = grouped(self.sets, lambda name: _dialogues_caveat(self.sets[name]))
        for said, names in few.items():
            if said:
                caveats.append(said if len(few) == 1 else f"{', '.join(names)}: {said}")
        return caveats

    @property
    def run_caveats(self) -> tuple[str, ...]:
        return self.run.caveats if self.run else ()

    @property
    def length_caveats(self) -> list[str]:
        return [f"{name}: {each}" for name, each in self._long_responses.items()]

    @cached_property
    def gold_caveats(self) -> list[str]:
        """Why a score against gold may not hold for all cases."""
        return ([REVISED] if self.before_looks != self.cases else []) + [
            f"{name}: {caveat}" if len(self.sets) > 1 else caveat
            for name, cases in self.sets.items()
            if any(case.judged for case in cases)
            for caveat in sampling_caveats(self._samples[name])
        ]

    def aids_caveats(self, runs: Iterable[ReportRun | None]) -> list[str]:
        traced = [run.name for run in runs if run and TRACER in run.evaluators()]
        aids = self.rows.aids() if traced else {}
        aided = any(aids.get(case.id) in ("on", "mixed") for case in self.cases if case.judged)
        return [AIDED.format(", ".join(traced))] if aided else []

    def verdicts(self, run: ReportRun) -> Outcomes:
        if run.name not in self._verdicts:
            self._verdicts[run.name] = self._as_counted(run, run.verdicts())
        return self._verdicts[run.name]

    @cached_property
    def outcomes_by_source(self) -> dict[str | None, Outcomes]:
        """The outcomes that a profile can rest on: gold's, and under its name the run's."""
        return {run: rated_outcomes(self.cases, each) for run, each in self._all_outcomes.items()}

    @cached_property
    def _all_outcomes(self) -> dict[str | None, Outcomes]:
        """As `outcomes_by_source`, with the unscored cases and those that are outside the rates."""
        outcomes: dict[str | None, Outcomes] = {None: gold_with_failures(self.sets.values())}
        if run := self.run:
            outcomes[run.name] = verdicts_with_failures(self.verdicts(run), run, self.rows.cases)
        return outcomes

    def account(self, name: str, run: str | None) -> Account:
        """Of one set, by gold or by the chosen run. Every accuracy comes from here."""
        cases = self._whole_sets[name]
        if not (run and self.run):
            return account_for(cases, self._all_outcomes[None], Checker.GOLD, {})
        scores = self.run.scores()
        graded = {case.id: scores[case.id] for case in cases if case.answered and case.id in scores}
        return account_for(cases, self._all_outcomes[run], self.run.checked_by, graded)

    @cached_property
    def score(self) -> RunScore | None:
        if not (run := self.run):
            return None
        aids = self.rows.aids() if TRACER in run.evaluators() else {}
        return score_run(run.name, self.before_looks, self.verdicts(run), aids)

    @cached_property
    def disagreements(self) -> Counter[int]:
        runs = filter(None, [*reversed(self.runs), self.run])
        said = ((run.evaluators(), self.verdicts(run)) for run in runs)
        return count_disagreements(said, self.run.evaluators() if self.run else None)

    @cached_property
    def doubtful(self) -> list[ReportCase]:
        return doubtful_first(self.cases, self.disagreements, self.run.doubts() if self.run else ())

    @cached_property
    def experts_curve(self) -> ExpertsCurve | None:
        if not (run := self.run):
            return None
        drawn = {case.id for name in self.sets for case in self._placed_sample(name, run).drawn}
        ordered = {case.id: case for case in (*self.doubtful, *self.before_looks)}
        queue = [case for case in ordered.values() if case.id in drawn]
        return experts_curve(queue, self.verdicts(run), self.disagreements)

    def stand_in(self, run: ReportRun) -> StandIn:
        rated = rated_outcomes(self.cases, self.verdicts(run))
        stages = {case: STAGE_OF[said] for case, said in rated.items() if said in STAGE_OF}
        return stand_in(self.rows.blind_stages(), stages)

    @cached_property
    def evaluation(self) -> Evaluation | None:
        if not ((run := self.run) and self.score):
            return None
        return evaluate_run(
            self.score,
            self.before_looks,
            self.verdicts(run),
            votes={judge: self._as_counted(run, own) for judge, own in run.votes().items()},
            aids=self.rows.aids(),
            hand_picked={case.id for each in self._samples.values() for case in each.hand_picked},
            experts=next(iter(self.rows.experts().values())),
        )

    @cached_property
    def run_entries(self) -> list[RunEntry]:
        return [
            RunEntry(
                **dict(score(pair_up(self.before_looks, self.verdicts(run)))),
                name=run.name,
                verdicts=len(self.verdicts(run)),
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
        """Without what takes a look at each case, which `full_profile` adds."""
        return [
            self._profile(name, run)
            for name, cases in self.sets.items()
            for run, outcomes in self.outcomes_by_source.items()
            if any(case.id in outcomes for case in cases) or (run and self._only_retrieves(name))
        ]

    @cached_property
    def leading_profiles(self) -> list[Profile]:
        """At most one for each set: gold's, unless it has few cases and the run has more."""

        def worth(each: Profile) -> tuple[int, bool]:
            return min(each.placed, ENOUGH_SHARED), not each.run

        enough = filter(self.may_lead, self.profiles)
        return [max(own, key=worth) for _, own in groupby(enough, lambda p: p.trace_set)]

    def may_lead(self, profile: Profile) -> bool:
        if profile.run:
            return not (profile.is_a_handful or (self.run and self.run.cancelled))
        name = profile.trace_set
        runs = (p for p in self.profiles if p.run and p.trace_set == name and self.may_lead(p))
        outdone = any(each.accuracy.total > profile.accuracy.total for each in runs)
        return not (profile.is_a_handful or (outdone and name in self.spot_checked))

    @cached_property
    def spot_checked(self) -> set[str]:
        return {name for name, sample in self._samples.items() if sample.is_a_spot_check}

    def full_profile(self, profile: Profile) -> Profile:
        name = profile.trace_set
        cases, outcomes = self._judgeable(name), self.outcomes_by_source[profile.run]
        more: dict[str, object] = {} if profile.run else {"by_tag": count_tags(cases)}
        if worst := profile.bottleneck:
            fitting = (case.id for case in cases if outcomes.get(case.id) == worst.label)
            shown = islice((pk for pk in fitting if pk not in self.rows.hidden()), EXAMPLES)
            examples = tuple(self.rows.named(list(shown)))
            more["bottleneck"] = worst.model_copy(update={"examples": examples})
        if (facts := self.facts_of(name)) is not None:
            more["survival"] = survival_of(cases, facts, self._whole_sets[name])
            more["never_retrieved"] = len(self._never_retrieved(name, outcomes))
        if facts and all(case.id in facts for case in cases):
            basis = SURVIVAL if not profile.accuracy.total else "run" if profile.run else "gold"
            if (key := (name, profile.run)) not in self._patterns:
                self._patterns[key] = PatternSearch(cases, outcomes, facts).patterns(
                    basis, self.rows
                )
            more |= {"patterns": self._patterns[key], "patterns_rest_on": basis}
        if profile.run and self.run and self.run.replays:
            more["replay"] = replayed(cases, outcomes, self.run.replays())
        return profile.model_copy(update=more)

    @cached_property
    def baseline(self) -> str:
        """By default the first of the sets that share questions with the most others."""
        if self.subject.baseline or len(self.sets) < 2:
            return self.subject.baseline or next(iter(self.sets), "")
        rated = {case for outcomes in self.outcomes_by_source.values() for case in outcomes}
        asked = {
            name: [question for question, case in self.questions[name].items() if case.id in rated]
            for name in self.sets
        }
        sets_with = Counter(question for own in asked.values() for question in own)
        return max(asked, key=lambda name: max((sets_with[q] for q in asked[name]), default=0))

    def set_pairs(self, baseline: str | None) -> list[SetPair]:
        """Every pair, or each set against the baseline."""
        if len(self.sets) < 2:
            return []
        unrecorded = {name: self._unrecorded(name) for name in self.sets}
        return [
            pair
            for run, outcomes in self.outcomes_by_source.items()
            for pair in compare_sets(
                self.questions,
                run,
                outcomes,
                baseline=baseline,
                unrecorded=unrecorded if run else {},
            )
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
        if not (run := self.run):
            return []
        return [self._correction(name, run) for name in self.sets if run.trace_set in (None, name)]

    @property
    def second_looks(self) -> list[LookFindings]:
        runs = {run.name: self.verdicts(run) for run in self.runs if run.places_faults}
        return [look_findings(look, self.cases, runs) for look in self.rows.looks()]

    def labelling_need(self, correction: Correction) -> LabellingNeed | None:
        assert self.run, "a correction is of the chosen run"
        sample = self._placed_sample(correction.trace_set, self.run)
        return labelling_need(correction, sample, self.verdicts(self.run))

    @cached_property
    def _samples(self) -> dict[str, Sample]:
        excluded = self.subject.unqueued_categories
        return {name: draw_sample(cases, excluded) for name, cases in self.sets.items()}

    @cached_property
    def _sets_before_looks(self) -> dict[str, list[ReportCase]]:
        return grouped(self.before_looks, attrgetter("trace_set"))

    @cached_property
    def _untraced(self) -> list[int]:
        return [case.id for case in self.rows.cases if not case.recorded]

    def _as_counted(self, run: ReportRun, outcomes: Outcomes) -> Outcomes:
        """A verdict that had no trace to go by says right or wrong, and no more."""
        bare = outcomes if not run.places_faults else self._untraced if run.made_here else ()
        return {**outcomes, **{case: unplaced(outcomes[case]) for case in bare if case in outcomes}}

    def _unrecorded(self, name: str) -> tuple[str, ...]:
        return unrecorded_stages(self.sets[name]) if self.run and self.run.made_here else ()

    def _placed_sample(self, name: str, run: ReportRun) -> Sample:
        verdicts, cases = self.verdicts(run), self.sets[name]
        placed = [
            case
            for case in cases
            if (case.failed and not case.gold)
            or (verdicts.get(case.id) not in UNPLACED and (case.recorded or not run.made_here))
        ]
        if len(placed) == len(cases):
            return self._samples[name]
        return draw_sample(placed, self.subject.unqueued_categories)

    def _judgeable(self, name: str) -> list[ReportCase]:
        return [case for case in self.sets[name] if case.gold != UNJUDGEABLE]

    def facts_of(self, name: str) -> Mapping[int, FactSurvival] | None:
        if name not in self._facts:
            self._facts[name] = self.rows.facts(self._whole_sets[name])
        return self._facts[name]

    def _never_retrieved(self, name: str, outcomes: Outcomes) -> list[ReportCase]:
        """The undetermined failures in which a needed fact did not reach the model."""
        unknown = [case for case in self._judgeable(name) if outcomes.get(case.id) == UNDETERMINED]
        facts = (self.facts_of(name) if unknown else None) or {}
        found = ((case, facts.get(case.id, FactSurvival())) for case in unknown)
        return [case for case, each in found if each.followed and each.retrieved is False]

    def _only_retrieves(self, name: str) -> bool:
        """Such a set has no accuracy, but its facts can be followed."""
        cases = self.sets[name]
        return not any(c.answered or c.failed for c in cases) and any(c.recorded for c in cases)

    def _unscored_sets(self) -> list[Profile]:
        """Where the run could score nothing, a program still finds the set and its accounting."""
        if not (run := self.run):
            return []
        verdicts, shown = self.verdicts(run), {each.trace_set for each in self.profiles if each.run}
        tried = {case.trace_set for case in self.cases if verdicts.get(case.id) == UNSCORED}
        return [self._profile(name, run.name) for name in self.sets if name in tried - shown]

    def _profile(self, name: str, run: str | None) -> Profile:
        cases = self._judgeable(name)
        account, outcomes = self.account(name, run), self._all_outcomes[run]
        if not (run and self.run):
            caveats = sampling_caveats(self._samples[name])
            if (failed := sum(case.failed for case in cases)) > account.failed:
                caveats.append(
                    f"The system failed on {failed:,} of {len(cases):,} questions. They are "
                    "counted in the same proportion as gold covers the others."
                )
            profile = build_profile(name, run, account, cases, outcomes)
            return profile.model_copy(update={"caveats": tuple(caveats)})
        placeable = [
            case
            for case in cases
            if outcomes.get(case.id) != UNSCORED or case.recorded or not self.run.made_here
        ]
        unrecorded, unretrieved = self._unrecorded(name), self._never_retrieved(name, outcomes)
        profile = build_profile(name, run, account, placeable, outcomes, unrecorded, unretrieved)
        caveats = [self._long_responses[name]] if name in self._long_responses else []
        if missing := account.unscored + account.left_out[NO_VERDICT]:
            gaps = f"Unscored or without a verdict: {missing:,} of {profile.cases:,}."
            if not self.run.gaps().isdisjoint(case.id for case in cases):
                gaps += f" Resume run {run} to judge the cases that have changed since it ran."
            elif account.unscored and self.run.calls:
                gaps += " Wrong responses take more calls, so this may raise the accuracy."
            caveats.insert(0, gaps)
        own = self._sets_before_looks[name]
        checked = share_matched(stage_pairs(pair_up(own, self.verdicts(self.run))))
        return profile.model_copy(update={"caveats": tuple(caveats), "stage_match": checked})

    @cached_property
    def _long_responses(self) -> dict[str, str]:
        return {name: said for name, own in self.sets.items() if (said := _length_caveat(own))}

    def _correction(self, name: str, run: ReportRun) -> Correction:
        sample, precision = self._placed_sample(name, run), self.subject.precision
        correction = correct_shares(
            name, run.name, sample, self.verdicts(run), precision, self._unrecorded(name)
        )
        if not sample.hand_picked or sample.imported_only:
            return correction
        return correction.model_copy(update={"ends_at": self.rows.named([sample.rest[0].id])[0]})


def _dialogues_caveat(cases: Sequence[ReportCase]) -> str:
    parts = {
        "The intervals": cases,
        "Intervals from gold": [case for case in cases if case.judged],
        "Intervals that need a trace": [case for case in cases if case.recorded],
        "Intervals that need gold and a trace": [c for c in cases if c.judged and c.recorded],
    }
    said = (dialogues_caveat((c.dialogue for c in own), n) for n, own in parts.items() if own)
    return next(filter(None, said), "")


def _length_caveat(cases: Sequence[ReportCase]) -> str:
    reference = max(median([case.lengths[0] for case in cases]), 1)
    response = median([case.lengths[1] for case in cases])
    if response < max(FAR_LONGER * reference, LONG_RESPONSE):
        return ""
    return (
        f"The responses are far longer than the references, at a median of {response:,.0f} "
        f"characters against {reference:,.0f}. A long response can hold the answer without "
        "committing to it, so automatic checks may overrate its accuracy."
    )
