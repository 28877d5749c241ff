import json
import zlib
from datetime import timedelta
from io import StringIO

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db.models import F, QuerySet

from annotations.core.errors import Conflict
from annotations.models import Case, Deletion, Gold, HeldRows, Label, Seat, Source, Study
from annotations.selectors.gold import GoldProgress, gold_progress
from annotations.selectors.records import load_record
from annotations.services.accounts import invite
from annotations.services.deletion.holding import purge
from annotations.services.deletion.plans import DeleteCases
from annotations.services.deletion.undeleting import BringBack
from annotations.services.discussion import post_comment, read_discussion
from annotations.services.housekeeping import clean_up
from annotations.services.seats import claim_next_case, keep_seat
from annotations.services.settings import change_settings
from annotations.services.studies import create_study
from diagnostics.core.audit.checklist import Line
from diagnostics.core.evaluators.plan import Plan
from diagnostics.models import Declaration, Run
from diagnostics.services.deletion import undelete
from diagnostics.services.runs import cancel_run, prepare_run, resume_run, start_run
from tests.builders import add_cases, decide, label, member, record
from tests.diagnostics.runs import add_judge, evaluate
from tests.diagnostics.services.test_deletion import dialogue, write  # noqa: F401
from tests.patterns import assert_patterns_hold
from tests.scripted_server import ScriptedServer

pytestmark = pytest.mark.django_db

BOOKKEEPING = {"Deletion", "Deletion_researchers", "Job", "Tally", "PatternCount", "CasePattern"}


def run(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=StringIO())
    assert_patterns_hold()
    return out.getvalue()


def delete(*what):
    return run("delete", "pets", *what, "--yes")


def undo(name):
    return delete("--import", Source.objects.get(name=name).pk)


def everything():
    """Every row of every table, so that a model which is added later is checked too."""
    models = (
        each for each in apps.get_models() if each._meta.app_label in ("annotations", "diagnostics")
    )
    rows = {
        model.__name__: list(QuerySet(model).order_by("pk").values())
        for model in models
        if model.__name__ not in BOOKKEEPING
    }
    progress = [gold_progress(study) for study in Study.objects.all()]
    return rows | {"people": sorted(User.objects.values_list("pk", "username")), "": progress}


@pytest.fixture
def worked(study, ann, bob, judy, rhea, write):  # noqa: F811
    traces = [record(f"q{n}") for n in (1, 2, 3)]
    run("import_traces", "pets", write("thin.jsonl", *traces, record("q4", trace={})), "--set", "a")
    run("import_traces", "pets", write("full.jsonl", record("q4"), record("q5")), "--set", "a")
    run("import_dialogues", "pets", write("d.json", dialogue("one")))
    run(
        "import_labels",
        "pets",
        write("l.csv", "source_key,label", "q2,2.3", "q3,1.1"),
        "--annotator",
        "zoe",
    )
    run("import_labels", "pets", write("g.csv", "source_key,label", "q5,2.3"), "--gold")
    first, second, _, fourth, _ = Case.objects.order_by("pk")
    label(ann, first, "2.3", citations=("m1.2",), note="Weaker."), label(bob, first, "3.1")
    label(ann, second, "2.3"), label(bob, fourth, "2.3", citations=("m1",))
    read_discussion(access=bob, case=first), post_comment(access=bob, case=first, text="Why?")
    decide(judy, first, "2.3")
    run(
        "import_traces",
        "pets",
        write("b.jsonl", record("b1"), record("b2", response="")),
        "--set",
        "b",
    )
    Declaration.objects.create(
        trace_set=first.trace_set,
        line=next(iter(Line)),
        holds=True,
        evidence="Seen.",
        declared_by=rhea.user,
    )
    evaluate(study, "tracer", name="all"), run("release", "pets", "v1")
    invite(access=rhea, roles=["annotator"])


@pytest.mark.parametrize(
    "what", ["--all", "--set a", "--run all", "full.jsonl", "l.csv", "g.csv", "d.json"]
)
def test_every_row_comes_back_as_it_was(worked, what):
    before = everything()
    delete(*what.split()) if what.startswith("--") else undo(what)
    assert everything() != before
    assert run("undelete", "pets").startswith("Brought back the ")
    assert everything() == before


