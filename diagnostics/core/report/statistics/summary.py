"""All of a study's findings. Its JSON is what `report --json` and the API give."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from annotations.core.records import ADVERSARIAL
from annotations.core.trace import Documented
from diagnostics.core.report.statistics.cases import (
    LABELS,
    STAGES,
    UNJUDGEABLE,
    ReportCase,
    by_stage,
)
from diagnostics.core.report.statistics.comparisons import Comparison, RunEntry, RunPair, SetPair
from diagnostics.core.report.statistics.correction import Correction
from diagnostics.core.report.statistics.evaluation import Evaluation
from diagnostics.core.report.statistics.profiles import Profile


class GoldSummary(Documented):
    total: int
    """Without the adversarial and the unjudgeable, which count towards no rate."""
    by_stage: dict[str, int]
    by_label: dict[str, int]
    adversarial: int
    unjudgeable: int
    model_labelled: int
    cases_without_gold: int
    cases: int
    """All of them: `total`, `cases_without_gold`, `adversarial` and `unjudgeable` add up to it."""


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
    runs: list[RunEntry]
    run_pairs: list[RunPair]
    profiles: list[Profile]
    set_pairs: list[SetPair]
    comparisons: list[Comparison]
    """Each set against the baseline, on the best evidence that both have."""
    corrected: list[Correction]

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=None if self.run else {"run"})


def summarise_gold(cases: Sequence[ReportCase]) -> GoldSummary:
    rated = [case for case in cases if case.category != ADVERSARIAL]
    labels = Counter(case.gold for case in rated)
    without_gold, unjudgeable = labels.pop("", 0), labels.pop(UNJUDGEABLE, 0)
    stages = by_stage(labels)
    return GoldSummary(
        total=labels.total(),
        by_stage={stage: stages[stage] for stage in STAGES},
        by_label={label: labels[label] for label in LABELS},
        adversarial=len(cases) - len(rated),
        cases=len(cases),
        unjudgeable=unjudgeable,
        model_labelled=sum(case.model_labelled and case.judged for case in rated),
        cases_without_gold=without_gold,
    )
