"""Finding cases, for people who may see their labels."""

import json
import re

from django.db import connection
from django.db.models import Exists, Manager, OuterRef, Prefetch, Q, QuerySet, Sum

from annotations.core.labelling.settlement import Status
from annotations.models import Case, Label, Study, Tally, TraceSet
from annotations.models.cases import metadata_column
from annotations.selectors.disputes import marking_reopened
from annotations.selectors.prepared import Prepared

SEARCHED = ("question", "reference_answer", "response")


@Prepared
def case_named(*, public_id: str) -> QuerySet[Case]:
    return Case.objects.filter(public_id=public_id).select_related("study")


def listed_cases(study: Study) -> QuerySet[Case]:
    """The study's cases in import order, each with its set, gold and labels."""
    labels = Label.objects.select_related("annotator").order_by("pk")
    cases = study.cases.prefetch_related("trace_set", "gold", Prefetch("labels", labels))
    return marking_reopened(cases.order_by("pk"))


def gold_cases(study: Study) -> QuerySet[Case]:
    cases = study.cases.filter(gold__isnull=False)
    return cases.select_related("gold").prefetch_related("trace_set", "gold__decision__adjudicator")


def counted_sets(study: Study) -> QuerySet[TraceSet]:
    """The study's sets, each with its number of `open`, `disputed` and `gold` cases."""
    counts = {status.value: Sum(f"tallies__{status}", default=0) for status in Status}
    return study.trace_sets.annotate(**counts)


def categories(study: Study) -> list[str]:
    tallies = Tally.objects.filter(trace_set__study=study)
    return sorted(set(tallies.values_list("category", flat=True)))


def study_labels(study: Study | int, labels: Manager[Label] = Label.objects) -> QuerySet[Label]:
    # A join would have SQLite walk the cases, of which a large study labels few.
    return labels.filter(Exists(Case.with_hidden.filter(study=study, pk=OuterRef("case"))))


def has_label(**conditions: object) -> Exists:
    return Exists(Label.objects.filter(case=OuterRef("pk"), **conditions))


def labelled_in(round_number: int, **conditions: object) -> Exists:
    """The case was given such a label in that round, even if it has been sent back since."""
    given = Label.of_all_rounds.filter(round=round_number, set_aside=None, **conditions)
    return Exists(given.filter(case=OuterRef("pk"), is_check=False))


def has_flag(name: str, column: str = "flags") -> Q:
    """The gold or any label has this flag, or with `column="tags"` this tag."""
    # SQLite cannot look inside a JSON list, so this looks in its text. Only SQLite's is escaped.
    quoted = json.dumps(name, ensure_ascii=connection.vendor == "sqlite")
    lookup = f"{column}__icontains"
    return Q((f"gold__{lookup}", quoted)) | Q(has_label(**{lookup: quoted}))


def has_metadata(pair: str) -> Q:
    """`pair` is NAME=VALUE, or a name alone for any value. SQLite's `contains` ignores case."""
    name, equals, value = map(str.strip, pair.partition("="))
    member = metadata_column({name: value}).removesuffix("}" if equals else '"}')
    return Q(metadata__regex=f"[{{ ]{re.escape(member[1:])}")


def mentions(text: str) -> Q:
    """The case's id or source key, or words that all stand in its question and answers."""
    words = (
        Q(*((f"{column}__icontains", word) for column in SEARCHED), _connector=Q.OR)
        for word in text.split()
    )
    return Q(public_id=text) | Q(source_key=text) | Q(*words)
