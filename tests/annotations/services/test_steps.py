"""Large changes hold no long transaction, and are still all or nothing."""

from itertools import pairwise
from unittest.mock import Mock

import pytest
from django.contrib.auth.models import User
from django.db import connection

from annotations.core.errors import Conflict, Refused
from annotations.core.importing.inputs import InputFile
from annotations.models import Case, Gold, Job, Label, PendingStep, Seat, Study, Tally, TraceSet
from annotations.services import steps
from annotations.services.accounts import add_user
from annotations.services.imports import label_writers, staging
from annotations.services.imports.traces import import_traces
from annotations.services.jobs import run_job
from annotations.services.releases import create_release
from annotations.services.seats import claim_next_case
from annotations.services.settings import FitSeats, change_settings
from tests.annotations.services.imports.test_labels import row, take
from tests.builders import add_cases, decide, label, member, record
from tests.settled import csv_rows, export
from tests.threads import in_threads


class Killed(BaseException):
    pass


def rows(count):
    return [row(f"q{number}") for number in range(1, count + 1)]


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(label_writers, "ROWS_A_STEP", 2)


@pytest.fixture
def killed_after_one_step(monkeypatch, small_steps):
    """Imports five labels as gold in a process that dies, and so clears nothing up."""
    dead = []

    def refuse(execute, sql, *arguments):
        if dead and "SAVEPOINT" not in sql and "advisory_unlock" not in sql:
            raise Killed
        return execute(sql, *arguments)

    def die(*arguments):
        dead.append(True)
        raise Killed

    def kill():
        dead.clear()
        with monkeypatch.context() as patch, connection.execute_wrapper(refuse):
            patch.setattr(steps, "give_way", die)
            with pytest.raises(Killed):
                take(*rows(5))
        assert Gold.objects.count() == 2

    return kill


def before_the_commit(monkeypatch, action):
    commit = staging.commit_steps
    monkeypatch.setattr(staging, "commit_steps", lambda study: action() or commit(study))


LARGE_CHANGES = {
    "labels": (lambda rhea: take(*rows(1100), annotator="guest"), Label.objects.all()),
    "gold": (lambda rhea: take(*rows(1100)), Gold.objects.all()),
    "seats": (
        lambda rhea: change_settings(access=rhea, labels_per_case=3),
        Seat.objects.filter(number=3),
    ),
    "amendments": (
        lambda rhea: import_traces(
            study="pets",
            inputs=[InputFile("more.jsonl", [record(f"q{n}") for n in range(1, 1101)])],
        ),
        Case.objects.filter(category="single-hop"),
    ),
}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("name", LARGE_CHANGES)
def test_no_transaction_grows_with_the_change(name, study, rhea, monkeypatch):
    add_cases(study, [record(f"q{n}", category="", trace={}) for n in range(1, 1101)])
    change, written = LARGE_CHANGES[name]
    counts, commit = [0], connection.commit
    monkeypatch.setattr(connection, "commit", lambda: counts.append(written.count()) or commit())

    change(rhea)

    assert counts[-1] == 1100
    assert max(later - earlier for earlier, later in pairwise(counts)) <= 500
    assert not PendingStep.objects.exists()


