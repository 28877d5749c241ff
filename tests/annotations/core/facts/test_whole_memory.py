import pytest

from annotations.core.facts.whole_memory import WholeMemory
from annotations.core.trace import Turn
from tests.builders import record

TEXTS = [
    "Ann has a cat",
    "Ann values education and catering",
    "Bo visits the library in May",
    "Bo's pottery class is at the café",
    "The class on pottery was in the US",
    "Ann painted it last year",
    "用户对花生过敏",
]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        *((typed, [0]) for typed in ("cats", "cat", "CAT?", "the cats of Ann", "Ann's cat")),
        ("libraries", [2]),
        ("pottery,", [3, 4]),
        ("pott", [3, 4]),
        ("class pottery", [3, 4]),
        ('"pottery class"', [3]),
        ("“pottery classes”", [3]),
        ('"pottery class', [3, 4]),
        ("cafe", [3]),
        ("Bo May", [2]),
        ("pottery US", [4]),
        ("2022", [5]),
        ("2021", []),
        ("花生", [6]),
        ("d1:2", [2]),
        ("(*", []),
        ("", [0, 1, 2, 3, 4, 5, 6]),
    ],
)
def test_which_memories_have_all_the_words(typed, expected):
    write = {"operation": "add", "timestamp": "8 June 2023"}
    memories = [
        {"id": str(n), "events": [write | {"text": text, "source_turns": [f"D1:{n}"]}]}
        for n, text in enumerate(TEXTS)
    ]
    found = WholeMemory([record("q", trace={"memories": memories})]).search(typed)
    assert [int(known.memory.id) for known, complete in found if complete] == expected


@pytest.mark.parametrize(("typed", "expected"), [("D1:3", ["a"]), ("D1:1", [])])
def test_the_dialogue_gives_the_ids_of_turns_that_a_trace_only_quotes(typed, expected):
    other = {"id": "b", "events": [{"operation": "add", "text": "Ann has 1 cat and 3 fish"}]}
    dialogue = [Turn(id="D1:1", text="Hello!"), Turn(id="D1:3", text="I adopted a greyhound.")]
    whole = WholeMemory([record("q"), record("r", trace={"memories": [other]})])
    assert [known.memory.id for known, _ in whole.search(typed, dialogue)] == expected
