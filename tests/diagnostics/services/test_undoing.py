import json

import pytest
from django.core.management import CommandError

from annotations.models import (
    Case,
    DatasetQuestion,
    Dialogue,
    Doubt,
    Gold,
    Label,
    Seat,
    Source,
    TraceSet,
)
from annotations.selectors.records import load_record
from annotations.services.discussion import notice_disputes, post_comment, read_discussion
from annotations.services.rounds import set_aside
from annotations.services.seats import claim_next_case
from annotations.services.settings import describe_trace_set
from diagnostics.models import Run, Verdict
from tests.builders import add_cases, decide, label, record
from tests.diagnostics.runs import evaluate, start
from tests.diagnostics.undoing import (
    dialogues,
    imports,
    labels,
    results,
    run,
    shown,
    traces,
    undo,
    verdicts,
)
from tests.patterns import assert_patterns_hold

pytestmark = pytest.mark.django_db

WRONG = {"retrieved": [{"text": "Ann keeps bees", "rank": 1}]}


@pytest.fixture
def take(study, tmp_path):
    def import_file(kind, name, text, *options):
        (tmp_path / name).write_text(text)
        return run(f"import_{kind}", "pets", tmp_path / name, *options)

    yield import_file
    assert_patterns_hold()


def described():
    return TraceSet.objects.values_list("dataset", "base_model", "group").get()


def outcomes(name):
    found = Verdict.objects.filter(run__name=name)
    return dict(found.values_list("case__source_key", "outcome"))


def test_a_set_forgets_what_the_file_said_of_it_and_so_does_the_data_card(take):
    take("labels", "gold.csv", labels(q1="2.3"), "--gold", "--create-cases")
    wrong = traces("q1", setup={"dataset": "Wrongset"})
    take("traces", "wrong.jsonl", wrong, "--base-model", "wrong-model", "--group", "wrong")
    assert described() == ("Wrongset", "wrong-model", "wrong")
    undo("wrong.jsonl")
    assert described() == ("", "", "")
    take("traces", "right.jsonl", traces("q1", setup={"dataset": "Pets"}))
    run("release", "pets", "v1")
    card = json.dumps(TraceSet.objects.get().study.releases.get().card)
    names = ("Pets", "Wrongset", "wrong-model", "wrong.jsonl")
    assert [name for name in names if name in card] == ["Pets"]


def test_a_set_keeps_what_people_and_other_files_said_of_it(take, rhea):
    take("traces", "a.jsonl", traces("q1"))
    describe_trace_set(access=rhea, name="default", group="mine")
    setup = {"dataset": "Wrongset", "base_model": "wrong-model"}
    take("traces", "wrong.jsonl", traces("q1", setup=setup), "--group", "wrong")
    take("traces", "b.jsonl", traces("q2", setup={"dataset": "Pets"}))
    describe_trace_set(access=rhea, name="default", base_model="by hand")
    undo("wrong.jsonl")
    assert described() == ("Pets", "by hand", "mine")


def test_a_harness_run_goes_with_its_file_and_lets_the_right_verdicts_in(take):
    take("traces", "t.jsonl", traces("q1"))
    take("traces", "wrong.json", results(q1="CORRECT"))
    assert "1 verdict" in undo("wrong.json")
    assert not Run.objects.exists()
    take("traces", "right.json", results(q1="WRONG"))
    assert Verdict.objects.get().standing == "undetermined"


def test_verdicts_that_the_wrong_file_kept_out_take_its_place(take):
    take("traces", "wrong.json", results(q1="CORRECT", q2="CORRECT"))
    take("traces", "right.json", results(q1="WRONG"))
    undo("wrong.json")
    assert (outcomes("default-harness"), Run.objects.get().case_count) == ({"q1": ""}, 1)


def test_the_same_file_twice_is_one_import_even_where_it_brings_a_deleted_run_back(take):
    take("traces", "r.json", results(q1="CORRECT"))
    run("delete", "pets", "--run", "default-harness", "--yes")
    take("traces", "copy.json", results(q1="CORRECT"))
    assert (list(imports()), outcomes("default-harness")) == (["r.json"], {"q1": "correct"})
    undo("r.json")
    assert not any(model.objects.exists() for model in (Case, Run, Source))


def test_a_verdict_goes_with_the_trace_that_it_judged(take, study):
    take("labels", "gold.csv", labels(q1="2.3", q2="2.3"), "--gold", "--create-cases")
    take("traces", "good.jsonl", traces("q2"))
    evaluate(study, "tracer", name="before")
    take("traces", "wrong.jsonl", traces("q1", trace=WRONG))
    evaluate(study, "tracer", name="after")
    running = start(study, "tracer", name="running")
    assert "1 verdict" in undo("wrong.jsonl")
    assert (set(outcomes("before")), set(outcomes("after"))) == ({"q1", "q2"}, {"q2"})
    assert Run.objects.get(name="after").case_count == 1
    assert Run.objects.get(pk=running.pk).state == "paused"


