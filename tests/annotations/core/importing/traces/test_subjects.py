import pytest

from tests.annotations.core.importing.traces.examples import cases, content


@pytest.fixture
def record():
    return content("subjects.json")["conv-1"][0]


def test_flat_events_become_chains():
    case = cases("subjects.json")[0]
    assert case.id == "conv-1_0"
    assert [event.operation for event in case.trace.memories[0].events] == ["add", "update"]
    assert [hit.score for hit in case.trace.retrieved] == [0.74, 0.61, 0.48]


@pytest.mark.parametrize("scores", [(0.0, 0.0, 0.0), (0.4, 0.9, 1.3), (1.0, 0.5, 0.3333)])
def test_placeholders_and_distances_are_not_shown_as_similarities(read, record, scores):
    for hit, score in zip(record["subjects"][0]["retrieval"], scores, strict=True):
        hit["score"] = score
    hits = read([record])[0].trace.retrieved
    assert [(hit.rank, hit.score) for hit in hits] == [(1, None), (2, None), (3, None)]


@pytest.mark.parametrize(
    ("change", "system"),
    [
        ({"raw": {"file": "MEMORY.md"}}, "OpenClaw"),
        ({"raw": {"tags": ["pets"]}}, "A-mem"),
        ({"id": "session_1:turn1"}, "MemoryOS"),
    ],
)
def test_the_backend_shows_in_its_events(read, record, change, system):
    record["subjects"][0]["memories"][0] |= change
    assert read([record])[0].setup.system == system


@pytest.mark.parametrize("name", ["classic_mem0.json", "sessions_locomo_mem0.json"])
def test_subjects_may_hold_entries_and_override_the_persons(read, name):
    record = content(name)["0"][0]
    record["subjects"] = [
        {
            "subject_id": record[f"person{n}"]["name"],
            "memories": record[f"person{n}"].pop("memories"),
            "retrieval": record.pop(f"speaker_{n}_memories"),
        }
        for n in (1, 2)
    ]
    [case] = read({"schema_version": "1.0", "records": [record]})
    assert case.trace == cases(name)[0].trace
