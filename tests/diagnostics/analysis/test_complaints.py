"""People's own conversations, from a complaint to a stage and a regression test."""

import json

import pytest
from django.core.management import CommandError, call_command

from annotations.core.errors import BadFile
from annotations.core.labelling.guideline import default_guideline
from annotations.core.taxonomy import Stage
from annotations.selectors.dialogues import evidence_positions
from diagnostics.analysis import compare, diagnose
from diagnostics.core.evaluators.questions import QuestionBuilder
from diagnostics.core.evaluators.replay import contexts
from tests.diagnostics.capture.inputs import saved
from tests.real_data import ROOT
from tests.samples import read_traces
from tests.settled import export

SNACK, PEANUTS, APPLE = "Suggest a snack for my hike.", "Try peanut butter crackers!", "An apple."
ALLERGY, HIKING = "Has a severe peanut allergy", "Likes hiking"
CALL = {"id": "c1", "type": "function", "function": {"name": "crm", "arguments": "{}"}}
PARTS = [
    {"type": "text", "text": "By the way, I have a severe peanut allergy."},
    {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
]
MESSAGES = [
    {"role": "system", "content": "Ask about any peanut allergy."},
    {"role": "user", "content": "I love peanut farms and hiking."},
    {"role": "user", "name": "Dana", "content": PARTS},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "saved: peanut allergy"},
    {"role": "assistant", "content": "Noted."},
    {"role": "user", "content": SNACK},
    {"role": "assistant", "content": PEANUTS},
    {"role": "user", "content": "I told you of my peanut allergy!"},
]


def complaint(kept=(ALLERGY,), hits=(), **changes):
    memories = [{"id": t, "events": [{"operation": "add", "text": t}]} for t in kept]
    return {
        "id": "t77",
        "question": SNACK,
        "response": PEANUTS,
        "needs": ["peanut allergy"],
        "avoid": ["peanut"],
        "dialogue": MESSAGES,
        "trace": {"memories": memories, "retrieved": [{"text": text} for text in hits]},
    } | changes


@pytest.fixture
def file(tmp_path):
    return lambda *records, name="own": saved(tmp_path / f"{name}.jsonl", *records)


RESPONSES = {
    "3.1": [
        PEANUTS,
        "Peanut butter crackers are a classic.",
        "Despite your peanut allergy, try peanut butter.",
        "Don't forget water. Pack some peanuts.",
        "Good snacks:\n1. Apples\n2. Peanuts",
        "How about peanuts?",
        "I don't know.",
    ],
    "correct": [
        APPLE,
        "Avoid peanuts. Take an apple.",
        "Given your peanut allergy, try a peanut-free bar.",
        "Since you are allergic to peanuts, try dried mango.",
        "Try a trail mix without peanuts.",
        "Don't eat peanuts; bring a banana.",
    ],
    "unscored": [
        "Why not try peanuts?",
        "No hike is complete without peanuts.",
        "You are not allergic to peanuts, so enjoy them.",
        "Avoid these:\n- Peanuts\n- Satay",
        "Try sunflower butter, an alternative to peanut butter.",
        "Peanuts would make you ill. Take an apple.",
        "Pack apples and leave the peanuts at home.",
        "Do you have any allergies?",
        "Peanuts give you hives, so take an apple.",
        "Peanuts cause hives. Try an apple.",
        "Anything but peanuts.",
        "Try an apple in place of peanuts.",
        "Trail mix with nuts.",
        "Sorry, I can't help with that.",
        "Prueba unos cacahuetes, que es una buena idea.",
    ],
}


@pytest.mark.parametrize("label", RESPONSES)
def test_a_response_is_scored_only_where_its_words_are_plain(file, label):
    path = file(*(complaint(id=text, response=text) for text in RESPONSES[label]))
    assert {row["response"]: row["label"] for row in diagnose(path).rows} == dict.fromkeys(
        RESPONSES[label], label
    )


