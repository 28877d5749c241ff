"""The tables that a paper needs, on the terminal and as downloads."""

import csv
from io import StringIO
from xml.etree import ElementTree

from tests.builders import add_cases, record
from tests.diagnostics.reports import give_gold, give_verdicts, plant, printed, report

FINDINGS = "/admin/diagnostics/findings/pets/"


def four_cases(study, name, gold):
    kinds = [("temporal", "d1"), ("temporal", "d1"), ("temporal", "d2"), ("multi-hop", "d2")]
    records = [record(f"q{n}", category=c, dialogue_id=d) for n, (c, d) in enumerate(kinds)]
    cases = add_cases(study, records, trace_set=name)
    give_gold(cases, gold)
    return cases


def columns(client, address, *names):
    rows = csv.DictReader(StringIO(client.get(FINDINGS + address).content.decode("utf-8-sig")))
    return [tuple(row[name] for name in names) for row in rows]


def chart_words(client, address):
    svg = ElementTree.fromstring(client.get(FINDINGS + address).content)
    return [each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")]


def test_each_stage_has_its_classes_beneath_it_in_every_category(study, rhea, client_of):
    four_cases(study, "a", ["1.1", "1.2", "correct", "3.1"])
    address = "profiles/classes.csv?section=gold:a"
    assert columns(client_of(rhea), address, "Outcome", "temporal count", "multi-hop count") == [
        ("Correct", "1", "0"),
        ("Extraction", "2", "0"),
        ("1.1 Missing", "1", "0"),
        ("1.2 Incorrect", "1", "0"),
        ("Update", "0", "0"),
        ("Retrieval", "0", "1"),
        ("3.1 Not recalled", "0", "1"),
        ("Utilization", "0", "0"),
    ]


def test_sets_are_compared_by_category_and_by_dialogue(study, rhea, client_of):
    four_cases(study, "a", ["1.1", "1.2", "correct", "3.1"])
    four_cases(study, "b", ["correct", "correct", "2.1", "correct"])
    client = client_of(rhea)

    by_category = columns(client, "sets/category.csv?section=gold", "a count", "b count", "b n")
    by_dialogue = columns(client, "sets/dialogue.csv?section=gold", "Dialogue", "a", "b")

    assert by_category == [("0", "1", "1"), ("1", "2", "3")]
    assert by_dialogue == [("d1", "0.0", "1.0"), ("d2", "0.5", "0.5")]
    words = chart_words(client, "profiles/dialogue.svg?section=gold:a")
    assert {"Dialogue", "QA accuracy, with 95% intervals", "d1"} <= set(words)


def test_questions_with_a_dialogue_each_get_no_accuracy_by_dialogue(study):
    cases = add_cases(study, [record(f"q{n}", dialogue_id=f"d{n}") for n in range(3)])
    give_gold(cases, ["correct"] * 3)
    assert report(study)["profiles"][0]["accuracy_by_dialogue"] == {}


def test_a_difference_stands_beside_the_accuracies_that_it_comes_from(study, rhea, client_of):
    plant(study, [("correct", "1.1")] * 3 + [("correct", "correct")], "a")
    only_run = add_cases(study, [record(f"q{n}") for n in range(4)], trace_set="b")
    give_verdicts(only_run, ["correct", "correct", "2.1", "1.1"])
    names = ("Rests on", "Baseline", "This set", "Fixed", "Broken", "Moved", "Change (points)")
    assert columns(client_of(rhea), "sets/accuracy.csv?section=baseline", *names) == [
        ("Run judge", "0.25", "0.5", "2", "1", "1", "25.0")
    ]


def test_the_chart_of_bottlenecks_shows_bottlenecks(study, rhea, client_of):
    four_cases(study, "a", ["1.1", "1.2", "correct", "3.1"])
    four_cases(study, "b", ["correct", "correct", "2.1", "correct"])
    words = " ".join(chart_words(client_of(rhea), "summary/bottlenecks.svg?section=summary"))
    assert "a: Extraction, or retrieval" in words
    assert "66.7%" in words


def test_the_report_fits_two_screens_however_many_sets_there_are(study):
    for number in range(12):
        plant(study, [("1.1", "1.1"), ("correct", "3.1")], f"set-{number}")

    brief = printed("report", "pets", "--run", "judge")
    full = printed("report", "pets", "--run", "judge", "--full")

    assert len(brief.splitlines()) <= 80
    assert "and 5 more" in brief
    assert "--full" in brief.splitlines()[-1]
    assert ("set-11, by gold" in brief, "set-11, by gold" in full) == (False, True)
