"""Taking a deletion back: its transactions are reversed, from the last to the first.

Wherever that would overwrite something that was done since, the later work stays.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import CASCADE, SET_NULL, Exists, ForeignKey, Max, Model, OuterRef, QuerySet
from pydantic import BaseModel

from annotations.core import identity
from annotations.core.errors import Conflict
from annotations.core.labelling.settlement import Status
from annotations.models import (
    Case,
    Decision,
    Deletion,
    Gold,
    HeldRows,
    Label,
    Role,
    Seat,
    Source,
    StoredTrace,
    Study,
    TraceSet,
)
from annotations.models.seats import DisputeNotice, Encounter, Sight, Unblinding
from annotations.selectors.studies import held_deletions
from annotations.services.bulk import as_json, insert_stored
from annotations.services.cases import lock_cases, note_probes
from annotations.services.deletion.holding import (
    HeldStep,
    Row,
    held_changes,
    holding,
    read_rows,
    references,
    remove,
    rows_of,
)
from annotations.services.deletion.plans import DeletionPlan
from annotations.services.gold import settle_cases
from annotations.services.imports.staging import free_name
from annotations.services.settings import FitSeats, RankCases
from annotations.services.steps import ChangeStep, commit_steps, kind_of, large_change, stage_step
from annotations.services.tallies import recounting

NOT_HELD = "This deletion has been taken back or purged already."
RESTORED = "-restored"
NAMED = {"study", "name"}
"""The columns of a constraint that keeps names apart in a study."""


class Context(BaseModel):
    """The study at the moment of a deletion."""

    slug: str
    whole_study: bool = False
    seating: list[int] = []
    sets: dict[int, str] = {}
    people: dict[int, str] = {}
    seen: list[tuple[str, int]] = []
    """The ids of cases that went, each with a person who knew of others' labels on it."""
    passed_over: set[int] = set()
    """Filled while it is taken back: the cases that stay as they are."""
    second_sets: dict[int, int] = {}
    notes: list[str] = []


@contextmanager
def commit_deletion(plan: DeletionPlan, user: User | None) -> Iterator[Counter[str]]:
    """Like `commit_steps`, for a plan's steps, so that all that they change is held."""
    study = plan.study
    for step in plan.steps:
        payload = step.model_dump_json(exclude_defaults=True)
        stage_step(study, HeldStep(step_kind=kind_of(step), payload=payload))
    seen = [each.objects.filter(case__in=plan.cases) for each in (Unblinding, DisputeNotice, Sight)]
    with commit_steps(study) as counts:
        yield counts
        context = Context(
            slug=study.slug,
            whole_study=plan.whole_study,
            seating=_seating(study),
            sets=dict(study.trace_sets.values_list("pk", "name")),
            people=dict(User.objects.values_list("pk", "username")),
            seen=[pair for rows in seen for pair in rows.values_list("case__public_id", "user")],
        )
        deletion = study.deletions.create(
            study_slug=study.slug,
            study_key=study.pk,
            what=plan.what,
            losses=plan.losses,
            deleted_by=user,
            state=Deletion.State.HELD,
            context=context.model_dump(mode="json"),
        )
        if plan.whole_study:
            researchers = study.memberships.filter(role=Role.RESEARCHER)
            deletion.researchers.set(researchers.values_list("user", flat=True))
        with holding(deletion):
            plan.hide()


def _seating(study: Study) -> list[int]:
    return [study.labels_per_case, study.overlap, study.paired_order, study.round_labels or 0]


def take_back(deletion: Deletion, *, then: Sequence[ChangeStep]) -> list[str]:
    """Returns notes on what could not come back exactly as it was."""
    if not (deletion.held_until and deletion.study_key):
        raise Conflict(NOT_HELD)
    # The deletion itself may have been interrupted, and is then completed first.
    with large_change(Study(pk=deletion.study_key, slug=deletion.study_slug)):
        found = Study.objects.filter(pk=deletion.study_key).first()
        slug = free_name(deletion.study_slug, QuerySet(Study), RESTORED, "slug")
    study = found or Study(pk=deletion.study_key, slug=slug)
    with large_change(study), commit_steps(study):
        _begin(deletion)
        batches = list(deletion.held_rows.defer("changes").order_by("-pk"))
        if not found:
            BringBack(rows=batches.pop(0).pk).apply(study)
        study.refresh_from_db()
        steps: list[ChangeStep] = [BringBack(rows=each.pk) for each in batches]
        if _seating(study) != deletion.context["seating"]:
            keys = [each.cases for each in batches if each.cases]
            steps += [kind(cases=each) for each in keys for kind in (FitSeats, RankCases)]
        for step in (*steps, *then):
            stage_step(study, step)
    Deletion.objects.filter(study=study).update(study_slug=study.slug)
    deletion.refresh_from_db()
    context = Context.model_validate(deletion.context)
    if passed := len(context.passed_over):
        context.notes.append(f"Cases that were worked on since stay as they are: {passed}.")
    return context.notes


