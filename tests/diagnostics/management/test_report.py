import json

import pytest
from django.core.management import CommandError

from annotations.core.importing.labels import PUBLISHED_LABELS
from annotations.core.labelling.assessment import Assessment, Flag
from annotations.models import Source, Study
from annotations.services.labels import save_label
from annotations.services.releases import create_release
from benchmarks.coverage import CELLS, LABEL_OF
from diagnostics.core.diagnosis import Ballot, Judgement
from diagnostics.models import Run
from tests.builders import add_cases, label, record
from tests.diagnostics.reports import give_gold, give_verdicts, plant, printed, report, said
from tests.diagnostics.runs import add_judge, evaluate
from tests.real_data import LABELS, MEM0_4O, real_file


def matches(scores):
    return {name: each["stage_match"]["matched"] for name, each in scores.items()}


def test_files_with_the_studys_counts_give_its_figures(study, tmp_path):
    traces, gold, verdicts = (tmp_path / name for name in ("t.jsonl", "g.csv", "v.json"))
    keys = [f"0_{number}" for number in range(len(CELLS))]
    traces.write_text("\n".join(record(key, trace={}).model_dump_json() for key in keys))
    rows = list(zip(keys, CELLS, strict=True))
    gold.write_text("source_key,label\n" + "".join(f"{k},{LABEL_OF[g]}\n" for k, (g, _) in rows))
    results = [
        {"conv_id_question_id": k, "label": LABEL_OF[v] if v else None} for k, (_, v) in rows
    ]
    verdicts.write_text(json.dumps(results))
    printed("import_traces", "pets", traces)
    printed("import_labels", "pets", gold, "--gold")
    printed("import_verdicts", "pets", verdicts, "--run", "vote")

    text, found = (
        printed("report", "pets", "--run", "vote", "--full"),
        report(study, "--run", "vote"),
    )

    assert "Stage Match: 81.62% (79.61–83.48; 1,257/1,540)" in " ".join(text.split())
    assert "40.4%" in next(line for line in text.splitlines() if "blamed on extraction" in line)
    assert found["gold"]["by_stage"] == {"0": 781, "1": 379, "2": 43, "3": 94, "4": 243}
    assert found["run"]["stage_match"] == pytest.approx(
        {"matched": 1257, "total": 1540, "rate": 0.8162, "low": 0.7961, "high": 0.8348}, abs=1e-4
    )
    assert found["run"]["confusion"]["3"]["1"] == 38


def test_the_published_labels_give_their_stages_and_a_measured_stage_match(study):
    printed("import_traces", "pets", real_file(MEM0_4O))
    printed("import_labels", "pets", real_file(LABELS[0]), "--gold")
    evaluate(study, name="tracer")

    found = report(study)

    assert found["gold"]["by_stage"] == {"0": 71, "1": 46, "2": 1, "3": 4, "4": 30}
    assert (found["gold"]["total"], found["gold"]["adversarial"]) == (152, 47)
    [run] = found["runs"]
    assert run["stage_match"]["low"] > run["baseline"]["stage_match"]["high"]
    text = printed("report", "pets", "--full")
    assert f"{run['stage_match']['matched']}/152" in text
    assert "Run tracer uses the tracer, which was tuned on" in text


def test_a_vote_that_the_tracer_joins_is_said_to_be_tuned_as_well(study, server):
    add_cases(study)
    Source.objects.update(format=PUBLISHED_LABELS)
    add_judge(server)
    evaluate(study, "single", "a")
    evaluate(study, "voting", "a", "tracer")
    _, caveat = report(study)["caveats"]
    assert caveat.startswith("Run voting uses the tracer")


def test_what_counts_towards_no_rate_is_counted_apart(study):
    pairs = [("1.1", "1.2"), ("unjudgeable", "1.1"), ("3.1", "unscored"), ("3.1", None)]
    plant(study, [*pairs, (None, "unscored"), ("4.1", "undetermined")])
    plant(study, [("correct", "correct")], "traps", category="adversarial")

    found = report(study, "--run", "judge")

    gold, run = found["gold"], found["run"]
    assert (gold["total"], gold["adversarial"], gold["unjudgeable"]) == (4, 1, 1)
    assert run["confusion"] == {"1": {"1": 1}, "4": {"undetermined": 1}}
    assert (run["unscored"], run["unscored_with_gold"], run["gold_without_verdict"]) == (2, 1, 1)
    text = " ".join(printed("report", "pets", "--run", "judge").split())
    assert "4 cases with gold: 2 compared with gold, 1 unscored and 1 without a verdict." in text


def test_an_empty_study_has_a_report_and_no_run(study):
    assert "run" not in report(study)
    assert "There are no cases to count." in printed("report", "pets")


def test_a_release_keeps_its_figures_when_gold_changes(study):
    cases = plant(study, [("1.1", "1.1"), ("3.1", "3.1"), (None, "4.1")])
    create_release(study=study, name="v1")
    before = report(study, "--run", "judge", "--release", "v1")

    give_gold(cases, ["2.1", None, "4.1"])

    assert report(study, "--run", "judge", "--release", "v1") == before
    assert before["run"]["confusion"] == {"1": {"1": 1}, "3": {"3": 1}}
    assert report(study, "--run", "judge")["run"]["confusion"]["2"] == {"1": 1}


