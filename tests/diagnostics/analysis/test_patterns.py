import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from diagnostics.analysis import compare, diagnose
from diagnostics.core.evaluators.tracer import survival_in
from tests import real_data
from tests.builders import MAY, add_cases, member, record
from tests.diagnostics.reports import give_gold, printed, report
from tests.diagnostics.runs import evaluate
from tests.real_data import real_file

LOST = (
    'Facts in sentences without "I" or "my" are lost at extraction: 20 of 20, against 0% of the '
    "others, which costs 50.0 points of accuracy."
)


def cases(stored=lambda n: n % 2, found=lambda n: True, right=lambda n: True, **fields):
    """The odd ones say "I" or "my"."""
    for n in range(40):
        text = f"{('We', 'I', 'They', 'My son')[n % 4]} adopted a greyhound."
        kept = text if stored(n) else "Hello."
        hits = [{"text": kept}] if found(n) else []
        trace = {
            "evidence": [{"id": "t1", "text": text}],
            "memories": [{"id": "a", "events": [{"operation": "add", "text": kept}]}],
            "retrieved": hits,
        }
        response = "A greyhound" if stored(n) and hits and right(n) else "I don't know."
        own = {
            "response": response,
            "trace": trace,
            "metadata": {"app": "web" if n < 20 else "ios"},
        }
        yield record(f"q{n:02}", **own | fields)


def everything(n):
    return True


def patterns(records):
    return diagnose(records).report["profiles"][0]["patterns"]


def test_the_traits_of_a_fact():
    turn = {
        "id": "D3:7",
        "speaker": "Bob",
        "role": "assistant",
        "text": "What a week! Did you see that Ann named it Juniper?",
        "timestamp": MAY,
    }
    asked = record(reference_answer="Juniper", trace={"evidence": [turn]}, metadata={"a": "b\tc"})

    traits = survival_in(asked).traits.split("\t")

    assert [each for each in traits if not each.startswith("texts")] == [
        *("category single-hop", "character 40", "field a = b c", "half"),
        *("holds a question mark", "holds an exclamation mark", "length 40", "name"),
        *("role assistant", "sentence 2", "session 3", "sessions 1", "speaker Bob", "turn 7"),
        *("turns 1/1", "unnamed", 'with "you" or "your"', "with a question mark", 'without "I"'),
        *('without "I" or "my"', "without the first person"),
        *('word "ann"', 'word "juniper"', 'word "named"', 'word "see"'),
    ]


def test_the_screen_leads_with_the_pattern_and_its_advice():
    found = diagnose(cases())
    screen = " ".join(str(found).split())
    [pattern] = found.report["profiles"][0]["patterns"]

    assert f'1. {LOST} See q00, q02, q04. Sentences without "I" or "my" are dropped' in screen
    assert screen.index(LOST) < screen.index("QA accuracy")
    assert "Change what gets written" not in screen
    assert (pattern["kind"], pattern["stage"], pattern["points"]) == ("wording", "1", 50)
    assert (pattern["with"]["rate"], pattern["without"]["total"]) == (1, 20)
    assert pattern["cases"] == [f"q{n:02}" for n in range(0, 40, 2)]


def test_without_a_pattern_it_leads_with_the_largest_cell_and_shows_the_response():
    screen = " ".join(str(diagnose(cases(everything, right=lambda n: n % 5))).split())

    assert "No pattern stands out" in screen
    assert re.search(r"largest loss is 4\.\d \w+: 8 of 40 single-hop questions, or 20.0 p", screen)
    assert "Change the answering step" in screen
    assert screen.count("response I don't know.") == 3


def test_the_users_own_field_is_a_trait():
    [pattern] = patterns(cases(everything, found=lambda n: n < 20))
    assert pattern["sentence"].startswith("Facts of cases with app = ios are lost at retrieval")


def test_sessions_are_numbered_by_their_dates_where_no_turn_names_one():
    def dated(n, case):
        turn = case.trace.evidence[0].model_copy(
            update={"timestamp": f"2023-05-{10 + n // 4}", "text": f"Day {n}. A greyhound."}
        )
        trace = case.trace.model_copy(update={"evidence": (turn,)})
        return case.model_copy(update={"trace": trace})

    lost = cases(lambda n: n < 24, metadata={}, dialogue_id="ann")
    [pattern] = patterns(dated(n, case) for n, case in enumerate(lost))

    assert pattern["sentence"].startswith("Facts from session 7 onwards are lost at extraction: 16")


def three_faults():
    """Two of extraction, and a smaller one of retrieval."""
    kinds = ["a"] * 40 + ["b"] * 30 + ["c"] * 20 + ["d"] * 15 + ["e"] * 200
    for n, kind in enumerate(kinds):
        case = next(cases(lambda _, k=kind: k > "c", lambda _, k=kind: k != "d"))
        yield case.model_copy(update={"id": f"q{n}", "metadata": {"app": kind}})


