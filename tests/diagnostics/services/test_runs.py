import pytest
from django.core.management import CommandError, call_command

from annotations.core.errors import Conflict, Refused
from annotations.models import Job
from annotations.services.jobs import run_job
from diagnostics.core.diagnosis import Diagnosis, Judgement
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.tracer import trace_fault
from diagnostics.models import Judge
from diagnostics.selectors.runs import RunProgress, estimate_run
from diagnostics.services.runs import cancel_run, pause_run, resume_run
from diagnostics.services.verdicts import record_verdicts
from tests.builders import add_cases, record
from tests.diagnostics.runs import add_judge, evaluate, results, resume, start, work
from tests.scripted_server import by_model, error, finds, in_turn

TRACED = trace_fault(record()).outcome


def test_the_tracer_gives_every_case_one_verdict(study):
    add_cases(study, 3)
    run = evaluate(study)
    assert (run.name, run.state, run.spent) == ("tracer", "finished", 0)
    assert [verdict.diagnosis for verdict in run.verdicts.all()] == [trace_fault(record())] * 3
    assert start(study).name == "tracer-2"


def test_a_run_takes_the_front_of_the_shuffle_and_no_case_that_arrives_later(study):
    cases = add_cases(study, 8, trace_set="mem0")
    add_cases(study, 8, trace_set="other")
    run = start(study, trace_set=cases[0].trace_set, limit=3)
    add_cases(study, 20, trace_set="mem0")
    front = sorted(cases, key=lambda case: case.shuffle_rank)[:3]
    assert {verdict.case for verdict in work(run).verdicts.all()} == set(front)


@pytest.mark.parametrize(("protocol", "calls"), [(Protocol.STAGED, 4), (Protocol.WHOLE_TRACE, 1)])
@pytest.mark.parametrize(
    ("strategy", "panel"), [("single", "a"), ("voting", "ab"), ("discussion", "ab")]
)
def test_every_strategy_runs_through_the_sdk(study, server, strategy, panel, protocol, calls):
    add_cases(study, 2)
    server.script = finds("3.1")
    for name in panel:
        add_judge(server, name)
    run = evaluate(study, strategy, *panel, protocol=protocol, at_once=2)
    assert results(run) == ["3.1", "3.1"]
    assert len(server.requests) == run.sent_calls == run.calls.count() == 2 * calls * len(panel)


def test_a_vote_keeps_each_judges_own_diagnosis_and_the_tracer_can_join(study, server):
    add_cases(study)
    server.script = by_model(a=finds("1.1"), b=finds(TRACED))
    add_judge(server, "a"), add_judge(server, "b")
    verdict = evaluate(study, "voting", "a", "b", "tracer").verdicts.get()
    assert (verdict.outcome, verdict.split, verdict.tie) == (TRACED, True, False)
    votes = list(verdict.votes.values_list("judge", "outcome"))
    assert votes == [("a", "1.1"), ("b", TRACED), ("tracer", TRACED)]


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (["single"], {}, "takes one judge"),
        (["tracer", "a"], {}, "takes no judge"),
        (["voting", "a"], {}, "2 to 9"),
        (["discussion", "a", "tracer"], {}, "only a vote"),
        (["single", "z"], {}, "no judge 'z'. Judges: a"),
        (["single", "a"], {"cap": 5}, "needs prices"),
        (["single", "a"], {"cap": float("nan")}, "above 0"),
        (["single", "a"], {"at_once": 0}, "Concurrency"),
        ([], {"limit": 0}, "from 1 to"),
        ([], {"name": "two\nlines"}, "one line"),
    ],
)
def test_a_run_that_cannot_work_is_refused(study, server, arguments, options, words):
    add_cases(study)
    add_judge(server)
    with pytest.raises(Refused, match=words):
        start(study, *arguments, **options)
    assert not Job.objects.exists()


