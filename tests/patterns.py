from collections import Counter

from annotations.models import Case, PatternCount
from annotations.services.patterns import pattern_of


def assert_patterns_hold():
    """The stored counts are those of the labels as they stand. Returns how many cases have some."""
    cases = (
        Case.with_hidden.filter(labels__isnull=False)
        .distinct()
        .select_related("gold")
        .prefetch_related("labels")
    )
    actual = Counter(
        (c.trace_set_id, pattern_of(c.labels.all(), getattr(c, "gold", None))) for c in cases
    )
    stored = PatternCount.objects.exclude(cases=0).values_list("trace_set", "pattern", "cases")
    assert {(trace_set, pattern): count for trace_set, pattern, count in stored} == actual
    return actual.total()
