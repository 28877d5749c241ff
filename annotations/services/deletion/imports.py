"""Undoing one import."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet

from annotations.core.batches import batches, by_key
from annotations.core.errors import Conflict
from annotations.core.importing.comparison import quoted, same_text
from annotations.core.records import CaseRecord
from annotations.models import (
    Case,
    Claim,
    Decision,
    DisputeNotice,
    Gold,
    HistoryEntry,
    Label,
    Seat,
    Source,
    StoredTrace,
    Study,
    Unblinding,
)
from annotations.services.deletion.dialogues import plan_dialogues
from annotations.services.deletion.plans import DeleteCases, DeletionPlan
from annotations.services.gold import settle_cases
from annotations.services.imports.claims import (
    UNJUDGED,
    changing_records,
    record_claims,
    record_from,
    replace_record,
)
from annotations.services.imports.label_writers import (
    LABEL,
    ImportedLabel,
    WriteGold,
    WriteLabels,
    remove_unused_accounts,
)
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
        plan_dialogues(plan, source)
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


def _plan_traces(plan: DeletionPlan, source: Source) -> None:
    cases, others = _cases_of(source), Exists(_other_claims(source).exclude(kind=Claim.Kind.LABEL))
    lost = cases.filter(~others, trace__source=source, source__kind=Source.Kind.TRACES)
    lost = lost.exclude(source=source).exclude(source__format=BARE_CASES)
    cause = "it changed traces whose earlier form was not kept. Delete their set instead"
    _keep(plan, lost, lost, cause)
    traced = StoredTrace.objects.filter(case=OuterRef("pk"), source__published=True)
    going = cases.filter(~others, ~Exists(traced.exclude(source=source)), source=source)
    staying = cases.exclude(pk__in=going)
    plan.kept = _plan_records(plan, source, staying)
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


def _plan_records(plan: DeletionPlan, source: Source, staying: QuerySet[Case]) -> list[int]:
    """Note which records change. Returns the cases whose labels judge a response that would go."""
    labelled = []
    for keys in keys_in_batches(staying):
        for case, claims in record_claims(list(Case.objects.filter(pk__in=keys))).items():
            after, _ = record_from(case, claims, without=source.pk)
            if _judges_another_response(case, after):
                labelled.append(case.pk)
                continue
            plan.staying.add(case.pk)
            before, _ = record_from(case, claims)
            if before.model_dump(exclude=UNJUDGED) != after.model_dump(exclude=UNJUDGED):
                plan.changed.add(case.pk)
    return labelled


def _judges_another_response(case: Case, record: CaseRecord) -> bool:
    differs = not same_text(case.response, record.response)
    return differs and case.history.exclude(actor=None, source=None).exists()


class RestoreTraces(CaseStep):
    """Gives cases what the other imports say, and counts those that had to stay as they are."""

    source: int = 0

    def apply(self, study: Study) -> Counter[str]:
        done = []
        with changing_records(cases := self.lock()) as claimed:
            for case, claims in claimed.items():
                record, author = record_from(case, claims, without=self.source)
                if _judges_another_response(case, record):
                    continue
                done.append(case)
                replace_record(case, record, author)
                if case.source_id == self.source:
                    Case.objects.filter(pk=case.pk).update(source=_heir(case, claims, self.source))
        Claim.objects.filter(case__in=done, source=self.source).delete()
        return Counter(kept=len(cases) - len(done))


def _heir(case: Case, claims: Sequence[Claim], source: int) -> int:
    """The first other import to describe the case, or else to label it. Without one, this one."""
    describing = (claim.source_id for claim in claims)
    labelling = case.history.order_by("pk").values_list("source", flat=True)
    return next((each for each in chain(describing, labelling) if each and each != source), source)


def _plan_labels(plan: DeletionPlan, source: Source, undone_by: str) -> None:
    touched = _cases_of(source)
    kept, cases = touched.filter(_built_on(source)), touched.exclude(_built_on(source))
    _keep(plan, touched, kept, "people have since built on its labels")
    entries = HistoryEntry.objects.filter(source=source, case__in=kept)
    plan.kept_records = entries.values("case", "actor").distinct().count()
    plan.cases = cases.filter(_nobody_elses(source))
    _plan_records(plan, source, cases.filter(_described(source)).exclude(_nobody_elses(source)))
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
        _write_later_labels(source, cases, taken)
        labelled = Label.objects.filter(case__in=cases).values_list("case", "annotator__username")
        vacated = by_key((name, case) for case, name in taken.difference(labelled) if name)
        for name, left in vacated.items():
            Seat.objects.filter(case__in=left, annotator__username=name).update(annotator=None)
            DisputeNotice.objects.filter(case__in=left, user__username=name).delete()
        Claim.objects.filter(case__in=cases, source=source, kind=Claim.Kind.LABEL).delete()
        described = rows.filter(_described(source)).exclude(pk__in=kept)
        restore = RestoreTraces(source=source.pk, cases=[case.pk for case in described])
        return restore.apply(study) + Counter(kept=len(kept))


def _write_later_labels(source: Source, cases: list[Case], taken: set[tuple[int, str]]) -> None:
    """Those that later imports had no need to write. `taken` names the labels that have gone."""
    later = Claim.objects.filter(kind=Claim.Kind.LABEL, case__in=cases, source__gt=source)
    files: dict[tuple[int, str], dict[int, ImportedLabel]] = defaultdict(dict)
    wanted, written = set(taken), {case for case, _ in taken}
    for claim in later.filter(source__published=True).order_by("source", "pk"):
        key = claim.case_id, claim.annotator
        if key in wanted or (not claim.annotator and claim.case_id in written):
            wanted.discard(key)
            label = LABEL.validate_json(claim.content)
            files[claim.source_id, claim.annotator][claim.case_id] = label
    for (heir, name), labels in files.items():
        if name:
            writer = WriteLabels.of(name).model_copy(update={"labels": labels})
            writer.write(list(writer.cases()), Source.objects.get(pk=heir))
        else:
            WriteGold(source=heir, labels=labels).apply(source.study)


class RemoveUnusedAccounts(ChangeStep):
    names: list[str]

    def apply(self, study: Study) -> None:
        remove_unused_accounts(self.names)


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