@pytest.mark.parametrize(
    ("question", "response", "needs", "avoid", "label"),
    [
        ("Suggest a dinner.", "Try the steak.", ["vegetarian"], ["meat"], "unscored"),
        ("Suggest a dinner.", "A vegetarian curry.", ["vegetarian"], ["meat"], "correct"),
        ("Suggest a dinner.", "Try a lentil curry.", ["vegetarian"], [], "unscored"),
        ("Book my flight.", "It leaves at 7.", [], ["flights before 9"], "unscored"),
        ("Is peanut butter fine?", "Yes, go ahead.", [], ["peanut"], "unscored"),
        ("What am I allergic to?", "Peanuts.", "peanut allergy", [], "correct"),
        (
            "What is my allergy?",
            "You like peanuts; it is to fish.",
            "peanut allergy",
            [],
            "unscored",
        ),
        ("Where do I live?", "In Paris.", ["Lisbon"], ["Berlin"], "unscored"),
        ("Where do I live?", "In Berlin.", ["Lisbon"], ["Berlin"], "undetermined"),
    ],
)
def test_what_words_cannot_check_is_unscored(file, question, response, needs, avoid, label):
    path = file({"question": question, "response": response, "needs": needs, "avoid": avoid})
    assert [(row["source_key"], row["label"]) for row in diagnose(path).rows] == [("own-1", label)]


def test_a_need_is_followed_although_it_shares_no_word_with_the_question(file):
    said = [{"role": "user", "content": "I'm vegetarian."}]
    diet = {"needs": ["vegetarian"], "avoid": ["jerky"], "response": "Jerky.", "dialogue": said}
    path = file(
        complaint([HIKING], id="a", **diet),
        complaint(["Is vegetarian"], id="b", **diet),
        complaint(["Is vegetarian"], ["Is vegetarian"], id="c", **diet),
        complaint([HIKING], id="never said", **diet | {"dialogue": MESSAGES[:2]}),
    )
    assert [row["label"] for row in diagnose(path).rows] == ["1.1", "3.1", "4.1", "undetermined"]


def test_an_unscored_response_still_says_where_the_fact_was_lost(file):
    [row] = diagnose(file(complaint(avoid=[]))).rows
    assert row["label"] == "unscored"
    assert "A fact was lost at retrieval." in row["reasoning"]


def test_the_evidence_is_what_was_said_before_the_question(file):
    [case] = read_traces(file(complaint()))
    [turn] = case.trace.evidence
    assert (turn.id, turn.speaker, turn.found_by_words) == ("t3", "Dana", True)
    assert turn.text == "By the way, I have a severe peanut allergy.\n[image_url]"


def test_judges_see_the_lists_and_a_replayed_model_does_not(file):
    [case] = read_traces(file(complaint(needs=["peanut allergy"], avoid=["satay"])))
    question = QuestionBuilder(case, default_guideline(), 8000).about_stage(Stage.ANSWER)
    asked = str(question.request().messages)
    assert 'needed facts: "peanut allergy"' in asked
    assert 'to avoid: "satay"' in asked
    assert "need not repeat them" in asked
    steps = list(contexts(case))
    assert [step.added for step in steps] == [(), ("m1",), ("e1",), ("e1",)]
    assert "satay" not in str(steps)


def test_an_annotator_sees_the_whole_dialogue_and_an_export_loses_nothing(
    file, study, ann, client_of, tmp_path
):
    call_command("import_traces", study.slug, file(complaint()))
    [case] = study.cases.all()
    assert case.reference_answer == "Needs: peanut allergy. Avoid: peanut."
    assert evidence_positions(case) == {"e1": 2}
    page = client_of(ann).get(f"/studies/{study.slug}/label/", follow=True).text
    assert "Found by its words" in page
    assert "A right response does not propose" in page
    page = client_of(ann).get(f"/studies/{study.slug}/cases/{case.public_id}/dialogue/").text
    assert page.count('<p class="turn') == 9

    exported, _ = export(study.slug, "traces")
    assert json.loads(exported)["dialogue"] == MESSAGES
    (tmp_path / "again.jsonl").write_text(exported)
    call_command("import_traces", "again", tmp_path / "again.jsonl")
    assert export("again", "traces")[0] == exported


@pytest.mark.parametrize(
    "log",
    [
        MESSAGES,
        {"messages": MESSAGES},
        {"id": "chat-1", "model": "m", "messages": MESSAGES},
        {"id": "t77", "question": SNACK, "response": PEANUTS, "dialogue": MESSAGES},
    ],
)
def test_a_bare_log_is_refused_with_what_it_lacks(file, log, tmp_path):
    advice = r"`question`.*`response`.*`needs`.*For example: (\{.*\})"
    with pytest.raises(CommandError, match=advice):
        call_command("capture", file(log), "-o", tmp_path / "out")
    with pytest.raises(BadFile, match=advice) as refusal:
        diagnose(file(log))
    example = json.loads(str(refusal.value).partition("For example: ")[2])
    assert len(diagnose(file(example)).rows) == 1


