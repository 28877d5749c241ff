"""Keeps the counts of label patterns. Call it with the cases locked."""

from collections import Counter
from collections.abc import Mapping, Sequence

from django.db import connection
from django.db.models import QuerySet

from annotations.core.labelling.agreement import Pattern
from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution
from annotations.models import Case, CasePattern, Gold, Label, PatternCount
from annotations.selectors.prepared import Prepared

# The ORM cannot add to a row or insert it in one statement, and this is part of every save.
_SHIFT = f"""INSERT INTO {PatternCount._meta.db_table} AS old (trace_set_id, pattern, cases)
    VALUES (%s, %s, %s)
    ON CONFLICT (trace_set_id, pattern) DO UPDATE SET cases = old.cases + excluded.cases"""
_PLACE = f"""INSERT INTO {CasePattern._meta.db_table} (case_id, pattern) VALUES (%s, %s)
    ON CONFLICT (case_id) DO UPDATE SET pattern = excluded.pattern"""


def pattern_of(labels: Sequence[Label], gold: Gold | None) -> str:
    """Blank for a case without labels."""
    if not labels:
        return ""
    return Pattern(
        sorted((each.annotator_id, each.blind_outcome) for each in labels),
        gold.outcome if gold and gold.resolution != Resolution.SINGLE else "",
        sum(Flag.MODEL_LABELLED in each.flags for each in labels),
    ).text


def count_patterns(patterns: Mapping[Case, str]) -> None:
    before = dict(_patterns(cases=[case.pk for case in patterns]))
    changed = {case: new for case, new in patterns.items() if new != before.get(case.pk, "")}
    if not changed:
        return
    shifts = Counter((case.trace_set_id, new) for case, new in changed.items())
    shifts.subtract((case.trace_set_id, before.get(case.pk, "")) for case in changed)
    with connection.cursor() as cursor:
        cursor.executemany(
            _SHIFT, [(*key, by) for key, by in sorted(shifts.items()) if key[1] and by]
        )
        cursor.executemany(_PLACE, [(case.pk, new) for case, new in changed.items()])


@Prepared
def _patterns(*, cases: list[int]) -> QuerySet[CasePattern, tuple[int, str]]:
    return CasePattern.objects.filter(case__in=cases).values_list("case", "pattern")
