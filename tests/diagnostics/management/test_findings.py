"""Figures that once misled, on the published data and on random studies."""

import json
import random

import pytest

from annotations.core.labelling.assessment import Flag
from diagnostics.core.evaluators import tracer
from diagnostics.core.report.rows import LABELS
from diagnostics.models import StoredFate
from tests import real_data
from tests.builders import add_cases, label, record
from tests.diagnostics.reports import give_gold, give_verdicts, plant, printed, report, shuffled
from tests.diagnostics.runs import evaluate
from tests.real_data import real_file

ONLY_RETRIEVAL = {"retrieved": [{"text": "Ann likes tea", "rank": 1}]}


def words(*arguments):
    return " ".join(printed("report", "pets", "--full", *arguments).split())


def test_labels_without_traces_move_no_stage_figure_of_the_published_data(study):
    printed("import_traces", "pets", real_file(real_data.MEM0_4O))
    printed("import_labels", "pets", real_file(real_data.LABELS[1]), "--gold", "--create-cases")
    printed("import_labels", "pets", real_file(real_data.LABELS[0]), "--gold")
    evaluate(study)

    found, traced = (report(study, "--run", "tracer", *only) for only in ([], ["--only", "traced"]))

    assert found["run"]["stage_match"] == traced["run"]["stage_match"]
    assert found["run"]["stage_match"]["total"] == 152
    assert found["run"]["untraced"] == found["run"]["correctness_match"]["total"] - 152 > 300
    assert found["profiles"][1]["by_stage"] == traced["profiles"][1]["by_stage"]
    by_gold = found["profiles"][0]["survival"]["by_gold"]
    assert by_gold["0"]["stored"]["rate"] > 0.8 > 0.4 > by_gold["1"]["stored"]["rate"]


def test_a_file_that_records_only_retrieval_gets_no_share_and_no_remedy(study):
    printed("import_traces", "pets", real_file("results/zep-in-mem0-harness.json"))
    evaluate(study)

    [profile] = report(study, "--run", "tracer")["profiles"]

    assert [profile["by_stage"][stage]["rate"] is None for stage in "1234"] == [
        True,
        True,
        False,
        False,
    ]
    assert profile["survival"]["stored"]["rate"] is None
    text = words()
    assert "Lost in extraction: not recorded" in text
    assert "never reached the model" in text
    assert "Record what the memory system writes" in text
    assert "Change the answering step" not in text
    assert "undefined" not in text


@pytest.mark.parametrize("seed", range(8))
def test_counts_add_up_and_untraced_cases_move_no_stage_figure(study, seed):
    chance = random.Random(seed)

    def add(prefix, count, traces):
        for name in ("a", "b"):
            records = [
                record(
                    f"{prefix}{n}",
                    category=chance.choice(["temporal"] * 4 + ["adversarial"]),
                    **chance.choice(traces),
                )
                for n in range(count)
            ]
            cases = add_cases(study, records, trace_set=name)
            give_gold(
                cases, [chance.choice([*LABELS[:6], None, None, "unjudgeable"]) for _ in cases]
            )
            choices = [*LABELS[:6], None, "unscored", "undetermined"]
            yield cases, [chance.choice(choices) for _ in cases]

    def stage_figures(found):
        profiles = [
            (p["by_stage"], p["by_label"], p["funnel"]) for p in found["profiles"] if p["run"]
        ]
        pairs = [pair["by_stage"] for pair in found["set_pairs"] if pair["run"]]
        return (
            profiles,
            pairs,
            [found["run"][k] for k in ("stage_match", "label_match", "confusion")],
        )

    add_cases(study, [record("first")], trace_set="a")
    run, before = evaluate(study), None
    for prefix, traces in (("t", [{}, {"trace": ONLY_RETRIEVAL}]), ("u", [{"trace": {}}])):
        for cases, verdicts in add(prefix, 25, traces):
            give_verdicts(cases, verdicts, run=run)
        found = report(study, "--run", "tracer")
        gold, scores = found["gold"], found["run"]
        apart = ("total", "cases_without_gold", "adversarial", "unjudgeable")
        assert sum(gold[key] for key in apart) == gold["cases"] == study.cases.count()
        gaps = scores["untraced"] + scores["unscored_with_gold"] + scores["gold_without_verdict"]
        assert scores["stage_match"]["total"] + gaps == gold["total"]
        for profile in found["profiles"]:
            counted = sum(share["count"] for share in profile["by_stage"].values())
            whole = counted + profile["untraced"] + sum(profile["left_out"].values())
            assert whole == study.cases.filter(trace_set__name=profile["trace_set"]).count()
        assert (before or stage_figures(found)) == stage_figures(found)
        before = stage_figures(found)


