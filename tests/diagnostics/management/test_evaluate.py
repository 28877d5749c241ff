"""The commands as users run them, with workers that really die."""

import csv
import signal
import threading
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from diagnostics.models import Judge, Run
from tests.builders import add_cases, record
from tests.diagnostics.runs import add_judge, evaluate
from tests.scripted_server import by_model, error, finds, in_turn
from tests.servers import wait_until

CASES, AT_ONCE = 12, 2
SINGLE = ("evaluate", "pets", "--strategy", "single", "--judge", "a", "--concurrency", AT_ONCE)


class Gate:
    """Holds the server's replies back, so that a process can be stopped in mid-run."""

    def __init__(self, server):
        self.server, self.passes = server, 0
        self.changed = threading.Condition()
        server.script = self.answer

    def answer(self, request):
        number = self.server.requests.index(request)
        with self.changed:
            self.changed.wait_for(lambda: number < self.passes)
        return finds("1.1")(request)

    def let_through(self, passes):
        with self.changed:
            self.passes = passes
            self.changed.notify_all()

    def hold_after(self, passes):
        self.let_through(passes)
        wait_until(lambda: len(self.server.requests) == passes + AT_ONCE)


@pytest.fixture
def gate(installation, server):
    installation.environment["MEMEVAL_JOB_LEASE_SECONDS"] = "2"
    traces = installation.home / "traces.jsonl"
    traces.write_text("\n".join(record(f"q{n}").model_dump_json() for n in range(CASES)))
    installation.run("import_traces", "pets", traces)
    installation.run("add_judge", "a", "--model", "a", "--base-url", server.url)
    gate = Gate(server)
    yield gate
    gate.let_through(10**6)


def assert_one_verdict_a_case(installation, server, *, kills):
    rows = csv.DictReader(StringIO(installation.run("export", "pets", "verdicts").stdout))
    found = [(row["source_key"], row["label"]) for row in rows if row["run"] == "single"]
    assert found == [(f"q{n}", "1.1") for n in range(CASES)]
    assert len(server.requests) == 2 * CASES + kills * AT_ONCE


def test_a_run_survives_the_death_of_the_command_and_of_the_embedded_server(
    installation, server, gate
):
    command = installation.start(*SINGLE)
    gate.hold_after(5)
    command.kill()
    embedded = installation.serve()
    gate.hold_after(12)
    embedded.kill()

    command = installation.start(*SINGLE, "--run", "single")
    gate.hold_after(19)
    command.send_signal(signal.SIGINT)
    wait_until(lambda: "Pausing" in command.log.read_text())
    gate.let_through(10**6)
    assert command.wait(60) == 3, command.log.read_text()

    assert f"{CASES} scored" in installation.run(*SINGLE, "--run", "single").stdout
    assert_one_verdict_a_case(installation, server, kills=2)


def test_a_run_survives_the_death_of_its_worker_and_an_emptied_redis(
    installation, server, gate, redis_server
):
    installation.environment["REDIS_URL"] = redis_server.url
    worker, command = installation.worker(), installation.start(*SINGLE)
    gate.hold_after(5)
    worker.kill()
    installation.worker()
    gate.hold_after(12)
    redis_server.stop()
    redis_server.start()
    gate.let_through(10**6)
    assert command.wait(60) == 0, command.log.read_text()
    assert_one_verdict_a_case(installation, server, kills=1)

    plain = installation.run("evaluate", "pets", "--strategy", "tracer")
    assert f"finished, {CASES} of {CASES} cases" in plain.stdout


def run_command(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=StringIO())
    return output.getvalue()


def test_a_dry_run_estimates_and_starts_nothing(study, server):
    add_cases(study, 3)
    run_command("add_judge", "a", "--model", "m", "--base-url", server.url, "--prices", 2, 8)
    assert Judge.objects.get().completion_price == 8
    assert "At most: 15 calls" in run_command(*SINGLE, "--dry-run")
    assert (Run.objects.count(), server.requests) == (0, [])


def test_a_known_name_cannot_resume_as_something_else(study, server):
    add_cases(study)
    add_judge(server)
    evaluate(study)
    with pytest.raises(CommandError, match="began with strategy tracer"):
        run_command(*SINGLE, "--run", "tracer")


def test_an_export_never_passes_a_failure_off_as_an_outcome(study, server):
    add_cases(study)
    server.script = by_model(a=finds("3.1"), b=in_turn(error(400)))
    add_judge(server, "a"), add_judge(server, "b")
    evaluate(study, "single", "b"), evaluate(study, "voting", "a", "b", "a")
    rows = csv.DictReader(StringIO(run_command("export", "pets", "verdicts")))
    assert [(row["run"], row["stage"], row["label"], row["votes"]) for row in rows] == [
        ("single", "", "unscored", ""),
        ("voting", "3", "3.1", "a:3.1|b:unscored|a:3.1"),
    ]


def test_import_verdicts_asks_which_set_is_meant(study, tmp_path):
    add_cases(study, trace_set="one"), add_cases(study, trace_set="two")
    (path := tmp_path / "results.json").write_text('[{"conv_id_question_id":"q2","label":null}]')
    arguments = ("import_verdicts", "pets", path, "--run", "theirs")
    with pytest.raises(CommandError, match="one, two"):
        run_command(*arguments)
    assert "1 verdicts added" in run_command(*arguments, "--set", "two")


def test_a_panel_with_a_failing_judge_is_paused_resumed_and_retried_on_workers(
    installation, server, postgres, redis_server
):
    database = postgres.url(postgres.create_database())
    installation.environment |= {"DATABASE_URL": database, "REDIS_URL": redis_server.url}
    installation.run("migrate")
    traces = installation.home / "traces.jsonl"
    traces.write_text("\n".join(record(f"q{n}").model_dump_json() for n in range(CASES)))
    installation.run("import_traces", "pets", traces)
    vote = ["evaluate", "pets", "--strategy", "voting", "--run", "vote"]
    for name in "abc":
        installation.run("add_judge", name, "--model", name, "--base-url", server.url)
        vote += ["--judge", name]
    installation.worker(), installation.worker()
    failing = in_turn(error(400))

    def ends(**scripts):
        server.script = by_model(a=finds("1.1"), **scripts)
        command = installation.start(*vote)
        return command.wait(60), command.log.read_text()

    status, said = ends(b=failing, c=in_turn(*[finds("3.1")] * 12, error(402)))
    assert (status, "Paused" in said) == (3, True)
    status, said = ends(b=failing, c=finds("3.1"))
    assert (status, f"b failed on {CASES} cases" in said) == (3, True)
    server.requests.clear()
    assert ends(b=finds("3.1"), c=failing)[0] == 0
    assert {request.model for request in server.requests} == {"b"}
    assert installation.run("export", "pets", "verdicts").stdout.count(",3.1,") == CASES