def test_a_verdict_stays_where_another_file_holds_the_same_trace(take, study):
    take("traces", "week1.jsonl", traces("q1"))
    take("traces", "all.jsonl", traces("q1", "q2"))
    evaluate(study, "tracer", name="run")
    undo("week1.jsonl")
    assert set(outcomes("run")) == {"q1", "q2"}


def test_a_verdict_goes_with_the_evidence_that_a_dialogue_gave(take, study, ann):
    first, _ = add_cases(study, 2)
    take("dialogues", "wrong.json", dialogues("q1"))
    evaluate(study, "tracer", name="run")
    [ref] = [ref for ref, text in load_record(first).trace.entries().items() if "Pip" in text]
    label(ann, first, "1.1", citations=[ref])
    undo("wrong.json")
    assert set(outcomes("run")) == {"q2"}
    assert Label.objects.get().citations == ["Earlier trace: She is called Pip."]


def test_a_citation_keeps_its_words_when_its_trace_goes(take, ann, bob, judy, client_of):
    take("labels", "l.csv", labels(q1="1.1"), "--annotator", "bob", "--create-cases")
    take("traces", "wrong.jsonl", traces("q1", trace=WRONG))
    case = Case.objects.get()
    label(ann, case, "2.3", citations=["r1"])
    undo("wrong.jsonl")
    take("traces", "right.jsonl", traces("q1"))
    former = "Earlier trace: Ann keeps bees"
    assert Label.objects.get(annotator=ann.user).citations == [former]
    page = client_of(judy).get(case.get_absolute_url()).text
    assert (former in page, 'class="citation" data-reveal="r1"' in page) == (True, False)
    assert (
        f'value="{former}" checked'
        in client_of(ann).get(f"/studies/pets/label/{case.public_id}/").text
    )
    assert label(ann, case, "2.2", citations=[former, "r1"]).citations == [former, "r1"]


@pytest.mark.parametrize("whose", [["--gold"], ["--annotator", "zoe"]])
@pytest.mark.parametrize("first", ["week1.csv", "all.csv"])
def test_labels_that_another_file_holds_stay_as_it_has_them(take, study, whose, first):
    add_cases(study, 3)
    files = {"week1.csv": labels("week", q1="2.3"), "all.csv": labels("all", q1="2.3", q2="1.1")}
    take("labels", first, files.pop(first), *whose)
    [(second, text)] = files.items()
    take("labels", second, text, *whose)
    undo(first)
    said = Case.objects.filter(history__source__name=second).values_list(
        "source_key", "history__text"
    )
    assert sorted(said) == (
        [("q1", "all"), ("q2", "all")] if second == "all.csv" else [("q1", "week")]
    )
    assert Gold.objects.count() + Label.objects.count() == len(said)
    undo(second)
    assert (Gold.objects.count(), Label.objects.count()) == (0, 0)
    assert not Seat.objects.exclude(annotator=None).exists()


@pytest.mark.parametrize(
    ("kind", "part", "whole", "options"),
    [
        ("traces", traces("q1"), traces("q1", "q2"), []),
        ("traces", results(q1="CORRECT"), results(q1="CORRECT", q2="WRONG"), []),
        ("labels", labels(q1="2.3"), labels(q1="2.3", q2="1.1"), ["--gold", "--create-cases"]),
        ("dialogues", dialogues("q1"), dialogues("q1", "q2"), []),
        (
            "verdicts",
            verdicts(q1="2.3"),
            verdicts(q1="2.3", q2="1.1"),
            ["--run=v", "--create-cases"],
        ),
    ],
    ids=["traces", "results", "labels", "dialogues", "verdicts"],
)
@pytest.mark.parametrize("together", [False, True])
def test_undoing_a_part_leaves_all_of_the_whole(
    take, tmp_path, kind, part, whole, options, together
):
    take(kind, "all", whole, *options)
    expected = shown()
    undo("all")
    assert not any(model.objects.exists() for model in (Case, Dialogue, Run, Source))
    if together:
        (tmp_path / "week1").write_text(part)
        run(f"import_{kind}", "pets", tmp_path / "week1", tmp_path / "all", *options)
    else:
        take(kind, "week1", part, *options)
        take(kind, "all", whole, *options)
    undo("week1")
    assert shown() == expected


def test_opening_the_inbox_makes_no_wrong_label_permanent(take, study, ann, bob):
    [case] = add_cases(study)
    label(bob, case, "1.1")
    take("labels", "wrong.csv", labels(q1="2.3"), "--annotator", "ann")
    assert notice_disputes(access=ann) == 1
    undo("wrong.csv")
    assert Label.objects.get().annotator == bob.user
    assert claim_next_case(access=ann) == case
    assert label(ann, case, "1.1").revision.kind == "labelled"
    assert Gold.objects.get().resolution == "unanimous"