def test_an_import_that_ends_before_its_commit_leaves_nothing(study, monkeypatch, small_steps):
    add_cases(study, 5)
    new = row("new", question="Who?", response="Ann", trace_set="other")

    def interrupt():
        assert Seat.objects.exclude(annotator=None).count() == 6
        raise KeyboardInterrupt

    before_the_commit(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        take(*rows(5), new, annotator="guest", create_missing=True)

    assert (Case.with_hidden.count(), TraceSet.with_hidden.count()) == (5, 1)
    assert not Seat.objects.exclude(annotator=None).exists()
    assert (Label.objects.count(), User.objects.count(), PendingStep.objects.count()) == (0, 0, 0)


@pytest.fixture
def killed_before_the_commit(study, monkeypatch):
    """Both seats of the one case are taken for two new accounts. The dead clear nothing up."""
    add_cases(study)
    with monkeypatch.context() as patch:

        def die():
            patch.setattr(connection, "cursor", Mock(side_effect=Killed))
            raise Killed

        before_the_commit(patch, die)
        with pytest.raises(Killed):
            take(row(annotator="gil"), row(annotator="gus"), each_annotator=True)
    assert Seat.objects.exclude(annotator=None).count() == 2


def work_on_all_jobs():
    Job.objects.update(due_at=Study.objects.get().created_at)
    for job in Job.objects.all():
        run_job(job.pk)


@pytest.mark.django_db(transaction=True)
def test_a_worker_clears_up_after_an_import_that_died_before_its_commit(
    study, ann, rhea, killed_before_the_commit
):
    work_on_all_jobs()
    label(ann, study.cases.get(), "2.3")
    assert sorted(User.objects.values_list("username", flat=True)) == ["ann", "rhea"]
    assert change_settings(access=rhea, labels_per_case=1) == {"open to gold": 1}


@pytest.mark.django_db(transaction=True)
def test_an_account_that_was_handed_over_meanwhile_stays(killed_before_the_commit):
    add_user(name="gil", password="handed over")
    work_on_all_jobs()
    assert User.objects.get().username == "gil"


def test_a_change_that_another_process_completes_has_the_new_value(study, rhea, monkeypatch):
    add_cases(study)
    loaded_before = Study.objects.get()
    loaded_before.changing = True
    with monkeypatch.context() as patch:
        patch.setattr(FitSeats, "apply", Mock(side_effect=Killed))
        with pytest.raises(Killed):
            change_settings(access=rhea, labels_per_case=3)
    steps.complete_change(loaded_before)
    assert (Case.objects.get().required_labels, Seat.objects.count()) == (3, 3)


def test_a_change_that_waited_for_another_fits_the_cases_to_its_own_value(study, rhea, monkeypatch):
    add_cases(study)

    def overtaken(study):
        monkeypatch.undo()
        change_settings(access=rhea, labels_per_case=3)
        return steps.large_change(study)

    monkeypatch.setattr("annotations.services.settings.large_change", overtaken)
    change_settings(access=rhea, labels_per_case=2, paired_order=True)
    assert (Study.objects.get().labels_per_case, Case.objects.get().required_labels) == (2, 2)


def test_a_command_completes_an_import_that_died_after_its_commit(study, killed_after_one_step):
    add_cases(study, 5)
    killed_after_one_step()
    assert len(csv_rows(export("pets")[0])) == 5
    assert Tally.objects.values_list("open", "gold").get() == (0, 5)


def test_a_worker_completes_it_too(study, killed_after_one_step):
    add_cases(study, 5)
    killed_after_one_step()
    work_on_all_jobs()
    assert (Gold.objects.count(), Study.objects.get().changing) == (5, False)


def test_until_then_no_part_of_it_is_exported_or_released(
    study, rhea, killed_after_one_step, monkeypatch, api_of, client_of
):
    monkeypatch.setattr("annotations.selectors.snapshot.LONGEST_WAIT_SECONDS", 0)
    add_cases(study, 5)
    killed_after_one_step()
    with pytest.raises(Conflict, match="still being applied"):
        create_release(study=study, name="v1")
    for path in ("gold.csv", "report/"):
        assert api_of(rhea).get(f"/api/v1/studies/pets/{path}").status_code == 409
    assert "is being applied" in client_of(rhea).get("/studies/pets/").text


def test_nobody_takes_a_seat_that_an_import_is_about_to_fill(study, ann, bob, monkeypatch):
    [case] = add_cases(study)
    claims = []
    before_the_commit(
        monkeypatch, lambda: claims.extend(claim_next_case(access=each) for each in (ann, bob))
    )
    assert take(row(), annotator="guest").added == 1
    label(ann, case, "2.3")
    assert (claims, Gold.objects.get().resolution) == ([case, None], "unanimous")


def test_a_seat_taken_since_the_check_refuses_the_import(study, ann, monkeypatch, small_steps):
    cases = add_cases(study, 3)
    label(ann, cases[2], "2.3")
    stage = staging.Staging.add_source

    def label_first(*arguments):
        label(member(study, "cy", "annotator"), cases[2], "2.3")
        return stage(*arguments)

    monkeypatch.setattr(staging.Staging, "add_source", label_first)
    with pytest.raises(Refused, match="row q3: others hold"):
        take(*rows(3), annotator="guest")
    assert (Label.objects.count(), Seat.objects.exclude(annotator=None).count()) == (2, 2)


def test_a_decision_made_during_an_import_stands(study, judy, monkeypatch):
    cases = add_cases(study, 2)
    before_the_commit(monkeypatch, lambda: decide(judy, cases[0], "1.1") and None)
    report = take(*rows(2))
    assert (report.added, report.unchanged) == (1, 1)
    assert "labelled or decided 1 of its cases" in report.notices[0]
    assert list(Gold.objects.order_by("pk").values_list("outcome", flat=True)) == ["1.1", "2.3"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("saves", "expected"), [(0, 1), (2, 3), (100, 7)])
def test_a_change_pauses_while_others_write_but_not_for_ever(monkeypatch, saves, expected):
    pauses = []

    def somebody_saves(seconds):
        pauses.append(seconds)
        if len(pauses) <= saves:
            in_threads(lambda name: User.objects.create(username=name), [f"u{len(pauses)}"])

    monkeypatch.setattr(steps, "sleep", somebody_saves)
    steps.give_way()
    assert len(pauses) == (expected if connection.vendor == "sqlite" else 1)