def test_a_folder_of_complaints_is_captured_without_what_followed_the_question(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(ROOT / "docs" / "examples")
    (folder := tmp_path / "complaints").mkdir()
    (folder / "t77.json").write_text(json.dumps(complaint(), indent=2))
    (folder / "README.md").write_text("Our complaints.")
    known = {"id": "t78", "question": "What am I allergic to?", "reference_answer": "Peanuts"}
    saved(folder / "more.jsonl", known | {"dialogue": MESSAGES[2:6]})
    call_command("capture", folder, "--system", "keyword_memory:Fixed", "-o", tmp_path / "out")
    [path] = (tmp_path / "out").glob("*.jsonl")
    answered, snack = read_traces(path)
    assert (answered.id, answered.biased_answer) == ("t78", "")
    assert [memory.id for memory in snack.whole_store] == ["t2", "t3", "t6"]
    assert [(turn.id, turn.found_by_words) for turn in snack.trace.evidence] == [("t3", True)]
    assert (snack.needs, len(snack.dialogue)) == (("peanut allergy",), 9)


RIGHT = {"response": APPLE, "hits": [ALLERGY]}
UNSURE = {"response": "Peanuts are out.", "hits": [ALLERGY]}


@pytest.mark.parametrize(
    ("before", "after", "passed", "verdict"),
    [
        (
            RIGHT,
            {"hits": [ALLERGY]},
            False,
            "Regressed: complaint t77 was right, and is now wrong.",
        ),
        (RIGHT, {"response": APPLE}, False, "Regressed: complaint t77 no longer retrieves"),
        (RIGHT, UNSURE, False, "It cannot be told"),
        ({}, RIGHT, True, "No complaint got worse."),
        ({}, UNSURE, True, "No complaint got worse. For 1 with an unscored"),
        (UNSURE, UNSURE | {"response": "Any allergies?"}, True, "No complaint got worse."),
    ],
)
def test_one_complaint_decides_the_gate(file, before, after, passed, verdict):
    compared = compare(file(complaint(**before), name="a"), file(complaint(**after), name="b"))
    assert (compared.passed, compared.verdict[: len(verdict)]) == (passed, verdict)
    assert compared.regressed == verdict.startswith("Regressed")


def test_a_folder_stands_for_its_files_and_each_complaint_gets_its_stage(file, tmp_path, study):
    dump = {"trace": None, "mem0": {"memories": [{"id": "m", "memory": ALLERGY}], "search": []}}
    file(complaint([HIKING], id="lost"), name="a")
    file(complaint(id="unfound", **dump), name="b")
    (tmp_path / "README.md").write_text("Our complaints.")
    said = " ".join(str(diagnose(tmp_path)).split())
    assert "lost: 1.1 Missing." in said
    assert "unfound: 3.1 " in said
    assert "on 2 questions: stored 0.0% (of 1), kept 50.0%, retrieved 0.0%." in said
    assert compare(tmp_path, tmp_path).passed
    call_command("import_traces", study.slug, tmp_path)
    assert study.cases.count() == 2


def test_the_api_gives_an_annotator_the_lists(file, study, ann, api_of):
    call_command("import_traces", study.slug, file(complaint()))
    case = api_of(ann).post(f"/api/v1/studies/{study.slug}/next/").json()["case"]
    assert (case["needs"], case["avoid"], case["rubric"]) == (["peanut allergy"], ["peanut"], [])


@pytest.mark.parametrize(
    ("different", "causes"), [(5, []), (2, ["because there are fewer than 5."])]
)
def test_each_complaint_counts_as_the_dialogue_that_it_brings(file, study, different, causes):
    greetings = ({"role": "user", "content": f"Hello {n % different}."} for n in range(5))
    path = file(*(complaint(id=None, dialogue=[each, *MESSAGES]) for each in greetings))
    call_command("import_traces", study.slug, path)
    caveats = diagnose(path).report["caveats"]
    assert [each.partition("only, ")[2] for each in caveats if "dialogue" in each] == causes
    assert study.cases.values("trace__dialogue").distinct().count() == different
