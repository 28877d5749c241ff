"""Undoing an import of dialogues."""

from collections import defaultdict

from django.apps import apps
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
from annotations.selectors.records import candidates_of, stored_records
from annotations.services.citations import keeping_citations
from annotations.services.deletion.holding import remove, update, with_dependants
from annotations.services.deletion.plans import DeleteRows, DeletionPlan
from annotations.services.steps import ROWS_A_STEP, ChangeStep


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
        plan.steps.append(HandOver(model=Dialogue._meta.label, heirs=dict(batch), cases=cases))
    for batch in batches(doubts.items(), ROWS_A_STEP):
        plan.steps.append(HandOver(model=Doubt._meta.label, heirs=dict(batch)))
    staying = Dialogue.objects.filter(study=plan.study).exclude(pk__in=going)
    heirs = {
        digest: dialogues.get(pk, owner)
        for pk, owner, sessions in staying.values_list("pk", "source", "sessions")
        for _, _, digest in sessions
    }
    sessions = DialogueSession.objects.filter(source=source).values_list("pk", "digest")
    for held in batches(sessions, ROWS_A_STEP):
        plan.steps.append(HandOver(heirs={pk: heirs.get(digest) for pk, digest in held}))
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
    for batch in batches(keys, ROWS_A_STEP):
        cases = list(Case.objects.filter(pk__in=batch))
        for case, record, given in zip(
            cases, stored_records(cases), candidates_of(cases), strict=True
        ):
            left = [each for each in given if each.dialogue_id not in going]
            if with_evidence(record, left) != with_evidence(record, given):
                found[asked[question_key(case.question)]].append(case.pk)
    return found


class HandOver(ChangeStep):
    """What two files hold is stored once. Each row passes to the import given for it, or goes."""

    kind = "hand-over-sessions"
    model: str = DialogueSession._meta.label
    heirs: dict[int, int | None]
    cases: list[int] = []
    """Those that lose evidence."""

    def apply(self, study: Study) -> None:
        with keeping_citations(self.cases):
            for heir in set(self.heirs.values()):
                keys = [pk for pk, each in self.heirs.items() if each == heir]
                rows = apps.get_model(self.model).objects.filter(pk__in=keys)
                if heir is None:
                    remove(rows)
                    continue
                for model, own in with_dependants(rows).items():
                    update(QuerySet(model).filter(pk__in=own), source=heir)