def test_deletions_come_back_from_the_latest_to_the_first(worked):
    before = everything()
    undo("l.csv"), delete("--set", "a"), delete("--run", "all")
    with pytest.raises(Conflict, match="later deletion of the run 'all'"):
        undelete(deletion=Deletion.objects.earliest("pk"))
    delete("--all")
    for _ in range(4):
        run("undelete", "pets")
    assert everything() == before
    with pytest.raises(CommandError, match="Nothing that was deleted from 'pets' is held"):
        run("undelete", "pets")


def test_a_set_whose_name_was_taken_comes_back_beside_the_new_one(study, ann, bob):
    [old] = add_cases(study, trace_set="a")
    label(ann, old, "1.1")
    delete("--set", "a")
    [new] = add_cases(study, trace_set="a")
    label(bob, new, "3.1")
    assert "that trace set is now 'a-restored'" in run("undelete", "pets")
    assert sorted(Label.objects.values_list("case__trace_set__name", "outcome")) == [
        ("a", "3.1"),
        ("a-restored", "1.1"),
    ]
    delete("--set", "a")
    assert Case.objects.get().labels.get().outcome == "1.1"


def test_cases_that_were_imported_again_come_back_in_a_second_set(study, ann, write):  # noqa: F811
    run("import_traces", "pets", write("one.jsonl", record("q1")))
    run("import_traces", "pets", write("two.jsonl", record("q2")))
    label(ann, Case.objects.get(source_key="q2"), "1.1")
    undo("two.jsonl")
    run("import_traces", "pets", write("new.jsonl", record("q2", response="A cat.")))
    assert "came back in the set 'default-restored'" in run("undelete", "pets")
    assert gold_progress(study) == GoldProgress(open=3)
    delete("--set", "default")
    assert Case.objects.get().labels.get().outcome == "1.1"


def test_a_study_whose_name_was_taken_comes_back_under_another(worked):
    delete("--all")
    add_cases(create_study(slug="pets"), trace_set="a")
    assert "that study is now 'pets-restored'" in run("undelete", "pets")
    assert [each.cases.count() for each in Study.objects.order_by("slug")] == [1, 7]
    assert "Why?" in run("export", "pets-restored", "history")


def test_an_earlier_deletion_follows_its_study_to_the_new_name(study, ann):
    label(ann, add_cases(study, trace_set="a")[0], "1.1")
    delete("--set", "a"), delete("--all")
    add_cases(create_study(slug="pets"), trace_set="a")
    run("undelete", "pets"), run("undelete", "pets-restored")
    assert Label.objects.get().case.study.slug == "pets-restored"


def test_purging_a_later_deletion_takes_nothing_from_an_earlier_one(study, write):  # noqa: F811
    add_cases(study, trace_set="a"), add_cases(study, trace_set="b")
    file = write("l.csv", "source_key,label", "q1,2.3", "q2,1.1")
    run("import_labels", "pets", file, "--annotator", "zoe")
    delete("--set", "a"), delete("--set", "b")
    purge(Deletion.objects.filter(what="the set 'b'"))
    run("undelete", "pets")
    assert Label.objects.get().revision.source.name == "l.csv"


def test_labels_come_back_beside_those_given_since(study, ann, bob, write):  # noqa: F811
    first, second = add_cases(study, 2)
    file = write("l.csv", "source_key,label", "q1,2.3", "q2,2.3")
    run("import_labels", "pets", file, "--annotator", "ann")
    undo("l.csv")
    label(bob, first, "2.3"), label(ann, second, "1.1")
    run("undelete", "pets")
    assert sorted(
        Label.objects.values_list("case__source_key", "annotator__username", "outcome")
    ) == [
        ("q1", "ann", "2.3"),
        ("q1", "bob", "2.3"),
        ("q2", "ann", "1.1"),
    ]
    assert (Gold.objects.get().case, gold_progress(study)) == (first, GoldProgress(open=1, gold=1))
    assert Seat.objects.exclude(annotator=None).count() == 3


