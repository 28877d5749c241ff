"""Undoing an import of dialogues."""

import json
from collections import defaultdict
from math import inf

from django.apps import apps
from django.db.models import QuerySet

from annotations.core.batches import batches
from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.dialogues.evidence import with_evidence
from annotations.core.same_question import question_key
from annotations.models import (
    Case,
    Claim,
    DatasetQuestion,
    Dialogue,
    DialogueSession,
    Doubt,
    Source,
    Study,
)
from annotations.selectors.records import CORRECTED, candidates_of, stored_records
from annotations.services.deletion.holding import remove, update, with_dependants
from annotations.services.deletion.plans import DeleteRows, DeletionPlan
from annotations.services.imports.claims import (
    UNJUDGED,
    changing_records,
    keeping_citations,
    record_from,
    replace_record,
)
from annotations.services.imports.trace_sets import restate_dataset
from annotations.services.steps import ROWS_A_STEP, CaseStep, ChangeStep


def plan_dialogues(plan: DeletionPlan, source: Source) -> None:
    dialogues, doubts = _heirs(Dialogue, source), _heirs(Doubt, source)
    going = {pk for pk, heir in dialogues.items() if not heir}
    plan.counts["dialogue"] = len(going)
    plan.counts["doubted reference"] = sum(not heir for heir in doubts.values())
    plan.notes.append(
        "Cases and labels stay. What only these dialogues gave them goes, except the reference "
        "answers of results that have none of their own."
    )
    losing = _cases_with_evidence(plan.study, going)
    plan.changed |= {case for cases in losing.values() for case in cases}
    _plan_results(plan, source, dialogues)
    for pk, heir in dialogues.items():
        plan.steps.append(HandOver(model=Dialogue._meta.label, heirs={pk: heir}, cases=losing[pk]))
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
    plan.steps += [TakeCorrections(), *DeleteRows.of(Source.objects.filter(pk=source.pk))]


def _heirs(model: type[Dialogue | Doubt], source: Source) -> dict[int, int | None]:
    """What another file holds too passes to the first such import."""
    others = source.study.sources.filter(published=True).exclude(pk=source.pk).order_by("-pk")
    holders = {tuple(held): other.pk for other in others for held in other.digests}
    rows = model.objects.filter(source=source).values_list("pk", "key", "digest")
    return {pk: holders.get((key, digest)) for pk, key, digest in rows}


def _plan_results(plan: DeletionPlan, source: Source, heirs: dict[int, int | None]) -> None:
    """For those that were read with these dialogues, before any other file brought them."""
    asked = DatasetQuestion.objects.filter(source=source).values_list("question_key", "dialogue")
    until = {key: heirs[dialogue] or inf for key, dialogue in asked}
    aided = Claim.objects.filter(case__study=plan.study, source__gt=source).exclude(alone="")
    columns = "pk", "case", "source", "case__question", "alone"
    rows = aided.order_by("case").values_list(*columns, named=True)
    read = [row for row in rows if row.source < until.get(question_key(row.case__question), 0)]
    plan.changed |= {row.case for row in read if json.loads(row.alone).keys() - UNJUDGED}
    for batch in batches(read, ROWS_A_STEP):
        plan.steps.append(ReadAlone(claims=[r.pk for r in batch], cases=[r.case for r in batch]))


class ReadAlone(CaseStep):
    """Makes results what they would be if they had been read without their dataset."""

    claims: list[int]

    def apply(self, study: Study) -> None:
        datasets = {}
        with changing_records(self.lock()) as claimed:
            for case, claims in claimed.items():
                for claim in (each for each in claims if each.pk in self.claims):
                    alone, claim.alone = json.loads(claim.alone), ""
                    claim.content = json.dumps(json.loads(claim.content) | alone)
                    claim.save()
                    if setup := alone.get("setup"):
                        datasets[case.trace_set_id, claim.source_id] = setup["dataset"]
                replace_record(case, *record_from(case, claims))
        for (trace_set, source), dataset in datasets.items():
            if not Claim.objects.filter(source=source).exclude(alone="").exists():
                restate_dataset(trace_set, source, dataset)


def _cases_with_evidence(study: Study, going: set[int]) -> dict[int, list[int]]:
    """By dialogue, the cases whose trace would be another without it."""
    questions = DatasetQuestion.objects.filter(dialogue__in=going)
    asked, found = dict(questions.values_list("question_key", "dialogue")), defaultdict(list)
    texts = study.cases.values_list("pk", "question")
    for batch in batches((pk for pk, text in texts if question_key(text) in asked), ROWS_A_STEP):
        cases = list(Case.objects.filter(pk__in=batch))
        records, candidates = stored_records(cases), candidates_of(cases)
        for case, record, given in zip(cases, records, candidates, strict=True):
            left = [each for each in given if each.dialogue_id not in going]
            if with_evidence(record, left) != with_evidence(record, given):
                found[asked[question_key(case.question)]].append(case.pk)
    return found


class HandOver(CaseStep):
    """What two files hold is stored once. Each row passes to the import given for it, or goes."""

    model: str = DialogueSession._meta.label
    heirs: dict[int, int | None]

    def apply(self, study: Study) -> None:
        # The cases are those that lose evidence.
        with keeping_citations(self.cases):
            for heir in set(self.heirs.values()):
                keys = [pk for pk, each in self.heirs.items() if each == heir]
                rows = apps.get_model(self.model).objects.filter(pk__in=keys)
                if heir is None:
                    remove(rows)
                    continue
                for model, own in with_dependants(rows).items():
                    update(QuerySet(model).filter(pk__in=own), source=heir)


class TakeCorrections(ChangeStep):
    """Once a question has passed to the file that corrected it, the correction is its answer."""

    def apply(self, study: Study) -> None:
        for doubt in Doubt.objects.filter(study=study, kind=CORRECTED):
            own = DatasetQuestion.objects.filter(source=doubt.source_id, known__isnull=False)
            for pk, known in own.filter(question_key=doubt.question_key).values_list("pk", "known"):
                if (asked := KnownQuestion._make(known or ())).answer == doubt.reference_answer:
                    update(own.filter(pk=pk), known=asked._replace(answer=doubt.suggested_answer))
                    remove(Doubt.objects.filter(pk=doubt.pk))
