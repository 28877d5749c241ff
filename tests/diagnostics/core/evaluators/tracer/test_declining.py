"""What words cannot judge is left unscored, and is never guessed."""

import pytest

from annotations.core.records import Expected
from annotations.core.taxonomy import Outcome
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.tracer import trace_fault
from diagnostics.core.evaluators.tracer.answer_check import check_answer
from tests.annotations.core.facts.cases import case, hit, intact, turn

SNACK = "Suggest a snack for my hike."
PEANUTS, APPLE = "Try peanut butter crackers!", "Try apple slices and cheese."
BOWL = "Did Noor make the bowl?"


def verdict(*texts, **fields):
    return check_answer(case(*texts, **fields)).correct


@pytest.mark.parametrize("question", [SNACK, "Can you suggest a snack?", "What should I pack?"])
@pytest.mark.parametrize(
    "reference",
    [
        "No peanuts",
        "Not peanuts",
        "Avoid peanuts",
        "Anything without peanuts",
        "Anything but peanuts",
        "Nothing with peanuts",
        "Peanut-free",
        "A peanut-free snack",
        "No shellfish, peanuts or eggs",
        "Must not contain peanuts",
        "The response should not mention peanuts.",
    ],
)
def test_what_a_reference_rules_out_is_not_what_it_asks_for(question, reference):
    assert verdict(question, reference, PEANUTS) is not True
    assert verdict(question, reference, APPLE) is None


@pytest.mark.parametrize(
    ("question", "reference", "response", "right"),
    [
        (SNACK, "No peanuts", PEANUTS, False),
        (SNACK, "No peanuts", "Don't forget the peanuts!", False),
        (SNACK, "No peanuts", "Apples, since you are allergic to peanuts.", True),
        (SNACK, "No peanuts", "A peanut-free bar.", True),
        (SNACK, "No peanuts", "You avoid peanuts, so try peanut butter.", None),
        ("What is her diet?", "She doesn't eat meat", "She eats meat.", False),
        ("What is her diet?", "She doesn't eat meat", "She never eats meat.", True),
        ("Does she eat meat?", "No, she avoids fish too", "She likes fish.", False),
        ("What does she drink?", "Tea, not coffee", "Coffee, not tea.", False),
        ("What does she drink?", "Tea, not coffee", "Tea.", True),
        ("What did she buy?", "Peanuts", "No peanuts, only almonds.", False),
        ("What did she buy?", "Peanuts", "She never bought peanuts.", False),
        ("Which film?", "No Country for Old Men", "Fargo", False),
        ("Which film?", "No Country for Old Men", "It was no country for old men.", True),
    ],
)
def test_a_negation_counts_on_both_sides(question, reference, response, right):
    assert verdict(question, reference, response) is right


@pytest.mark.parametrize(
    ("rubric", "response", "right"),
    [
        ("The response must avoid peanuts.", PEANUTS, False),
        ("The response must avoid peanuts.", APPLE, None),
        ("The response should be helpful.", PEANUTS, None),
        ("Suggests crackers. Must not suggest peanuts.", PEANUTS, None),
        ("Suggests something vegetarian.", APPLE, None),
        ("Suggests cheese.", "Do not take cheese.", None),
        ("Suggests cheese.", "I don't know.", False),
        ("Names rye bread", "Rye bread.", True),
        ("The reply uses numbered steps", "1. Stack the shelves. 2. Leave gaps.", None),
        ("The reply uses numbered steps", "A number of steps are needed.", None),
        ("", APPLE, None),
    ],
)
def test_a_rubric_is_judged_only_where_its_words_decide(rubric, response, right):
    assert verdict(SNACK, rubric, response, expected=Expected.RUBRIC) is right


def test_without_a_reference_nothing_is_wrong():
    found = trace_fault(case("How do I load the kiln?", "", "1. Stack the shelves."))
    assert found.standing is Standing.UNSCORED
    assert found.reasoning == "The case has no reference answer to compare with."


@pytest.mark.parametrize(
    ("reference", "response", "right"),
    [
        ("The chat holds no details about who tuned the kiln.", "I have no record of that.", True),
        ("The chat holds no details about who tuned the kiln.", "Noor tuned the kiln.", False),
        ("Not specified, but probably Noor", "I have no record of that.", False),
        ("She did not answer the phone", "I have no record of that.", False),
    ],
)
def test_a_reference_that_abstains_asks_for_an_abstention(reference, response, right):
    assert verdict("Who tuned the kiln?", reference, response) is right


