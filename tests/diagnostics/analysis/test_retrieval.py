"""Facts retrieved against top-k, and hits that come from only part of a dialogue."""

import pytest

from annotations.core.display.columns import Columns
from annotations.core.records import CaseRecord
from diagnostics.analysis import diagnose
from diagnostics.core.report.statistics import set_findings
from tests import real_data
from tests.builders import add_cases
from tests.diagnostics.reports import printed, report
from tests.diagnostics.runs import evaluate

SAID, FILLER = "Ann adopted a greyhound".ljust(40, "!"), "Bo drinks tea".ljust(40, "!")


def asked(number, trace, **fields):
    question = {"question": "Which dog did Ann adopt?", "reference_answer": "A greyhound"}
    return CaseRecord(id=f"q{number}", response="A poodle", trace=trace, **question, **fields)


def at_ranks(*ranks):
    """Each hit has ten tokens. The model saw five, and the search went on to 30."""
    cases = []
    for number, rank in enumerate(ranks):
        hits = [{"text": SAID if n == rank else FILLER, "rank": n} for n in range(1, 31)]
        trace = {"evidence": [{"id": "t1", "text": SAID}], "retrieved": hits[:5]}
        cases.append(asked(number, trace | {"below_cutoff": hits[5:]}))
    return cases


def flat(text):
    return " ".join(str(text).split())


def survival(found):
    return found["profiles"][0]["survival"]


@pytest.mark.parametrize("in_detail", [8, 3], ids=["whole", "sampled"])
def test_files_and_studies_give_the_curve_and_the_k_that_brings_most_of_the_gain(
    study, monkeypatch, in_detail
):
    monkeypatch.setattr(set_findings, "MOST_IN_DETAIL", in_detail)
    cases = at_ranks(2, 6, 9, 12, 15, 28, None, None)
    add_cases(study, cases)
    evaluate(study)

    for found in map(survival, (diagnose(cases).report, report(study, "--run", "tracer"))):
        curve = [(p["k"], p["retrieved"]["count"], p["tokens"]) for p in found["at_top_k"]]
        assert curve[2:] == [(5, 1, 50), (10, 3, 100), (15, 5, 150), (20, 5, 200), (30, 6, 300)]
        assert (found["top_k"], found["retrieved"]["count"]) == (5, 1)
        assert found["recall_at"]["10"]["rate"] is None
    for text in (diagnose(cases), printed("report", "pets")):
        assert "from 5 to 15 would retrieve the facts of 4 more of 8 questions" in flat(text)


def test_it_says_when_a_higher_k_would_not_help():
    assert "from 5 to 30 would retrieve no more facts" in flat(diagnose(at_ranks(1, None)))


def test_a_hit_below_the_cutoff_changes_no_verdict_and_is_shown_as_missed():
    [case] = at_ranks(12)
    without = case.model_copy(
        update={"trace": case.trace.model_copy(update={"below_cutoff": None})}
    )

    assert diagnose([case]).rows == diagnose([without]).rows
    assert "Missed at rank 12" in diagnose([case]).html()
    assert "top-k from" not in flat(diagnose([without]))
    assert Columns(case, aids=False).facts == []


def test_the_labelling_page_shows_the_rank(study, ann, client_of):
    add_cases(study, at_ranks(12))

    assert "Missed at rank 12" in client_of(ann).get("/studies/pets/label/").text


def test_results_with_several_cutoffs_keep_the_later_hits_apart():
    path = real_data.ROOT / "tests/samples/results/several-cutoffs.json"
    found = diagnose(path, fields={"response": "cutoff_results.top_1.generated_answer"})

    assert (survival(found.report)["top_k"], survival(found.report)["at_top_k"][-1]["k"]) == (1, 3)


def dialogue(stored, *, by="date", finds_all=False):
    """Four questions on each of ten sessions, of which some were stored."""
    cases = []
    for number in range(40):
        session = number // 4 + 1
        source = session if session in stored else stored[number % len(stored)]
        turn = {"id": f"D{session}:1", "session": f"session_{session}", "text": SAID}
        hit = {"text": SAID if finds_all or source == session else FILLER, "memory_id": "m"}
        event = {"operation": "add", "text": hit["text"]}
        if by == "date":
            turn["timestamp"], hit["timestamp"] = f"{session} May 2023", f"2023-05-{source:02}"
        else:
            event["source_turns"] = [f"D{source}:1"]
        trace = {
            "evidence": [turn],
            "retrieved": [hit],
            "memories": [{"id": "m", "events": [event]}],
        }
        cases.append(asked(number, trace, dialogue_id="d"))
    return cases


@pytest.mark.parametrize(
    ("cases", "reached"),
    [
        (dialogue([1, 2, 3]), {"d": "the first 3 of 10"}),
        (dialogue([1, 2, 3], by="source"), {"d": "the first 3 of 10"}),
        (dialogue([7, 8, 9, 10]), {"d": "4 of 10"}),
        (dialogue(range(1, 10)), {}),
        (dialogue([1, 2, 3], finds_all=True), {}),
        (dialogue([1, 2, 3])[::8], {}),
    ],
    ids=["dates", "sources", "the last", "nearly all", "facts came anyway", "few questions"],
)
def test_hits_from_part_of_a_dialogue(cases, reached):
    assert survival(diagnose(cases).report)["sessions_reached"] == reached


@pytest.mark.parametrize("with_dialogues", [False, True])
def test_zep_in_mem0s_harness_has_only_its_first_sessions(with_dialogues):
    dialogues = real_data.real_file(real_data.LOCOMO) if with_dialogues else None
    found = diagnose(real_data.real_file("results/zep-in-mem0-harness.json"), dialogues=dialogues)

    assert "from only the first 3 of 19 sessions" in flat(found)


@pytest.mark.parametrize("name", [real_data.MEM0_4O, real_data.A_MEM])
def test_healthy_published_traces_reach_their_whole_dialogue(name):
    assert survival(diagnose(real_data.real_file(name)).report)["sessions_reached"] == {}
