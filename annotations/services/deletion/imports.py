"""Undoing one import: of traces or verdicts, of labels, or of dialogues."""

import json
from collections import Counter, defaultdict
from math import inf
from typing import Any

from django.apps import apps
from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet

from annotations.core.batches import batches, by_key
from annotations.core.errors import Conflict
from annotations.core.importing.comparison import quoted
from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.dialogues.evidence import with_evidence
from annotations.core.same_question import question_key
from annotations.models import (
    Case,
    Claim,
    DatasetQuestion,
    Decision,
    Dialogue,
    DialogueSession,
    DisputeNotice,
    Doubt,
    Gold,
    HistoryEntry,
    Label,
    Seat,
    Source,
    StoredTrace,
    Study,
    Unblinding,
)
from annotations.selectors.records import CORRECTED, candidates_of, stored_records
from annotations.services.deletion.holding import remove, update, with_dependants
from annotations.services.deletion.plans import DeleteCases, DeleteRows, DeletionPlan
from annotations.services.gold import settle_cases
from annotations.services.imports.claims import (
    UNJUDGED,
    ReadAlone,
    RestoreTraces,
    effects_of_undoing,
    keeping_citations,
)
from annotations.services.imports.label_writers import RemoveUnusedAccounts, write_later_labels
from annotations.services.steps import ROWS_A_STEP, CaseStep, ChangeStep, keys_in_batches

Kind = HistoryEntry.Kind
BLIND_WORK = (Kind.LABELLED, Kind.REVISED, Kind.WITHDRAWN, Kind.SECOND_LOOK)
MOVES = (Kind.SENT_BACK, Kind.SET_ASIDE, Kind.RESTORED)
"""These name a label's annotator, who has said nothing by them."""
CASES_NAMED = 10
BARE_CASES = "MemEval verdicts"
"""The format of imported verdicts. Version 0.2 listed the cases that they made as traces."""


def plan_for_import(source: Source, undone_by: str) -> DeletionPlan:
    what = f"the import of {source.contents} from {source.name!r}"
    plan = DeletionPlan(source.study, what, source.name, undone=source)
    if source.kind == Source.Kind.DIALOGUES:
        _plan_dialogues(plan, source)
    elif source.kind == Source.Kind.LABELS:
        _plan_labels(plan, source, undone_by)
    else:
        _plan_traces(plan, source)
    for trace_set in source.study.trace_sets.filter(name__in=source.sets):
        if not trace_set.cases.exclude(pk__in=plan.cases).exists():
            plan.sets.append(trace_set)
            plan.notes.append(f"The set {trace_set.name!r} has no other case, and goes too.")
    plan.notes += plan.exceptions
    return plan


def _cases_of(source: Source) -> QuerySet[Case]:
    touched = Q(source=source)
    for model in (StoredTrace, Claim, HistoryEntry):
        touched |= Q(pk__in=model.objects.filter(source=source).values("case"))
    return source.study.cases.filter(touched)


def _other_claims(source: Source) -> QuerySet[Claim]:
    return Claim.objects.filter(case=OuterRef("pk"), source__published=True).exclude(source=source)


def _keep(plan: DeletionPlan, cases: QuerySet[Case], kept: QuerySet[Case], cause: str) -> None:
    """Say which of the import's cases stay as they are, and refuse if that is all of them."""
    if not (count := kept.count()):
        return
    first = kept.order_by("pk")[:CASES_NAMED]
    named = [f"{case.source_key} ({case.public_id}): {quoted(case.question)}" for case in first]
    if count > CASES_NAMED:
        named.append(f"… and {count - CASES_NAMED:,} more.")
    if count == cases.count():
        raise Conflict("\n".join([f"This import cannot be undone: {cause}.", *named]))
    told = f"The import stays on {count:,} of its {cases.count():,} cases, where {cause}:"
    plan.exceptions += [told, *named]


