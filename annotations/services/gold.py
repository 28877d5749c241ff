"""The one writer of gold."""

from collections.abc import Sequence
from statistics import mode

from django.db.models import QuerySet

from annotations.core.batches import by_key
from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution, Ruling, Status, settle
from annotations.models import Case, Check, Decision, Gold, HistoryEntry, Label, Review
from annotations.selectors.prepared import Prepared
from annotations.services.tallies import count_patterns, pattern_of, set_statuses

CONTENT = [each.attname for each in Gold._meta.fields if each.name != "decided_at"]


def settle_cases(cases: Sequence[Case], cause: str = "A label was changed.") -> None:
    """Make gold follow from the labels and decisions.

    Call it in the transaction that changed them, with at most a few thousand locked cases. The
    history of a case that loses its gold gives the `cause`.
    """
    keys = [case.pk for case in cases]
    labels = by_key((label.case_id, label) for label in _labels(cases=keys))
    decisions = {decision.case_id: decision for decision in _decisions(cases=keys)}
    statuses, golds = {}, {}
    for case in cases:
        statuses[case], golds[case.pk] = _derive(case, labels[case.pk], decisions.get(case.pk))
    had_gold = [case.pk for case in cases if case.status == Status.GOLD]
    _write_gold(Gold.objects.in_bulk(had_gold), golds, cause)
    if reopened := [case for case in cases if statuses[case] == Status.OPEN != case.status]:
        _end_checks(reopened)
    set_statuses(statuses)
    count_patterns({case: pattern_of(labels[case.pk]) for case in cases})


def _end_checks(cases: list[Case]) -> None:
    """A case that needs labels again is no check any more, and whoever had it as one may label."""
    checks = Check.objects.filter(case__in=cases)
    kind = HistoryEntry.Kind.SENT_BACK
    if HistoryEntry.objects.bulk_create(
        HistoryEntry(case_id=case, kind=kind, actor_id=user, details={"check": True})
        for case, user in checks.values_list("case", "user")
    ):
        Label.of_all_rounds.filter(case__in=cases, is_check=True).update(sent_back=True)
        checks.delete()


@Prepared
def _labels(*, cases: list[int]) -> QuerySet[Label]:
    return Label.objects.filter(case__in=cases).order_by("pk")


@Prepared
def _decisions(*, cases: list[int]) -> QuerySet[Decision]:
    return Decision.objects.filter(case__in=cases).order_by("pk")


def _derive(
    case: Case, labels: list[Label], decision: Decision | None
) -> tuple[Status, Gold | None]:
    status, resolution = settle(
        [each.view for each in labels],
        required=case.required_labels,
        ruling=Ruling(decision.ruling) if decision else None,
        restated=not decision or all(each.revision_id > decision.entry_id for each in labels),
        blind=all(each.blind_view == each.view for each in labels),
    )
    if case.status == Status.FAILED and not (labels or decision):
        return Status.FAILED, None
    if resolution is None:
        return status, None
    if resolution not in (Resolution.ADJUDICATED, Resolution.IMPORTED):
        decision = None
    grounds: Sequence[Label | Decision] = [decision] if decision else labels
    # A decision has the last word on the reference answer, but not on who made the labels.
    by_model = {Flag.MODEL_LABELLED for each in labels if Flag.MODEL_LABELLED in each.flags}
    versions = [each.guideline_version for each in grounds if each.guideline_version]
    return status, Gold(
        case_id=case.pk,
        outcome=grounds[0].outcome,
        stance=grounds[0].stance,
        factors=grounds[0].factors,
        tags=sorted({tag for each in grounds for tag in each.tags}),
        unjudgeable_reason=mode(each.unjudgeable_reason for each in grounds),
        flags=sorted(by_model.union(*(each.flags for each in grounds))),
        guideline_version=max(versions, default=None),
        resolution=resolution,
        decision=decision,
    )


def _content(gold: Gold | None) -> list[object]:
    return [getattr(gold, column) for column in CONTENT] if gold else []


def _write_gold(before: dict[int, Gold], after: dict[int, Gold | None], cause: str) -> None:
    changed = {pk: gold for pk, gold in after.items() if _content(gold) != _content(before.get(pk))}
    if replaced := changed.keys() & before.keys():
        Gold.objects.filter(pk__in=replaced).delete()
        lost = [pk for pk in replaced if not after[pk]]
        Review.objects.filter(case__in=lost, choice=None).delete()
    Gold.objects.bulk_create(gold for gold in changed.values() if gold)
    # A decision has an entry of its own, which says all that one from here would.
    HistoryEntry.objects.bulk_create(
        HistoryEntry(
            case_id=pk,
            kind=HistoryEntry.Kind.SETTLED if gold else HistoryEntry.Kind.UNSETTLED,
            outcome=gold.outcome if gold else "",
            details=_details(gold) if gold else {"cause": cause},
        )
        for pk, gold in changed.items()
        if not (gold and gold.decision_id)
    )


def _details(gold: Gold) -> dict[str, object]:
    columns = ("resolution", "stance", "factors", "tags")
    return {column: value for column in columns if (value := getattr(gold, column))}
