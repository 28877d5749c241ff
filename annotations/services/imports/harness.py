"""Keeping the verdicts that a results file brings. The diagnostics app stores them as a run."""

from collections import Counter
from typing import ClassVar

from annotations.core.batches import batches
from annotations.core.records import HarnessVerdict
from annotations.models import TraceSet
from annotations.services.steps import ChangeStep, stage_step, step_class

BATCH = 300


class HarnessVerdicts(ChangeStep):
    """It counts as `kept` the verdicts that the run already has otherwise."""

    kind: ClassVar[str] = "harness-verdicts"
    trace_set: int
    verdicts: dict[str, HarnessVerdict]
    """By the case's public id."""


def harness_run_name(trace_set: str) -> str:
    return f"{trace_set[:92]}-harness"


def stage_verdicts(trace_set: TraceSet, verdicts: dict[str, HarnessVerdict]) -> None:
    step = step_class(HarnessVerdicts.kind)
    for batch in batches(verdicts.items(), BATCH):
        fields = {"trace_set": trace_set.pk, "verdicts": dict(batch)}
        stage_step(trace_set.study, step.model_validate(fields))


def harness_summary(said: Counter[bool | None], trace_set: str) -> str:
    judged = said[True] + said[False]
    share = f" ({said[True] / judged:.1%})" if judged else ""
    failed = f" {said[None]:,} more have no valid verdict, and are unscored." * bool(said[None])
    return (
        f"The harness's own judge accepts {said[True]:,} of {judged:,} responses{share}.{failed} "
        f"Its verdicts are the run {harness_run_name(trace_set)!r}."
    )
