"""How the questions on which the system failed enter the outcomes of gold and of a run."""

from collections.abc import Container, Iterable, Sequence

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
        labelled = {case.id for case in cases if case.gold}
        outcomes |= dict.fromkeys(_in_proportion(cases, labelled), UNDETERMINED)
    return outcomes


def _in_proportion(cases: Sequence[ReportCase], covered: Container[int]) -> list[int]:
    """The failures to add, so that as large a part of them is covered as of one set's answers."""
    failed = [case.id for case in cases if case.failed]
    answers = [case.id in covered for case in cases if case.answered]
    wanted = round(len(failed) * sum(answers) / len(answers)) if answers else 0
    left = [case for case in failed if case not in covered]
    return left[: max(wanted - (len(failed) - len(left)), 0)]


def verdicts_with_failures(
    verdicts: Outcomes, run: ReportRun, cases: Sequence[ReportCase]
) -> Outcomes:
    """A failure is wrong whatever the run said. Nothing is right or wrong without responses."""
    outcomes = dict(verdicts)
    for name in {case.trace_set for case in cases if case.failed}:
        # No evaluator is given a failure, and a run may cover only a sample of the rest.
        own = [case for case in cases if case.trace_set == name]
        outcomes |= dict.fromkeys(_in_proportion(own, verdicts), WRONG)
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
