"""Undoing one import."""

from collections import Counter
from contextlib import suppress

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, ProtectedError, Q, QuerySet

from annotations.core.batches import batches
from annotations.core.errors import Conflict
from annotations.core.importing.comparison import quoted
from annotations.models import (
    Case,
    Decision,
    Dialogue,
    DialogueSession,
    Doubt,
    Gold,
    HistoryEntry,
    Label,
    ReplacedTrace,
    Seat,
    Source,
    StoredTrace,
    Study,
    Unblinding,
)
from annotations.selectors.visibility import knows_of_others
from annotations.services.deletion.plans import DeletionPlan
from annotations.services.deletion.removal import (
    BATCH,
    DeleteRows,
    RemoveEmpty,
    delete_cases,
    keys_in_batches,
    locked_cases,
    unguarded,
)
from annotations.services.gold import settle_cases
from annotations.services.imports.amendments import replace_record
from annotations.services.steps import ChangeStep

Kind = HistoryEntry.Kind
BLIND_WORK = (Kind.LABELLED, Kind.REVISED, Kind.WITHDRAWN)
CASES_NAMED = 10
BARE_CASES = "MemEval verdicts"
"""The format of the one import of cases that brings no traces."""


def plan_for_import(source: Source, undone_by: str) -> DeletionPlan:
    what = f"the import of {source.contents} from {source.name!r}"
    plan = DeletionPlan(source.study, what, source.name)
    if source.kind == Source.Kind.DIALOGUES:
        _plan_dialogues(plan, source)
        return plan
    if source.kind == Source.Kind.LABELS:
        _plan_labels(plan, source, undone_by)
    else:
        _plan_traces(plan, source)
    plan.note_emptied_sets(source.sets)
    plan.steps.append(RemoveEmpty())
    return plan


def _plan_traces(plan: DeletionPlan, source: Source) -> None:
    traces = StoredTrace.objects.filter(source=source)
    filled = Case.objects.filter(pk__in=traces.values("case")).exclude(source=source)
    replaced = ReplacedTrace.objects.filter(case=OuterRef("pk"))
    _refuse(
        Case.objects.filter(Exists(replaced.filter(source=source))).exclude(source=source),
        "a later import has added to its traces. Undo that one first",
    )
    _refuse(
        filled.filter(~Exists(replaced), source__kind=Source.Kind.TRACES).exclude(
            source__format=BARE_CASES
        ),
        "it changed traces whose earlier form was not kept. Delete their set instead",
    )
    plan.sources.append(source)
    plan.remove_cases(Case.objects.filter(source=source))
    if count := filled.count():
        plan.counts["trace"] = count
        plan.notes.append(
            "The cases that it only filled in stay, with their labels, and get back the trace "
            "that they had before, or none."
        )
    plan.steps += [RestoreTraces(cases=keys) for keys in keys_in_batches(filled, 40)]


class RestoreTraces(ChangeStep):
    kind = "restore-traces"
    cases: list[int]

    def apply(self, study: Study) -> Counter[str]:
        for case in locked_cases(self.cases):
            if earlier := ReplacedTrace.objects.filter(case=case).order_by("pk").last():
                replace_record(case, earlier.source_id, earlier.record)
                earlier.delete()
            else:
                StoredTrace.objects.filter(case=case).delete()
        return Counter()


def _plan_labels(plan: DeletionPlan, source: Source, undone_by: str) -> None:
    entries = HistoryEntry.objects.filter(source=source)
    cases = Case.objects.filter(Q(pk__in=entries.values("case")) | Q(source=source))
    _refuse(cases.filter(_built_on(source)), "people have since built on its labels")
    plan.cases = cases.filter(_nobody_elses(source))
    plan.counts["label"] = Label.objects.filter(revision__source=source).count()
    plan.counts["gold label"] = Decision.objects.filter(entry__source=source).count()
    plan.counts["case"] = plan.cases.count()
    settled = Gold.objects.filter(case__in=cases, decision=None).count()
    if settled and source.annotators:
        plan.notes.append(
            f"Gold that rests on these labels is worked out again: {settled:,} cases."
        )
    plan.steps += [
        UndoLabels(source=source.pk, cases=keys, undone_by=undone_by)
        for keys in keys_in_batches(cases)
    ]
    plan.steps.append(RemoveUnusedAccounts(names=source.annotators))


def _built_on(source: Source) -> Q:
    """Somebody has since answered, changed or ruled on what the import wrote.

    Another annotator's blind label owes nothing to it, and neither does another import.
    """
    earlier = HistoryEntry.objects.filter(
        case=OuterRef("case"), source=source, pk__lt=OuterRef("pk")
    )
    later = HistoryEntry.objects.filter(case=OuterRef("pk"), source=None, actor__isnull=False)
    answered = later.filter(
        Exists(earlier.filter(actor=OuterRef("actor")))
        | (Exists(earlier) & ~Q(kind__in=BLIND_WORK))
    )
    precedent = Decision.objects.filter(case=OuterRef("pk"), entry__source=source)
    # Whoever has learnt of the other labels could not label blind again. An imported position
    # says so of its annotator by itself, and that is undone with it.
    entries = HistoryEntry.objects.filter(source=source)
    position = entries.filter(kind=Kind.POSITION, case=OuterRef("case"), actor=OuterRef("actor"))
    fixed = entries.filter(knows_of_others(OuterRef("actor"), "case"), ~Exists(position))
    return (
        Q(Exists(answered))
        | Q(Exists(precedent.exclude(precedent="")))
        | Q(Exists(fixed.filter(case=OuterRef("pk"))))
    )


