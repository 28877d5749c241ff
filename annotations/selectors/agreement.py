from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from statistics import median

from django.db.models import Count, QuerySet

from annotations.core.labelling.agreement import BlindLabels, StudyAgreement, overall_agreement
from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution
from annotations.core.statistics import Statistic, wilson
from annotations.core.taxonomy import Outcome
from annotations.models import Label, Study, TraceSet
from annotations.selectors.gold import cases_in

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
    labels = (
        cases_in(study, trace_set)
        .filter(labels__isnull=False)
        .order_by("pk")
        .values_list("pk", "labels__annotator__username", "labels__blind_outcome")
    )
    return Counter(
        tuple(sorted([(name, OUTCOMES[outcome]) for _, name, outcome in of_case]))
        for _, of_case in groupby(labels.iterator(), itemgetter(0))
    )


def model_labels(study: Study, trace_set: TraceSet | None = None) -> int:
    # SQLite cannot look inside a JSON list, so this searches its text.
    return _labels(study, trace_set).filter(flags__icontains=Flag.MODEL_LABELLED.value).count()


def annotator_records(study: Study, trace_set: TraceSet | None = None) -> list[AnnotatorRecord]:
    """Each annotator's blind labels against gold, less the gold that is only their own label."""
    labels = _labels(study, trace_set)
    pairs: defaultdict[str, Counter[tuple[Outcome, Outcome | None]]] = defaultdict(Counter)
    for name, blind, gold, resolution, count in labels.values_list(
        "annotator__username", "blind_outcome", "case__gold__outcome", "case__gold__resolution"
    ).annotate(count=Count("pk")):
        checked = gold and resolution != Resolution.SINGLE
        pairs[name][OUTCOMES[blind], OUTCOMES[gold] if checked else None] += count
    times = defaultdict(list)
    for name, seconds in labels.values_list("annotator__username", "seconds").iterator():
        if seconds is not None:
            times[name].append(seconds)
    return [_record(name, pairs[name], times[name]) for name in sorted(pairs)]


def _labels(study: Study, trace_set: TraceSet | None) -> QuerySet[Label]:
    return Label.objects.filter(case__in=cases_in(study, trace_set))


def _record(
    name: str, pairs: Counter[tuple[Outcome, Outcome | None]], times: list[float]
) -> AnnotatorRecord:
    compared = same_stage = same_label = 0
    for (blind, gold), count in pairs.items():
        if gold and Outcome.UNJUDGEABLE not in (blind, gold):
            compared += count
            same_stage += count * (blind.stage is gold.stage)
            same_label += count * (blind is gold)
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
