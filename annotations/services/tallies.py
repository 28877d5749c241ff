"""The one writer of the counts behind progress and agreement: tallies and label patterns.

A change of labels or decisions reaches it through `settle_cases`. Any other change to a case's
status, set or category goes inside `recounting`. Lock the cases first, and all of them.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from django.db import connection
from django.db.models import Count, F, QuerySet

from annotations.core.labelling.agreement import Pattern
from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Status
from annotations.models import Case, CasePattern, Label, PatternCount, Source, Tally, TraceSet
from annotations.selectors.prepared import Prepared

# The ORM cannot add to a row or insert it in one statement, and this is part of every save.
_SHIFT = f"""INSERT INTO {PatternCount._meta.db_table} AS old (trace_set_id, pattern, cases)
    VALUES (%s, %s, %s)
    ON CONFLICT (trace_set_id, pattern) DO UPDATE SET cases = old.cases + excluded.cases"""
_PLACE = f"""INSERT INTO {CasePattern._meta.db_table} (case_id, pattern) VALUES (%s, %s)
    ON CONFLICT (case_id) DO UPDATE SET pattern = excluded.pattern"""

Counts = Counter[tuple[int, str, str]]
"""Cases by set, category and status."""


def set_statuses(statuses: Mapping[Case, Status]) -> None:
    moved, shifts = defaultdict(list), Counts()
    for case, status in statuses.items():
        if status != case.status:
            shifts[case.trace_set_id, case.category, case.status] -= 1
            shifts[case.trace_set_id, case.category, status.value] += 1
            case.status = status.value
            moved[status].append(case.pk)
    for status, keys in moved.items():
        Case.with_hidden.filter(pk__in=keys).update(status=status)
    _shift(shifts)


@contextmanager
def recounting(keys: Collection[int]) -> Iterator[None]:
    """Change or bring back these cases inside it. Settle them only afterwards."""
    cases = Case.with_hidden.filter(pk__in=keys)
    before = _counts(cases)
    yield
    shifts = _counts(cases)
    shifts.subtract(before)
    _shift(shifts)


def count_import(source: Source) -> None:
    """Call it in the transaction that publishes the import's cases."""
    _shift(_counts(Case.objects.filter(source=source, status__in=(Status.OPEN, Status.FAILED))))


def uncount_cases(cases: Sequence[Case]) -> None:
    """Call it in the transaction that deletes them."""
    shifts = Counts()
    shifts.subtract((case.trace_set_id, case.category, case.status) for case in cases)
    _shift(shifts)
    count_patterns(dict.fromkeys(cases, ""))


def uncount_sets(sets: Collection[TraceSet]) -> None:
    """Call it in the transaction that hides sets which are about to be deleted."""
    Tally.objects.filter(trace_set__in=sets).delete()


def _counts(cases: QuerySet[Case]) -> Counts:
    rows = cases.order_by().values_list("trace_set", "category", "status").annotate(Count("pk"))
    return Counter({row[:3]: row[3] for row in rows})


def _shift(shifts: Counts) -> None:
    """A tally exists while it counts a case. Rows are locked in order, which avoids deadlocks."""
    by_tally: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
    for (trace_set, category, status), by in sorted(shifts.items()):
        if by:
            by_tally[trace_set, category][status] = by
    for (trace_set, category), shift in by_tally.items():
        tally = Tally.objects.filter(trace_set=trace_set, category=category)
        if (gained := sum(shift.values())) > 0:
            Tally.objects.get_or_create(trace_set_id=trace_set, category=category)
        tally.update(**{status: F(status) + by for status, by in shift.items()})
        if gained < 0:
            tally.filter(**dict.fromkeys(Status, 0)).delete()


def pattern_of(labels: Sequence[Label]) -> str:
    """Blank for a case without labels."""
    if not labels:
        return ""
    latest = max(each.round for each in labels)
    blind = [each for each in labels if each.blind and each.round == latest]
    return Pattern(
        sorted((each.annotator_id, each.blind_outcome) for each in blind),
        sum(Flag.MODEL_LABELLED in each.flags for each in blind),
        latest,
        sorted(each.annotator_id for each in labels if each not in blind),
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
