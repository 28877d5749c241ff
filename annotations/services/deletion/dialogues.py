"""Undoing an import of dialogues."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import QuerySet

from annotations.core.batches import batches
from annotations.core.importing.dialogues.evidence import with_evidence
from annotations.core.importing.traces.results.reading import FORMAT as RESULTS
from annotations.core.same_question import question_key
from annotations.models import (
    Case,
    DatasetQuestion,
    Dialogue,
    DialogueSession,
    Doubt,
    Source,
    Study,
)
from annotations.selectors.dataset_questions import candidates_of
from annotations.selectors.records import stored_records
from annotations.services.citations import keeping_citations
from annotations.services.deletion.holding import remove, will_change
from annotations.services.deletion.plans import DeletionPlan
from annotations.services.deletion.removal import BATCH, DeleteRows
from annotations.services.steps import ChangeStep


def plan_dialogues(plan: DeletionPlan, source: Source) -> None:
    """What another file holds too passes to the first such import."""
    others = source.study.sources.filter(published=True).exclude(pk=source.pk).order_by("-pk")
    holders = {tuple(held): other.pk for other in others for held in other.digests}
    dialogues, doubts = (
        {
            pk: holders.get((key, digest))
            for pk, key, digest in rows.filter(source=source).values_list("pk", "key", "digest")
        }
        for rows in (Dialogue.objects, Doubt.objects)
    )
    going = {pk for pk, heir in dialogues.items() if not heir}
    plan.counts["dialogue"] = len(going)
    plan.counts["doubted reference"] = sum(not heir for heir in doubts.values())
    plan.notes.append("Cases and labels stay. Evidence that only these dialogues gave goes.")
    since = others.filter(pk__gt=source.pk, format=RESULTS).values_list("name", flat=True)
    if going and since:
        plan.exceptions.append(
            "Results that were imported since keep any reference answers and categories that "
            f"they took from these dialogues. Undo and import them again: {', '.join(since)}."
        )
    losing = _cases_with_evidence(plan.study, going)
    plan.changed = {case for cases in losing.values() for case in cases}
    for batch in batches(dialogues.items(), 10):
        cases = [case for pk, _ in batch for case in losing.get(pk, ())]
        plan.steps.append(DropDialogues(dialogues=dict(batch), cases=cases))
    plan.steps += [DropDialogues(doubts=dict(batch)) for batch in batches(doubts.items(), BATCH)]
    staying = Dialogue.objects.filter(study=plan.study).exclude(pk__in=going)
    heirs = {
        digest: dialogues.get(pk, owner)
        for pk, owner, sessions in staying.values_list("pk", "source", "sessions")
        for _, _, digest in sessions
    }
    sessions = DialogueSession.objects.filter(source=source).values_list("pk", "digest")
    plan.steps += [
        HandOverSessions(heirs={pk: heirs.get(digest) for pk, digest in batch})
        for batch in batches(list(sessions), BATCH)
    ]
    plan.steps += DeleteRows.of(Source.objects.filter(pk=source.pk))


def _cases_with_evidence(study: Study, going: set[int]) -> dict[int, list[int]]:
    """By dialogue, the cases whose trace would be another without it."""
    asked = dict(
        DatasetQuestion.objects.filter(dialogue__in=going).values_list("question_key", "dialogue")
    )
    keys = [
        pk for pk, text in study.cases.values_list("pk", "question") if question_key(text) in asked
    ]
    found = defaultdict(list)
    for batch in batches(keys, BATCH):
        cases = list(Case.objects.filter(pk__in=batch))
        for case, record, given in zip(
            cases, stored_records(cases), candidates_of(cases), strict=True
        ):
            left = [each for each in given if each.dialogue_id not in going]
            if with_evidence(record, left) != with_evidence(record, given):
                found[asked[question_key(case.question)]].append(case.pk)
    return found


class DropDialogues(ChangeStep):
    """Each row passes to the import that is given for it, or else goes."""

    kind = "drop-dialogues"
    dialogues: dict[int, int | None] = {}
    doubts: dict[int, int | None] = {}
    cases: list[int] = []

    def apply(self, study: Study) -> Counter[str]:
        with keeping_citations(self.cases):
            _pass_on(Dialogue.objects.all(), self.dialogues)
            for pk, heir in self.dialogues.items():
                will_change(questions := DatasetQuestion.objects.filter(dialogue=pk))
                questions.update(source=heir)
        _pass_on(Doubt.objects.all(), self.doubts)
        return Counter()


class HandOverSessions(ChangeStep):
    """A session is stored once, so it passes to another import that holds it, or else goes."""

    kind = "hand-over-sessions"
    heirs: dict[int, int | None]

    def apply(self, study: Study) -> Counter[str]:
        _pass_on(DialogueSession.objects.all(), self.heirs)
        return Counter()


def _pass_on(rows: QuerySet[Any], heirs: dict[int, int | None]) -> None:
    for heir in set(heirs.values()):
        own = rows.filter(pk__in=[pk for pk, each in heirs.items() if each == heir])
        if heir:
            will_change(own)
            own.update(source=heir)
        else:
            remove(own)
