"""The filters of the case browser, which the API shares, and of My labels."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import django_filters
from django import forms
from django.db.models import Q, QuerySet
from django_filters import BaseCSVFilter, CharFilter, ChoiceFilter, FilterSet
from django_filters.widgets import BaseCSVWidget

from annotations.core.labelling.assessment import Confidence, Flag
from annotations.core.labelling.settlement import Status
from annotations.core.taxonomy import Outcome
from annotations.models import Case, Label, Study
from annotations.models.columns import choices_of
from annotations.selectors.cases import categories, has_flag, has_label, mentions
from annotations.selectors.team import annotators

Cases = QuerySet[Case]


class HiddenList(BaseCSVWidget, forms.HiddenInput):  # type: ignore[misc]
    surrogate = forms.HiddenInput


class SeveralChoicesFilter(BaseCSVFilter, ChoiceFilter):  # type: ignore[misc]
    pass


class CaseFilter(FilterSet):  # type: ignore[misc]
    """The query parameters of a list of cases. They reveal labels and gold: researchers only."""

    q = CharFilter(
        label="Search",
        method="search",
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Words, key or id"}),
    )
    set = ChoiceFilter("trace_set__name", label="Set", empty_label="Any")
    category = ChoiceFilter(label="Category", empty_label="Any")
    status = ChoiceFilter(label="Status", choices=choices_of(Status), empty_label="Any")
    outcome = ChoiceFilter(
        "gold__outcome", label="Gold", choices=choices_of(Outcome), empty_label="Any"
    )
    annotator = ChoiceFilter(label="Annotator", method="labelled_by", empty_label="Any")
    flag = ChoiceFilter(label="Flag", method="flagged", choices=choices_of(Flag), empty_label="Any")
    practice = ChoiceFilter(
        label="Practice",
        method="for_practice",
        choices=[("true", "Yes"), ("false", "No")],
        empty_label="Any",
    )
    between = SeveralChoicesFilter(
        label="Blind labels",
        method="torn_between",
        choices=choices_of(Outcome),
        widget=HiddenList,
        help_text="Outcomes, separated by commas, that are all among the case's blind labels.",
    )

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer_names(
            self,
            set=lambda: study.trace_sets.values_list("name", flat=True),
            category=lambda: categories(study),
            annotator=lambda: annotators(study).values_list("username", flat=True),
        )

    def filter_queryset(self, queryset: Cases) -> Cases:
        # Dropping a filter that is wrong would pass off other cases as its result.
        found: Cases = queryset.none() if self.errors else super().filter_queryset(queryset)
        return found

    def search(self, cases: Cases, name: str, text: str) -> Cases:
        return cases.filter(mentions(text))

    def labelled_by(self, cases: Cases, name: str, username: str) -> Cases:
        return cases.filter(has_label(annotator__username=username))

    def flagged(self, cases: Cases, name: str, flag: str) -> Cases:
        return cases.filter(has_flag(flag))

    def for_practice(self, cases: Cases, name: str, answer: str) -> Cases:
        return cases.filter(practice=answer == "true")

    def torn_between(self, cases: Cases, name: str, outcomes: list[str]) -> Cases:
        return cases.filter(
            *(has_label(blind_outcome=each) for each in Outcome if each in outcomes)
        )


def offer_names(filters: FilterSet, **readers: Callable[[], Iterable[str]]) -> None:
    """The names are read only where the parameter is given or its menu is shown."""
    for parameter, read in readers.items():
        filters.filters[parameter].extra["choices"] = partial(_choices, cache(read))


def _choices(read: Callable[[], Iterable[str]]) -> list[tuple[str, str]]:
    return [(name, name) for name in read() if name]


class OwnLabelFilter(django_filters.FilterSet):  # type: ignore[misc]
    q = django_filters.CharFilter(label="Search", method="search")
    outcome = django_filters.ChoiceFilter(
        label="Outcome", choices=choices_of(Outcome), empty_label="Any"
    )
    confidence = django_filters.ChoiceFilter(
        label="Confidence", choices=choices_of(Confidence), empty_label="Any"
    )
    flag = django_filters.ChoiceFilter(
        "flags", label="Flag", lookup_expr="icontains", choices=choices_of(Flag), empty_label="Any"
    )

    def search(self, labels: QuerySet[Label], name: str, words: str) -> QuerySet[Label]:
        return labels.filter(
            Q(case__question__icontains=words)
            | Q(note__icontains=words)
            | Q(case__source_key=words)
        )
