"""A run that lacks opinions never looks clean."""

import csv
from contextlib import nullcontext
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from annotations.selectors.visibility import Access
from annotations.services.jobs import run_job
from diagnostics.core.llm.prices import money
from diagnostics.models import Run
from tests.builders import add_cases, record
from tests.diagnostics.reports import give_gold, printed, report
from tests.diagnostics.runs import add_judge, evaluate, results, resume, start, work
from tests.scripted_server import by_model, completion, error, finds, in_turn, opinion

REJECTS = in_turn(error(400, message="Unknown field."))
VOTE = ("evaluate", "pets", "--strategy", "voting", "--run", "vote", "--concurrency", 1)


@pytest.fixture(autouse=True)
def worker_in_this_thread(monkeypatch):
    def worker():
        work(Run.objects.first())
        return nullcontext()

    monkeypatch.setattr("diagnostics.management.commands.evaluate.local_worker", worker)


def test_a_failing_voter_is_named_everywhere_and_asked_again_alone(study, server, rhea, client_of):
    give_gold(add_cases(study, 8), ["3.1"] * 8)
    panel = [word for name in "abc" for word in ("--judge", add_judge(server, name))]
    server.script = by_model(a=finds("1.1"), b=REJECTS, c=finds("3.1"))

    with pytest.raises(CommandError, match="Unknown field") as ended:
        printed(*VOTE, *panel)

    run, client, said = Run.objects.get(), client_of(rhea), "b failed on 8 cases"
    assert (ended.value.returncode, results(run)) == (3, ["1.1"] * 8)
    assert said in " ".join(report(study)["caveats"])
    assert "Finished with failures" in client.get(run.get_absolute_url()).text
    pages = (
        "evaluator/",
        "evaluator/confusion.svg?section=evaluator",
        "runs/runs.csv?section=runs",
        "report.html",
    )
    for page in pages:
        assert said in client.get(f"/admin/diagnostics/findings/pets/{page}").text

    server.script, server.requests = finds("3.1"), []
    printed(*VOTE)
    assert {request.model for request in server.requests} == {"b"}
    assert results(run) == ["3.1"] * 8
    assert [each for each in report(study)["caveats"] if "dialogue" not in each] == []


def test_a_discussion_counts_the_calls_of_its_later_rounds(study, server):
    add_cases(study)
    first_round = by_model(a=finds("1.1"), b=finds("3.1"))
    server.script = lambda asked: (
        REJECTS(asked) if "<opinions>" in asked.text else first_round(asked)
    )
    run = evaluate(
        study, "discussion", add_judge(server).name, add_judge(server, "b").name, rounds=2
    )
    assert run.verdicts.get().failures == {"a": 1, "b": 1}


def test_a_repaired_reply_is_no_failure(study, server):
    add_cases(study)
    server.script = in_turn("no JSON", opinion("correct"))
    assert evaluate(study, "single", add_judge(server).name).verdicts.get().failures is None


def test_a_few_equal_rejections_pause_the_run_with_their_cause(study, server):
    add_cases(study, 30)
    server.script = REJECTS
    run = evaluate(study, "single", add_judge(server).name)
    assert (run.state, len(server.requests)) == ("paused", 5)
    assert "Unknown field" in run.cause
    server.script = finds("1.1")
    assert results(resume(run, retry_unscored=True)) == ["1.1"] * 30


def test_cases_that_need_no_call_do_not_hide_the_rejections(study, server):
    add_cases(study, [record(f"q{n}", response="Greyhound" if n % 2 else "Dog") for n in range(40)])
    server.script = REJECTS
    run = evaluate(study, "replay", add_judge(server).name)
    assert (run.state, len(server.requests)) == ("paused", 5)
    assert "The range allows for either outcome of 5 unscored cases" in " ".join(
        printed("report", "pets", "--run", run.name, "--full").split()
    )
    exported = csv.DictReader(StringIO(printed("export", "pets", "verdicts")))
    assert [row["failed_calls"] for row in exported].count("a") == 5