def test_survival_does_not_depend_on_the_response(study):
    kept = {"id": "a", "events": [{"operation": "add", "text": "Ann adopted a greyhound"}]}
    hits = [{"text": "Ann likes tea", "rank": 1}, {"text": "Ann adopted a greyhound", "rank": 2}]
    intact = record().trace.model_dump() | {"memories": [kept], "retrieved": hits}
    inferred = record(
        "why", question="Would Ann like a kennel?", reference_answer="Likely, for training"
    )
    add_cases(
        study, [record("lucky", response="A greyhound."), record("intact", trace=intact), inferred]
    )
    evaluate(study)

    survival = report(study, "--run", "tracer")["profiles"][0]["survival"]

    assert [survival[step]["rate"] for step in ("stored", "kept", "retrieved")] == [1, 0.5, 0.5]
    assert [share["count"] for share in survival["recall_at"].values()] == [0, 1, 1, 1]
    assert (survival["followed"], survival["left_out"]) == (2, 1)


def test_survival_that_an_earlier_tracer_stored_is_worked_out_again(study, monkeypatch):
    def stored():
        return report(study, "--run", "tracer")["profiles"][0]["survival"]["stored"]["rate"]

    add_cases(study, [record()])
    with monkeypatch.context() as earlier:
        earlier.setattr(tracer, "VERSION", "2")
        evaluate(study)
        StoredFate.objects.update(stored=False)
        assert stored() == 0
    assert stored() == 1


def test_each_filter_keeps_its_own_cases(study):
    records = [
        record("q0", dialogue_id="d1"),
        record("q1", category="temporal"),
        record("q2", trace={}),
    ]
    cases = add_cases(study, records, trace_set="a")
    give_gold(cases[:1], ["1.1"], flags=[Flag.DOUBTFUL_REFERENCE])
    add_cases(study, [record("q1")], trace_set="b")
    filters = {
        "--only traced": 3,
        "--only shared": 2,
        "--only undoubted": 3,
        "--category temporal": 1,
        "--dialogue d1": 1,
        "--only traced --only undoubted": 2,
    }
    assert {flags: report(study, *flags.split())["gold"]["cases"] for flags in filters} == filters


def test_sets_are_compared_with_a_baseline_on_the_best_evidence_that_both_have(study):
    plant(study, [("1.1", "1.1")] * 40, "old")
    plant(study, [("correct", "correct")] * 30 + [("3.1", "3.1")] * 10, "new")
    plant(study, [(None, "4.1")] * 40, "unlabelled")

    found = report(study, "--run", "judge")

    assert [c["evidence"] for c in found["comparisons"]] == ["gold", "run"]
    assert found["comparisons"][0]["accuracy"]["low"] > 0.5
    assert [c["evidence"] for c in report(study)["comparisons"]] == ["gold"]
    assert {p["first"] for p in report(study, "--baseline", "new")["set_pairs"]} == {"new"}
    assert "Most is lost in extraction for old; in retrieval for new" in words("--run", "judge")


def test_sets_with_random_samples_are_compared_by_their_corrected_shares(study):
    for name, outcome in (("old", "1.1"), ("new", "correct")):
        cases = shuffled(add_cases(study, 100, trace_set=name))
        give_gold(cases[:40], [outcome, outcome, outcome, "3.1"] * 10)
        give_verdicts(cases, [outcome, outcome, outcome, "3.1"] * 25)
    [found] = report(study, "--run", "judge")["comparisons"]
    assert found["evidence"] == "corrected"
    assert 0.5 < found["accuracy"]["low"] < found["accuracy"]["value"] == pytest.approx(0.75)


def test_a_limit_over_several_sets_picks_the_same_questions_in_each(study):
    for name, count in (("a", 40), ("b", 40), ("c", 20)):
        add_cases(study, [record(f"q{n}") for n in range(count)], trace_set=name)
    evaluate(study, limit=30)
    pairs = report(study, "--run", "tracer")["set_pairs"]
    assert [pair["accuracy"]["first"]["total"] for pair in pairs] == [10, 10, 10]


def test_the_report_opens_with_the_answer_and_ends_with_the_methods(study, ann, tmp_path):
    label(ann, add_cases(study, 3)[0], "2.1")
    assert "memeval evaluate pets --strategy tracer" in words()
    evaluate(study)

    text = words("--html", tmp_path / "report.html")

    assert "default answers 0.0% (0.0–56.1; 0/3) of the questions correctly" in text[:400]
    assert "1 annotator gave 1 label in the workbench, blind" in text
    assert "tracer version 3" in (tmp_path / "report.html").read_text("utf-8")


