"""How the questions on which the system failed enter the outcomes of gold and of a run."""

from collections.abc import Iterable, Sequence
from itertools import islice

from diagnostics.core.report.statistics.cases import (
    UNDETERMINED,
    UNSCORED,
    WRONG,
    Outcomes,
    ReportCase,
)
from diagnostics.core.report.statistics.subject import ReportRun


def gold_with_failures(gold: Outcomes, sets: Iterable[Sequence[ReportCase]]) -> Outcomes:
    """Nobody labels a failed question, so gold takes as large a part of them as of the rest."""
    outcomes = dict(gold)
    for cases in sets:
        failed = [case for case in cases if case.failed]
        if failed and (labelled := [bool(case.gold) for case in cases if case.answered]):
            wanted = round(len(failed) * sum(labelled) / len(labelled))
            missing = max(wanted - sum(bool(case.gold) for case in failed), 0)
            unlabelled = (case.id for case in failed if not case.gold)
            outcomes |= dict.fromkeys(islice(unlabelled, missing), UNDETERMINED)
    return outcomes


def verdicts_with_failures(
    verdicts: Outcomes, run: ReportRun, cases: Sequence[ReportCase]
) -> Outcomes:
    """A failure is wrong whatever the run said. Nothing is right or wrong without responses."""
    outcomes = dict(verdicts)
    traced = {case.trace_set for case in cases if case.recorded and run.places_faults}
    for case in cases:
        if not run.places_faults and run.trace_set == case.trace_set:
            # What a harness left without a verdict is no random part of its file.
            outcomes.setdefault(case.id, UNSCORED)
        if case.answered or case.id not in outcomes:
            continue
        if case.failed:
            outcomes[case.id] = UNDETERMINED if case.trace_set in traced else WRONG
        elif run.made_here or not run.places_faults:
            del outcomes[case.id]
    return outcomes
