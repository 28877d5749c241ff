"""Replay with a scripted reader, which knows nothing but its prompt."""

from functools import cache

import pytest

from annotations.core.errors import Conflict
from annotations.core.taxonomy import Outcome
from annotations.models import TraceSet
from annotations.services.seats import claim_next_case, skip_case
from diagnostics.models import Run, Verdict
from tests.builders import add_cases, decide, label, member, probe, record
from tests.diagnostics.core.evaluators.tracer.planting import REFUSAL, can_plant, plant
from tests.diagnostics.core.evaluators.tracer.test_planted_faults import (
    INVENTED,
    real_correct_cases,
)
from tests.diagnostics.reports import give_gold, give_verdicts, printed, report
from tests.diagnostics.runs import add_judge, evaluate, results
from tests.scripted_server import by_model, error, in_turn, opinion
from tests.withdrawing import withdraw

FAULTS = (Outcome.MISSING, Outcome.DELETED, Outcome.WEAKENED, Outcome.NOT_RECALLED, Outcome.IGNORED)
TRACE = record().trace.model_dump()


def reader_of(records):
    """It gives a question's answer only if its memories hold that word for word."""
    answers = {each.question: each.reference_answer.strip('".') for each in records}

    def script(request):
        shown, question = (message["content"] for message in request.body["messages"])
        return answers[question] if answers[question].lower() in shown.lower() else REFUSAL

    return script


def greyhound_if(word):
    return lambda request: "A greyhound" if word in request.text else REFUSAL


def replay(study, server, script, **options):
    server.script = script
    return evaluate(study, "replay", add_judge(server, temperature=1).name, **options)


@cache
def real_hosts():
    by_question = {
        r.question: r
        for r in real_correct_cases()
        if can_plant(r)
        and can_plant(plant(Outcome.IGNORED, r).model_copy(update={"response": r.response}))
    }
    return list(by_question.values())[:30]


@pytest.mark.parametrize("source", ["invented", "real"])
@pytest.mark.parametrize("outcome", FAULTS)
def test_a_fault_planted_at_each_stage_is_found_in_five_calls(study, server, source, outcome):
    hosts = real_hosts() if source == "real" else INVENTED
    cases = [plant(outcome, host).model_copy(update={"id": str(n)}) for n, host in enumerate(hosts)]
    add_cases(study, [type(case).model_validate(case.model_dump(warnings=False)) for case in cases])

    run = replay(study, server, reader_of(hosts))

    assert [
        (v.case.question, v.reasoning) for v in run.verdicts.all() if v.outcome[:1] != outcome[0]
    ] == []
    assert run.verdicts.count() == len(hosts)
    assert max(len(verdict.steps) for verdict in run.verdicts.all()) <= 5
    assert {request.body["temperature"] for request in server.requests} == {0}


def test_no_answering_prompt_holds_or_depends_on_the_reference(study, server):
    same = {"question": "Which breed did Ann adopt?"}
    marked = record("marked", reference_answer="MARKER-7391", trap_answer="MARKER-7391", **same)
    give_gold(add_cases(study, [marked, record("plain", **same)]), ["1.1", "2.1"], note="MARKER")

    run = replay(study, server, in_turn(REFUSAL))

    assert not any("MARKER" in request.text for request in server.requests)
    assert (run.sent_calls, run.reused_calls) == (4, 4)
    assert results(run) == ["undetermined"] * 2


def test_the_steps_add_up_and_use_the_sets_own_prompt(study, server):
    add_cases(study)
    TraceSet.objects.update(answer_prompt="Our own words.", base_model="another")

    run = replay(study, server, greyhound_if("Ann adopted a greyhound"))

    control, repaired = (request.text for request in server.requests)
    assert control.startswith("Our own words.")
    assert "Ann adopted a dog" in repaired
    verdict = run.verdicts.get()
    assert [(step["repair"], step["added"]) for step in verdict.steps] == [
        ("control", ["r1"]),
        ("update", ["m1.1"]),
    ]
    assert "class 2.1 is by the tracer's rules" in verdict.reasoning
    caveats = " ".join(report(study, "--run", "replay")["caveats"])
    assert ("may not apply to your model" in caveats, "too few" in caveats) == (True, True)


def test_a_repair_adds_the_same_words_of_one_day_once(study, server):
    [memory] = TRACE["memories"]
    add_cases(study, [record(trace=TRACE | {"memories": [memory, memory | {"id": "twin"}]})])

    run = replay(study, server, greyhound_if("Ann adopted a greyhound"))

    assert run.verdicts.get().steps[-1]["added"] == ["m1.1"]


@pytest.mark.parametrize(
    ("case", "script", "result", "words"),
    [
        (record(response="A greyhound"), None, "correct", "not replayed"),
        (record(expected="abstention"), None, "undetermined", "abstain"),
        (probe(), None, "undetermined", "probe"),
        (record(trace={}), None, "undetermined", "no control"),
        (record(), in_turn("A greyhound"), "undetermined", "with no memories"),
        (record(), in_turn(*[REFUSAL] * 3, "A greyhound"), "4", "misled"),
        (
            record(trace=TRACE | {"memories": None}),
            greyhound_if("I adopted"),
            "undetermined",
            "not recorded",
        ),
        (
            record(trace=TRACE | {"updates_recorded": False}),
            greyhound_if("greyhound"),
            "undetermined",
            "not recorded",
        ),
        (record(), in_turn(error(400)), "unscored", "rejected"),
    ],
)
def test_each_special_case_has_its_stated_rule(study, server, case, script, result, words):
    add_cases(study, [case])
    run = replay(study, server, script)
    assert results(run)[0].startswith(result)
    assert words in run.verdicts.get().reasoning
    assert bool(server.requests) == bool(script)


