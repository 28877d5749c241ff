"""Decisions, and the disputes that await adjudicators and annotators."""

from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Left

from annotations.core.labelling.settlement import Ruling, Status
from annotations.models import Case, Decision, HistoryEntry, Label, Review, Role, Study
from annotations.selectors.visibility import Access, hidden_from, labelled_by, unblinded


def _disputed(access: Access) -> QuerySet[Case]:
    cases = Case.objects.filter(study=access.study, status=Status.DISPUTED)
    return cases.order_by("queue_position")


def adjudication_queues(access: Access) -> dict[str, QuerySet[Case]]:
    """Disputes across stages, those within one, and reopened cases with too few labels for one."""
    user = access.user.pk
    decidable = ~Q(labelled_by(user))
    if access.study.self_adjudication:
        decidable |= Q(unblinded(user))
    if access.annotator:
        decidable &= ~hidden_from(user)
    # An outcome's first character is its stage, or the letter of "correct" or "unjudgeable".
    labels = Label.objects.annotate(stage=Left("outcome", 1))
    elsewhere = labels.filter(case=OuterRef("case")).exclude(stage=OuterRef("stage"))
    across = Exists(labels.filter(Exists(elsewhere), case=OuterRef("pk")))
    reopened = Q(pk__in=Decision.objects.filter(ruling=Ruling.REOPENED).values("case"))
    open_cases = Case.objects.filter(study=access.study, status=Status.OPEN).order_by("pk")
    return {
        "across": _disputed(access).filter(across, decidable),
        "within": _disputed(access).filter(~across, decidable),
        "reopened": open_cases.filter(reopened, decidable),
    }


def next_dispute(access: Access, *, after: Case) -> Case | None:
    """The next in the queue, disputes across stages first, going round at the end."""
    same, other, _ = adjudication_queues(access).values()
    if other.contains(after):
        same, other = other, same
    later = same.filter(queue_position__gt=after.queue_position)
    return later.first() or other.first() or same.exclude(pk=after.pk).first()


def unopened_discussions(access: Access) -> QuerySet[Case]:
    """Never list these: naming one tells its annotator, still blind, that somebody disagrees."""
    return _disputed(access).filter(labelled_by(access.user.pk), ~unblinded(access.user.pk))


def open_discussions(access: Access) -> QuerySet[Any]:
    """Adds `reopened` and `last_speaker`, the id of whoever last commented or took a position."""
    kinds = [HistoryEntry.Kind.COMMENT, HistoryEntry.Kind.POSITION, HistoryEntry.Kind.REOPENED]
    said = HistoryEntry.objects.filter(case=OuterRef("pk"), kind__in=kinds).order_by("-pk")
    cases = _disputed(access).filter(labelled_by(access.user.pk), unblinded(access.user.pk))
    return marking_reopened(cases.annotate(last_speaker=Subquery(said.values("actor")[:1])))


def marking_reopened(cases: QuerySet[Case]) -> QuerySet[Any]:
    """Adds `reopened`: the latest ruling took the case's gold away."""
    latest = Decision.objects.filter(case=OuterRef("pk")).order_by("-pk").values("ruling")[:1]
    return cases.alias(ruling=Subquery(latest)).annotate(reopened=Q(ruling=Ruling.REOPENED))


def undecidable_disputes(study: Study) -> int:
    """How many disputes every adjudicator is a party to, and so barred from deciding."""
    adjudicators = study.memberships.filter(role=Role.ADJUDICATOR, user__is_active=True)
    if study.self_adjudication and adjudicators.exists():
        return 0
    cases = Case.objects.filter(study=study, status=Status.DISPUTED)
    for user in adjudicators.values_list("user", flat=True):
        if not Label.objects.filter(annotator=user).exists():
            return 0
        cases = cases.filter(labelled_by(user))
    return cases.count()


def standing_decision(case: Case) -> Decision | None:
    """The decision that settles the case, unless there is none or it was reopened since."""
    latest = case.decisions.select_related("adjudicator").order_by("pk").last()
    return latest if latest and latest.ruling != Ruling.REOPENED else None


def shared_history(case: Case) -> QuerySet[HistoryEntry]:
    """Oldest first, and without checks, which are no part of a discussion."""
    return case.history.exclude(details__has_key="check").order_by("pk")


def case_version(case: Case) -> int:
    """A number that changes whenever anything happens to the case."""
    return shared_history(case).values_list("pk", flat=True).last() or 0


def is_party(access: Access, case: Case) -> bool:
    """Whether having labelled the case bars this person from ruling on it."""
    own = Label.with_checks.filter(case=case, annotator=access.user)
    return not access.study.self_adjudication and own.exists()


def with_results(reviews: QuerySet[Review]) -> QuerySet[Any]:
    """Adds `result`: the reviewer's later decision, or else the gold that their choice matched."""
    own = Decision.of_all_rounds.filter(adjudicator=OuterRef("look__reviewer")).exclude(outcome="")
    later = own.filter(case=OuterRef("case"), entry__gt=OuterRef("choice")).order_by("-pk")
    matched = Review.objects.filter(pk=OuterRef("pk"), gold=F("choice__outcome")).values("gold")
    return reviews.annotate(result=Coalesce(Subquery(later.values("outcome")[:1]), matched))


def own_reviews(access: Access) -> QuerySet[Any]:
    own = Review.objects.filter(look__study=access.study, look__reviewer=access.user)
    return with_results(own.filter(case__status=Status.GOLD)).order_by("pk")
