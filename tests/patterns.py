import json
from collections import Counter, defaultdict

from annotations.models import Gold, Label, PatternCount


def assert_patterns_hold():
    """The stored counts are those of the labels as they stand. Returns how many cases have some.

    It counts from plain columns, and shares no code with what keeps the counts.
    """
    outcomes, by_model = defaultdict(set), Counter()
    columns = ("case__trace_set", "case", "annotator", "blind_outcome", "flags")
    for trace_set, case, annotator, outcome, flags in Label.objects.values_list(*columns):
        outcomes[trace_set, case].add((annotator, outcome))
        by_model[case] += "model_labelled" in flags
    gold = dict(Gold.objects.exclude(resolution="single").values_list("case", "outcome"))
    expected = Counter(
        (trace_set, tuple(sorted(labels)), gold.get(case, ""), by_model[case])
        for (trace_set, case), labels in outcomes.items()
    )
    stored = []
    for row in PatternCount.objects.exclude(cases=0):
        labels, outcome, model_labels = json.loads(row.pattern)
        key = (row.trace_set_id, tuple(map(tuple, labels)), outcome, model_labels)
        stored.append((key, row.cases))
    assert sorted(stored) == sorted(expected.items())
    return len(outcomes)