def test_a_release_says_when_some_of_its_cases_were_deleted(study):
    give_gold(add_cases(study, 2, trace_set="kept"), ["1.1", "correct"])
    give_gold(add_cases(study, 3, trace_set="gone"), ["3.1", "3.1", None])
    create_release(study=study, name="v1")
    assert "deleted" not in printed("report", "pets", "--release", "v1")

    printed("delete", "pets", "--set", "gone", "--yes")

    said = "Of the release's 4 cases, the figures leave out 2 that the study has deleted since"
    assert said in printed("report", "pets", "--release", "v1")
    assert said in report(study, "--release", "v1")["caveats"][0]
    assert "deleted" not in printed("report", "pets", "--release", "v1", "--set", "kept")


def test_scores_split_by_category_judge_and_reading_aids_beside_the_experts(study, ann, bob):
    cases = add_cases(study, [record("a"), record("b", category="temporal"), record("c")])
    for case, aids in zip(cases, [(True, True), (False, False), (True, False)], strict=True):
        for annotator, had_aids in zip((ann, bob), aids, strict=True):
            save_label(
                access=annotator,
                case=case,
                assessment=Assessment(outcome="1.1"),
                aids=had_aids,
            )
    [disputed] = add_cases(study, 1)
    label(ann, disputed, "1.1")
    label(bob, disputed, "3.1")
    ballots = (Ballot("x", said("1.1")), Ballot("y", said("unscored")), Ballot("x", said("3.1")))
    give_verdicts(cases, [Judgement(said(each), ballots) for each in ("1.1", "3.1", "1.2")])

    run = report(study, "--run", "judge")["run"]

    assert matches(run["by_category"]) == {"single-hop": 2, "temporal": 0}
    assert matches(run["by_aids"]) == {"on": 1, "off": 0, "mixed": 1}
    assert matches(run["by_judge"]) == {"x": 3, "y": 0, "x (2)": 0}
    assert run["by_judge"]["y"]["unscored_with_gold"] == 3
    assert (run["experts"]["stage"]["value"], run["experts"]["stage"]["n"]) == (0.75, 4)


def test_runs_are_paired_on_the_cases_that_both_scored(study):
    cases = plant(study, [("1.1", "1.1"), ("1.1", "3.1"), ("correct", "correct"), ("1.1", "1.1")])
    give_verdicts(cases, ["4.1", "1.1", "4.1", "unscored"], "other")

    [pair] = report(study, "--run", "judge")["run_pairs"]

    overall, failures = pair["stage_match"], pair["failure_stage_match"]
    assert (pair["first"], overall["only_first"], overall["only_second"]) == ("judge", 2, 1)
    assert (overall["difference"]["value"], overall["difference"]["n"]) == (-1 / 3, 3)
    assert (failures["difference"]["value"], failures["difference"]["n"]) == (0, 2)


def test_sets_are_paired_by_question_and_gold_is_never_set_against_a_run(study):
    before = ["1.1", "1.1", "correct", "1.1", "1.1", "undetermined", "1.1"]
    plant(study, [("correct", verdict) for verdict in before], "old")
    after = ["correct", "correct", "4.1", "3.1", "1.2", "3.1", "unscored", "correct"]
    records = [record(f"x{n}", question=record(f"q{n}").question) for n in range(len(after))]
    give_verdicts(add_cases(study, records, trace_set="new"), after)

    [pair] = report(study, "--run", "judge")["set_pairs"]

    assert (pair["first"], pair["second"], pair["run"]) == ("old", "new", "judge")
    assert pair["changes"] == {"fixed": 2, "broken": 1, "moved": 1}
    assert pair["by_stage"]["1"]["difference"]["value"] == -3 / 6
    assert "may come from the run's errors" in printed("report", "pets", "--run", "judge")
    only_new = report(study, "--run", "judge", "--set", "new")
    assert (only_new["gold"]["total"], len(only_new["profiles"])) == (0, 1)


def test_a_repeated_question_is_paired_by_its_key(study):
    plant(study, [("1.1", None), ("correct", None)], "old", question="Why?")
    plant(study, [("1.1", None), ("correct", None)], "new", question="Why?")
    [pair] = report(study)["set_pairs"]
    assert (pair["accuracy"]["first"]["total"], sum(pair["changes"].values())) == (2, 0)


def test_invented_model_labelled_and_unfinished_figures_say_so(study):
    Study.objects.update(illustrative=True)
    cases = plant(study, [("1.1", "1.1"), (None, "1.1")])
    give_gold(cases[1:], ["1.1"], flags=[Flag.MODEL_LABELLED])
    Run.objects.update(state="paused")
    create_release(study=study, name="v1")

    for options in ([], ["--run", "judge"], ["--run", "judge", "--release", "v1"]):
        text = printed("report", "pets", *options)
        caveats = " ".join(report(study, *options)["caveats"])
        assert ("judge is paused" in text, caveats.count("judge is paused")) == (True, 1)
        for words in ("Illustrative", "Model-labelled gold: 1 of 2"):
            assert (text.count(words), caveats.count(words)) == (1, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--run", "nope"], "no run 'nope'. Its runs: judge."),
        (["--set", "nope"], "no set 'nope'. Its sets: default."),
        (["--release", "nope"], "no release 'nope'. Its releases: none."),
        (["--precision", "nan"], "from 0.1 to 50"),
        (["--precision", "0"], "from 0.1 to 50"),
    ],
)
def test_an_unknown_name_or_a_senseless_precision_is_refused(study, options, message):
    plant(study, [("1.1", "1.1")])
    with pytest.raises(CommandError, match=message):
        report(study, *options)