def _nobody_elses(source: Source) -> Q:
    """The import made the case, and no trace, person or other import has added to it."""
    others = HistoryEntry.objects.filter(
        Q(actor__isnull=False) | Q(source__isnull=False), case=OuterRef("pk")
    )
    return Q(~Exists(others.exclude(source=source)), source=source, trace=None)


class UndoLabels(ChangeStep):
    """A case that somebody built on since the check keeps its label."""

    kind = "undo-labels"
    source: int
    cases: list[int]
    undone_by: str

    def apply(self, study: Study) -> Counter[str]:
        source = Source.objects.get(pk=self.source)
        locked, rows = locked_cases(self.cases), Case.objects.filter(pk__in=self.cases)
        kept = set(rows.filter(_built_on(source)).values_list("pk", flat=True))
        going = set(rows.filter(_nobody_elses(source)).values_list("pk", flat=True)) - kept
        delete_cases([case for case in locked if case.pk in going])
        cases = [case for case in locked if case.pk not in kept | going]
        entries = HistoryEntry.objects.filter(source=source, case__in=cases)
        for actor in set(entries.values_list("actor", flat=True)) - {None}:
            own = entries.filter(actor=actor)
            Seat.objects.filter(case__in=own.values("case"), annotator=actor).update(annotator=None)
            restated = own.filter(kind=Kind.POSITION).values("case")
            Unblinding.objects.filter(case__in=restated, user=actor).delete()
        Label.objects.filter(revision__in=entries).delete()
        Gold.objects.filter(decision__entry__in=entries).update(decision=None)
        Decision.objects.filter(entry__in=entries).delete()
        unguarded(HistoryEntry).filter(source=source, case__in=cases).delete()
        cause = f"{source.name}, by {self.undone_by}."
        HistoryEntry.objects.bulk_create(
            HistoryEntry(case=case, kind=Kind.IMPORT_UNDONE, details={"cause": cause})
            for case in cases
        )
        settle_cases(cases, "The import that it rested on was undone.")
        for case in cases:
            if case.source_id == source.pk:
                _hand_over(case)
        return Counter(kept=len(kept))


def _hand_over(case: Case) -> None:
    """To the import of its trace or of another label. With neither, it stays this one's."""
    for rows in (StoredTrace.objects, HistoryEntry.objects.exclude(source=None)):
        if heir := rows.filter(case=case).values_list("source", flat=True).first():
            Case.objects.filter(pk=case.pk).update(source=heir)
            return


class RemoveUnusedAccounts(ChangeStep):
    """Those that an import made for its labels, and that nobody has taken."""

    kind = "remove-accounts"
    names: list[str]

    def apply(self, study: Study) -> Counter[str]:
        made = User.objects.filter(password__startswith=UNUSABLE_PASSWORD_PREFIX, last_login=None)
        for user in made.filter(username__in=self.names, memberships=None, api_tokens=None):
            with suppress(ProtectedError):
                user.delete()
        return Counter()


def _plan_dialogues(plan: DeletionPlan, source: Source) -> None:
    dialogues, doubts = Dialogue.objects.filter(source=source), Doubt.objects.filter(source=source)
    plan.counts.update({"dialogue": dialogues.count(), "doubted reference": doubts.count()})
    plan.notes.append("Cases and labels stay. Evidence that came from these dialogues goes.")
    plan.sources.append(source)
    others = Dialogue.objects.filter(study=source.study).exclude(source=source)
    heirs = {
        digest: heir
        for heir, sessions in others.values_list("source", "sessions")
        for _, _, digest in sessions
    }
    sessions = DialogueSession.objects.filter(source=source).values_list("pk", "digest")
    plan.steps += [
        HandOverSessions(heirs={pk: heirs.get(digest) for pk, digest in batch})
        for batch in batches(list(sessions), BATCH)
    ]
    for rows in (dialogues, doubts, Source.objects.filter(pk=source.pk)):
        plan.steps += DeleteRows.of(rows)


class HandOverSessions(ChangeStep):
    """A session is stored once, so it passes to another import that holds it, or else goes."""

    kind = "hand-over-sessions"
    heirs: dict[int, int | None]

    def apply(self, study: Study) -> Counter[str]:
        for heir in set(self.heirs.values()):
            keys = [pk for pk, each in self.heirs.items() if each == heir]
            sessions = DialogueSession.objects.filter(pk__in=keys)
            if heir:
                sessions.update(source=heir)
            else:
                sessions.delete()
        return Counter()


def _refuse(cases: QuerySet[Case], cause: str) -> None:
    if count := cases.count():
        first = cases.order_by("pk")[:CASES_NAMED]
        named = [f"{case.source_key} ({case.public_id}): {quoted(case.question)}" for case in first]
        more = [f"… and {count - CASES_NAMED:,} more."] * (count > CASES_NAMED)
        raise Conflict("\n".join([f"This import cannot be undone: {cause}.", *named, *more]))
