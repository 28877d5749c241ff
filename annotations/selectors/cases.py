"""Finding cases, for people who may see their labels."""

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet

from annotations.models import Case, Label, Study, Tally

SEARCHED = ("question", "reference_answer", "response")


def listed_cases(study: Study) -> QuerySet[Case]:
    """The study's cases in import order, each with its set, gold and labels."""
    labels = Label.objects.select_related("annotator").order_by("pk")
    return study.cases.order_by("pk").prefetch_related(
        "trace_set", "gold", Prefetch("labels", labels)
    )


def categories(study: Study) -> list[str]:
    return sorted(
        set(Tally.objects.filter(trace_set__study=study).values_list("category", flat=True))
    )


def has_label(**conditions: str) -> Exists:
    return Exists(Label.objects.filter(case=OuterRef("pk"), **conditions))


def has_flag(flag: str) -> Q:
    """On the gold or on any label."""
    # SQLite cannot look inside a JSON list, so this looks in its text.
    quoted = f'"{flag}"'
    return Q(gold__flags__icontains=quoted) | Q(has_label(flags__icontains=quoted))


def mentions(text: str) -> Q:
    """The case's id or source key, or words that all stand in its question and answers."""
    words = (
        Q(*((f"{column}__icontains", word) for column in SEARCHED), _connector=Q.OR)
        for word in text.split()
    )
    return Q(public_id=text) | Q(source_key=text) | Q(*words)