def test_whoever_read_the_other_labels_loses_the_wrong_one_and_gives_no_blind_one(
    take, study, ann, bob
):
    [case] = add_cases(study)
    label(bob, case, "1.1")
    take("labels", "wrong.csv", labels(q1="2.3"), "--annotator", "ann")
    read_discussion(access=ann, case=case)
    undo("wrong.csv")
    assert (Label.objects.get().annotator, claim_next_case(access=ann)) == (bob.user, None)


@pytest.mark.parametrize("move", ["sent back", "set aside"])
def test_taking_anothers_label_out_of_force_builds_on_no_import(take, study, ann, rhea, move):
    [case] = add_cases(study)
    take("labels", "wrong.csv", labels(q1="2.3"), "--annotator", "zoe")
    label(ann, case, "1.1")
    if move == "sent back":
        run("new_round", "pets", "2", "--relabel", "all")
    else:
        set_aside(access=rhea, annotator=ann.user, reason="Hasty.")
    undo("wrong.csv")
    assert [each.annotator for each in Label.of_all_rounds.all()] == [ann.user]


@pytest.mark.parametrize("building", ["revision", "confirmation", "comment", "decision"])
def test_where_people_built_on_some_cases_the_rest_is_undone(take, study, ann, judy, building):
    first, second = add_cases(study, 2)
    take("labels", "l.csv", labels(q1="2.3", q2="1.1"), "--annotator", "ann")
    {
        "revision": lambda: label(ann, first, "2.2"),
        "confirmation": lambda: label(ann, first, "2.3"),
        "comment": lambda: post_comment(access=judy, case=first, text="Why?"),
        "decision": lambda: decide(judy, first, "2.2"),
    }[building]()
    told = undo("l.csv")
    assert ("1 label" in told, first.public_id in told, second.public_id in told) == (
        True,
        True,
        False,
    )
    assert (Label.objects.get().case, imports()["l.csv"]["records"]) == (first, 1)
    with pytest.raises(CommandError, match=first.public_id):
        undo("l.csv")


def test_a_trace_loses_only_what_the_undone_file_gave_it(take):
    take("traces", "a.jsonl", traces("q1", category="", trace={}))
    take("traces", "b.jsonl", traces("q1", category="wrong", trace={}))
    take("traces", "c.jsonl", traces("q1", category=""))
    undo("b.jsonl")
    case = Case.objects.get()
    assert (load_record(case), case.category) == (record(category=""), "")


def test_results_give_up_what_they_took_from_dialogues(take):
    take("dialogues", "d.json", dialogues("q1"))
    take("traces", "results.json", results(q1="CORRECT"))
    aided = shown()
    assert (Case.objects.get().category, described()[0]) == ("single-hop", "LoCoMo")
    undo("d.json")
    assert (Case.objects.get().category, described()[0]) == ("", "")
    assert load_record(Case.objects.get()).dialogue_id == ""
    run("undelete", "pets")
    assert shown() == aided


def test_a_corrected_dataset_stands_alone_once_the_original_is_undone(take):
    for name, answer in (("first.json", "A pug"), ("corrected.json", "A greyhound")):
        take(
            "dialogues",
            name,
            dialogues("q1").replace('"category"', f'"answer": "{answer}", "category"'),
        )
    assert Doubt.objects.count() == 1
    undo("first.json")
    assert (Doubt.objects.count(), DatasetQuestion.objects.get().known[3]) == (0, "A greyhound")


def test_answers_to_failed_questions_go_back_unless_somebody_labelled_them(take, ann):
    take("traces", "failed.jsonl", traces("q1", "q2", response="", error="Timed out", trace={}))
    before = shown()
    take("traces", "retry.json", results(q1="CORRECT", q2="WRONG"))
    take("labels", "l.csv", labels(q1="2.3"), "--gold")
    undo("l.csv")
    undo("retry.json")
    assert shown() == before
    take("traces", "retry.json", results(q1="CORRECT", q2="WRONG"))
    label(ann, Case.objects.get(source_key="q1"), "2.3")
    undo("retry.json")
    assert dict(Case.objects.values_list("source_key", "response")) == {"q1": "A dog.", "q2": ""}
    assert (Label.objects.count(), outcomes("default-harness")) == (1, {"q1": "correct"})


def test_corrected_reference_answers_go_with_their_file(take, study):
    add_cases(study)
    for name, answer in (("first.json", "A pug"), ("corrected.json", "A greyhound")):
        before = shown()
        take(
            "dialogues",
            name,
            dialogues("q1").replace('"category"', f'"answer": "{answer}", "category"'),
        )
    assert shown() != before
    undo("corrected.json")
    assert shown() == before
