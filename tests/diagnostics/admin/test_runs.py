import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from annotations.selectors.visibility import Access
from annotations.services.jobs import record_heartbeat
from annotations.services.studies import create_study
from diagnostics.models import Call, Judge, Run
from tests.builders import add_cases, label, member, record
from tests.diagnostics.runs import add_judge, evaluate, results, start, work
from tests.scripted_server import error, finds, in_turn, opinion

RUNS = "/admin/diagnostics/run/"
JUDGES = "/admin/diagnostics/judge/"


@pytest.fixture
def root(study):
    return Access(User.objects.create_superuser("root"), study)


def test_a_tracer_run_starts_at_once(study, rhea, client_of):
    add_cases(study, 2)
    form = {"study": study.pk, "strategy": "tracer", "panel_0": "tracer", "start": ""}
    page = client_of(rhea).post(f"{RUNS}add/", form, follow=True)
    assert "0 of 2 cases" in page.text
    assert "No worker is running" in page.text
    assert Run.objects.get().started_by == rhea.user


def test_a_paid_run_starts_only_on_the_estimate_that_was_shown(study, rhea, client_of, server):
    add_cases(study, 2)
    add_judge(server)
    client = client_of(rhea)
    form = {"study": study.pk, "strategy": "single", "panel_0": "a", "limit": 1, "start": ""}
    page = client.post(f"{RUNS}add/", form).text
    form["estimated"] = re.search(r'name="estimated" value="(\w+)"', page)[1]
    assert "Estimate for 1 case" in page
    assert "Estimate for 2 cases" in client.post(f"{RUNS}add/", form | {"limit": ""}).text
    assert not Run.objects.exists()
    assert client.post(f"{RUNS}add/", form).url == Run.objects.get().get_absolute_url()


def test_a_run_is_paused_resumed_retried_and_cancelled(study, rhea, client_of, server):
    add_cases(study, 2)
    add_judge(server, prompt_price=1, completion_price=1)
    server.script = in_turn(error(400), finds("correct"))
    run, client = start(study, "single", "a"), client_of(rhea)

    def steer(action, **fields):
        page = client.post(f"{RUNS}{run.pk}/steer/", {"action": action, **fields}, follow=True)
        run.refresh_from_db()
        work(run)
        return page.text

    assert "rhea paused it" in steer("pause")
    assert "Spending cap: Enter a number" in steer("resume", spending_cap="lots")
    steer("resume", spending_cap="3", concurrency="1")
    assert (results(run), run.spending_cap) == (["correct", "unscored"], 3)
    assert "Estimate for 1 case" in steer("retry")
    assert "Estimate for 1 case" in steer("retry", estimated="2")
    assert results(run) == ["correct", "unscored"]
    steer("retry", estimated="1")
    assert results(run) == ["correct", "correct"]
    assert "already finished" in steer("cancel")


def test_a_card_names_the_silent_provider_and_the_judge_without_prices(
    study, rhea, client_of, server, monkeypatch
):
    record_heartbeat(worker="test")
    (case,) = add_cases(study)
    add_judge(server, "a", prompt_price=1, completion_price=1)
    add_judge(server, "b")
    run, client = start(study, "voting", "a", "b"), client_of(rhea)
    call = Call.objects.create(run=run, case=case, judge_name="a", slot=0, messages=[])
    page = client.get(run.get_absolute_url()).text
    assert "no prices set for b" in page
    assert "unanswered" not in page
    Call.objects.update(created_at=call.created_at - timedelta(seconds=30))
    assert "a has left 1 call unanswered for over 20 s" in client.get(run.get_absolute_url()).text


def test_a_judge_that_is_asked_twice_fails_on_each_case_once(study, rhea, client_of, server):
    add_cases(study, 2)
    add_judge(server)
    server.script = error(400)
    run = work(start(study, "voting", "a", "a"))
    assert "a failed on 2 cases." in client_of(rhea).get(run.get_absolute_url()).text


def test_answers_from_a_smaller_run_are_explained_before_and_after(study, rhea, client_of):
    add_cases(study, 3)
    few = work(start(study, limit=1))
    client = client_of(rhea)
    form = {"study": study.pk, "strategy": "tracer", "answers_from": few.pk, "start": ""}
    said = (
        "Right or wrong is missing for 2 of 3 cases, which stay unscored, because run tracer "
        "does not cover 2. It was limited to 1 case."
    )
    page = client.post(f"{RUNS}add/", form).text
    assert said in page
    form["estimated"] = re.search(r'name="estimated" value="(\w+)"', page)[1]
    assert said in client.post(f"{RUNS}add/", form, follow=True).text


