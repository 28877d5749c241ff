"""The findings about one trace set. A `run` is the chosen run's name, or None for gold."""

from functools import cached_property
from itertools import islice
from random import Random
from statistics import median

from annotations.core.records import ADVERSARIAL
from diagnostics.core.diagnosis import FactSurvival
from diagnostics.core.report.rows import (
    STAGE_OF,
    UNDETERMINED,
    UNJUDGEABLE,
    UNPLACED,
    UNSCORED,
    Checker,
    Facts,
    Outcomes,
    ReportCase,
    ReportRun,
    Rows,
    rated_outcomes,
    unrecorded_stages,
)
from diagnostics.core.report.statistics import accounting
from diagnostics.core.report.statistics.comparisons import ENOUGH_SHARED
from diagnostics.core.report.statistics.correction import Correction, Sample, correct_shares
from diagnostics.core.report.statistics.intervals import dialogues_caveat
from diagnostics.core.report.statistics.loss_patterns import SURVIVAL, PatternSearch
from diagnostics.core.report.statistics.profiles import Profile, build_profile, count_tags, replayed
from diagnostics.core.report.statistics.scoring import stage_match
from diagnostics.core.report.statistics.survival import Survival, survival_of

EXAMPLES = 3
FAR_LONGER = 20
LONG_RESPONSE = 400
MOST_IN_DETAIL = 10_000