@pytest.mark.parametrize(("seats", "kept"), [(2, 2), (3, 1)])
def test_imported_gold_overrules_no_later_labels(study, ann, bob, rhea, write, seats, kept):  # noqa: F811
    change_settings(access=rhea, labels_per_case=seats)
    study.refresh_from_db()
    disputed, agreed, begun, _ = add_cases(study, 4)
    file = write("g.csv", "source_key,label", *(f"q{n},1.1" for n in (1, 2, 3, 4)))
    run("import_labels", "pets", file, "--gold")
    undo("g.csv")
    label(ann, disputed, "4.1"), label(bob, disputed, "3.1")
    label(ann, agreed, "4.1"), label(bob, agreed, "4.1"), label(ann, begun, "4.1")

    assert f"stay as they are: {kept}" in run("undelete", "pets")

    gold = dict(Gold.objects.values_list("case__source_key", "outcome"))
    assert gold == {"q2": "4.1" if seats == 2 else "1.1", "q3": "1.1", "q4": "1.1"}


@pytest.mark.parametrize("what", ["--set a", "--all", "t.jsonl"])
def test_a_deletion_makes_nobody_blind_again(study, ann, bob, write, what):  # noqa: F811
    file = write("t.jsonl", record("q1"), record("q2"))
    run("import_traces", "pets", file, "--set", "a")
    read, other = Case.objects.order_by("pk")
    label(ann, read, "1.1"), label(bob, read, "4.1"), label(ann, other, "1.1")
    read.refresh_from_db()
    read_discussion(access=ann, case=read)
    delete(*what.split()) if what.startswith("--") else undo(what)
    run("import_traces", "pets", file, "--set", "a")
    if what == "--all":
        ann, bob = (member(Study.objects.get(), name, "annotator") for name in ("ann", "bob"))

    read, other = Case.objects.order_by("pk")
    again = label(ann, read, "4.1"), label(bob, read, "4.1"), label(ann, other, "1.1")

    assert [each.blind for each in again] == [False, True, True]
    assert Gold.objects.get().resolution == "consensus"


@pytest.mark.parametrize("since", ["label", "verdict", "import"])
def test_a_trace_that_later_work_rests_on_stays(study, ann, write, since):  # noqa: F811
    run("import_traces", "pets", write("thin.jsonl", record(trace={})))
    run("import_traces", "pets", write("full.jsonl", record()))
    undo("full.jsonl")
    other = record(trace={"retrieved": [{"text": "Ann has a cat"}]})
    {
        "label": lambda: label(ann, Case.objects.get(), "1.1"),
        "verdict": lambda: evaluate(study, "tracer"),
        "import": lambda: run("import_traces", "pets", write("other.jsonl", other)),
    }[since]()
    before = load_record(Case.objects.get())
    assert "stay as they are: 1" in run("undelete", "pets")
    assert load_record(Case.objects.get()) == before


def test_cases_follow_settings_that_changed_meanwhile(study, rhea):
    add_cases(study, trace_set="a")
    delete("--set", "a")
    change_settings(access=rhea, labels_per_case=3)
    run("undelete", "pets")
    assert (Case.objects.get().required_labels, Seat.objects.count()) == (3, 3)


def test_work_outlasts_its_authors_account_and_a_namesake_gets_no_role(study, ann):
    label(ann, add_cases(study)[0], "1.1")
    delete("--all")
    ann.user.delete(), User.objects.create_user("ann")
    run("undelete", "pets")
    assert (Label.objects.get().annotator.username, study.memberships.count()) == ("ann", 0)


def test_held_rows_outlast_columns_and_tables_that_come_and_go(study, ann):
    label(ann, add_cases(study)[0], "1.1", note="Mine.")
    delete("--all")
    for held in HeldRows.objects.all():
        changes = json.loads(zlib.decompress(held.changes)) | {"annotations.Gone": [[{}, None]]}
        for row, _ in changes.get("annotations.Label", ()):
            row["removed"] = row.pop("flags")
        held.changes = zlib.compress(json.dumps(changes).encode())
        held.save()
    run("undelete", "pets")
    assert list(Label.objects.values_list("note", "flags")) == [("Mine.", [])]