def test_a_paused_run_waits_and_a_cancelled_one_is_over(study):
    add_cases(study, 2)
    run = start(study)
    pause_run(run=run)
    assert results(work(run)) == []
    assert len(results(resume(run))) == 2

    run = start(study)
    cancel_run(run=run)
    assert results(work(run)) == []
    with pytest.raises(Conflict, match="cancelled"):
        resume_run(run=run)


def test_a_resume_waits_until_the_job_before_it_has_ended(study):
    add_cases(study)
    run = start(study)
    first = run.job_id
    resume_run(run=run)
    assert results(work(run)) == []
    run_job(first)
    Job.objects.filter(pk=run.job_id).update(due_at=run.created_at)
    assert results(work(run)) == [TRACED]


def test_a_run_whose_job_failed_shows_as_paused_and_resumes(study):
    add_cases(study)
    run = start(study)
    Job.objects.update(state="failed", error="The disk is full.")
    run.refresh_from_db()
    assert (run.status, RunProgress(run).cause) == ("paused", "The disk is full.")
    assert resume(run).state == "finished"


def test_a_case_that_breaks_the_evaluator_is_unscored(study, monkeypatch):
    add_cases(study)
    monkeypatch.setattr("diagnostics.core.evaluators.tracer.trace_fault", lambda case: 1 / 0)
    assert results(evaluate(study)) == ["unscored"]


def test_a_run_never_mixes_two_versions_of_the_rules(study, monkeypatch):
    cases = add_cases(study, 2)
    finished, run = evaluate(study), start(study, name="judge")
    record_verdicts(run=run, judgements={cases[0].pk: Judgement(Diagnosis(outcome="4.1"))})
    monkeypatch.setattr("diagnostics.core.evaluators.tracer.VERSION", "next")
    assert "have changed" in work(run).cause

    assert results(resume(run)) == ["2.1", "2.1"]
    assert run.snapshot.tracer_version == "next"
    assert resume(finished).state == "finished"
    add_cases(study)
    with pytest.raises(Conflict, match="have changed"):
        resume_run(run=finished, extend=True)


def test_a_run_keeps_its_snapshot_when_the_judge_is_edited(study, server):
    add_cases(study)
    add_judge(server)
    run = start(study, "single", "a")
    Judge.objects.update(model="newer")
    work(run)
    assert [request.model for request in server.requests] == ["a"]
    with pytest.raises(Conflict, match="has changed since it answered"):
        resume_run(run=run)


def test_a_resume_takes_up_a_judge_mended_before_it_ever_answered(study, server):
    add_cases(study)
    server.script = by_model(typo=in_turn(error(404, "model_not_found")), a=finds("correct"))
    add_judge(server, model="typo")
    run = evaluate(study, "single", "a")
    Judge.objects.update(model="a")
    assert results(resume(run)) == ["correct"]
    assert run.snapshot.judges[0].model.name == "a"


def test_prices_entered_late_cover_the_calls_already_made(study, server):
    add_cases(study)
    add_judge(server)
    run = evaluate(study, "single", "a")
    assert run.spent is None
    Judge.objects.update(prompt_price=1, completion_price=2)
    assert resume(run).spent == pytest.approx((run.prompt_tokens + 2 * 50) / 1e6)


def test_the_estimate_bounds_the_most_expensive_run(study, server):
    add_cases(study, 4)
    server.script = finds("4.1")
    add_judge(server, prompt_price=2, completion_price=8)
    run = start(study, "single", "a")
    estimate = estimate_run(run)
    assert server.requests == []
    assert estimate.likely.calls == round(4 * 2.12)
    assert work(run).sent_calls == estimate.most.calls == 20
    assert run.prompt_tokens < estimate.most.prompt_tokens < 1.5 * run.prompt_tokens
    assert run.spent < estimate.most.cost


@pytest.mark.parametrize(
    ("options", "message"),
    [(["tracer", "--run"], "one line of 1 to 100"), (["single", "--judge"], "There is no judge")],
)
def test_a_name_that_is_not_text_is_refused(study, options, message):
    with pytest.raises(CommandError, match=message):
        call_command("evaluate", "pets", "--strategy", *options, "\udcff")
