from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.core.labelling.assessment import Assessment, Flag
from annotations.core.labelling.settlement import Ruling, Status
from annotations.models import Case, Decision, HistoryEntry, Review, Role, Source, Unblinding
from annotations.selectors.disputes import case_version, is_party, standing_decision
from annotations.selectors.studies import guideline_version
from annotations.selectors.visibility import Access, require_choice
from annotations.services.cases import lock_case
from annotations.services.gold import settle_cases
from annotations.services.labels import check_references, label_columns, new_entry
from annotations.services.seats import release_seat


@transaction.atomic
def decide_case(
    *, access: Access, case: Case, assessment: Assessment, seen_version: int | None = None
) -> Decision:
    """Rule on a case, with the assessment's note as the rationale.

    Overruling somebody else's decision needs `seen_version`, as proof of having read it.
    One that says nothing of flags or tags keeps the annotators' doubt and tags.
    """
    _begin_ruling(access, case, assessment.note)
    check_references(access, case, assessment)
    labels, doubt = case.labels.order_by("pk"), Flag.DOUBTFUL_REFERENCE
    theirs = {
        "flags": (doubt,) if any(doubt in each.flags for each in labels) else (),
        "tags": tuple(sorted({tag for each in labels for tag in each.tags})),
    }
    kept = {name: theirs[name] for name in theirs.keys() - assessment.model_fields_set}
    assessment = case.fit(assessment).model_copy(update=kept)
    standing = standing_decision(case)
    said = _decision_columns(assessment) | {"adjudicator": access.user}
    if standing and all(getattr(standing, name) == value for name, value in said.items()):
        return standing
    if standing and standing.adjudicator not in (None, access.user) and seen_version is None:
        raise Conflict(f"{_just_decided(standing)} To overrule it, send the case's version.")
    _refuse_stale_view(case, seen_version)
    release_seat(access=access, case=case)
    if any(each.annotator_id != access.user.pk for each in labels):
        # The decision can take a flag from their labels, and so tell its author of it.
        Unblinding.objects.get_or_create(case=case, user=access.user)
    version = guideline_version(access.study)
    return record_decisions({case: assessment}, Ruling.ADJUDICATED, access.user, version)[0]


@transaction.atomic
def choose_blind(*, access: Access, case: Case, assessment: Assessment) -> None:
    """Record the reviewer's choice in a second look. It changes no gold, and cannot be revised."""
    access.require(Role.ADJUDICATOR)
    if access.researcher:
        raise Forbidden("As a researcher you can look gold up, so your choice would not be blind.")
    lock_case(case)
    waiting = Review.objects.filter(case=case, look__reviewer=access.user, choice=None)
    if not waiting:
        raise Conflict("This case no longer waits for your choice. Reload to go on.")
    check_references(access, case, assessment)
    kind, version = HistoryEntry.Kind.SECOND_LOOK, guideline_version(access.study)
    entry = new_entry(case, kind, access.user, case.fit(assessment), guideline_version=version)
    entry.save()
    waiting.update(choice=entry)


def record_decisions(
    assessments: Mapping[Case, Assessment],
    ruling: Ruling,
    adjudicator: User | None = None,
    version: int | None = None,
    source: Source | None = None,
) -> list[Decision]:
    """Write decisions on locked cases, inside the caller's transaction."""
    entries = HistoryEntry.objects.bulk_create(
        new_entry(case, ruling, adjudicator, assessment, guideline_version=version, source=source)
        for case, assessment in assessments.items()
    )
    shared = {"ruling": ruling, "adjudicator": adjudicator, "guideline_version": version}
    decisions = Decision.objects.bulk_create(
        Decision(case=case, entry=entry, **shared, **_decision_columns(assessment))
        for (case, assessment), entry in zip(assessments.items(), entries, strict=True)
    )
    settle_cases(list(assessments))
    return decisions


@transaction.atomic
def reopen_case(
    *, access: Access, case: Case, rationale: str, seen_version: int | None = None
) -> None:
    """Take a case's gold away, until its annotators agree afresh or it is decided again."""
    _begin_ruling(access, case, rationale)
    _refuse_stale_view(case, seen_version)
    if case.status != Status.GOLD:
        raise Conflict("Only a case that has gold can be reopened.")
    record_reopening(case, access.user, rationale)
    settle_cases([case], "An adjudicator reopened it.")


def record_reopening(case: Case, person: User | None, rationale: str) -> None:
    entry = case.history.create(kind=HistoryEntry.Kind.REOPENED, actor=person, text=rationale)
    case.decisions.create(
        ruling=Ruling.REOPENED, adjudicator=person, rationale=rationale, entry=entry
    )


@transaction.atomic
def publish_precedent(*, access: Access, case: Case, lesson: str) -> None:
    """Show the standing decision's lesson in the guideline. A blank lesson takes it down."""
    access.require(Role.ADJUDICATOR)
    lock_case(case)
    decision = standing_decision(case)
    if decision is None:
        raise Conflict("Only a decision that still stands can be a precedent.")
    decision.precedent = lesson.strip()
    decision.save(update_fields=["precedent"])


def _begin_ruling(access: Access, case: Case, rationale: str) -> None:
    access.require(Role.ADJUDICATOR)
    if not rationale.strip():
        raise Refused("A decision needs a rationale.")
    lock_case(case)
    require_choice(access, case)
    if is_party(access, case):
        raise Forbidden("You labelled this case, so another adjudicator must rule on it.")


def _decision_columns(assessment: Assessment) -> dict[str, Any]:
    columns = label_columns(assessment)
    kept = ("outcome", "unjudgeable_reason", "flags", "stance", "factors", "tags")
    return {name: columns[name] for name in kept} | {"rationale": assessment.note}


def _just_decided(decision: Decision) -> str:
    """Without the outcome, since whoever reads this may still have to label the case blind."""
    return f"{decision.adjudicator or 'An import'} has just decided this case."


def _refuse_stale_view(case: Case, seen_version: int | None) -> None:
    if seen_version is None or seen_version == case_version(case):
        return
    standing = standing_decision(case)
    if standing and standing.entry_id > seen_version:
        raise Conflict(f"{_just_decided(standing)} Reload to read it.")
    raise Conflict("The case has changed since you opened it. Reload to read what is new.")
