"""Saving, revising and undoing a label, and an attempt at a practice case."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from annotations.core.errors import Conflict, Refused
from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.settlement import Ruling
from annotations.core.taxonomy import Outcome
from annotations.models import Case, HistoryEntry, Label, PracticeLabel, Role, Source, Unblinding
from annotations.selectors import own_work
from annotations.selectors.dialogues import cited_texts
from annotations.selectors.disputes import standing_decision
from annotations.selectors.studies import guideline_version, seen_before_deletions
from annotations.selectors.visibility import Access, has_sight, holds, knows_of_others
from annotations.services.cases import hold_round, lock_case
from annotations.services.gold import settle_cases
from annotations.services.seats import lease_end, take_seat

Kind = HistoryEntry.Kind


class LabelledElsewhere(Conflict):
    def __init__(self, label: Label) -> None:
        super().__init__(
            f"You have labelled this case {Outcome(label.outcome).display} in another tab. "
            "Save again to replace that label with this one."
        )
        self.revision = label.revision_id


def label_columns(assessment: Assessment) -> dict[str, Any]:
    """The assessment as a label's columns, where "not given" is blank."""
    values = assessment.model_dump(mode="json")
    return {name: "" if value is None else value for name, value in values.items()}


@transaction.atomic
def save_label(
    *,
    access: Access,
    case: Case,
    assessment: Assessment,
    aids: bool | None = None,
    seconds: float | None = None,
    seen_guideline: int | None = None,
    seen_version: int | None = None,
    remark: str | None = None,
) -> Label:
    """Store an annotator's label or revise it. Saving the same thing again changes nothing.

    Once their blind label is fixed, it changes their position and leaves the blind label.
    With `seen_version` (0 for none), a label that changed since then is not overwritten.
    A `remark` goes into the history in place of the label's note.
    """
    access.require(Role.ANNOTATOR)
    check_references(access, case, assessment)
    assessment = case.fit(assessment)
    open_round = hold_round(access.study)
    lock_case(case)
    label = own_work.label_on(access, case)
    if label is None:
        is_check = take_seat(access=access, case=case, until=None)
        deleted = filter(None, seen_before_deletions(slug=access.study.slug))
        seen = any([case.public_id, access.user.pk] in pairs for pairs in deleted)
        blind = not (seen or has_sight(case=case.pk, user=access.user.pk))
        label = Label(
            case=case, annotator=access.user, round=open_round, blind=blind, is_check=is_check
        )
        earlier = [each for each in own_work.entries(access, case) if each.kind in own_work.SAVES]
        # A label that was undone keeps the time spent on it, and what was said blind.
        for entry in earlier:
            _note_blind_work(label, entry, entry.assessment)
        # Version 0.1 let a fixed label be undone, and that one must come back as it was.
        fixed = earlier and holds(knows_of_others(access.user.pk), case)
        kind = Kind.POSITION if fixed else Kind.LABELLED
    elif label.assessment == assessment and not _counts_afresh(label):
        return label
    else:
        _refuse_if_ruled_on(label)
        if seen_version not in (None, label.revision_id):
            raise LabelledElsewhere(label)
        kind = Kind.POSITION if label.fixed else Kind.REVISED

    version = seen_guideline or guideline_version(access.study)
    details = {"aids": aids, "seconds": seconds, "guideline_version": version}
    details["blind"] = None if label.blind else False
    revision = new_entry(case, kind, access.user, assessment, None, **details)
    revision.text = assessment.note if remark is None else remark
    _write_revision(label, revision, assessment)
    return label


