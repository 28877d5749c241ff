import pytest
from django.db import connection

from diagnostics.models import Run
from tests.api import STUDY, queries, refusal, rows, send, sqlite_steps
from tests.builders import add_cases, member, record
from tests.diagnostics.runs import add_judge, evaluate, work
from tests.scripted_server import completion, opinion

RUNS = f"{STUDY}runs/"


@pytest.fixture
def api(api_of, rhea):
    return api_of(rhea)


def start(api, **asked):
    response = send(api, "POST", RUNS, {"strategy": "tracer"} | asked)
    assert response.status_code == 201, response.text
    return f"{RUNS}{response.json()['id']}/"


def finish(api, url):
    work(Run.objects.get(pk=api.get(url).json()["id"]))
    return api.get(url).json()


def test_a_run_is_started_followed_and_read(api, study):
    add_cases(study, 2, trace_set="other")
    add_cases(study, [record("lost"), record("right", response="A greyhound."), record(trace={})])
    url = start(api, name="first/try", trace_set="default")
    assert "No worker" in api.get(url).json()["progress"]["cause"]
    run = finish(api, url)
    assert (run["state"], run["trace_set"]) == ("finished", "default")
    counts = {"total": 3, "done": 3, "scored": 2, "undetermined": 1, "unscored": 0}
    assert run["progress"] == counts | {"cause": "", "failed_calls": {}}
    verdicts = rows(api, f"{url}verdicts/", page_size=2)
    assert [(each["case"]["source_key"], each["label"]) for each in verdicts] == [
        ("lost", "2.1"),
        ("right", "correct"),
        ("q1", None),
    ]
    assert rows(api, f"{url}verdicts/", standing="undetermined") == verdicts[2:]
    assert rows(api, f"{url}verdicts/", label="2.1", set="default") == verdicts[:1]
    assert refusal(api.get(f"{url}verdicts/", {"set": "nope"})) == (400, "set")
    start(api)
    assert [each["id"] for each in rows(api, RUNS, name="first/try")] == [run["id"]]


def test_a_run_is_paused_resumed_and_cancelled(api, study):
    add_cases(study)
    url = start(api)
    assert api.post(f"{url}pause/").json()["progress"]["cause"] == "rhea paused it."
    assert refusal(api.post(f"{url}pause/")) == (409,)
    resumed = send(api, "POST", f"{url}resume/", {"concurrency": 3}).json()
    assert (resumed["state"], resumed["concurrency"]) == ("running", 3)
    assert api.post(f"{url}cancel/").json()["state"] == "cancelled"
    assert refusal(send(api, "POST", f"{url}resume/")) == (409,)


def test_only_a_retry_asks_again_about_unscored_cases(api, study, server):
    add_cases(study)
    add_judge(server)
    server.script = lambda received: completion("No idea.")
    url = start(api, strategy="voting", judges=["a", "a"], concurrency=1)
    assert finish(api, url)["progress"]["unscored"] == 1
    server.script = lambda received: opinion(received.choices[0])
    send(api, "POST", f"{url}resume/")
    assert finish(api, url)["progress"]["unscored"] == 1
    send(api, "POST", f"{url}retry/")
    run = finish(api, url)
    assert (run["progress"]["scored"], run["plan"]["judges"]) == (1, ["a", "a"])
    [verdict] = rows(api, f"{url}verdicts/")
    assert [vote["label"] for vote in verdict["votes"]] == [verdict["label"]] * 2


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"name": "tracer"}, (409,)),
        ({"strategy": "single"}, (400,)),
        ({"strategy": "single", "judges": ["nobody"]}, (400,)),
        ({"trace_set": "nope"}, (400, "trace_set")),
        ({"limt": 5}, (400, "limt")),
    ],
)
def test_a_bad_request_starts_nothing(api, study, asked, expected):
    add_cases(study)
    start(api)
    assert refusal(send(api, "POST", RUNS, {"strategy": "tracer"} | asked)) == expected
    assert Run.objects.count() == 1


def test_a_researcher_who_annotates_gets_no_verdict_on_an_open_case(api, api_of, study):
    add_cases(study)
    url = f"{RUNS}{evaluate(study).pk}/verdicts/"
    both = member(study, "both", "annotator", "researcher")
    assert (len(rows(api, url)), rows(api_of(both), url)) == (1, [])


def test_the_first_page_of_verdicts_costs_the_same_in_a_larger_run(api, study):
    def url_after_adding(count):
        add_cases(study, count)
        return f"{RUNS}{evaluate(study).pk}/verdicts/"

    small, large = url_after_adding(4), url_after_adding(40)
    assert (queries(api, small), queries(api, large), queries(api, RUNS)) == (12, 12, 4)
    if connection.vendor == "sqlite":
        steps = [sqlite_steps(api, f"{url}?page_size=2") for url in (small, large)]
        assert steps[0] == pytest.approx(steps[1], rel=0.05)
