import json
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from annotations.core.errors import Conflict
from annotations.models import (
    Case,
    Deletion,
    DialogueSession,
    Gold,
    HistoryEntry,
    Label,
    Seat,
    Source,
    Study,
    TraceSet,
)
from annotations.selectors.gold import gold_progress
from annotations.selectors.records import load_record
from annotations.services.deletion.plans import DeleteCases
from diagnostics.core.evaluators.plan import Plan
from diagnostics.models import Run, Verdict
from diagnostics.services.deletion import delete
from diagnostics.services.runs import prepare_run, start_run
from tests.builders import add_cases, decide, label, record
from tests.diagnostics.runs import evaluate
from tests.patterns import assert_patterns_hold

pytestmark = pytest.mark.django_db


def run(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=StringIO())
    assert_patterns_hold()
    return out.getvalue()


@pytest.fixture
def write(tmp_path):
    def save(name, *lines):
        text = (each if isinstance(each, str) else each.model_dump_json() for each in lines)
        (tmp_path / name).write_text("\n".join(text) + "\n")
        return tmp_path / name

    return save


def undo(name):
    [found] = [
        each for each in json.loads(run("imports", "pets", "--json")) if each["file"] == name
    ]
    return run("delete", "pets", "--import", found["id"], "--yes")


def imports():
    return [each["file"] for each in json.loads(run("imports", "pets", "--json"))]


def test_it_first_says_what_would_go_and_changes_nothing(study, ann, bob):
    [case, _] = add_cases(study, 2, trace_set="a")
    label(ann, case, "2.3"), label(bob, case, "2.3")
    evaluate(study, "tracer")
    out = StringIO()
    with pytest.raises(CommandError, match="Add --yes"):
        call_command("delete", "pets", "--set", "a", stdout=out, stderr=StringIO())
    assert "2 cases, 2 labels, 1 gold label, 2 verdicts" in out.getvalue()
    assert (Case.objects.count(), Deletion.objects.count()) == (2, 0)


def test_a_set_takes_its_verdicts_and_leaves_runs_and_releases_the_rest(study, ann, bob, rhea):
    gone, kept = add_cases(study, 3, trace_set="a"), add_cases(study, 2, trace_set="b")
    for case in (gone[0], kept[0]):
        label(ann, case, "2.3"), label(bob, case, "2.3")
    whole = evaluate(study, "tracer")
    run("release", "pets", "v1")
    released = [run("export", "pets", "--release", "v1", "--format", f) for f in ("csv", "jsonl")]

    delete(target=study.trace_sets.get(name="a"), user=rhea.user)

    assert (
        set(Case.with_hidden.all())
        == {verdict.case for verdict in whole.verdicts.all()}
        == set(kept)
    )
    assert (Run.objects.get().case_count, gold_progress(study).total) == (2, 2)
    assert (TraceSet.with_hidden.count(), Source.objects.count()) == (1, 1)
    assert released == [
        run("export", "pets", "--release", "v1", "--format", f) for f in ("csv", "jsonl")
    ]
    assert gone[0].question in run("export", "pets", "--release", "v1", "--format", "memeval")
    assert json.loads(run("report", "pets", "--release", "v1", "--json"))["gold"]["total"] == 1
    [record_of_it] = study.deletions.all()
    assert (record_of_it.what, record_of_it.deleted_by) == ("the set 'a'", rhea.user)


def test_a_run_in_progress_is_stopped_first_and_can_go_on_with_the_rest(study):
    add_cases(study, 3, trace_set="a"), add_cases(study, 2, trace_set="b")
    running = start_run(run=prepare_run(study=study, plan=Plan(strategy="tracer")))
    run("delete", "pets", "--set", "a", "--yes")
    running.refresh_from_db()
    assert (running.state, running.job.state, running.case_count) == ("paused", "done", 2)
    assert "the set 'a'" in running.cause


def test_a_run_goes_alone(study):
    add_cases(study, 2)
    first, second = evaluate(study, "tracer", name="one"), evaluate(study, "tracer", name="two")
    run("delete", "pets", "--run", first.name, "--yes")
    assert set(Verdict.objects.values_list("run", flat=True)) == {second.pk}


def test_a_study_goes_whole_and_its_name_is_free_again(study, ann, bob, judy, write):
    [case] = add_cases(study)
    label(ann, case, "1.1"), label(bob, case, "3.1"), decide(judy, case, "1.1")
    evaluate(study, "tracer"), run("release", "pets", "v1")
    run("import_dialogues", "pets", write("d.json", dialogue("one")))
    run("delete", "pets", "--all", "--yes")
    assert not any(m.objects.exists() for m in (Study, Source, HistoryEntry, Run, DialogueSession))
    assert (Deletion.objects.get().study_slug, User.objects.count()) == ("pets", 3)
    assert "1 new" in run("import_traces", "pets", write("t.jsonl", record()))