@pytest.mark.parametrize("ending", ["time", "purge"])
def test_it_is_gone_for_good_after_30_days_or_a_purge(study, ann, ending):
    label(ann, add_cases(study)[0], "1.1")
    delete("--set", "default")
    Deletion.objects.update(created_at=F("created_at") - timedelta(days=29, hours=23))
    with pytest.raises(CommandError, match="Nothing was purged"):
        run("delete", "pets", "--purge")
    clean_up()
    assert HeldRows.objects.exists()
    if ending == "time":
        Deletion.objects.update(created_at=F("created_at") - timedelta(hours=2))
        clean_up()
    else:
        assert delete("--purge") == "Purged the set 'default'.\n"
    assert not HeldRows.objects.exists()
    with pytest.raises(CommandError, match="is held"):
        run("undelete", "pets")


def killed(monkeypatch, step, *command):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(step, "apply", die)
        with pytest.raises(KeyboardInterrupt):
            call_command(*command, stdout=StringIO())


def test_a_killed_deletion_and_a_killed_return_are_completed(worked, monkeypatch):
    before = everything()
    killed(monkeypatch, DeleteCases, "delete", "pets", "--set", "a", "--yes")
    killed(monkeypatch, BringBack, "undelete", "pets")
    run("imports", "pets")
    assert everything() == before


def test_a_role_given_after_a_killed_deletion_of_the_study_stays(study, write, monkeypatch):  # noqa: F811
    add_cases(study)
    killed(monkeypatch, DeleteCases, "delete", "pets", "--all", "--yes")
    run("add_user", "ann", "--study", "pets", "--role", "annotator")
    run("import_traces", "pets", write("t.jsonl", record()))
    assert Study.objects.get().memberships.get().user.username == "ann"


def test_an_annotator_is_not_given_a_case_that_is_being_deleted(study, ann, monkeypatch):
    [going] = add_cases(study, trace_set="a")
    assert claim_next_case(access=ann) == going
    [staying] = add_cases(study, trace_set="b")
    killed(monkeypatch, DeleteCases, "delete", "pets", "--set", "a", "--yes")
    assert claim_next_case(access=ann) == staying
    run("imports", "pets")
    with pytest.raises(Conflict, match="just been deleted"):
        keep_seat(access=ann, case=going)


def test_a_run_stays_while_another_needs_its_answers(study):
    add_cases(study)
    evaluate(study, "tracer", name="answers")
    with ScriptedServer() as server:
        add_judge(server)
        plan = Plan(strategy="single", panel=("a",), answers_from="answers")
        waiting = start_run(run=prepare_run(study=study, plan=plan, name="placing"))
    with pytest.raises(CommandError, match="take their answers from it: placing"):
        delete("--run", "answers")
    cancel_run(run=waiting)
    delete("--run", "answers")
    Run.objects.update(state="finished")
    evaluate(study, "tracer", name="answers")
    with pytest.raises(Conflict, match="'answers', which has been deleted"):
        resume_run(run=waiting, extend=True)


def test_only_its_researchers_see_a_deleted_study_and_they_can_create_another(
    study, ann, rhea, client_of
):
    outsider = member(create_study(slug="other"), "otto", "researcher")
    delete("--all")
    address = f"/deletions/{Deletion.objects.get().pk}/"
    for person in (ann, outsider):
        client = client_of(person)
        assert "pets" not in client.get("/").text
        assert {client.post(f"{address}{end}/").status_code for end in ("undelete", "purge")} == {
            404
        }
    assert client_of(ann).get("/new-study/").status_code == 403
    client_of(rhea).post(f"{address}purge/")
    client_of(rhea).post("/new-study/", {"slug": "cats", "name": "Cats"})
    assert Study.objects.get(memberships__user=rhea.user).slug == "cats"
