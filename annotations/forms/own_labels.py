import django_filters
from django.db.models import Q, QuerySet

from annotations.core.labelling.assessment import Confidence, Flag
from annotations.core.taxonomy import Outcome
from annotations.models import Label
from annotations.models.columns import choices_of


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
