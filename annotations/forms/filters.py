"""The filters of the case browser, which the API shares, and of My labels."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from django import forms
from django.db.models import Exists, Prefetch, Q, QuerySet
from django_filters import BaseCSVFilter, CharFilter, ChoiceFilter, FilterSet
from django_filters.widgets import BaseCSVWidget

from annotations.core.labelling.assessment import Confidence, Flag
from annotations.core.labelling.settlement import Status
from annotations.core.taxonomy import Outcome
from annotations.models import Case, Label, Study, choices_of
from annotations.selectors.agreement import Evidence
from annotations.selectors.cases import (
    categories,
    has_flag,
    has_label,
    has_metadata,
    labelled_in,
    mentions,
)
from annotations.selectors.studies import round_names, tags_by_version
from annotations.selectors.team import annotators

Cases = QuerySet[Case]
NAME_AND_VALUE = forms.TextInput({"placeholder": "name=value"})


class HiddenList(BaseCSVWidget, forms.HiddenInput):  # type: ignore[misc]
    surrogate = forms.HiddenInput


class SeveralChoicesFilter(BaseCSVFilter, ChoiceFilter):  # type: ignore[misc]
    pass


def _where(condition: Callable[[Any], Q | Exists]) -> Callable[..., QuerySet[Any]]:
    """A filter's method, from the condition that its value stands for."""
    return lambda rows, name, value: rows.filter(condition(value))


def _label_mentions(words: str) -> Q:
    return Q(case__question__icontains=words) | Q(note__icontains=words) | Q(case__source_key=words)


class CaseFilter(FilterSet):  # type: ignore[misc]
    """The query parameters of a list of cases. They reveal labels and gold: researchers only."""

    q = CharFilter(
        label="Search",
        method=_where(mentions),
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Words, key or id"}),
    )
    set = ChoiceFilter("trace_set__name", label="Set")
    category = ChoiceFilter(label="Category")
    status = ChoiceFilter(label="Status", choices=choices_of(Status))
    outcome = ChoiceFilter("gold__outcome", label="Gold", choices=choices_of(Outcome))
    annotator = ChoiceFilter(
        label="Annotator", method=_where(lambda name: has_label(annotator__username=name))
    )
    flag = ChoiceFilter(label="Flag", method=_where(has_flag), choices=choices_of(Flag))
    tag = ChoiceFilter(label="Tag", method=_where(partial(has_flag, column="tags")))
    practice = ChoiceFilter(
        label="Practice",
        method=_where(lambda answer: Q(practice=answer == "true")),
        choices=[("true", "Yes"), ("false", "No")],
    )
    round = ChoiceFilter(label="Round", method="in_round")
    metadata = CharFilter(label="Metadata", method=_where(has_metadata), widget=NAME_AND_VALUE)
    between = SeveralChoicesFilter(
        label="Blind labels",
        method="torn_between",
        choices=choices_of(Outcome),
        widget=HiddenList,
        help_text="Outcomes, separated by commas, that are all among the case's blind labels.",
    )
    evidence = CharFilter(
        method="behind_flag",
        widget=forms.HiddenInput,
        help_text="The cases behind a flag on an annotator, as the Annotators page links to them.",
    )

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study
        self.rounds = cache(lambda: {name: n for n, name in round_names(study).items()})
        offer_names(
            self,
            set=lambda: study.trace_sets.values_list("name", flat=True),
            round=self.rounds,
            tag=lambda: sorted(set[str]().union(*tags_by_version(study).values())),
            category=lambda: categories(study),
            annotator=lambda: annotators(study).values_list("username", flat=True),
        )

    def filter_queryset(self, queryset: Cases) -> Cases:
        # Dropping a filter that is wrong would pass off other cases as its result.
        found: Cases = queryset.none() if self.errors else super().filter_queryset(queryset)
        return found

    def behind_flag(self, cases: Cases, parameter: str, key: str) -> Cases:
        found = {f"{each.test}:{each.annotator}": each for each in Evidence(self.study).concerns}
        earlier = Label.of_all_rounds.filter(Q(sent_back=True) | Q(is_check=True), set_aside=None)
        shown = Prefetch("labels", earlier.select_related("annotator"), "other_labels")
        return cases.filter(pk__in=found[key].cases if key in found else ()).prefetch_related(shown)

    def in_round(self, cases: Cases, parameter: str, name: str) -> Cases:
        return cases.filter(labelled_in(self.rounds()[name]))

    def torn_between(self, cases: Cases, parameter: str, outcomes: list[str]) -> Cases:
        number = self.rounds().get(self.form.cleaned_data["round"])
        has = partial(labelled_in, number) if number else has_label
        return cases.filter(*(has(blind_outcome=each, blind=True) for each in set(outcomes)))


def offer_names(filters: FilterSet, **readers: Callable[[], Iterable[str]]) -> None:
    """The names are read only where the parameter is given or its menu is shown."""
    for parameter, read in readers.items():
        filters.filters[parameter].extra["choices"] = partial(as_choices, cache(read))


def as_choices(read: Callable[[], Iterable[str]]) -> list[tuple[str, str]]:
    return [(name, name) for name in read() if name]


class OwnLabelFilter(FilterSet):  # type: ignore[misc]
    q = CharFilter(label="Search", method=_where(_label_mentions))
    outcome = ChoiceFilter(label="Outcome", choices=choices_of(Outcome))
    confidence = ChoiceFilter(label="Confidence", choices=choices_of(Confidence))
    flag = ChoiceFilter("flags", label="Flag", lookup_expr="icontains", choices=choices_of(Flag))
