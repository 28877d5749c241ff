from collections import Counter, defaultdict

from annotations.core.labelling.agreement import Pattern
from annotations.models import Label, PatternCount


def assert_patterns_hold():
    """The stored counts are those of the labels as they stand. Returns how many cases have some.

    It counts from plain columns, and shares no code with what keeps the counts.
    """
    by_case = defaultdict(list)
    columns = ("case__trace_set", "case", "annotator", "blind_outcome", "flags", "round", "blind")
    for row in Label.objects.order_by("annotator").values_list(*columns, named=True):
        by_case[row.case__trace_set, row.case].append(row)
    expected = Counter()
    for (trace_set, _), rows in by_case.items():
        last = max(row.round for row in rows)
        blind = [row for row in rows if (row.round, row.blind) == (last, True)]
        labels = tuple((row.annotator, row.blind_outcome) for row in blind)
        by_model = sum("model_labelled" in row.flags for row in blind)
        others = tuple(row.annotator for row in rows if row not in blind)
        expected[trace_set, labels, by_model, last, others] += 1
    stored = Counter()
    for row in PatternCount.objects.exclude(cases=0):
        labels, *rest, others = Pattern.read(row.pattern)
        stored[row.trace_set_id, tuple(map(tuple, labels)), *rest, tuple(others)] += row.cases
    assert stored == expected
    return len(by_case)
