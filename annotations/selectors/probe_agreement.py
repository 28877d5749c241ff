"""How far annotators' blind stances and factors agree."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from annotations.core.probes.marks import Factor
from annotations.core.statistics.agreement import Agreement, measure_agreement
from annotations.core.taxonomy import Outcome
from annotations.models import Label, Study, TraceSet
from annotations.selectors.gold import cases_in


@dataclass(frozen=True)
class MarkAgreement:
    name: str
    cases: int
    marked: int | None
    """For a factor, the cases on which somebody marked it."""
    agreement: Agreement


def mark_agreements(study: Study, trace_set: TraceSet | None = None) -> list[MarkAgreement]:
    """The stance, then each factor as a yes or no. A study without probes has none."""
    if not study.has_probes:
        return []
    labels = (
        Label.objects.filter(case__in=cases_in(study, trace_set).exclude(biased_answer=""))
        .order_by("case")
        .values_list("case", "blind_outcome", "blind_stance", "blind_factors")
    )
    stances: Counter[tuple[str, ...]] = Counter()
    factors: dict[Factor, Counter[tuple[str, ...]]] = {factor: Counter() for factor in Factor}
    for _, group in groupby(labels, itemgetter(0)):
        rows = list(group)
        if len(given := tuple(stance for _, _, stance, _ in rows if stance)) > 1:
            stances[given] += 1
        judged = [marked for _, outcome, _, marked in rows if outcome != Outcome.UNJUDGEABLE]
        if len(judged) > 1:
            for factor, patterns in factors.items():
                patterns[tuple(factor.value if factor in each else "" for each in judged)] += 1
    return [
        MarkAgreement("Stance", stances.total(), None, measure_agreement(stances)),
        *(
            MarkAgreement(
                factor.full_name,
                patterns.total(),
                sum(cases for pattern, cases in patterns.items() if any(pattern)),
                measure_agreement(patterns),
            )
            for factor, patterns in factors.items()
        ),
    ]