def test_a_killed_deletion_shows_nothing_of_the_set_and_the_next_command_ends_it(
    study, monkeypatch
):
    add_cases(study, 90, trace_set="a"), add_cases(study, 1, trace_set="b")
    apply, applied = DeleteCases.apply, []

    def die_at_the_second(step, study):
        if applied:
            raise KeyboardInterrupt
        applied.append(step)
        return apply(step, study)

    with monkeypatch.context() as patch:
        patch.setattr(DeleteCases, "apply", die_at_the_second)
        with pytest.raises(KeyboardInterrupt):
            run("delete", "pets", "--set", "a", "--yes")
    assert (Case.with_hidden.count(), Case.objects.count(), gold_progress(study).total) == (
        51,
        1,
        1,
    )
    assert len(imports()) == Case.with_hidden.count() == 1


def test_undoing_labels_frees_their_seats_and_works_gold_out_again(study, ann, write):
    first, second = add_cases(study, 2)
    file = write("l.csv", "source_key,label", "q1,2.3", "q2,1.1")
    run("import_labels", "pets", file, "--annotator", "zoe")
    label(ann, first, "2.3")
    assert Gold.objects.count() == 1
    assert "2 labels" in undo("l.csv")
    assert (Label.objects.get().annotator, Gold.objects.count()) == (ann.user, 0)
    assert (Seat.objects.exclude(annotator=None).count(), gold_progress(study).open) == (1, 2)
    assert not User.objects.filter(username="zoe").exists()
    assert "import that it rested on" in first.history.get(kind="unsettled").details["cause"]
    assert imports() == ["traces.jsonl"]
    assert "2 new" in run("import_labels", "pets", file, "--gold")
    undo("l.csv")
    assert (Gold.objects.count(), second.decisions.count()) == (0, 0)


def test_cases_that_labels_made_go_with_them_unless_they_have_since_got_a_trace(study, write):
    rows = [f"{key},{record(key).question},A dog.,2.3" for key in ("q1", "q2")]
    file = write("l.csv", "source_key,question,response,label", *rows)
    traces = write("t.jsonl", record("q1"))
    run("import_labels", "pets", file, "--gold", "--create-cases")
    run("import_traces", "pets", traces)
    undo("t.jsonl")
    assert [load_record(case).trace.memories for case in Case.objects.all()] == [None, None]
    assert Gold.objects.count() == 2
    run("import_traces", "pets", traces)
    undo("l.csv")
    assert (load_record(Case.objects.get()).trace, imports()) == (record().trace, ["t.jsonl"])
    undo("t.jsonl")
    assert not TraceSet.with_hidden.exists()


def test_a_trace_that_was_filled_in_gets_its_earlier_form_back(study, write):
    run("import_traces", "pets", write("a.jsonl", record(category="")))
    run("import_traces", "pets", write("b.jsonl", record()))
    undo("b.jsonl")
    assert load_record(Case.objects.get()) == record(category="")
    assert (imports(), gold_progress(study).total) == (["a.jsonl"], 1)


def dialogue(name):
    said = [{"speaker": "Ann", "dia_id": "D1:1", "text": "I adopted a greyhound."}]
    conversation = {"speaker_a": "Ann", "speaker_b": "Bo", "session_1": said}
    asked = [{"question": f"Which breed? {name}", "evidence": ["D1:1"], "category": 4}]
    return json.dumps([{"sample_id": name, "conversation": conversation, "qa": asked}])


def test_a_session_that_another_import_shares_stays(study, write):
    add_cases(study, [record(question="Which breed? two"), record("q2")])
    run("import_dialogues", "pets", write("one.json", dialogue("one")))
    assert "1 of the study's 2 cases" in run(
        "import_dialogues", "pets", write("two.json", dialogue("two"))
    )
    undo("one.json")
    assert DialogueSession.objects.get().source.name == "two.json"
    undo("two.json")
    assert not DialogueSession.objects.exists()


def test_labels_given_since_the_preview_stop_it(study, ann):
    [case] = add_cases(study)
    label(ann, case, "2.3")
    with pytest.raises(Conflict, match="labelled since"):
        delete(target=case.trace_set, seen=1)
    assert Label.objects.exists()


def test_cases_imported_since_the_preview_stop_it(study, rhea, api_of):
    add_cases(study, 2)
    api, url, asked = api_of(rhea), "/api/v1/studies/pets/deletions/", {"set": "default"}
    preview = api.post(url, asked, "application/json").json()
    add_cases(study, [record("later")])
    confirmed = asked | {"confirm": preview["name"], "extent": preview["extent"]}
    assert api.post(url, confirmed, "application/json").status_code == 409
    assert Case.objects.count() == 3


def test_the_api_previews_and_deletes_on_the_name(study, rhea, api_of):
    add_cases(study, 2)
    api, url = api_of(rhea), "/api/v1/studies/pets/deletions/"
    [listed] = api.get("/api/v1/studies/pets/imports/").json()["results"]
    asked = {"import": listed["id"]}
    preview = api.post(url, asked, "application/json").json()
    assert (listed["sets"], preview["deleted"], preview["losses"]) == (
        ["default"],
        False,
        ["2 cases"],
    )
    assert api.post(url, asked | {"confirm": "yes"}, "application/json").status_code == 400
    assert api.post(url, asked | {"set": "default"}, "application/json").status_code == 400
    assert Case.objects.count() == 2
    assert api.post(url, asked | {"confirm": preview["name"]}, "application/json").json()["deleted"]
    assert (Case.objects.count(), api.get(url).json()["results"][0]["deleted_by"]) == (0, "rhea")
