"""Coverage, and the gate's false alarms, when questions about one dialogue fail together.

    python -m benchmarks.dialogues [STUDIES]

Each dialogue draws its own rate from a beta distribution. Dialogues take LoCoMo's sizes in turn.
"""

import random
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from statistics import fmean

from benchmarks.coverage import CELLS, CONFUSION, LABEL_OF, LABELS
from diagnostics.analysis.gate import RightInEach, broken_dialogues, three_tests
from diagnostics.core.report.rows import DEFAULT_PRECISION, ReportCase
from diagnostics.core.report.statistics.correction import Sample, correct_shares
from diagnostics.core.report.statistics.intervals import (
    Share,
    compare_paired,
    count_rows,
    regressed,
)

SIZES = (152, 81, 152, 199, 178, 123, 150, 191, 156, 158)
TRAPS = 0.3
"""Adversarial questions for each ordinary one."""
CORRELATION = 0.015
FLIPPING = 0.3
"""The share of answers that differ between two systems."""


def _dialogues(count: int) -> Iterator[tuple[str, int]]:
    return ((str(number), size) for number, size in enumerate(islice(cycle(SIZES), count)))


def _rate(draw: random.Random, mean: float, correlation: float) -> float:
    weight = 1 / correlation - 1
    return draw.betavariate(mean * weight, (1 - mean) * weight)


def share_covered(draw: random.Random, dialogues: int, mean: float = 0.4) -> tuple[bool, bool]:
    """By dialogue, and by plain Wilson."""
    rates = [(name, size, _rate(draw, mean, CORRELATION)) for name, size in _dialogues(dialogues)]
    cases = count_rows((name, draw.random() < p) for name, size, p in rates for _ in range(size))
    ours, plain = (
        each.low is not None and each.high is not None and each.low <= mean <= each.high
        for each in (Share.among(cases, True), Share.of(cases[True], cases.total()))
    )
    return ours, plain


def _two_systems(
    draw: random.Random, dialogues: int, gain: float, correlation: float
) -> tuple[RightInEach, RightInEach]:
    """The ordinary and the adversarial questions. Each dialogue favours one system by chance."""
    cells = [(False, True), (True, False), (True, True), (False, False)]
    parts: tuple[list[tuple[str, tuple[bool, bool]]], ...] = ([], [])
    for name, size in _dialogues(dialogues):
        for rows, count in zip(parts, (size, round(size * TRAPS)), strict=True):
            up = FLIPPING * _rate(draw, (1 + gain / FLIPPING) / 2, correlation / FLIPPING)
            weights = [up, FLIPPING - up, 0.25, 0.75 - FLIPPING]
            rows += ((name, cell) for cell in draw.choices(cells, weights, k=count))
    return count_rows(parts[0]), count_rows(parts[1])


def difference_covered(draw: random.Random, dialogues: int, gain: float = 0.05) -> bool:
    found = compare_paired(_two_systems(draw, dialogues, gain, CORRELATION)[0]).difference
    return found.low <= gain <= found.high  # type: ignore[union-attr]


def gate_fires(
    draw: random.Random, dialogues: int, gain: float = 0, correlation: float = CORRELATION
) -> bool:
    answers, traps = _two_systems(draw, dialogues, gain, correlation)
    return bool(broken_dialogues(answers)) or any(map(regressed, three_tests(answers, traps)))


def corrected_covered(draw: random.Random, dialogues: int) -> list[bool]:
    """For each stage, with the judge and the 200 labels of `benchmarks.coverage`."""
    means = [sum(row) / len(CELLS) for row in CONFUSION]
    cells = []
    for name, size in _dialogues(dialogues):
        tilts = [draw.gammavariate(mean * (1 / CORRELATION - 1), 1) / mean for mean in means]
        weights = [tilts[gold] for gold, _ in CELLS]
        cells += [(name, *cell) for cell in draw.choices(CELLS, weights, k=size)]
    draw.shuffle(cells)
    cases = [
        ReportCase(rank, "set", "", LABEL_OF[gold] if rank < LABELS else "", dialogue=name)
        for rank, (name, gold, _) in enumerate(cells)
    ]
    verdicts = {rank: LABEL_OF[verdict] for rank, (*_, verdict) in enumerate(cells)}
    shares = correct_shares("set", "run", Sample(cases), verdicts, DEFAULT_PRECISION).by_stage
    found = zip(means, (each.corrected for each in shares.values()), strict=True)
    return [each.low <= mean <= each.high for mean, each in found]  # type: ignore[union-attr]


def main(studies: int = 2000) -> None:
    print("| Dialogues | Plain Wilson | Share | Difference | Corrected | False alarms |")
    draw, trials = random.Random(0), range(studies)
    for count in (5, 10, 30):
        ours, plain = map(fmean, zip(*(share_covered(draw, count) for _ in trials), strict=True))
        stages = zip(*(corrected_covered(draw, count) for _ in trials), strict=True)
        difference = fmean(difference_covered(draw, count) for _ in trials)
        alarms = fmean(gate_fires(draw, count) for _ in trials)
        figures = (plain, ours, difference, min(map(fmean, stages)), alarms)
        print(f"| {count} | {' | '.join(f'{each:.1%}' for each in figures)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