def test_a_set_with_very_long_responses_is_flagged(study):
    add_cases(study, [record(response="It was a dog of some kind. " * 30)])
    assert "far longer than the references" in " ".join(report(study)["caveats"])


def test_a_wrong_citation_is_no_doubt_of_the_reference(study):
    printed("import_traces", "pets", real_file(real_data.MEM0_4O))
    printed("import_dialogues", "pets", real_file("locomo/errors.json"))
    rows = json.loads(real_file("locomo/errors.json").read_bytes())
    kinds = [row["error_type"] for row in rows if row["question_id"].startswith("locomo_0_")]
    doubted = len(kinds) - kinds.count("WRONG_CITATION")
    assert report(study, "--only", "undoubted")["gold"]["cases"] == 199 - doubted > 199 - len(kinds)


def test_a_dialogue_is_found_in_a_set_that_names_it_otherwise(study):
    add_cases(study, [record("q0", dialogue_id="Ann and Bo"), record("q1")], trace_set="a")
    add_cases(study, [record("q0", dialogue_id="conv-1")], trace_set="b")
    assert report(study, "--dialogue", "conv-1")["gold"]["cases"] == 2


def test_the_summary_and_the_methods_say_what_the_run_left_out(study):
    add_cases(study, [record(f"q{n}") for n in range(4)], trace_set="a")
    add_cases(study, [record("bare", trace={})], trace_set="b")
    evaluate(study, trace_set=study.trace_sets.get(name="a"))
    text = words()
    assert "No gold and no verdict of run tracer covers b." in text
    assert "The workbench had no traces of b." in text
    assert "It scored 4 of the 5 cases that count." in text


def asked_in(name, dialogues):
    """Four questions for each dialogue, which only its case's id names."""
    return [
        record(f"{name}{dialogue}_q{n}", question=f"What is fact {n} of talk {dialogue}?")
        for dialogue in range(dialogues)
        for n in range(4)
    ]


def test_a_dialogue_that_only_ids_name_can_be_chosen(study):
    same_words = [record(f"talk{dialogue}_q0", question="Who am I?") for dialogue in range(3)]
    add_cases(study, same_words)
    assert report(study, "--dialogue", "talk1")["gold"]["cases"] == 1


def test_a_dialogue_with_another_name_in_another_set_counts_once(study):
    """Three dialogues are too few, so the interval is Wilson's for 16 of 24."""
    for name in ("a", "b"):
        cases = add_cases(study, asked_in(name, 3), trace_set=name)
        give_gold(cases, ["1.1"] * 12)
        give_verdicts(cases, ["1.1"] * 8 + ["3.1"] * 4)

    found = report(study, "--run", "judge")

    assert round(found["run"]["stage_match"]["low"], 3) == 0.467
    assert [*found["profiles"][-1]["accuracy_by_dialogue"]] == ["a0", "a1", "a2"]


def test_stage_figures_say_when_few_dialogues_have_traces(study):
    records = asked_in("talk", 5)
    records[4:] = [record(each.id, question=each.question, trace={}) for each in records[4:]]
    give_gold(add_cases(study, records), ["1.1"] * 20)
    assert "Intervals that need a trace hold for these dialogues only" in words()


def test_the_full_report_fits_a_terminal_and_says_general_notes_once(study):
    for name in ("first", "second", "third"):
        cases = add_cases(study, asked_in("talk", 2), trace_set=name)
        give_gold(cases[:4], ["1.1", "2.3", "3.1", "correct"])
    evaluate(study)

    text = printed("report", "pets", "--full", "--run", "tracer")

    assert max(map(len, text.splitlines())) <= 100
    notes = "Word matching rejects paraphrases", "the run's errors"
    assert [" ".join(text.split()).count(note) for note in notes] == [1, 1]


def test_the_default_report_uses_the_run_for_a_set_that_has_no_gold(study):
    give_gold(add_cases(study, [record(f"q{n}") for n in range(4)], trace_set="a"), ["1.1"] * 4)
    add_cases(study, [record(f"q{n}") for n in range(4)], trace_set="b")
    assert "No gold and no run covers b." in words()

    evaluate(study)

    text = words()
    assert "For b, this rests on run tracer" in text
    assert text.count("QA accuracy against a.") == text.count("Losses against a.") == 1
