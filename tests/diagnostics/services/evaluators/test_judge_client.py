import threading
import time

import pytest
from django.core import serializers
from django.db import connection
from django.utils import timezone

from annotations.services.jobs import run_job
from diagnostics.models import Call, Judge, Run
from diagnostics.services.evaluators import judge_client
from diagnostics.services.runs import pause_run
from tests.builders import add_cases
from tests.diagnostics.runs import add_judge, evaluate, results, resume, start, work
from tests.scripted_server import HANG_UP, completion, error, finds, in_turn, opinion
from tests.servers import wait_until

CORRECT = finds("correct")


def statuses(run):
    return list(run.calls.order_by("pk").values_list("status", flat=True))


def in_background(run):
    def work_and_hang_up():
        run_job(run.job_id)
        connection.close()

    thread = threading.Thread(target=work_and_hang_up)
    thread.start()
    return thread


def test_a_call_is_stored_whole(study, server):
    (case,) = add_cases(study)
    add_judge(server, prompt_price=2, completion_price=10)
    run = evaluate(study, "single", "a")
    call, (request,) = run.calls.get(), server.requests
    assert (call.case, call.model, call.messages) == (case, "a", request.body["messages"])
    assert "Scripted correct." in call.reply
    assert (call.prompt_tokens, call.completion_tokens) == (len(request.text) // 4, 50)
    assert call.seconds > 0
    assert run.spent == call.cost == pytest.approx((2 * call.prompt_tokens + 500) / 1e6)


def test_a_vote_after_single_runs_pays_only_for_a_judges_second_sample(study, server):
    add_cases(study, 2)
    add_judge(server, "a"), add_judge(server, "b")
    evaluate(study, "single", "a"), evaluate(study, "single", "b")
    run = evaluate(study, "voting", "a", "b", "a")
    assert (run.sent_calls, run.reused_calls, len(server.requests)) == (2, 4, 6)
    assert run.calls.filter(status="reused").exclude(reply="").count() == 4


def test_a_repaired_reply_is_reused_and_an_invalid_one_is_not(study, server):
    add_cases(study)
    add_judge(server)
    server.script = in_turn("no", "still no", "no again", CORRECT)
    run = evaluate(study, "single", "a")
    assert results(run) == ["unscored"]
    assert results(resume(run, retry_unscored=True)) == ["correct"]
    assert statuses(run) == ["invalid", "invalid", "invalid", "valid"]
    assert statuses(evaluate(study, "single", "a")) == ["reused"]


@pytest.mark.parametrize(
    "failure",
    [
        completion(None, refusal="No."),
        completion(""),
        completion(opinion("correct"), "length"),
        error(400, "data_inspection_failed"),
    ],
)
def test_an_unusable_reply_leaves_its_case_unscored_and_the_run_goes_on(study, server, failure):
    add_cases(study, 2)
    add_judge(server)
    server.script = in_turn(failure, CORRECT)
    run = evaluate(study, "single", "a")
    assert (run.state, results(run)) == ("finished", ["correct", "unscored"])
    assert statuses(run) == ["failed", "valid"]


def test_passing_faults_are_retried_a_few_times(study, server):
    add_cases(study, 2)
    add_judge(server, provider="deepseek")
    server.script = in_turn(error(503), HANG_UP, completion(""), CORRECT, error(500))
    assert results(evaluate(study, "single", "a")) == ["correct", "unscored"]
    assert len(server.requests) == 8


def test_a_server_that_stays_down_pauses_the_run(study, server, monkeypatch):
    monkeypatch.setattr(judge_client, "OUTAGES_IN_A_ROW", 2)
    add_cases(study, 5)
    add_judge(server)
    server.script = in_turn(error(500))
    run = evaluate(study, "single", "a")
    assert (run.state, results(run)) == ("paused", ["unscored"])


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(study, server):
    add_cases(study)
    add_judge(server)
    server.script = in_turn(error(429, headers={"Retry-After": "0.2"}), CORRECT)
    assert results(evaluate(study, "single", "a")) == ["correct"]
    assert server.requests[1].at - server.requests[0].at >= 0.2
    assert Judge.objects.get().resting_until < timezone.now()


@pytest.mark.parametrize(
    ("provider", "failure", "calls", "cause"),
    [
        ("openai", error(401), 1, "key is missing or was rejected"),
        ("openai", error(429, type="insufficient_quota"), 1, "quota or balance is spent"),
        ("openai", error(429, headers={"Retry-After": "86400"}), 1, "86,400 seconds"),
        ("qwen", error(429, "insufficient_quota"), 10, "did not help"),
    ],
)
def test_a_wall_pauses_the_run_without_burning_cases(
    study, server, provider, failure, calls, cause
):
    add_cases(study, 3)
    add_judge(server, provider=provider)
    server.script = in_turn(opinion("wrong"), failure)
    run = evaluate(study, "single", "a")
    assert (run.state, results(run), len(server.requests)) == ("paused", [], 1 + calls)
    assert cause in run.cause

    server.script = finds("1.1")
    assert results(resume(run)) == ["1.1"] * 3
    assert statuses(run).count("valid") == 6
    assert run.cause == ""


def test_a_missing_key_pauses_the_run_and_a_key_is_never_stored(study, server, monkeypatch):
    add_cases(study, 2)
    add_judge(server, key_env="TEST_API_KEY")
    run = evaluate(study, "single", "a")
    assert "TEST_API_KEY is not set" in run.cause

    monkeypatch.setenv("TEST_API_KEY", key := "invented-key-0123456789")
    server.script = in_turn(opinion("correct", reasoning=key), error(403, message=key))
    resume(run)
    rows = [run, *Judge.objects.all(), *run.calls.all(), *run.verdicts.all()]
    stored = serializers.serialize("json", rows)
    assert key not in stored
    assert stored.count("[key]") == 4


def test_calls_in_flight_never_pass_the_spending_cap(study, server):
    add_cases(study, 12)
    add_judge(server, prompt_price=0, completion_price=20_000, reply_tokens=50)
    server.delay = 0.02
    run = evaluate(study, "single", "a", cap=5.5, at_once=8)
    assert (run.state, run.spent, len(server.requests)) == ("paused", 5, 5)
    assert "spending cap of 5.5" in run.cause

    assert (resume(run, spending_cap=20).state, run.spent) == ("finished", 12)


def test_a_judge_that_is_deleted_before_a_call_pauses_the_run(study, server, monkeypatch):
    def delete_judge(call):
        Judge.objects.all().delete()

    add_cases(study)
    add_judge(server)
    monkeypatch.setattr(judge_client, "_reuse_reply", delete_judge)
    run = evaluate(study, "single", "a")
    assert (run.state, run.cause, results(run)) == ("paused", "a: This judge was deleted.", [])


def test_slots_of_a_dead_worker_are_taken_back(study, server):
    (case,) = add_cases(study)
    judge = add_judge(server, concurrency=1)
    dead = start(study, "single", "a")
    Call.objects.create(run=dead, case=case, judge=judge, slot=0, messages=[])
    assert results(evaluate(study, "single", "a")) == ["correct"]
    assert statuses(dead) == ["lost"]


@pytest.mark.django_db(transaction=True)
def test_a_judges_limit_holds_across_workers(study, server):
    add_cases(study, 12)
    add_judge(server, concurrency=3)
    server.delay = 0.05
    server.script = lambda asked: wait_until(lambda: server.most_in_flight > 2) and CORRECT(asked)
    runs = [start(study, "single", "a", at_once=6, protocol=p) for p in ("staged", "whole-trace")]
    for thread in list(map(in_background, runs)):
        thread.join()
    assert server.most_in_flight == 3
    assert [len(results(run)) for run in runs] == [12, 12]


@pytest.mark.django_db(transaction=True)
def test_a_pause_keeps_the_replies_in_flight_and_makes_no_new_call(study, server):
    add_cases(study, 4)
    add_judge(server)
    paused = threading.Event()
    server.script = lambda request: paused.wait() and finds("1.1")(request)
    run = start(study, "single", "a", at_once=2)
    thread = in_background(run)
    wait_until(lambda: len(server.requests) == 2)
    pause_run(run=run)
    time.sleep(0.3)
    paused.set()
    thread.join()
    assert statuses(run) == ["valid", "valid"]
    assert work(run).state == Run.State.PAUSED
    assert (results(resume(run)), len(server.requests)) == (["1.1"] * 4, 8)
