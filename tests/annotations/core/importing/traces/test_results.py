import json

import pytest

from annotations.core.errors import BadFile
from annotations.core.importing.kinds import open_trace_files
from annotations.core.importing.traces.hits import context_hits
from tests.annotations.core.importing.traces.examples import cases, content
from tests.samples import DATASET, HYPOTHESES, read_traces


def test_mem0s_results_record_retrieval_and_nothing_of_storage():
    first, *_, adversarial = cases("results_mem0.json")
    assert first.trace.memories is None
    assert [(t.id, t.text, t.extraction_recorded) for t in first.trace.evidence] == [
        ("D1:2", None, False)
    ]
    assert [hit.store for hit in first.trace.retrieved] == ["speaker 1", "speaker 2"]
    assert (adversarial.expected, adversarial.trap_answer) == ("abstention", "Greyhound")


def test_malformed_evidence_ids_are_mended_and_graph_relations_are_hits(read):
    record = content("results_mem0.json")["0"][0]
    record["evidence"] = ["D1:2; D2:1", "D", "D:3:1", "D4:07 D1:2"]
    record["speaker_2_graph_memories"] = [
        {"source": "felix", "relationship": "is_learning", "target": "cello"}
    ]
    trace = read({"0": [record]})[0].trace
    assert [turn.id for turn in trace.evidence] == ["D1:2", "D2:1", "D3:1", "D4:7"]
    assert trace.retrieved[-1].text == "felix is learning cello"


def test_a_scored_file_records_no_stage(read):
    record = {"question": "Year?", "answer": 2019, "response": "2019", "category": "2"}
    [case] = read({"3": [record | {"llm_score": 1}]})
    assert (case.id, case.reference_answer, case.trace.retrieved) == ("3_0", "2019", None)


def test_a_zep_context_block_gives_facts_with_their_dates():
    case = cases("results_zep_context.json")[0]
    assert (case.setup.system, case.trace.memories) == ("Zep", None)
    assert [(h.store, h.text, h.valid_from, h.valid_to) for h in case.trace.retrieved] == [
        ("facts", "Noor lives in Porto", "2024-04-19 18:40:00", ""),
        ("facts", "Noor lives in Leeds", "", "2024-04-19 18:40:00"),
        ("facts", "Felix takes cello lessons", "2024-03-04T09:15:00Z", ""),
        ("entities", "Biscuit: Noor's dog, who loves the beach", "", ""),
    ]


def test_graphitis_context_block_holds_json():
    facts = [{"fact": "Noor lives in Porto", "valid_at": "2024-04-19", "invalid_at": "Present"}]
    [hit] = context_hits(f"See <FACTS> below.\n<FACTS>\n{json.dumps(facts, indent=2)}\n</FACTS>")
    assert (hit.text, hit.valid_from, hit.valid_to) == ("Noor lives in Porto", "2024-04-19", "")


def test_a_context_of_unknown_form_is_kept_whole():
    assert [hit.text for hit in context_hits(" Noor has a dog.\nFelix too. ")] == [
        "Noor has a dog.\nFelix too."
    ]


@pytest.mark.parametrize("paths", [[HYPOTHESES, DATASET], [DATASET, HYPOTHESES]])
def test_hypotheses_take_their_questions_from_the_dataset(paths):
    [file] = open_trace_files(paths)
    bike, diet, car = file.entries
    assert (bike.id, bike.reference_answer) == ("bike01", "Brompton")
    assert bike.response == "You bought a folding bike."
    [turn] = bike.trace.evidence
    assert (turn.role, turn.from_dataset, turn.extraction_recorded) == ("user", True, False)
    assert (bike.trace.memories, bike.trace.retrieved) == (None, None)
    assert (diet.expected, car.expected) == ("rubric", "abstention")
    assert len(car.trace.evidence) == 2


def test_a_repeated_or_unknown_hypothesis_is_reported(tmp_path):
    path = tmp_path / "hypotheses.json"
    answers = [("bike01", "A"), ("bike01", "B"), ("boat09", "C")]
    path.write_text(json.dumps([{"question_id": i, "hypothesis": h} for i, h in answers]))
    repeated, case, unknown = open_trace_files([path, DATASET])[0].entries
    assert (repeated.place, case.response) == ("record 1", "B")
    assert unknown.place == "record 3, field question_id"
    assert "has no question boat09" in unknown.cause


def test_hypotheses_alone_ask_for_the_dataset():
    with pytest.raises(BadFile, match="import the dataset's file"):
        read_traces(HYPOTHESES)
