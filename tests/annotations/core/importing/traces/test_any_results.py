"""The reader of results that it has never seen."""

import csv
import gzip
import json
import random
from collections import Counter

import pytest
from openpyxl import Workbook

from annotations.core.errors import BadFile
from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.inputs import Notice, UnclearLayout
from annotations.core.importing.kinds import open_trace_files
from annotations.core.importing.traces.hits import context_hits
from annotations.core.importing.traces.results.mapping import ReadingOptions
from annotations.core.importing.traces.results.names import NAMES
from annotations.core.records import CaseRecord
from annotations.core.same_question import question_key
from tests.real_data import real_file

FACTS = [
    ("Which instrument does Ines play?", "Cello", "She plays the cello.", True),
    ("When did Tomas move to Ghent?", "March 2022", "In the autumn of 2021.", False),
    ("What does Ines grow?", "Leeks", "Leeks, she says,\nand kale", True),
]
KEYS = ("question", "golden_answer", "prediction", "is_correct")
RECORDS = [dict(zip(KEYS, each, strict=True)) for each in FACTS]


@pytest.fixture
def read(tmp_path):
    def entries(content, **options):
        path = tmp_path / "results"
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        path.write_bytes(content)
        return list(open_trace_files([path], options=ReadingOptions(**options))[0].entries)

    return entries


def facts(entries):
    cases = [each for each in entries if not isinstance(each, Notice)]
    return [
        (c.question, c.reference_answer, c.response, c.verdict and c.verdict.correct) for c in cases
    ]


@pytest.mark.parametrize(
    ("name", "cases", "accepted", "abstentions"),
    [
        # Its own summary says 163, which is the mean of the three votes and not their majority.
        ("deliberately-wrong", 1540, 164, 0),
        ("full-context-baseline", 1540, 1145, 0),
        ("mem0-scored", 1540, 606, 0),
        ("zep-paper-grades", 1540, 1157, 0),
        ("memoryos-answers", 1986, 0, 444),
        ("zep-in-mem0-harness", 199, 0, 45),
    ],
)
def test_real_files_need_no_option(name, cases, accepted, abstentions):
    entries = list(open_trace_files([real_file(f"results/{name}.json")])[0].entries)
    read = [each for each in entries if isinstance(each, CaseRecord)]
    assert not any(isinstance(each, BadFile) for each in entries)
    assert len({(case.id, case.question) for case in read}) == cases
    assert sum(bool(case.verdict and case.verdict.correct) for case in read) == accepted
    assert Counter(case.expected for case in read)["abstention"] == abstentions
    assert (read[0].reference_answer, read[0].category) in [
        ("7 May 2023", "temporal"),
        ("19 January, 2023", "temporal"),
    ]


def rearranged(chance):
    """The known records under other names, nested, regrouped and reordered."""
    roles = ("question", "reference_answer", "response", "judged_correct")
    names = [
        chance.choice(
            [*sorted(NAMES[role]), "oddly_named"] * 1 + ["answer"] * 9 * (role in roles[1:3])
        )
        for role in roles
    ]
    spell = chance.choice([str, str.upper, lambda name: name.title().replace("_", " ")])
    paths = [(chance.choice(["", "", "meta", "out"]), spell(name)) for name in names]
    if len(set(paths)) < 4:
        return rearranged(chance)
    records = []
    for values in FACTS:
        record = {"seconds": 0.5, "f1": 1}
        for (outer, name), value in chance.sample(list(zip(paths, values, strict=True)), 4):
            (record.setdefault(outer, {}) if outer else record)[name] = value
        records.append(record)
    layouts = [
        records,
        "".join(json.dumps(each) + "\n" for each in records),
        {"user_0": records[:1], "user_1": records[1:]},
        {"total": 3, "scores": [{"mean": 1}], "results": records},
        {"accuracy": 1, "details": {"0": records[:2], "1": records[2:]}},
        {"by_type": {"easy": records[:1], "hard": records[1:]}, "flat": records},
        {f"q{number}": each for number, each in enumerate(records)},
        [{"sample_id": "a", "qa": records}],
    ]
    return chance.choice(layouts), "oddly_named" in names or names[1] == names[2], names[3]


def test_any_arrangement_gives_the_same_cases_or_names_the_doubt(read):
    chance, refused = random.Random(16), 0
    for _ in range(300):
        content, doubtful, verdict = rearranged(chance)
        try:
            found = facts(read(content))
        except UnclearLayout as refusal:
            refused += 1
            assert (doubtful, "--field" in str(refusal)) == (True, True), content  # noqa: PT017
        else:
            judged = verdict != "oddly_named"
            assert found == [(*each[:3], each[3] if judged else None) for each in FACTS], content
    assert 10 < refused < 150


@pytest.mark.parametrize(
    ("extra", "option"),
    [
        ({"response": "Else"}, "response="),
        ({"expected_answer": "Else"}, "reference_answer="),
        ({"query": "Else?"}, "question="),
        ({"answer": "Else"}, "response=answer"),
        ({"llm_score": 0}, "judged_correct="),
        ({"memories": ["One"], "context": "Another"}, "retrieved="),
    ],
)
def test_it_never_guesses_between_two_candidates(read, extra, option):
    with pytest.raises(UnclearLayout, match=f"--field {option}") as refusal:
        read([record | extra for record in RECORDS])
    assert f"\n  {next(iter(extra))}: " in str(refusal.value)


