import gzip
import json
from contextlib import suppress
from random import Random

import pytest

from annotations.core.errors import BadFile
from annotations.core.importing.inputs import Notice
from annotations.core.importing.kinds import open_trace_files
from annotations.core.records import CaseRecord
from tests.annotations.core.importing.traces.examples import content
from tests.samples import DATASET, FOLDER, HYPOTHESES, RUN, TRACE_FILES, read_traces

every_sample = pytest.mark.parametrize("path", TRACE_FILES, ids=lambda path: path.name)
ODD_VALUES = [None, True, 0, -1.5, 1e308, "", "x" * 300, "\0\ud800", [], [None], [[]], {}, {"a": 1}]
ODD_FIELDS = ["error", "record_id", "records", "subjects", "zep", "events", "hypothesis", "raw"]


def dumps(path):
    return [case.model_dump_json() for case in read_traces(path) if not isinstance(case, Notice)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("native.jsonl", "native traces"),
        ("classic_amem.json", "MemEval classic traces"),
        ("sessions_locomo_mem0.json", "MemEval per-session traces (LoCoMo)"),
        ("sessions_locomo_openclaw.json", "MemEval per-session traces (OpenClaw)"),
        ("sessions_longmemeval_mem0.json", "MemEval per-session traces (LongMemEval)"),
        ("subjects.json", "MemEval subjects records"),
        ("events_amem.jsonl", "MemEval 2.0 event traces"),
        ("run_mem0", "MemEval 2.0 run directory"),
        ("run_mem0/errors.jsonl", "MemEval failure records"),
        ("results_mem0.json", "a harness's results"),
        ("results_zep_context.json", "a harness's results"),
        ("facts_zep.jsonl", "Zep or Graphiti facts"),
    ],
)
def test_the_format_is_told_from_the_content(name, expected):
    assert open_trace_files([FOLDER / name])[0].format == expected


@pytest.mark.parametrize(
    ("held", "advice"),
    [
        ({"0_0": {"qa_question": "Q", "labels": []}}, "import_labels"),
        ([{"case_id": "c", "reference_answer": "A", "label": "1.1"}], "import_labels"),
        ([{"conv_id_question_id": "0_0", "qa_question": "Q", "label": None}], "import_verdicts"),
        ([{"sample_id": "c", "conversation": {}, "qa": []}], "import_dialogues"),
        ([{"question_id": "a", "haystack_sessions": []}], "import_dialogues"),
        ({"0": {"person1": {}, "person2": {}}}, "memories but no questions"),
        ({"memory_backend": "mem0"}, "name the run's folder"),
        ([{"colour": "red"}], "this is no trace format that we know"),
        ([], "holds no records"),
    ],
)
def test_a_file_of_another_kind_is_refused_with_advice(read, held, advice):
    with pytest.raises(BadFile, match=advice):
        read(held)


def test_a_bad_first_record_does_not_hide_the_format(read):
    records = content("classic_mem0.json")["0"][:2]
    del records[0]["qa_question"]
    error, case = read({"0": records})
    assert (error.place, case.id) == ("record 0_0, field qa_question", "0_1")


def test_progress_runs_on_across_the_files_of_an_import():
    seen = []
    files = open_trace_files([TRACE_FILES[0], HYPOTHESES, RUN, DATASET], progress=seen.append)
    assert seen == []
    assert all(list(file.entries) for file in files)
    assert seen == sorted(seen)
    assert seen[-1] == sum(file.size for file in files)


@every_sample
def test_a_sample_reads_the_same_however_it_is_saved(tmp_path, path):
    text, held = path.read_text(encoding="utf-8"), content(path.name)
    original = dumps(path)
    variants = [
        text.encode("utf-8-sig"),
        text.replace("\n", "\r\n\r\n").encode("utf-16"),
        gzip.compress(text.encode()),
        json.dumps(held, sort_keys=True).encode(),
        json.dumps(held, indent=4).encode(),
    ]
    if isinstance(held, list):
        variants.append("\n".join(json.dumps(record, sort_keys=True) for record in held).encode())
    for variant in variants:
        (tmp_path / "renamed.txt").write_bytes(variant)
        assert dumps(tmp_path / "renamed.txt") == original


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def mutated(random, text):
    held = json.loads(text)
    places = list(slots(held))
    for parent, key in random.sample(places, min(len(places), random.choice([1, 3, 10]))):
        odd = json.loads(json.dumps(random.choice(ODD_VALUES)))
        if isinstance(parent, list) or random.random() < 0.7:
            parent[key] = odd
        elif random.random() < 0.5:
            parent.pop(key, None)
        else:
            parent[random.choice(ODD_FIELDS)] = odd
    data = json.dumps(held).encode()
    if random.random() < 0.2:
        at = random.randrange(len(data))
        data = data[:at] + random.choice([b"", random.randbytes(2) + data[at + 1 :]])
    return data


@pytest.mark.parametrize(
    "path", [*TRACE_FILES, RUN / "traces.jsonl", DATASET, HYPOTHESES], ids=lambda path: path.name
)
def test_no_damage_crashes_a_reader_or_yields_what_cannot_be_stored(tmp_path, path):
    random = Random(path.name)
    text = json.dumps(content(path.relative_to(FOLDER)))
    partners = {DATASET: [HYPOTHESES], HYPOTHESES: [DATASET]}.get(path, [])
    survivors = 0
    for _ in range(80):
        (tmp_path / "damaged").write_bytes(mutated(random, text))
        with suppress(BadFile):
            for found in open_trace_files([tmp_path / "damaged", *partners])[0].entries:
                if isinstance(found, CaseRecord):
                    stored = found.model_dump_json()
                    assert r"\u0000" not in stored
                    assert CaseRecord.model_validate_json(stored).model_dump() == found.model_dump()
                    survivors += 1
    assert survivors
