"""How far annotators' blind labels agree, with each other and with gold."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from statistics import median
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Sum

from annotations.core.labelling.agreement import (
    BlindLabels,
    Pattern,
    StudyAgreement,
    overall_agreement,
)
from annotations.core.probes.marks import Factor
from annotations.core.statistics.agreement import Agreement, measure_agreement
from annotations.core.statistics.estimates import Statistic, wilson
from annotations.core.taxonomy import Outcome
from annotations.models import Label, PatternCount, Study, TraceSet
from annotations.selectors.cases import labels_on
from annotations.selectors.gold import cases_in

MOST_TIMED = 1000
"""A median time is that of so many of a person's latest labels."""
OUTCOMES = {outcome.value: outcome for outcome in Outcome}


@dataclass(frozen=True)
class AnnotatorRecord:
    name: str
    labels: int
    unjudgeable: int
    compared: int
    gold_by_stage: Statistic
    gold_by_label: Statistic
    median_seconds: float | None


def study_agreement(study: Study, trace_set: TraceSet | None = None) -> StudyAgreement:
    """Raw agreement, Fleiss' κ and Krippendorff's α among the blind labels."""
    return overall_agreement(blind_labels(study, trace_set))


def blind_labels(study: Study, trace_set: TraceSet | None = None) -> BlindLabels:
    patterns = label_patterns(study, trace_set)
    names, blind = _names(patterns), Counter[tuple[tuple[str, Outcome], ...]]()
    for pattern, cases in patterns:
        blind[tuple(sorted((names[pk], OUTCOMES[said]) for pk, said in pattern.labels))] += cases
    return blind


def label_patterns(study: Study, trace_set: TraceSet | None = None) -> list[tuple[Pattern, int]]:
    sets = [trace_set] if trace_set else study.trace_sets.all()
    counts = PatternCount.objects.filter(trace_set__in=sets, cases__gt=0).order_by("pattern")
    return [
        (Pattern.read(text), n) for text, n in counts.values_list("pattern").annotate(Sum("cases"))
    ]


def model_labels(study: Study, trace_set: TraceSet | None = None) -> int:
    return sum(pattern.by_model * cases for pattern, cases in label_patterns(study, trace_set))


def annotator_records(study: Study, trace_set: TraceSet | None = None) -> list[AnnotatorRecord]:
    """Each annotator's blind labels against gold, less the gold that is only their own label."""
    patterns = label_patterns(study, trace_set)
    pairs: defaultdict[int, Counter[tuple[Outcome, Outcome | None]]] = defaultdict(Counter)
    for pattern, cases in patterns:
        for annotator, said in pattern.labels:
            pairs[annotator][OUTCOMES[said], OUTCOMES.get(pattern.gold)] += cases
    timed = (
        labels_on(cases_in(study, trace_set)).filter(seconds__isnull=False).order_by("-revision")
    )
    latest = timed.values_list("seconds", flat=True)
    return [
        _record(name, pairs[pk], list(latest.filter(annotator=pk)[:MOST_TIMED]))
        for pk, name in _names(patterns).items()
    ]


def _names(patterns: list[tuple[Pattern, int]]) -> dict[int, str]:
    ids = {annotator for pattern, _ in patterns for annotator, _ in pattern.labels}
    return dict(
        sorted(User.objects.filter(pk__in=ids).values_list("pk", "username"), key=itemgetter(1))
    )


def _record(
    name: str, pairs: Counter[tuple[Outcome, Outcome | None]], times: list[Any]
) -> AnnotatorRecord:
    judged = [
        (blind, gold, count)
        for (blind, gold), count in pairs.items()
        if gold and Outcome.UNJUDGEABLE not in (blind, gold)
    ]
    compared = sum(count for _, _, count in judged)
    same_stage = sum(count for blind, gold, count in judged if blind.stage is gold.stage)
    same_label = sum(count for blind, gold, count in judged if blind is gold)
    reason = "no gold to compare with"
    return AnnotatorRecord(
        name=name,
        labels=pairs.total(),
        unjudgeable=sum(n for (blind, _), n in pairs.items() if blind is Outcome.UNJUDGEABLE),
        compared=compared,
        gold_by_stage=wilson(same_stage, compared, if_empty=reason),
        gold_by_label=wilson(same_label, compared, if_empty=reason),
        median_seconds=median(times) if times else None,
    )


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
