"""Keeping the verdicts that a results file brings. The diagnostics app stores them as a run."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from annotations.core.batches import batches
from annotations.core.records import ADVERSARIAL, CaseRecord, ResultRecord
from annotations.models import Source, TraceSet
from annotations.services.steps import stage_step, step_class

BATCH = 150
MOST_UNSCORED = 0.1


def harness_run_name(trace_set: str) -> str:
    return f"{trace_set[:92]}-harness"


def stage_verdicts(trace_set: TraceSet, source: Source, records: dict[str, CaseRecord]) -> None:
    """The records come by their case's public id."""
    verdicts = {
        public_id: record.verdict
        for public_id, record in records.items()
        if isinstance(record, ResultRecord) and record.answered and record.verdict
    }
    for batch in batches(verdicts.items(), BATCH):
        fields = {"trace_set": trace_set.pk, "source": source.pk, "verdicts": dict(batch)}
        stage_step(trace_set.study, step_class("harness-verdicts").model_validate(fields))


class HarnessSummary:
    def __init__(self) -> None:
        self.verdicts: Counter[bool | None] = Counter()
        self.votes: Counter[bool | None] = Counter()
        self.scores: list[float] = []
        self.failures = 0
        self.only_retrieves = True

    def add(self, records: Iterable[CaseRecord]) -> None:
        """Most harnesses do not judge the adversarial questions, which is no failed call."""
        for record in records:
            self.failures += not record.answered
            self.only_retrieves &= not (record.answered or record.error)
            verdict = getattr(record, "verdict", None)
            if verdict and (verdict.correct is not None or record.category != ADVERSARIAL):
                self.verdicts[verdict.correct] += 1
                self.votes.update(verdict.votes.values())
                self.scores += [] if verdict.score is None else [verdict.score]

    def text(self, trace_set: str) -> str:
        if not self.failures:
            return self._judged(trace_set)
        if self.only_retrieves:
            return "No case has a response to label, so all stay out of the annotators' queue."
        return (
            f"The system failed on {self.failures:,} of the questions. They count as wrong, and "
            f"stay out of the queue until an import answers them. {self._judged(trace_set)}"
        ).strip()

    def _judged(self, trace_set: str) -> str:
        """A harness reports either the majority of its votes or their mean, so both stand."""
        if not self.verdicts:
            return ""
        accepted, failed = self.verdicts[True], self.verdicts[None]
        judged = self.verdicts.total() - failed
        rated = failed <= MOST_UNSCORED * self.verdicts.total()
        share = f" ({accepted / judged:.1%})" if rated else ""
        sentences = [
            f"The harness's own judge accepts {accepted:,} of {judged:,} responses{share}."
        ]
        if self.scores and rated:
            sentences.append(f"Those score 0.5 or more; the mean is {fmean(self.scores):.3f}.")
        if rated and (votes := self.votes[True] + self.votes[False]):
            mean = self.votes[True] / votes
            count = f"{mean * judged:,.{0 if judged > 100 else 1}f}".removesuffix(".0")
            sentences.append(
                f"That is by the majority of its votes; their mean is {count} of "
                f"{judged:,} ({mean:.1%})."
            )
        if failed:
            sentences.append(f"{failed:,} more have no valid verdict, and are unscored.")
        return " ".join([*sentences, f"Its verdicts are the run {harness_run_name(trace_set)!r}."])