class SetFindings:
    def __init__(self, whole: list[ReportCase], rows: Rows) -> None:
        self.name, self.whole = whole[0].trace_set, whole
        self.rows, self.run = rows, rows.run
        self.cases = [case for case in whole if case.category != ADVERSARIAL]
        self.judgeable = [case for case in self.cases if case.gold != UNJUDGEABLE]
        self._full_profiles: dict[str | None, Profile] = {}

    @cached_property
    def verdicts(self) -> Outcomes:
        return self.rows.verdicts(self.run) if self.run else {}

    @cached_property
    def outcomes(self) -> dict[str | None, Outcomes]:
        """By gold and by the run, with the unscored cases and those that are outside the rates."""
        outcomes: dict[str | None, Outcomes] = {None: accounting.gold_with_failures(self.cases)}
        if run := self.run:
            outcomes[run.name] = accounting.verdicts_with_failures(self.verdicts, run, self.whole)
        return outcomes

    @cached_property
    def rated(self) -> dict[str | None, Outcomes]:
        return {run: rated_outcomes(self.cases, each) for run, each in self.outcomes.items()}

    @cached_property
    def _in_detail(self) -> list[ReportCase]:
        """The cases whose traits and hits are read. Of a very large set, a sample says as much."""
        too_many = len(self.whole) > MOST_IN_DETAIL
        return Random(0).sample(self.whole, MOST_IN_DETAIL) if too_many else self.whole

    @cached_property
    def facts(self) -> Facts | None:
        return self.rows.facts(self.whole, self._in_detail)

    @cached_property
    def unrecorded(self) -> tuple[str, ...]:
        """The stages that the run could not see."""
        return unrecorded_stages(self.cases) if self.run and self.run.made_here else ()

    def account(self, run: str | None) -> accounting.Account:
        """Every accuracy comes from here."""
        if not (run and self.run):
            return accounting.account_for(self.whole, self.outcomes[None], Checker.GOLD, {})
        scores = self.run.scores()
        graded = scores and {
            c.id: scores[c.id] for c in self.whole if c.id in scores and c.answered
        }
        return accounting.account_for(self.whole, self.outcomes[run], self.run.checked_by, graded)

    @cached_property
    def profiles(self) -> list[Profile]:
        """Without what takes a look at each case, which `full_profile` adds."""
        # A set that only retrieves has no accuracy, but its facts can be followed.
        silent = not any(case.answered or case.failed for case in self.cases)
        retrieves = silent and any(case.recorded for case in self.cases)
        return [self.profile(run) for run, own in self.rated.items() if own or (run and retrieves)]

    @cached_property
    def may_lead(self) -> list[Profile]:
        """The profiles that can speak for the set."""
        cancelled = self.run and self.run.cancelled
        fit = [p for p in self.profiles if not (p.is_a_handful or (p.run and cancelled))]
        outdone = len(fit) > 1 and fit[1].accuracy.total > fit[0].accuracy.total
        return fit[1:] if outdone and self.sample.is_a_spot_check else fit

    @property
    def leading_profile(self) -> Profile | None:
        """Gold's, unless it has few cases and the run has more."""
        return max(self.may_lead, key=lambda each: min(each.placed, ENOUGH_SHARED), default=None)

    @property
    def is_unscored(self) -> bool:
        """Whether the run tried its cases, and could score none."""
        tried = (self.verdicts.get(case.id) == UNSCORED for case in self.cases)
        return not any(each.run for each in self.profiles) and any(tried)

    def profile(self, run: str | None) -> Profile:
        cases, account, outcomes = self.judgeable, self.account(run), self.outcomes[run]
        if not (run and self.run):
            caveats = [*self.sample.caveats]
            if (failed := sum(case.failed for case in cases)) > account.failed:
                caveats.append(
                    f"The system failed on {failed:,} of {len(cases):,} questions. They are "
                    "counted in the same proportion as gold covers the others."
                )
            profile = build_profile(self.name, run, account, cases, outcomes)
            return profile.model_copy(update={"caveats": tuple(caveats)})
        caveats = [self.length_caveat] if self.length_caveat else []
        if missing := account.unscored + account.left_out[accounting.NO_VERDICT]:
            gaps = f"Unscored or without a verdict: {missing:,} of {account.rated:,}."
            if not self.run.gaps().isdisjoint(case.id for case in cases):
                gaps += f" Resume run {run} to judge the cases that have changed since it ran."
            elif account.unscored and self.run.calls:
                gaps += " Wrong responses take more calls, so this may raise the accuracy."
            caveats.insert(0, gaps)
        if self.run.made_here:
            cases = [case for case in cases if case.recorded or outcomes.get(case.id) != UNSCORED]
        profile = build_profile(
            self.name, run, account, cases, outcomes, self.unrecorded, self._never_retrieved(run)
        )
        checked = stage_match(self.rows.before_looks(self.cases), self.verdicts)
        return profile.model_copy(update={"caveats": tuple(caveats), "stage_match": checked})

    def full_profile(self, profile: Profile) -> Profile:
        if profile.run not in self._full_profiles:
            self._full_profiles[profile.run] = profile.model_copy(update=self._details(profile))
        return self._full_profiles[profile.run]

    def _details(self, profile: Profile) -> dict[str, object]:
        cases, outcomes = self.judgeable, self.rated[profile.run]
        more: dict[str, object] = {} if profile.run else {"by_tag": count_tags(cases)}
        if worst := profile.bottleneck:
            fitting = (case.id for case in cases if outcomes.get(case.id) == worst.label)
            shown = islice((pk for pk in fitting if pk not in self.rows.hidden()), EXAMPLES)
            examples = tuple(self.rows.named(list(shown)))
            more["bottleneck"] = worst.model_copy(update={"examples": examples})
        if self._survival:
            more["survival"] = self._survival
            more["never_retrieved"] = len(self._never_retrieved(profile.run))
        searched = [case for case in self._in_detail if case.is_rated]
        if (facts := self.facts) and all(case.id in facts for case in searched):
            basis = SURVIVAL if not profile.accuracy.total else "run" if profile.run else "gold"
            search = PatternSearch(searched, outcomes, facts, self._in_detail is not self.whole)
            more |= {"patterns": search.patterns(basis, self.rows), "patterns_rest_on": basis}
        if profile.run and self.run and self.run.replays:
            more["replay"] = replayed(cases, outcomes, self.run.replays())
        return more

    @cached_property
    def _survival(self) -> Survival | None:
        facts = self.facts
        return None if facts is None else survival_of(self.judgeable, facts, self._in_detail)

    def _never_retrieved(self, run: str | None) -> list[ReportCase]:
        """The undetermined failures in which a needed fact did not reach the model."""
        rated = self.rated[run]
        if not (UNDETERMINED in rated.values() and (facts := self.facts)):
            return []
        unknown = (case for case in self.cases if rated.get(case.id) == UNDETERMINED)
        found = ((case, facts.get(case.id, FactSurvival())) for case in unknown)
        return [case for case, each in found if each.followed and each.retrieved is False]

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.cases, self.rows.unqueued_categories)

    @cached_property
    def placed_sample(self) -> Sample:
        """Of the cases that the run could place at a stage."""
        verdicts, saw_its_own = self.verdicts, self.run and not self.run.made_here
        placed = [
            case
            for case in self.cases
            if (case.failed and not case.gold)
            or (verdicts.get(case.id) not in UNPLACED and (case.recorded or saw_its_own))
        ]
        whole = len(placed) == len(self.cases)
        return self.sample if whole else Sample(placed, self.rows.unqueued_categories)

    def correction(self, run: ReportRun) -> Correction:
        sample, precision = self.placed_sample, self.rows.precision
        found = correct_shares(
            self.name, run.name, sample, self.verdicts, precision, self.unrecorded
        )
        if not sample.hand_picked or sample.imported_only:
            return found
        return found.model_copy(update={"ends_at": self.rows.named([sample.rest[0].id])[0]})

    @property
    def dialogues_caveat(self) -> str:
        seen = {(case.dialogue, case.gold in STAGE_OF, case.recorded) for case in self.cases}
        parts = {
            "The intervals": {name for name, _, _ in seen},
            "Intervals from gold": {name for name, judged, _ in seen if judged},
            "Intervals that need a trace": {name for name, _, traced in seen if traced},
            "Intervals that need gold and a trace": {name for name, *both in seen if all(both)},
        }
        said = (dialogues_caveat(own, which) for which, own in parts.items() if own)
        return next(filter(None, said), "")

    @cached_property
    def length_caveat(self) -> str:
        reference = max(median([case.reference_length for case in self.cases]), 1)
        response = median([case.response_length for case in self.cases])
        if response < max(FAR_LONGER * reference, LONG_RESPONSE):
            return ""
        return (
            f"The responses are far longer than the references, at a median of {response:,.0f} "
            f"characters against {reference:,.0f}. A long response can hold the answer without "
            "committing to it, so automatic checks may overrate its accuracy."
        )