def _plan_traces(plan: DeletionPlan, source: Source) -> None:
    cases, others = _cases_of(source), Exists(_other_claims(source).exclude(kind=Claim.Kind.LABEL))
    lost = cases.filter(~others, trace__source=source, source__kind=Source.Kind.TRACES)
    lost = lost.exclude(source=source).exclude(source__format=BARE_CASES)
    cause = "it changed traces whose earlier form was not kept. Delete their set instead"
    _keep(plan, lost, lost, cause)
    traced = StoredTrace.objects.filter(case=OuterRef("pk"), source__published=True)
    going = cases.filter(~others, ~Exists(traced.exclude(source=source)), source=source)
    staying = cases.exclude(pk__in=going)
    plan.kept, plan.staying, plan.changed = effects_of_undoing(source.pk, staying)
    _keep(plan, cases, staying.filter(pk__in=plan.kept), "people have labelled its responses")
    plan.kept_records = len(plan.kept)
    plan.remove_cases(going)
    plan.counts["trace"] = len(plan.changed)
    if plan.staying:
        plan.exceptions.append(
            f"Other imports hold {len(plan.staying):,} of its cases too. Those stay, with their "
            "labels and with what the other files say of them."
        )
    elif not plan.kept:
        plan.sources.append(source)
    keys = batches(sorted(plan.staying), ROWS_A_STEP)
    plan.steps += [RestoreTraces(source=source.pk, cases=each) for each in keys]


def _plan_labels(plan: DeletionPlan, source: Source, undone_by: str) -> None:
    touched = _cases_of(source)
    kept, cases = touched.filter(_built_on(source)), touched.exclude(_built_on(source))
    _keep(plan, touched, kept, "people have since built on its labels")
    entries = HistoryEntry.objects.filter(source=source, case__in=kept)
    plan.kept_records = entries.values("case", "actor").distinct().count()
    plan.cases = cases.filter(_nobody_elses(source))
    described = cases.filter(_described(source)).exclude(_nobody_elses(source))
    _, plan.staying, plan.changed = effects_of_undoing(source.pk, described)
    labels = Label.of_all_rounds.filter(revision__source=source, case__in=cases)
    rulings = Decision.of_all_rounds.filter(entry__source=source, case__in=cases)
    later = Claim.objects.filter(kind=Claim.Kind.LABEL, case=OuterRef("case"), source__gt=source)
    held = Exists(later.filter(annotator=OuterRef("annotator__username")))
    plan.counts["label"] = labels.exclude(held).count()
    plan.counts["gold label"] = rulings.exclude(Exists(later.filter(annotator=""))).count()
    if shared := labels.count() + rulings.count() - plan.counts.total():
        plan.exceptions.append(f"Later imports hold {shared:,} of its labels too, so those stay.")
    plan.counts["case"] = plan.cases.count()
    if settled := Gold.objects.filter(case__in=labels.exclude(held).values("case"), decision=None):
        plan.notes.append(
            f"Gold that rests on these labels is worked out again: {len(settled):,} cases."
        )
    for keys in keys_in_batches(cases):
        plan.steps.append(UndoLabels(source=source.pk, cases=keys, undone_by=undone_by))
    plan.steps.append(RemoveUnusedAccounts(names=source.annotators))


def _from(source: Source, model: type[Model]) -> QuerySet[Any]:
    """Filtering on the column itself would have SQLite read the whole import for each case."""
    rows: QuerySet[Any] = QuerySet(model).alias(by=F("source") + 0)
    return rows.filter(by=source.pk)


