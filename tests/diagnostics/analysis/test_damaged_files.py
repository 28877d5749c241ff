"""Whatever happens to a known file's records, no figure misleads and the gate is not fooled."""

import json
import random
from collections import Counter

import pytest

from diagnostics.analysis import compare, diagnose

QUESTIONS = 100
RIGHT = 70


def known_row(number):
    return {
        "question_id": f"q{number}",
        "question": f"What was topic {number}?",
        "ground_truth": "painting",
        "prediction": "She paints." if number < RIGHT else "Cycling.",
        "judgment": "CORRECT" if number < RIGHT else "WRONG",
    }


def crashed(row, chance):
    asked = {name: row[name] for name in ("question_id", "question", "ground_truth")}
    return chance.choice(
        [
            asked | {"error": "Timeout after 60 s"},
            asked | {"prediction": None, "judgment": None},
            asked | {"prediction": "", "judgment": "WRONG"},
            asked | {"prediction": "Error: Connection reset by peer", "judgment": "WRONG"},
            {"question_id": row["question_id"], "error": "Out of memory"},
        ]
    )


def unjudged(row, chance):
    return chance.choice(
        [
            row | {"judgment": None},
            row | {"judgment": "ERROR"},
            {name: value for name, value in row.items() if name != "judgment"},
        ]
    )


def damaged(chance):
    """The rows, and what was done to each question. The first question stays whole."""
    weights = [chance.choice([0, 0, 1, 5, 40]) for _ in range(5)]
    kinds = ["dropped", "crashed", "unjudged", "repeated", "rerun", "whole"]
    fates = ["whole", *chance.choices(kinds, [*weights, 60], k=QUESTIONS - 1)]
    rows, appended = [], []
    for number, fate in enumerate(fates):
        row = known_row(number)
        if fate in ("crashed", "rerun"):
            rows.append(crashed(row, chance))
        elif fate == "unjudged":
            rows.append(unjudged(row, chance))
        elif fate != "dropped":
            rows.append(row)
        if fate in ("repeated", "rerun"):
            appended.append(row)
    chance.shuffle(rows)
    return rows + appended, fates


def saved(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.mark.parametrize("seed", range(25))
def test_every_question_counts_once_and_a_worse_file_does_not_pass(seed, tmp_path):
    rows, fates = damaged(random.Random(seed))
    before = saved(tmp_path / "before.jsonl", map(known_row, range(QUESTIONS)))
    after = saved(tmp_path / "after.jsonl", rows)
    counts = Counter(fates)
    asked = QUESTIONS - counts["dropped"]
    truly_right = sum(fate not in ("dropped", "crashed") for fate in fates[:RIGHT])

    [profile] = diagnose(after).report["profiles"]

    accuracy = profile["accuracy"]
    assert accuracy["total"] + sum(profile["left_out"].values()) == asked
    assert (profile["failed"], profile["left_out"]["unscored"]) == (
        counts["crashed"],
        counts["unjudged"],
    )
    assert accuracy["low"] <= truly_right / asked <= accuracy["high"]
    assert (accuracy["rate"] is None) == (counts["unjudged"] > asked / 10)
    lost = counts["dropped"] + counts["crashed"] + counts["unjudged"]
    assert compare(before, after).passed == (lost <= 2)
