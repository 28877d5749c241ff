"""A citation names an entry by its place in the trace, and must never come to mean another."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db.models import QuerySet

from annotations.models import Case, HistoryEntry, Label
from annotations.selectors.dialogues import FORMER, FORMER_LENGTH
from annotations.selectors.records import load_record


def citing_entries(cases: Collection[Case | int]) -> QuerySet[HistoryEntry]:
    """Through a plain queryset, which can rewrite them."""
    return QuerySet(HistoryEntry).filter(case__in=cases, details__has_key="citations")


@contextmanager
def keeping_citations(cases: Collection[Case | int]) -> Iterator[None]:
    """Change traces inside it. A citation of an entry that changes becomes that entry's words."""
    cited = Case.objects.filter(pk__in=citing_entries(cases).values("case")).order_by("pk")
    before = {case: load_record(case).trace.entries() for case in cited.select_for_update()}
    yield
    for case, entries in before.items():
        now = load_record(case).trace.entries()
        former = {
            ref: " ".join(f"{FORMER} {text}".split())[:FORMER_LENGTH]
            for ref, text in entries.items()
            if text and text != now.get(ref)
        }
        for pk, details in citing_entries([case]).values_list("pk", "details"):
            details["citations"] = sorted({former.get(ref, ref) for ref in details["citations"]})
            citing_entries([case]).filter(pk=pk).update(details=details)
        labels = Label.of_all_rounds.filter(case=case)
        for pk, refs in labels.values_list("pk", "citations"):
            labels.filter(pk=pk).update(citations=sorted({former.get(r, r) for r in refs}))