def _built_on(source: Source) -> Q:
    """Somebody has since answered, changed or ruled on what the import wrote.

    Another annotator's blind label owes nothing to it, and neither does another import. Nor does
    reading: whoever has only seen a label that bears their name has given no judgement.
    """
    earlier = _from(source, HistoryEntry).filter(case=OuterRef("case"), pk__lt=OuterRef("pk"))
    later = HistoryEntry.objects.filter(case=OuterRef("pk"), source=None, actor__isnull=False)
    answered = later.exclude(Q(details__has_key="check") | Q(kind__in=MOVES)).filter(
        Exists(earlier.filter(actor=OuterRef("actor")))
        | (Exists(earlier) & ~Q(kind__in=BLIND_WORK))
    )
    precedent = Decision.objects.filter(case=OuterRef("pk"), entry__source=source)
    return Q(Exists(answered)) | Q(Exists(precedent.exclude(precedent="")))


def _described(source: Source) -> Q:
    """The import made the case, or would have made it."""
    bare = _from(source, Claim).filter(case=OuterRef("pk"), kind=Claim.Kind.BARE)
    return Q(source=source) | Q(Exists(bare))


def _nobody_elses(source: Source) -> Q:
    """The import made the case, and no trace, person or other import has added to it."""
    others = HistoryEntry.objects.filter(
        Q(actor__isnull=False) | Q(source__isnull=False), case=OuterRef("pk")
    )
    alone = ~Exists(others.exclude(source=source)), ~Exists(_other_claims(source))
    return Q(*alone, source=source, trace=None)


class UndoLabels(CaseStep):
    """A case that somebody built on since the check keeps its label."""

    source: int
    undone_by: str

    def apply(self, study: Study) -> Counter[str]:
        source = Source.objects.get(pk=self.source)
        locked, rows = self.lock(), Case.objects.filter(pk__in=self.cases)
        kept = set(rows.filter(_built_on(source)).values_list("pk", flat=True))
        going = set(rows.filter(_nobody_elses(source)).values_list("pk", flat=True)) - kept
        DeleteCases(cases=sorted(going)).apply(study)
        cases = [case for case in locked if case.pk not in kept | going]
        entries = HistoryEntry.objects.filter(source=source, case__in=cases)
        # What has gone out of force holds no seat, and no later import's copy takes its place.
        labels = Label.objects.filter(revision__in=entries).values("revision")
        rulings = Decision.objects.filter(entry__in=entries).values("entry")
        in_force = entries.filter(Q(pk__in=labels) | Q(pk__in=rulings))
        taken = set(in_force.values_list("case", "actor__username"))
        own = _from(source, HistoryEntry).filter(case=OuterRef("case"), actor=OuterRef("user"))
        Unblinding.objects.filter(Exists(own.filter(kind=Kind.POSITION)), case__in=cases).delete()
        Label.of_all_rounds.filter(revision__in=entries).delete()
        Gold.objects.filter(decision__entry__in=entries).update(decision=None)
        Decision.of_all_rounds.filter(entry__in=entries).delete()
        QuerySet(HistoryEntry).filter(source=source, case__in=cases).delete()
        cause = f"{source.name}, by {self.undone_by}."
        HistoryEntry.objects.bulk_create(
            HistoryEntry(case=case, kind=Kind.IMPORT_UNDONE, details={"cause": cause})
            for case in cases
        )
        settle_cases(cases, "The import that it rested on was undone.")
        write_later_labels(source, cases, taken)
        labelled = Label.objects.filter(case__in=cases).values_list("case", "annotator__username")
        vacated = by_key((name, case) for case, name in taken.difference(labelled) if name)
        for name, left in vacated.items():
            Seat.objects.filter(case__in=left, annotator__username=name).update(annotator=None)
            DisputeNotice.objects.filter(case__in=left, user__username=name).delete()
        Claim.objects.filter(case__in=cases, source=source, kind=Claim.Kind.LABEL).delete()
        described = rows.filter(_described(source)).exclude(pk__in=kept)
        restore = RestoreTraces(source=source.pk, cases=[case.pk for case in described])
        return restore.apply(study) + Counter(kept=len(kept))


def _plan_dialogues(plan: DeletionPlan, source: Source) -> None:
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
