import json

import pytest
from django.core.management import CommandError

from annotations.core.errors import BadFile, Conflict
from annotations.core.importing.files import UserFile
from diagnostics.models import Run
from diagnostics.services.verdict_import import import_verdicts
from tests.builders import add_cases, record
from tests.diagnostics.reports import printed
from tests.diagnostics.runs import evaluate, results


@pytest.fixture
def bring(study, tmp_path):
    cases = add_cases(study, [record(f"0_{n}", question=f"Pet {n // 2}?") for n in range(4)])

    def bring(*rows, name="theirs", **options):
        path = tmp_path / "results.json"
        path.write_text(json.dumps(rows))
        files = [UserFile.at(path, name="results.json")]
        return import_verdicts(
            study="pets", trace_set=cases[0].trace_set.name, name=name, files=files, **options
        )

    return bring


def row(label, key="0_0", **fields):
    question = {"qa_question": f"Pet {int(key[-1]) // 2}?", "qa_response": "A dog."}
    return {"conv_id_question_id": key, **question, "label": label, "reason": "Why.", **fields}


def votes(*said, **details):
    ballots = [{"used_model": f"m{n}", "label": s[0], "reason": s[1]} for n, s in enumerate(said)]
    return {"voting_details": {"individual_results": ballots, **details}}


def debate(label, *rounds):
    history = [
        {
            "opinions": [
                {"model": f"m{n}", "passed": False, "label": said, "reason": reason}
                for n, (said, reason) in enumerate(opinions)
            ]
        }
        for opinions in rounds
    ]
    stage = {"final_passed": False, "final_label": label, "discussion_history": history}
    return {"stage_results": {"4_reasoning": stage}}


LOST, KEPT = ("4.2", "分析失败: x"), ("4.2", "讨论失败，保持原意见: x")


@pytest.mark.parametrize(
    ("given", "result"),
    [
        (row(None), "correct"),
        (row("3.1"), "3.1"),
        (row(None, status="error"), "unscored"),
        (row(None, reason="API call failed: x"), "unscored"),
        (row(None, reason="阶段2错误: x"), "unscored"),
        (row("4.2", reason="阶段4错误: x"), "unscored"),
        (row(None, answer_correct=False), "undetermined"),
        (
            row(None, **votes((None, "API调用失败: x"), (None, "阶段1错误:"), ("1.1", ""))),
            "unscored",
        ),
        (row("4.2", **votes(("1.1", ""), ("4.2", "阶段4错误: x"), ("4.2", ""))), "1.1"),
        (row("4.2", **votes(("4.2", ""), (None, "Stage 1 error:"), valid_votes=1)), "4.2"),
        (row("4.2", **debate("4.2", [LOST, LOST, ("4.1", "")])), "unscored"),
        (row("4.2", **debate("4.2", [LOST, LOST, ("4.1", "")], [KEPT] * 3)), "unscored"),
        (row("4.2", **debate("4.2", [("4.2", ""), ("4.2", ""), LOST], [KEPT] * 3)), "4.2"),
    ],
)
def test_a_failure_in_disguise_is_never_an_outcome(bring, given, result):
    bring(given)
    assert results(Run.objects.get()) == [result]


def test_each_judges_vote_is_kept(bring):
    bring(row("3.1", **votes(("3.1", "A."), (None, "B."), ("3.1", "C."))))
    run = Run.objects.get()
    verdict = run.verdicts.get()
    assert (run.strategy, run.imported, verdict.split) == ("voting", True, True)
    kept = list(verdict.votes.values_list("judge", "outcome"))
    assert kept == [("m0", "3.1"), ("m1", "correct"), ("m2", "3.1")]


def test_a_repeated_question_is_found_by_position_when_conversations_are_renumbered(bring):
    bring(row("1.1", "7_2"), row("3.1", "7_3"))
    run = Run.objects.get()
    found = dict(run.verdicts.values_list("case__source_key", "outcome"))
    assert found == {"0_2": "1.1", "0_3": "3.1"}


def test_importing_again_adds_what_is_new_and_replaces_nothing(bring):
    bring(row("1.1"))
    report = bring(row("1.1"), row(None, "0_1"))
    assert (report.added, report.unchanged, Run.objects.get().case_count) == (1, 1, 2)
    with pytest.raises(BadFile, match="another verdict"):
        bring(row("1.1", "0_2"), row("2.2"))
    assert results(Run.objects.get()) == ["1.1", "correct"]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (row("5.1", "0_1"), "field label: '5.1' is not"),
        ({"conv_id_question_id": "0_1"}, "field label: it is missing"),
        (row("1.1", "0_1", qa_response="A cat."), "another system"),
        (row("1.1", "0_9"), "no such question"),
        (row("3.1"), "different result in results.json, record 1"),
    ],
)
def test_a_bad_row_refuses_the_file_unless_it_is_skipped(bring, bad, words):
    with pytest.raises(BadFile, match=f"results.json: record 2.*{words}"):
        bring(row("1.1"), bad)
    assert not Run.objects.exists()
    report = bring(row("1.1"), bad, skip_invalid=True)
    assert (report.added, report.skipped) == (1, 1)


def test_a_run_made_here_takes_no_imports(study, bring):
    evaluate(study)
    with pytest.raises(Conflict):
        bring(row("1.1"), name="tracer")


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_our_own_export_is_refused_as_such(study, bring, tmp_path, suffix):
    bring(row("1.1"))
    path = tmp_path / f"v.{suffix}"
    printed("export", "pets", "verdicts", "--format", suffix, "-o", path)
    with pytest.raises(CommandError, match=f"v.{suffix}: .* verdicts from `export`, and cannot"):
        printed("import_verdicts", "pets", path, "--run", "again", "--skip-invalid")


def test_a_verdict_that_contradicts_the_run_can_be_skipped(bring):
    bring(row("1.1"))
    report = bring(row("2.2"), row("3.1", "0_1"), skip_invalid=True)
    assert (report.added, report.skipped) == (1, 1)
    assert results(Run.objects.get()) == ["1.1", "3.1"]


def test_a_question_is_found_whatever_its_spacing_and_letter_case(bring):
    bring(row("1.1", "7_3", qa_question="pet  1? "))
    assert Run.objects.get().verdicts.get().case.source_key == "0_3"
