"""How often the corrected 95% intervals hold the true stage shares, and how narrow they are.

    python -m benchmarks.coverage [STUDIES]

Each simulated study draws 1,540 cases, has a judge with an upstream bias diagnose them all, and
gives the experts 200 to label.
"""

import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from statistics import fmean

from annotations.core.statistics.estimates import Estimate, wilson
from diagnostics.core.report.layout import name_of
from diagnostics.core.report.rows import DEFAULT_PRECISION, STAGES, ReportCase
from diagnostics.core.report.statistics.correction import Sample, correct_shares

CONFUSION = (
    (745, 18, 2, 4, 12),
    (16, 322, 10, 13, 18),
    (2, 18, 18, 3, 2),
    (3, 38, 4, 42, 7),
    (22, 62, 8, 21, 130),
)
"""Gold by verdict. The row totals, the 1,257 matches and the 38 are the MemEval study's; the
other cells are invented."""
LABEL_OF = ("correct", "1.1", "2.3", "3.1", "4.2")
CELLS = [
    (gold, verdict)
    for gold, row in enumerate(CONFUSION)
    for verdict, count in enumerate(row)
    for _ in range(count)
]
LABELS = 200
DOUBTED = {True: 0.1, False: 0.6}
"""How often the judge is in doubt, by whether it is right."""
DISPUTED = {True: 0.01, False: 0.15}


class Labelling(Enum):
    SHUFFLE = "200 in shuffled order"
    REVIEW = "100 from the review queue, then 100 in shuffled order"
    DISPUTES = "200 in shuffled order, the hard ones often left in dispute"


@dataclass(frozen=True)
class Trial:
    in_set: float
    in_population: float
    corrected: Estimate
    narrower: float
    raw: Estimate
    all_gold: Estimate
    """From every label, as if they were a random sample."""


def simulate(labelling: Labelling, studies: int, seed: int = 0) -> dict[str, list[Trial]]:
    draw = random.Random(seed)
    trials: dict[str, list[Trial]] = {stage: [] for stage in STAGES}
    for _ in range(studies):
        for stage, trial in _study(labelling, draw):
            trials[stage].append(trial)
    return trials


def coverage(trials: list[Trial], interval: str, truth: str) -> float:
    pairs = ((getattr(trial, interval), getattr(trial, truth)) for trial in trials)
    return fmean(each.low <= true <= each.high for each, true in pairs)


def _study(labelling: Labelling, draw: random.Random) -> Iterator[tuple[str, Trial]]:
    cells = draw.choices(CELLS, k=len(CELLS))
    right = [gold == verdict for gold, verdict in cells]
    moved = []
    if labelling is Labelling.REVIEW:
        doubted = [rank for rank, hit in enumerate(right) if draw.random() < DOUBTED[hit]]
        moved = draw.sample(doubted, LABELS // 2)
    labelled = set(list(dict.fromkeys([*moved, *range(len(cells))]))[:LABELS])
    disputed = set()
    if labelling is Labelling.DISPUTES:
        disputed = {rank for rank in sorted(labelled) if draw.random() < DISPUTED[right[rank]]}
    settled = labelled - disputed
    cases = [
        ReportCase(rank, "set", "", LABEL_OF[gold] if rank in settled else "", rank in disputed)
        for rank, (gold, _) in enumerate(cells)
    ]
    verdicts = {rank: LABEL_OF[verdict] for rank, (_, verdict) in enumerate(cells)}
    correction = correct_shares("set", "run", Sample(cases), verdicts, DEFAULT_PRECISION)
    in_set = Counter(gold for gold, _ in cells)
    in_gold = Counter(cells[rank][0] for rank in settled)
    for number, (stage, share) in enumerate(correction.by_stage.items()):
        trial = Trial(
            in_set=in_set[number] / len(cells),
            in_population=sum(CONFUSION[number]) / len(CELLS),
            corrected=share.corrected,
            narrower=share.narrower,
            raw=wilson(share.raw.count, share.raw.total),
            all_gold=wilson(in_gold[number], len(settled)),
        )
        yield stage, trial


def main(studies: int = 4000) -> None:
    for labelling in Labelling:
        trials = simulate(labelling, studies)
        print(f"\n{labelling.value} ({len(trials['0']):,} of {studies:,} studies gave shares)\n")
        print(f"| | {' | '.join(map(name_of, STAGES))} |\n|---{'|--:' * len(STAGES)}|")
        rows = {
            "Covers the population's share": ("corrected", "in_population"),
            "Covers the set's own share": ("corrected", "in_set"),
            "The run's raw interval covers": ("raw", "in_population"),
            "All gold, taken as random, covers": ("all_gold", "in_population"),
        }
        for title, fields in rows.items():
            _print_row(title, [coverage(each, *fields) for each in trials.values()])
        narrower = [fmean(trial.narrower for trial in each) for each in trials.values()]
        _print_row("Narrower than experts only", narrower)


def _print_row(title: str, shares: list[float]) -> None:
    print(f"| {title} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