def test_replies_that_can_never_be_read_pause_the_run(study, server):
    add_cases(study, 40)
    server.script = lambda request: completion("Certainly!")
    run = evaluate(study, "single", add_judge(server).name)
    assert (run.state, run.verdicts.count()) == ("paused", 25)


@pytest.mark.parametrize(("limit", "extended"), [((), 8), (("--limit", 2), 4)])
def test_a_repeated_run_offers_the_set_that_came_later(study, rhea, client_of, limit, extended):
    command = ("evaluate", "pets", "--strategy", "tracer", "--run", "rules", *limit)
    add_cases(study, [record(f"q{n}") for n in range(4)])
    printed(*command)
    add_cases(study, [record(f"q{n}") for n in range(4)], trace_set="later")

    call_command(*map(str, command), stdout=StringIO(), stderr=(warned := StringIO()))

    assert f"{extended // 2} cases imported since" in warned.getvalue()
    assert "Extend to" in client_of(rhea).get(Run.objects.get().get_absolute_url()).text
    assert f"{extended} of {extended} cases" in printed(*command, "--extend")


def test_a_running_page_claims_no_scores_and_reloads_when_signed_out(study, rhea, client_of):
    give_gold(add_cases(study), ["1.1"])
    run, client = start(study), client_of(rhea)
    assert "has been scored" not in client.get(run.get_absolute_url()).text
    client.logout()
    polled = client.get(
        f"/admin/diagnostics/run/{run.pk}/progress/", headers={"HX-Request": "true"}
    )
    assert (polled["HX-Refresh"], polled.text) == ("true", "")


def test_a_cap_says_what_the_next_call_needs(study, server):
    add_cases(study)
    add_judge(server, prompt_price=0, completion_price=10)
    cause = work(start(study, "single", "a", cap=0.05)).cause
    assert "could cost up to 0.08, and 0.05 is left" in cause
    assert list(map(money, (0, 0.125, 5, 0.00042))) == ["0.00", "0.125", "5.00", "0.00042"]


def test_the_judges_pages_say_what_a_deletion_stops_and_who_may_add(study, server, rhea, client_of):
    add_cases(study)
    judge = add_judge(server)
    start(study, "single", "a", name="needy")
    root = client_of(Access(User.objects.create_superuser("root"), study))
    assert "needy (Pets)" in root.get(f"/admin/diagnostics/judge/{judge.pk}/delete/").text
    assert "Ask a site administrator" in client_of(rhea).get("/admin/diagnostics/judge/").text


def test_a_refused_parameter_is_dropped_once_and_recorded(study, server):
    add_cases(study, 3)
    refusal = error(400, "unsupported_value", message="'temperature' does not support 0.")
    server.script = lambda asked: refusal if "temperature" in asked.body else opinion("correct")
    run = evaluate(study, "single", add_judge(server).name)
    assert (results(run), len(server.requests)) == (["correct"] * 3, 4)
    assert "the server of a refused temperature" in " ".join(report(study)["caveats"])


def test_a_wide_run_is_shared_among_jobs_within_one_cap(study, server, settings, monkeypatch):
    settings.REDIS_URL = "redis://127.0.0.1:1/0"
    monkeypatch.setattr("diagnostics.services.runs.CALLS_A_JOB", 1)
    add_cases(study, 9)
    add_judge(server, prompt_price=0, completion_price=1000, reply_tokens=100)
    run = start(study, "single", "a", at_once=3, cap=0.31)

    for job in run.helpers:
        run_job(job)

    run.refresh_from_db()
    assert (run.state, run.sent_calls) == ("paused", 5)
    run_job(run.job_id)
    assert resume(run, spending_cap=None).state == "running"
    for job in run.helpers:
        run_job(job)
    run.refresh_from_db()
    assert (run.state, run.sent_calls, results(run)) == ("finished", 9, ["correct"] * 9)