def test_named_paths_settle_it(read):
    lines = "".join(
        json.dumps(
            {"item": {"asked": q, "truth": a}, "out": {"text": r, "notes": ["A note"]}, "ok": ok}
        )
        + "\n"
        for q, a, r, ok in FACTS
    )
    with pytest.raises(UnclearLayout, match=r"item\.truth: 'Cello'"):
        read(lines)
    paths = {"question": "item.asked", "reference_answer": "item.truth", "response": "out.text"}
    cases = read(lines, fields=paths | {"judged_correct": "ok", "retrieved": "out.notes"})
    assert (facts(cases), cases[0].trace.retrieved[0].text) == (FACTS, "A note")
    with pytest.raises(UnclearLayout, match=r"no record has the path 'item\.nope'"):
        read(lines, fields=paths | {"category": "item.nope"})


def test_two_systems_in_one_file_are_not_mixed(read):
    both = {"mem0": RECORDS, "zep": [each | {"prediction": "No idea"} for each in RECORDS]}
    with pytest.raises(UnclearLayout, match="--records mem0"):
        read(both)
    assert {case.response for case in read(both, records="zep")} == {"No idea"}


def test_a_record_that_is_there_twice_is_one_case(read):
    with_ids = [each | {"id": number} for number, each in enumerate(RECORDS)]
    assert facts(read(RECORDS * 2)) == FACTS
    assert facts(read([*with_ids, with_ids[0]])) == [*FACTS[1:], FACTS[0]]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_tables_read_like_json(read, tmp_path, delimiter):
    rows = [
        ["Night run"],
        [],
        ["Question", "Golden Answer", "Prediction", "Is Correct", "Contexts"],
    ]
    rows += [[*each, "['One', 'Two']"] for each in FACTS]
    with (tmp_path / "t").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "b")
    for content in (gzip.compress((tmp_path / "t").read_bytes()), (tmp_path / "b").read_bytes()):
        cases = read(content)
        assert (facts(cases), len(cases[0].trace.retrieved)) == (FACTS, 2)


@pytest.mark.parametrize("lines", [True, False])
def test_a_raw_line_break_inside_a_string_is_read(read, lines):
    text = "\n".join(map(json.dumps, RECORDS * 1)) if lines else json.dumps(RECORDS)
    assert facts(read(text.replace("\\n", "\n"))) == FACTS


@pytest.mark.parametrize(
    ("fields", "correct", "reason"),
    [
        ({"evaluation": {"is_correct": False, "error": "timeout"}}, None, "timeout"),
        ({"evaluation": {"is_correct": True, "error": None, "reasoning": "Same."}}, True, "Same."),
        ({"autoeval_label": {"model": "m", "label": False}}, False, ""),
        ({"judgment": "WRONG", "judge_reason": "Other."}, False, "Other."),
        ({"llm_judgments": {"j1": True, "j2": None, "j3": False}}, None, "1 of 3 votes accept it."),
        ({"llm_judgments": [1, 0, 1]}, True, "2 of 3 votes accept it."),
    ],
)
def test_a_verdict_keeps_its_reason_and_a_failed_call_is_none(read, fields, correct, reason):
    [case] = read(
        [{"question": "Q?", "reference": "A", "response": "B", "exact_match": 1} | fields]
    )
    assert (case.verdict.correct, case.verdict.reason) == (correct, reason)


def test_the_dataset_checks_the_mapping_and_gives_the_category(read):
    known = {
        question_key(q): [KnownQuestion("LoCoMo", "conv-1", "temporal", a)] for q, a, *_ in FACTS
    }
    [case, *_] = read(
        [each | {"question_type": "misnamed"} for each in RECORDS], dataset=lambda: known
    )
    assert (case.category, case.dialogue_name, case.setup.dataset) == (
        "temporal",
        "conv-1",
        "LoCoMo",
    )
    assert read(RECORDS)[0].setup.dataset == ""
    swapped = [{"question": q, "reference": r, "response": a} for q, a, r, _ in FACTS]
    with pytest.raises(UnclearLayout, match="swapped"):
        read(swapped, dataset=lambda: known)


def test_abstention_is_expected_of_a_trap_and_of_an_abs_id(read):
    trap, notice = read([RECORDS[0] | {"category": 5}])
    assert (trap.expected, trap.trap_answer, trap.reference_answer) == ("abstention", "Cello", "")
    assert "1 adversarial" in str(notice)
    [case] = read([RECORDS[0] | {"category": "single-session-user", "evidence": ["answer_1a_abs"]}])
    assert (case.expected, case.setup.dataset) == ("abstention", "LongMemEval")


@pytest.mark.parametrize(
    ("block", "hits"),
    [
        (
            "Facts:\n\n - Lived in Lille. (2019-01-01 - 2022-03-01)  # note\n\n"
            "Entities:\n - Ghent: A city.\n\nIt is wet.",
            [
                ("facts", 1, "Lived in Lille.", "2022-03-01"),
                ("entities", 1, "Ghent: A city.\nIt is wet.", ""),
            ],
        ),
        (
            "## Memory 1\nOne\n- a part\n## Memory 2 (0.4)\nTwo",
            [("", 1, "One\n- a part", ""), ("", 2, "Two", "")],
        ),
        (
            "She likes tea.\n\n1. One\n2. Two",
            [("", None, "She likes tea.", ""), ("", 1, "One", ""), ("", 2, "Two", "")],
        ),
        ("One thing.\nAnother.", [("", None, "One thing.\nAnother.", "")]),
    ],
)
def test_a_context_block_becomes_its_entries(block, hits):
    assert [(h.store, h.rank, h.text, h.valid_to) for h in context_hits(block)] == hits
