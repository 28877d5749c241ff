"""How often the 95% intervals of the agreement coefficients hold the true value.

    python -m benchmarks.agreement_coverage

Two simulated annotators each give a case's true stage with some probability, and otherwise draw a
stage at random from the same distribution. Every coefficient's true value is then that
probability squared.
"""

import random
from collections import Counter

from annotations.core.statistics.agreement import cohen_kappa, measure_agreement

STAGES, PUBLISHED_COUNTS = "01234", (781, 379, 43, 94, 243)
STUDIES = 500


def simulate(draw: random.Random, cases: int, kappa: float) -> Counter[tuple[str, str]]:
    def stage() -> str:
        return draw.choices(STAGES, PUBLISHED_COUNTS)[0]

    def label(truth: str) -> str:
        return truth if draw.random() < kappa**0.5 else stage()

    return Counter((label(truth), label(truth)) for truth in (stage() for _ in range(cases)))


def main() -> None:
    draw = random.Random(0)
    print(
        "| Cases | True value | Cohen's κ | Fleiss' κ | Krippendorff's α |\n|---|---|---|---|---|"
    )
    for cases in (10, 50, 500):
        for kappa in (0.5, 0.9):
            studies = [simulate(draw, cases, kappa) for _ in range(STUDIES)]
            found = [
                (cohen_kappa(study), overall.fleiss, overall.alpha)
                for study, overall in zip(studies, map(measure_agreement, studies), strict=True)
            ]
            covered = [
                [each.low <= kappa <= each.high for each in column if each.defined]
                for column in zip(*found, strict=True)
            ]
            shares = " | ".join(f"{sum(each) / len(each):.1%}" for each in covered)
            print(f"| {cases} | {kappa} | {shares} |")


if __name__ == "__main__":
    main()