def test_the_screen_has_each_stages_first_pattern_and_still_fits():
    screen = str(diagnose(three_faults()))

    assert "(3 of 4; --html has all)" in screen
    assert re.findall(r"app = (\w) are lost at (\w+)", screen) == [
        ("a", "extraction"),
        ("b", "extraction"),
        ("d", "retrieval"),
    ]
    assert len(screen.splitlines()) <= 40


@pytest.mark.parametrize(("stored", "stages"), [(8, ["1"]), (20, ["1", "4"])])
def test_a_few_late_losses_of_a_large_pattern_are_no_pattern_of_their_own(stored, stages):
    web = cases(lambda n: n < stored, right=lambda n: False, metadata={"app": "web"})
    ios = [each.model_copy(update={"id": f"i{each.id}"}) for each in cases(everything, metadata={})]
    assert sorted(each["stage"] for each in patterns([*web, *ios])) == stages


def test_without_responses_they_rest_on_fact_survival():
    [profile] = diagnose(cases(response="")).report["profiles"]
    assert profile["patterns_rest_on"] == "fact survival"
    assert profile["patterns"][0]["sentence"] == LOST.replace("accuracy", "fact survival")


def test_a_pattern_opens_its_cases_in_the_file():
    page = diagnose(cases()).html()
    assert len(re.findall(r'<li><a href="#at-\d+">Which breed', page)) == 3
    [target] = re.findall(r'href="#(list-\d+)">All cases of this pattern', page)
    assert re.search(rf'id="{target}">\s*<h2>Facts in sentences.*\s*<p[^>]*>20 cases', page)


@pytest.mark.parametrize(
    ("after", "gone", "said"),
    [
        ({"found": everything}, True, "Gone. "),
        ({"found": lambda n: n % 4}, False, "Smaller, but still there. "),
        ({"found": lambda n: n % 2}, False, "Still there. "),
        ({"found": lambda n: False}, False, "Still there. "),
        ({"stored": lambda n: n % 2}, None, "Cannot tell. "),
    ],
)
def test_compare_says_whether_a_pattern_has_gone(after, gone, said):
    before = cases(everything, found=lambda n: n % 2)
    changed = compare(before, cases(**{"stored": everything} | after))

    assert [each["gone"] for each in changed.report["patterns"]] == [gone]
    assert f"{said}Facts in sentences without" in str(changed)


def test_the_page_opens_a_patterns_cases_and_loads_no_trace_again(study, rhea, client_of):
    give_gold(add_cases(study, list(cases())), ["1.1", "correct"] * 20)
    client, root = client_of(rhea), "/admin/diagnostics/findings/pets/"

    page = client.get(root).text
    [link] = re.findall(r'href="([^"]*)">All cases of this pattern', page)
    with CaptureQueriesContext(connection) as queries:
        listed = client.get(unescape(link))

    assert LOST in unescape(page)
    assert listed.context["page"].paginator.count == 20
    assert not [each for each in queries if '."record"' in each["sql"].partition("FROM")[0]]


def test_a_pattern_names_no_case_that_its_reader_could_still_label(study, rhea, client_of):
    add_cases(study, list(cases()))
    evaluate(study)
    member(study, "rhea", "annotator")

    page = client_of(rhea).get("/admin/diagnostics/findings/pets/").text

    assert LOST in unescape(page)
    assert "Which breed" not in page


def test_the_published_labels_lose_photos_and_facts_from_several_sessions(study):
    printed("import_dialogues", "pets", real_file(real_data.LOCOMO))
    printed("import_traces", "pets", real_file(real_data.MEM0_4O))
    printed("import_labels", "pets", *map(real_file, real_data.LABELS), "--gold", "--create-cases")

    [profile] = report(study)["profiles"]

    assert profile["patterns_rest_on"] == "gold"
    found = {(each["kind"], each["stage"]) for each in profile["patterns"]}
    assert {("photo", "1"), ("several_sessions", "3")} <= found


def test_a_filter_on_a_turns_punctuation_is_found_although_the_fact_is_in_another_sentence():
    def asking(n, case):
        text = "A greyhound came. And you?" if n % 2 == 0 else "A greyhound came. And there."
        turn = case.trace.evidence[0].model_copy(update={"text": text})
        return case.model_copy(
            update={"trace": case.trace.model_copy(update={"evidence": (turn,)})}
        )

    [pattern] = patterns(asking(n, case) for n, case in enumerate(cases()))

    assert pattern["sentence"].startswith(
        "Facts from turns that hold a question mark are lost at e"
    )
