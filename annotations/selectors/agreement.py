from collections import Counter
from itertools import groupby
from operator import itemgetter

from annotations.core.statistics.blind_labels import BlindLabels, StudyAgreement, overall_agreement
from annotations.core.taxonomy import Outcome
from annotations.models import Study, TraceSet
from annotations.selectors.gold import cases_in

OUTCOMES = {outcome.value: outcome for outcome in Outcome}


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
