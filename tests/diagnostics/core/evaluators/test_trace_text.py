import pytest

from annotations.core.labelling.guideline import default_guideline
from annotations.core.taxonomy import Stage
from annotations.core.trace import Event, Hit, Memory, Turn
from diagnostics.core.evaluators.questions import QuestionBuilder
from tests.diagnostics.core.evaluators.judging import boat_case

MAY, JUNE = "9:00 am on 3 May, 2024", "6:30 pm on 9 June, 2024"


def shown(stage=None, **trace):
    builder = QuestionBuilder(boat_case(**trace), default_guideline(), 100_000)
    return (builder.about_stage(stage) if stage else builder.about_whole_trace()).record


def memory(text, store="", **event):
    return Memory(
        id=text + store, store=store, events=(Event(operation="add", text=text, **event),)
    )


def test_a_memory_is_said_once_and_its_moved_date_is_told():
    text, stores = "Named the boat Petrel yesterday", ("Ines", "Omar")
    record = shown(
        memories=tuple(memory(text, s, timestamp=MAY, source_turns=("t1",)) for s in stores),
        retrieved=(Hit(text=text, store="Ines", rank=1, timestamp=JUNE),),
    )
    assert record.split("</evidence>")[1].split("\n")[2:] == [
        "<update_chains>",
        'store "Ines":',
        f'[m1.1] initial add "{text}" @"{MAY}"',
        'store "Omar":',
        "[m2.1] initial add (as m1.1) @3 May 2024",
        "</update_chains>",
        "",
        "<retrieved_memories>",
        'store "Ines":',
        f'[r1] #1 (as m1.1) @"{JUNE}" (date moved: stored @3 May 2024)',
        "</retrieved_memories>",
    ]


def test_two_times_of_one_day_stay_apart():
    later = "5:00 pm on 3 May, 2024"
    hits = tuple(Hit(text=str(n), timestamp=t) for n, t in enumerate([MAY, later, later]))
    assert shown(Stage.RETRIEVAL, retrieved=hits).count(later) == 2


@pytest.mark.parametrize("stage", [None, Stage.EXTRACTION])
@pytest.mark.parametrize(
    ("recorded", "words"),
    [
        (True, "(the system read e1 and wrote no memory)"),
        (False, "(what was extracted from e1 was not recorded)"),
    ],
)
def test_evidence_without_words_says_whether_extraction_is_known(stage, recorded, words):
    record = shown(stage, evidence=(Turn(id="t1", extraction_recorded=recorded),), memories=())
    assert words in record
    assert "(none)" not in record


def test_a_staged_judge_sees_the_closest_of_what_lies_downstream():
    hits = (*(Hit(text=f"Bakes loaf {n}") for n in range(9)), Hit(text="Sails the Petrel"))
    memories = (
        memory("Likes the sea", source_turns=("t1",)),
        memory("Owns a boat called Petrel", source_turns=("t7",)),
    )
    downstream = shown(Stage.EXTRACTION, memories=memories, retrieved=hits).split("<downstream>")[1]
    assert '[m2.1] last add "Owns a boat called Petrel"' in downstream
    assert '[r10] "Sails the Petrel"' in downstream
    assert downstream.count("Bakes") == 3