def test_a_checker_and_another_runs_answers_are_honoured(study, server):
    cases = add_cases(study, 2)
    give_verdicts(cases, ["correct", "undetermined"])
    add_judge(server, "b")

    def checks(request):
        return opinion("correct" if "sighthound" in request.text else "wrong")

    script = by_model(a=in_turn(REFUSAL, "A sighthound"), b=checks)
    run = replay(study, server, script, checker="b", answers_from="judge")

    assert results(run) == ["2.1", "correct"]
    assert [request.model for request in server.requests] == list("abab")


def test_the_findings_say_what_a_repair_is_worth_and_list_the_odd_cases(
    study, server, rhea, client_of
):
    cases = add_cases(
        study,
        [
            record("a"),
            record("b"),
            record("c", reference_answer="A pug"),
            record("d", response="A greyhound"),
        ],
    )
    give_gold(cases, ["2.1", "1.1", "1.1", "correct"])
    add_judge(server, "b")
    assert "Likely: 10 calls" in printed(
        "evaluate", "pets", "--strategy", "replay", "--judge", "b", "--dry-run"
    )
    replay(study, server, greyhound_if("greyhound"))

    found = report(study, "--run", "replay")["profiles"][1]["replay"]

    assert found["reproduced"]["count"] == 3
    assert [share["rate"] for share in found["recovered"].values()] == [0, 0.5, 0]
    page = client_of(rhea).get("/admin/diagnostics/findings/pets/profiles/?section=run:default")
    assert "a perfect repair would add to accuracy: update +50.0 points" in page.text
    for address in ("findings/pets/", f"run/{Run.objects.get().pk}/change/"):
        text = client_of(rhea).get(f"/admin/diagnostics/{address}").text
        first_table = text[text.index("<figure") : text.index("</figure>")]
        assert text.index("update +50.0 points") < text.index("<figure")
        assert "What a repair is worth in default, by run replay" in first_table
        assert "not measured" in first_table.partition(">Utilization</th>")[2]
    for figure, case in (("unanswerable", cases[2]), ("unlike-gold", cases[1])):
        listed = client_of(rhea).get(
            f"/admin/diagnostics/findings/pets/cases/?figure={figure}&in_set=default"
        )
        assert (listed.text.count("<article"), case.question in listed.text) == (1, True)


def test_an_adjudicator_may_read_a_replay_and_their_decision_is_marked(
    study, server, ann, bob, judy, client_of
):
    read, unread, blind = add_cases(study, 3)
    replay(study, server, greyhound_if("greyhound"))
    for case in (read, unread):
        label(ann, case, "1.1"), label(bob, case, "2.1")
    page = f"/studies/pets/cases/{read.public_id}/"
    both = client_of(member(study, "bea", "annotator", "adjudicator"))
    assert "Read the replay" not in client_of(ann).get(page).text
    assert client_of(ann).get(f"{page}replay/").status_code == 403
    assert both.get(f"/studies/pets/cases/{blind.public_id}/replay/").status_code == 404
    assert "Read the replay" in client_of(judy).get(page).text

    assert "Repair update" in client_of(judy).get(f"{page}replay/").text
    decide(judy, read, "2.1"), decide(judy, unread, "2.1")

    assert "Decided after seeing the verdict of run replay" in client_of(judy).get(page).text
    assert "rests on 1 decision that" in " ".join(report(study, "--run", "replay")["caveats"])
    assert Verdict.objects.count() == 3


@pytest.mark.parametrize(
    ("roles", "address"),
    [
        (("adjudicator", "annotator"), "/studies/pets/cases/{}/replay/"),
        (("adjudicator",), "/studies/pets/cases/{}/replay/"),
        (("researcher", "annotator"), "/admin/diagnostics/verdict/"),
    ],
)
def test_whoever_has_read_a_verdict_gives_no_blind_label_on_its_case(
    study, server, ann, bob, client_of, roles, address
):
    [case] = add_cases(study)
    replay(study, server, greyhound_if("greyhound"))
    label(ann, case, "1.1"), label(bob, case, "2.1")
    bea = member(study, "bea", *roles)
    assert client_of(bea).get(address.format(case.public_id)).status_code == 200
    if "annotator" not in roles:
        bea = member(study, "bea", "annotator")
    withdraw(bob, case), skip_case(access=bob, case=case)

    assert claim_next_case(access=bea) is None
    with pytest.raises(Conflict, match="You have seen"):
        label(bea, case, "2.1")


def test_a_complaint_is_replayed_without_a_reference_answer(study, server):
    kept = {"id": "m", "events": [{"operation": "add", "text": "Has a peanut allergy"}]}
    asked = {"question": "Suggest a snack.", "reference_answer": "", "response": "Try peanuts."}
    trace = {"evidence": None, "memories": [kept], "retrieved": []}
    add_cases(study, [record(**asked, needs=["peanut allergy"], avoid=["peanut"], trace=trace)])
    replay(study, server, lambda sent: "An apple." if "allergy" in sent.text else "Try peanuts.")
    assert Verdict.objects.get().outcome == "3.1"


@pytest.mark.parametrize(
    ("kept", "result", "reason"),
    [
        ("Ann adopted a greyhound", "3.1", "with the memories that were kept"),
        ("Ann adopted a dog", "undetermined", "the fault lies in extraction or update"),
    ],
)
def test_a_dump_without_history_is_replayed_from_what_it_kept(study, server, kept, result, reason):
    memories = [{"id": "m", "events": [{"operation": "add", "text": kept}]}]
    dump = {"memories": memories, "history_recorded": False, "retrieved": []}
    add_cases(study, [record(trace=TRACE | dump)])

    run = replay(study, server, greyhound_if("greyhound"))

    assert results(run) == [result]
    assert reason in run.verdicts.get().reasoning
