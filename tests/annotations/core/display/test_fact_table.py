from annotations.core.display.columns import fact_rows
from annotations.core.display.marking import Topic
from annotations.core.facts.paths import FactPaths
from tests.annotations.core.facts.cases import LATER, case, hit, intact, memory, turn, update
from tests.real_data import A_MEM, MEM0_4O, real_file
from tests.samples import read_traces


def paths(record):
    return {
        path.fact.text: " ".join(
            (path.said, path.extracted, path.kept, path.retrieved, path.answered)
        )
        for path in fact_rows(FactPaths(record))
    }


def test_each_part_of_a_list_has_its_own_path():
    record = case(
        "What does Ines play?",
        "oboe, chess, squash, poker",
        "The oboe.",
        evidence=[turn("I play the oboe, chess, squash and poker.")],
        memories=[
            memory("Plays the oboe"),
            memory("Plays chess"),
            memory("Plays squash", update("Plays a sport")),
        ],
        retrieved=[hit("Plays the oboe")],
    )
    assert paths(record) == {
        "oboe": "yes yes yes yes yes",
        "chess": "yes yes yes no no",
        "squash": "yes yes no no no",
        "poker": "yes no no no no",
    }


def test_a_fact_that_came_back_is_never_shown_as_lost_before():
    found = case(
        "What does Ines play?",
        "oboe",
        evidence=[turn("I play the oboe.")],
        memories=[memory("Ines likes tea")],
        retrieved=[{"text": "Ines plays the oboe"}],
    )
    assert paths(found) == {"oboe": "yes elsewhere elsewhere yes no"}


def test_a_duration_that_must_be_worked_out_cannot_be_followed():
    said = [turn("I took up the oboe in spring, and it is autumn now.")]
    duration = case(
        "How long has Ines played?", "six months", evidence=said, memories=[], retrieved=[]
    )
    assert [path.followed for path in fact_rows(FactPaths(duration))] == [False]


def test_an_update_extracts_a_fact_unless_it_is_known_to_have_read_something_else():
    notes = memory("Ines likes tea", update("Ines likes tea. Ines plays the oboe."))
    asked = ("What does Ines play?", "oboe")
    untied = case(*asked, memories=[notes], retrieved=[])
    assert paths(untied) == {"oboe": "not-recorded yes yes no no"}
    tied = case(*asked, evidence=[turn("I play the oboe.")], memories=[notes], retrieved=[])
    assert paths(tied) == {"oboe": "yes elsewhere elsewhere no no"}


def test_a_relative_date_is_lost_when_its_timestamp_moves():
    stored = "Ines launched her boat last week"
    record = intact(
        "When did Ines launch her boat?",
        "The week before 12 April 2024",
        "9 April 2024",
        "I launched my boat last week!",
        stored,
        retrieved=[hit(stored, timestamp=LATER)],
    )
    assert list(paths(record).values()) == ["yes yes partly no partly"]


def test_the_right_date_of_another_event_does_not_count():
    record = intact(
        "When did Ines launch her boat?",
        "11 April 2024",
        "Unknown.",
        "I launched my boat yesterday.",
        "Ines saw the dentist yesterday",
    )
    assert list(paths(record).values()) == ["yes no no no no"]


def test_the_same_words_about_another_person_count_only_partly():
    record = intact("What does Ines play?", "oboe", "Chess", "I play oboe.", "Oskar plays the oboe")
    assert paths(record) == {"oboe": "yes partly partly partly no"}


def test_what_was_not_recorded_is_not_called_absent():
    unrecorded = " ".join(["not-recorded"] * 4)
    assert paths(case("What does Ines play?", "oboe")) == {"oboe": f"{unrecorded} no"}
    record = case(
        "What does Ines play?",
        "oboe",
        evidence=[turn("I play oboe.", extraction_recorded=False)],
        memories=[],
        updates_recorded=False,
        retrieved=[],
    )
    assert paths(record) == {"oboe": "yes not-recorded not-recorded no no"}


def test_a_turn_that_was_stored_word_for_word_was_extracted():
    [record] = (each for each in read_traces(real_file(A_MEM)) if each.id == "0_68")
    assert paths(record) == {"Since 2016": "yes yes yes yes yes"}


def test_a_photo_caption_counts_as_said():
    record = case("What does Ines play?", "oboe", evidence=[turn(None, caption="an oboe on a bed")])
    assert fact_rows(FactPaths(record))[0].said == "yes"


def test_a_bare_yes_has_nothing_to_follow():
    assert fact_rows(FactPaths(case("Does Ines sail?", "Yes"))) == []


def test_a_topic_takes_in_question_and_answer_but_not_names():
    topic = Topic(
        FactPaths(intact("What does Ines play?", "oboe", "", "I play oboe, in Ghent.", "x"))
    )
    assert topic.touches("Sold two oboes")
    assert topic.touches("Oskar played badly")
    assert not topic.touches("Ines and Oskar live in Ghent")


def test_a_topic_takes_in_the_evidence_where_the_answer_is_only_implied():
    topic = Topic(
        FactPaths(intact("Is Ines musical?", "Yes", "", "I practise the oboe daily.", "x"))
    )
    assert topic.touches("Practises the oboe")


def test_on_real_traces_a_good_share_folds_and_no_memory_with_the_answer_does():
    folded = total = 0
    for record in read_traces(real_file(MEM0_4O)):
        topic, answer = Topic(FactPaths(record)), f" {record.reference_answer.lower()} "
        for text in (stored.events[-1].text for stored in record.trace.memories or ()):
            total += 1
            folded += not topic.touches(text)
            assert topic.touches(text) or answer not in text.lower()
    assert folded / total > 0.3