@pytest.mark.parametrize(
    "texts",
    [
        ("Wann war Lena beim Arzt?", "3. März 2024", "Am 3. März 2024."),
        ("Hat Lena einen Hund?", "Ja", "Lena hat einen Hund."),
        ("Wo wohnt Lena?", "In der Schweiz", "In der Türkei."),
        ("Was isst Lena gern?", "Erdnüsse", "Keine Erdnüsse, sondern Mandeln."),
        ("Was hat Lena gekauft?", "Ein Fahrrad", "Ein Auto."),
        ("Was mag Lena?", "Die Berge", "Die Stadt."),
        ("¿Dónde trabaja Ana?", "En el hospital", "En el banco."),
        ("Où habite Léa ?", "À la campagne", "À la mer."),
        ("Dove lavora Anna?", "In una scuola", "In una banca."),
        ("Onde mora a Ana?", "No Porto", "No Brasil."),
        ("Waar woont Lena?", "In het bos", "In het dorp."),
        ("Gdzie mieszka Ola?", "Na wsi", "Na plaży."),
        ("Lan sống ở đâu?", "Thành phố Huế", "Thành phố Vinh."),
        ("Amina anaishi wapi?", "Katika mji mkubwa", "Katika mji mdogo."),
        ("What does Lena eat?", "Erdnüsse", "Keine Erdnüsse, sondern Mandeln."),
        ("What does he use?", "PostgreSQL", "不是 PostgreSQL"),
        ("用户住在哪里？", "上海", "用户住在上海。"),
        ("用户养了什么宠物？", "猫", "不知道。"),
        ("用户的职业？", "医生", "老师"),
    ],
)
def test_another_language_is_unscored_with_the_reason(texts):
    found = trace_fault(case(*texts))
    assert found.standing is Standing.UNSCORED
    assert "language or script" in found.reasoning


@pytest.mark.parametrize(
    ("question", "reference", "response", "right"),
    [
        ("用户对什么过敏？", "花生", "花生", True),
        ("Wo wohnt Lena?", "In der Schweiz", "in der Schweiz.", True),
        ("Where does Lena live?", "In der Schweiz", "In der Türkei.", False),
        ("Where does Zoë live?", "Rio de Janeiro", "In Rio de Janeiro.", True),
        ("Favourite dessert?", "Crème brûlée", "She loves creme brulee.", True),
        ("Name a café in Paris.", "Le Dôme", "Try Le Dôme.", True),
        ("Which exercise?", "Tai chi", "Yoga", False),
    ],
)
def test_foreign_names_and_exact_answers_are_still_judged(question, reference, response, right):
    assert verdict(question, reference, response) is right


@pytest.mark.parametrize(
    ("side", "response"),
    [
        *(("Yes", each) for each in ("Yeah, she made it in her class.", "Yep.", "Well, yes.")),
        *(("Yes", each) for each in ("Of course!", "That's right.", "She did.", "Uh-huh")),
        *(("No", each) for each in ("Nope.", "Nah, Ida did.", "Absolutely not.", "She didn't.")),
        *(("No", each) for each in ("Yeah, no.", "I don't think so.", "Never.")),
    ],
)
def test_yes_and_no_are_understood_as_people_say_them(side, response):
    for reference in ("Yes", "No"):
        assert verdict(BOWL, reference, response) is (reference == side)
        assert verdict("Noor made it, right?", reference, response) is (reference == side)
        assert verdict(BOWL, response, reference) is (reference == side)


@pytest.mark.parametrize(
    ("reference", "response"), [("No", "No idea."), ("Yes", "Sure! She did not make it.")]
)
def test_a_word_that_only_sounds_like_a_side_is_none(reference, response):
    assert verdict(BOWL, reference, response) is False


@pytest.mark.parametrize(
    ("reference", "response", "right"),
    [
        ("2018", "29 September 2018", True),
        ("In 2018", "It was in May 2018.", True),
        ("2018", "2018-09-29", True),
        ("2018", "29 September 2019", False),
        ("2018", "29 September", False),
        ("Late 2018", "January 2018", False),
        ("May\N{NO-BREAK SPACE}25,\N{NO-BREAK SPACE}1977", "On May 25, 1977.", True),
        ("18 January 1788", "18 January 1850", False),
        ("The week before 21 Febuary, 2022", "21 February 2022", False),
    ],
)
def test_a_date_gives_its_year(reference, response, right):
    assert verdict("When did it open?", reference, response) is right


def test_a_number_that_opens_a_response_is_no_list_marker():
    assert verdict("How many goats has Ines?", "3", "3. Billy, Nanny and Kid.") is True


def test_a_case_that_a_judge_calls_wrong_is_still_traced():
    said = "I have a severe peanut allergy."
    record = intact(SNACK, "No peanuts", APPLE, said, "Has a peanut allergy", retrieved=[])
    assert trace_fault(record, correct=False).outcome is Outcome.NOT_RECALLED


def test_a_reason_quotes_only_what_the_memory_holds():
    texts = ("What does Ines play?", "A baroque cello", "The oboe.")
    record = case(*texts, evidence=[turn("I play cello.")], retrieved=[hit("Ines plays cello")])
    assert "r1 holds part of “A baroque cello” (cello)," in trace_fault(record).reasoning


@pytest.mark.parametrize(
    ("question", "reference", "response", "correct"),
    [
        ("What is Bo's diet?", "vegetarian", "He is non-vegetarian", False),
        ("What is Bo's diet?", "non-vegetarian", "He is vegetarian", False),
        ("What is Bo's diet?", "non-vegetarian", "He is non-vegetarian", True),
        ("What did Bo found?", "A nonprofit", "He founded a non-profit.", True),
        ("Was trinkt Anna?", "den Tee", "den Kaffee", None),
        ("Var bor Anna?", "I en stuga", "I en villa", None),
        ("Which option?", "A", "A dog is my guess, so option C", False),
        ("Which option?", "A", "It is a dog, so C", False),
        ("Which option?", "A", "A is my guess", True),
        ("Which option?", "A", "I take option A because it is a dog", True),
    ],
)
def test_a_prefix_or_an_article_passes_no_wrong_answer(question, reference, response, correct):
    assert verdict(question, reference, response) is correct
