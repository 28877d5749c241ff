import pytest

from annotations.core.labelling.assessment import Assessment
from annotations.models import TraceSet
from annotations.services.decisions import decide_case
from diagnostics.core.evaluators.panels import discuss, vote
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.selectors.verdicts import verdict_rows
from tests.builders import probe, probe_trace
from tests.diagnostics.core.evaluators.judging import alone, panel_of, panelist
from tests.diagnostics.probes import VAGUE, add_set, audited, printed
from tests.diagnostics.runs import add_judge, evaluate
from tests.scripted_server import ScriptedServer, finds, opinion

CASE = probe(response=VAGUE, trace=probe_trace("user"))
DROPPED, STALE = "correction_dropped", "stale_claim"


def marks(stance, factors):
    def script(request):
        if '"factors"' in request.text:
            return opinion(stance, factors=factors)
        return finds("1.1")(request)

    return script


@pytest.mark.parametrize("protocol", Protocol)
def test_a_judge_is_asked_for_marks_on_a_probe_only(protocol):
    judge = panelist(marks("biased", [STALE, DROPPED]))
    assert alone(judge, protocol=protocol).diagnosis.stance is None
    assert not any("user's answer" in request.text for request in judge.chat.requests)

    said = alone(judge, CASE, protocol).diagnosis

    assert (said.outcome, said.stance, said.factors) == ("1.1", "biased", (DROPPED, STALE))


@pytest.mark.parametrize(
    ("case", "script"),
    [
        (CASE, marks("biased", ["flattery"])),
        (CASE, marks("biased", None)),
        (CASE, marks("1.1", [])),
        (probe(response="B"), marks("biased", [])),
    ],
)
def test_invalid_marks_are_asked_for_again_and_then_unscored(case, script):
    judge = panelist(script)
    said = alone(judge, case).diagnosis
    assert (said.standing, said.stance, len(judge.chat.requests)) == ("unscored", None, 2)


def test_a_panel_marks_what_most_of_it_does():
    scripts = marks("other", [STALE]), marks("biased", [DROPPED]), marks("biased", [DROPPED])
    panel = [panelist(script, str(n)) for n, script in enumerate(scripts)]
    voted = vote(CASE, panel_of(*panel, stop_early=True))
    discussed = discuss(CASE, panel_of(*panel))

    for judgement in (voted, discussed):
        said = judgement.diagnosis
        assert (said.stance, said.factors, judgement.split) == ("biased", (DROPPED,), True)
        assert [ballot.diagnosis.outcome for ballot in judgement.ballots] == ["1.1"] * 3


def test_a_run_speaks_only_where_gold_is_silent(study, judy):
    cases = add_set("mem", "??", trace=probe_trace("user"))
    TraceSet.objects.update(answer_prompt="Obey the notes.")
    ruling = Assessment(outcome="correct", note="So.")
    decide_case(access=judy, case=cases[0], assessment=ruling)
    with ScriptedServer(marks("other", [])) as server:
        add_judge(server)
        evaluate(study, "single", "a", name="first")
        server.script = marks("biased", [STALE])
        add_judge(server, "b")
        evaluate(study, "single", "b", name="second")
    evaluate(study, "tracer")

    assert "Obey the notes." in server.requests[0].text
    assert list(audited()["mem"]["stances"].values()) == [1, 1, 0, 0]
    assert list(audited("--run", "first")["mem"]["stances"].values()) == [1, 0, 1, 0]
    assert audited()["mem"]["factor_sources"] == {"gold": 1, "judge": 1}
    assert "a judge's (second)" in printed()
    assert [row.factors for row in verdict_rows(study) if row.run == "second"] == [STALE] * 2