@transaction.atomic
def undo_label(*, access: Access, case: Case, seen_version: int | None = None) -> Label | None:
    """Take back the last save of a blind label, and return the earlier label that it restores.

    Where there is none, the label is withdrawn and its annotator keeps the seat on a lease.
    """
    access.require(Role.ANNOTATOR)
    hold_round(access.study)
    lock_case(case)
    label = own_work.label_on(access, case)
    if label is None:
        raise Conflict("You have no label on this case to undo.")
    if seen_version not in (None, label.revision_id):
        raise Conflict("This label has changed since the page showed it, so nothing was undone.")
    _refuse_if_ruled_on(label)
    if label.fixed:
        raise Conflict(
            "Your blind label is fixed, because you have seen another's, have been told of a "
            "dispute, the case has had a ruling, or its round has closed. You can still change "
            "position."
        )
    if earlier := own_work.saves_in_force(access, case)[:-1]:
        assessment, version = earlier[-1].assessment, earlier[-1].details.get("guideline_version")
        revision = new_entry(
            case, Kind.REVISED, access.user, assessment, guideline_version=version, undo=True
        )
        _write_revision(label, revision, assessment)
        return label
    if not label.undoable:
        raise Conflict("This label cannot be withdrawn; revise it instead.")
    take_seat(access=access, case=case, until=lease_end(access.study))
    entry = HistoryEntry(case=case, kind=Kind.WITHDRAWN, actor=access.user, outcome=label.outcome)
    _record(entry, label)
    label.delete()
    settle_cases([case], "A label was withdrawn.")
    return None


def _record(entry: HistoryEntry, label: Label) -> None:
    if label.is_check:
        entry.details["check"] = True
    entry.save()


def _write_revision(label: Label, revision: HistoryEntry, assessment: Assessment) -> None:
    _record(revision, label)
    label.revision, label.guideline_version = revision, revision.details.get("guideline_version")
    for column, value in label_columns(assessment).items():
        setattr(label, column, value)
    _note_blind_work(label, revision, assessment)
    label.save()
    if not label.is_check:
        settle_cases([label.case])


def _note_blind_work(label: Label, revision: HistoryEntry, assessment: Assessment) -> None:
    if revision.kind == Kind.POSITION:
        return
    label.blind_outcome = assessment.outcome.value
    label.blind_stance, label.blind_factors = assessment.stance or "", list(assessment.factors)
    if "aids" in revision.details:
        label.aids = label.aids or revision.details["aids"]
    if "seconds" in revision.details:
        label.seconds = round((label.seconds or 0) + revision.details["seconds"], 1)


def check_references(access: Access, case: Case, assessment: Assessment) -> None:
    """A citation that the case's history has may stay, even if its memory has been deleted."""
    if assessment.tags:
        assessment.check_tags(access.guideline_tags.values())
    if unknown := set(assessment.citations) - cited_texts(case, assessment.citations).keys():
        for details in case.history.values_list("details", flat=True):
            unknown -= set(details.get("citations", ()))
    if unknown:
        raise Refused(f"The trace has no entry {', '.join(sorted(unknown))}.")


def _counts_afresh(label: Label) -> bool:
    """Whether saving the same again says something: after a reopening, it restates the position.

    And it makes an imported label the annotator's own, which no undo of the import takes back.
    """
    if not label.fixed and label.revision.source_id is not None:
        return True
    later = label.case.decisions.filter(entry__gt=label.revision_id).order_by("pk").last()
    return later is not None and later.ruling == Ruling.REOPENED


def _refuse_if_ruled_on(label: Label) -> None:
    if not label.is_check and standing_decision(label.case):
        raise Conflict("This case has been ruled on, so its labels are closed.")


@transaction.atomic
def practise(*, access: Access, case: Case, outcome: Outcome) -> None:
    """Record a first attempt. Its feedback shows gold, so the person can never label the case."""
    access.require(Role.ANNOTATOR)
    lock_case(case)
    if own_work.practice_labels(access).filter(case=case).exists():
        return
    left = own_work.practice_left(access).filter(pk=case.pk)
    gold = left.values_list("gold__outcome", flat=True).first()
    if gold is None:
        raise Conflict("This is not one of your practice cases. Reload to go on.")
    PracticeLabel.objects.create(case=case, user=access.user, outcome=outcome, gold_outcome=gold)
    Unblinding.objects.get_or_create(case=case, user=access.user)


def new_entry(
    case: Case,
    kind: str,
    actor: User | None,
    assessment: Assessment,
    source: Source | None = None,
    **details: object,
) -> HistoryEntry:
    """An unsaved entry that holds the whole assessment, so that no revision is ever lost."""
    rest = assessment.model_dump(mode="json", exclude={"outcome", "note"}, exclude_defaults=True)
    details["source"] = source and source.name
    return HistoryEntry(
        source=source,
        case=case,
        kind=kind,
        actor=actor,
        outcome=assessment.outcome,
        text=assessment.note,
        details=rest | {name: value for name, value in details.items() if value is not None},
    )