def _begin(deletion: Deletion) -> None:
    held = held_deletions().filter(study_key=deletion.study_key)
    if not held.filter(pk=deletion.pk).update(state=Deletion.State.RESTORED):
        raise Conflict(NOT_HELD)
    if later := held.filter(pk__gt=deletion.pk).first():
        raise Conflict(f"First take back or purge the later deletion of {later}.")
    deletion.researchers.clear()


class BringBack(ChangeStep):
    rows: int

    def apply(self, study: Study) -> None:
        held = HeldRows.objects.select_related("deletion").get(pk=self.rows)
        context = Context.model_validate(held.deletion.context)
        list(lock_cases(held.cases))
        with recounting(held.cases):
            _Reversal(study, held, context).run()
            _restore_seats_and_statuses(held.cases)
        cases = list(lock_cases(held.cases))
        settle_cases(cases, "A deletion was taken back.")
        if any(case.biased_answer for case in cases):
            note_probes(study)
        Deletion.objects.filter(pk=held.deletion_id).update(context=context.model_dump(mode="json"))
        held.delete()


class _Reversal:
    """Puts back the rows of one transaction."""

    def __init__(self, study: Study, held: HeldRows, context: Context) -> None:
        self.study, self.cases, self.context = study, held.cases, context
        self.changes, self.time = held_changes(held), held.created_at

    def run(self) -> None:
        worked_on = self._worked_on()
        self._keep_later_work(worked_on)
        self._find_people()
        for model in self.changes:
            self._free_names(model)
        self._rename_sets_in_imports()
        for model, pairs in self.changes.items():
            self._revert(model, [(old, new) for old, new in pairs if old and new])
        for model, pairs in self.changes.items():
            made = [new for old, new in pairs if new and not old and _case(new) not in worked_on]
            remove(QuerySet(model).filter(pk__in=[_key(model, row) for row in made]))
        self._identify_cases()
        for model in self.changes:
            insert_stored(model, self._gone(model))
        for model in self.changes:
            self._drop_orphans(model)

    def _gone(self, model: type[Model]) -> list[Row]:
        return [old for old, new in self.changes.get(model, ()) if old and not new]

    def _note(self, note: str) -> None:
        self.context.notes = list(dict.fromkeys([*self.context.notes, note]))

    def _worked_on(self) -> set[int]:
        """The cases about which a person or an evaluator has said something since."""
        found: set[int] = set()
        for model, name in ((each.field.model, each.field.name) for each in references(Case)):
            if hasattr(model, "created_at") and not issubclass(model, Encounter):
                for rows in rows_of(model, self.cases, name):
                    found.update(rows.filter(created_at__gt=self.time).values_list(name, flat=True))
        return found

    def _keep_later_work(self, worked_on: set[int]) -> None:
        """It rests on the present trace. And imported gold overrules no agreement or dispute."""
        ruled = [_case(row) for row in self._gone(Decision)]
        since = Label.objects.filter(case__in=ruled, revision__created_at__gt=self.time)
        rivals = Label.objects.filter(case=OuterRef("case")).exclude(outcome=OuterRef("outcome"))
        conflicts = since.filter(Exists(rivals)) | since.exclude(case__status=Status.OPEN)
        self.context.passed_over.update(conflicts.values_list("case", flat=True))
        traces = StoredTrace.objects.filter(case__in=self.cases)
        digests = dict(traces.values_list("case", "digest"))
        for old, new in self.changes.get(StoredTrace, ()):
            case = _case(old or new)
            if case in worked_on or digests.get(case) != (new and new["digest"]):
                self.context.passed_over.add(case)
        for model, pairs in self.changes.items():
            column = "id" if model is Case else "case_id"
            passed = self.context.passed_over
            pairs[:] = [pair for pair in pairs if _case(pair[0] or pair[1], column) not in passed]

    def _find_people(self) -> None:
        """Work needs its author, whose account may have gone. No role passes to a namesake."""
        self.changes.pop(User, None)
        missing = self.context.people.keys() - set(User.objects.values_list("pk", flat=True))
        authors = [each for each in references(User) if each.on_delete not in (CASCADE, SET_NULL)]
        for each in authors:
            for old, _ in self.changes.get(each.field.model, ()):
                if old and (key := old.get(each.field.attname)) in missing:
                    name = self.context.people[key]
                    blank = {"pk": key, "password": make_password(None)}
                    user, _ = User.objects.get_or_create(username=name, defaults=blank)
                    old[each.field.attname] = user.pk

    def _free_names(self, model: type[Model]) -> None:
        for row in self._gone(model):
            if model is Study:
                column, free = "slug", self.study.slug
            elif any(set(getattr(each, "fields", ())) == NAMED for each in model._meta.constraints):
                others: QuerySet[Any] = QuerySet(model).filter(study=self.study.pk)
                others = others.exclude(pk=row["id"])
                column, free = "name", free_name(row["name"], others, RESTORED)
            else:
                return
            if free != row[column]:
                kind = model._meta.verbose_name
                self._note(f"The name {row[column]!r} is taken, so that {kind} is now {free!r}.")
                row[column] = free

    def _rename_sets_in_imports(self) -> None:
        names = dict(TraceSet.with_hidden.filter(study=self.study.pk).values_list("pk", "name"))
        names |= {row["id"]: row["name"] for row in self._gone(TraceSet)}
        renamed = {old: names.get(key, old) for key, old in self.context.sets.items()}
        for old, new in self.changes.get(Source, ()):
            if old and old["sets"] != (new and new["sets"]):
                old["sets"] = [renamed.get(name, name) for name in old["sets"]]

    def _revert(self, model: type[Model], pairs: list[tuple[Row, Row]]) -> None:
        """Each row, unless a column that the deletion changed has changed again."""
        present = read_rows(model, [_key(model, old) for old, _ in pairs])
        fields = {field.attname: field for field in model._meta.concrete_fields}
        for old, new in pairs:
            now = json.loads(as_json(present.get(_key(model, old), {})))
            changed = [name for name in now.keys() & old.keys() if old[name] != new[name]]
            if changed and all(now[name] == new[name] for name in changed):
                values = {name: fields[name].to_python(old[name]) for name in changed}
                with suppress(IntegrityError), transaction.atomic():
                    QuerySet(model).filter(pk=_key(model, old)).update(**values)

    def _identify_cases(self) -> None:
        """An id follows from names. A case that its set has again goes into a second set."""
        rows = self._gone(Case)
        sets = TraceSet.with_hidden.in_bulk({row["trace_set_id"] for row in rows})
        again = Case.with_hidden.filter(public_id__in=[row["public_id"] for row in rows])
        taken = set(again.values_list("public_id", "trace_set"))
        for row in (row for row in rows if row["trace_set_id"] in sets):
            home = sets[row["trace_set_id"]]
            before = self.context.slug, self.context.sets.get(home.pk, home.name)
            if (row["public_id"], home.pk) in taken:
                home = self._second_set(home, row["source_id"])
            if (self.study.slug, home.name) != before:
                key = {name: row[name] for name in ("source_key", "question")}
                public_id = identity.case_id(study=self.study.slug, trace_set=home.name, **key)
                row |= {"public_id": public_id, "trace_set_id": home.pk}

    def _second_set(self, first: TraceSet, source_key: int) -> TraceSet:
        sets = TraceSet.with_hidden.filter(study=self.study)
        if first.pk not in self.context.second_sets:
            second = sets.get(pk=first.pk)
            second.pk, second.name = None, free_name(first.name, sets, RESTORED)
            second.save()
            self.context.second_sets[first.pk] = second.pk
            self._note(f"Cases that {first.name!r} has again came back in the set {second.name!r}.")
        second = sets.get(pk=self.context.second_sets[first.pk])
        for source in Source.objects.filter(pk=source_key):
            source.sets = list(dict.fromkeys([*source.sets, second.name]))
            source.save(update_fields=["sets"])
        return second

    def _drop_orphans(self, model: type[Model]) -> None:
        """What a row refers to may have gone for good, or have made way for later work."""
        restored = [old for old, _ in self.changes[model] if old]
        for field in (each for each in model._meta.fields if isinstance(each, ForeignKey)):
            lost = {row.get(field.attname) for row in restored} - {None}
            for parents in rows_of(field.related_model, list(lost)):
                lost.difference_update(parents.values_list("pk", flat=True))
            for orphans in rows_of(model, lost, field.name):
                if field.remote_field.on_delete is SET_NULL:
                    orphans.update(**{field.name: None})
                else:
                    remove(orphans)


def _restore_seats_and_statuses(cases: list[int]) -> None:
    """Each label has a seat, and a case has the status gold exactly when it has gold."""
    seats = Seat.objects.filter(case=OuterRef("case"), annotator=OuterRef("annotator"))
    labels = Label.objects.filter(case__in=cases)
    for label in labels.exclude(Exists(seats.filter(lease_expires_at=None))):
        own = Seat.objects.filter(case=label.case_id)
        seat = own.filter(annotator=label.annotator_id).first()
        seat = seat or own.filter(annotator=None).first()
        last = own.aggregate(last=Max("number", default=0))["last"]
        seat = seat or Seat(case_id=label.case_id, number=last + 1)
        seat.annotator_id, seat.lease_expires_at = label.annotator_id, None
        seat.save()
    own_cases = Case.with_hidden.filter(pk__in=cases)
    gold = Exists(Gold.objects.filter(case=OuterRef("pk")))
    own_cases.filter(gold).update(status=Status.GOLD)
    own_cases.filter(~gold, status=Status.GOLD).update(status=Status.OPEN)


def _key(model: type[Model], row: Row) -> Any:
    return row[model._meta.pk.attname]


def _case(row: Row | None, column: str = "case_id") -> Any:
    return row and row.get(column)