def test_progress_is_polled_until_the_run_changes_state(study, rhea, client_of):
    add_cases(study)
    run, client = start(study), client_of(rhea)
    url = f"{RUNS}{run.pk}/progress/?shown=running"
    assert "0 of 1 case" in client.get(url).text
    assert ">0 of 1<" in client.get(RUNS).text
    work(run)
    assert client.get(url).headers["HX-Refresh"] == "true"
    assert ">1 of 1<" in client.get(RUNS).text


def test_calls_are_read_beside_the_trace_as_text(study, rhea, client_of, server):
    add_cases(study, [record(response="<b>A dog</b>")])
    add_judge(server)
    server.script = in_turn(opinion("2.3", reasoning="<i>Lost</i>", citations=["m1.2"]))
    run = evaluate(study, "single", "a", protocol="whole-trace")
    page = client_of(rhea).get(run.verdicts.get().get_absolute_url()).text
    assert '<div id="m1.2" class="run-cited">' in page
    assert "&lt;update_chains&gt;" in page
    assert "&lt;i&gt;Lost" in page
    assert "<b>A dog" not in page


def test_another_studys_researcher_and_annotators_reach_nothing(study, ann, client_of, server):
    add_cases(study)
    add_judge(server)
    run = evaluate(study, "single", "a", name="confidential")
    pages = [
        run.get_absolute_url(),
        f"{RUNS}{run.pk}/progress/",
        run.verdicts.get().get_absolute_url(),
        f"/admin/diagnostics/call/{run.calls.get().pk}/change/",
    ]
    lists = [f"/admin/diagnostics/{name}/" for name in ("run", "verdict", "call")]
    outsider = client_of(member(create_study(slug="other"), "olga", "researcher"))
    assert [outsider.get(url).status_code for url in pages] == [404] * 4
    assert not any("confidential" in outsider.get(url).text for url in lists)
    assert outsider.post(f"{RUNS}{run.pk}/steer/", {"action": "cancel"}).status_code == 404
    outsider.post(f"{RUNS}add/", {"study": study.pk, "strategy": "tracer", "start": ""})
    assert Run.objects.count() == 1
    assert {client_of(ann).get(url).status_code for url in pages + lists} == {302}


def test_a_researcher_who_could_still_label_a_case_sees_no_verdict_on_it(
    study, ann, bob, client_of
):
    settled, still_open = add_cases(study, 2)
    label(ann, settled, "2.3"), label(bob, settled, "2.3")
    verdicts = evaluate(study).verdicts
    client = client_of(member(study, "both", "researcher", "annotator"))
    assert client.get(verdicts.get(case=settled).get_absolute_url()).status_code == 200
    assert client.get(verdicts.get(case=still_open).get_absolute_url()).status_code == 404
    listed = client.get("/admin/diagnostics/verdict/").text
    assert (settled.question in listed, still_open.question in listed) == (True, False)


def test_only_a_site_administrator_edits_or_tests_a_judge(rhea, root, client_of, server):
    form = {"name": "a", "provider": "vllm", "model": "m", "timeout_seconds": 5}
    form["base_url"] = server.url
    assert client_of(rhea).post(f"{JUDGES}add/", form).status_code == 403
    client_of(root).post(f"{JUDGES}add/", form)
    judge = Judge.objects.get()
    assert (judge.context_tokens, judge.key_env) == (32_000, "")
    assert client_of(rhea).get(f"{JUDGES}{judge.pk}/change/").status_code == 200
    for page in ("change", "test", "delete"):
        assert client_of(rhea).post(f"{JUDGES}{judge.pk}/{page}/", form).status_code == 403
    assert server.requests == []

    server.script = in_turn(finds("correct"), error(401))
    for words in ("gave a valid reply", "was rejected"):
        assert words in client_of(root).post(f"{JUDGES}{judge.pk}/test/", follow=True).text


def test_the_cases_that_a_judge_flags_are_listed(study, rhea, client_of, server):
    add_cases(study, 3)
    add_judge(server)
    server.script = in_turn(opinion("correct", flaw="reference"), opinion("correct", flaw="none"))
    run, client = evaluate(study, "single", "a"), client_of(rhea)
    link = re.search(r'href="([^"]*flaw[^"]*)">1<', client.get(run.get_absolute_url()).text)[1]
    page = client.get(link.replace("&amp;", "&"))
    assert [verdict.flaw for verdict in page.context["cl"].result_list] == ["reference"]
    assert "Faulty reference?" in page.text
