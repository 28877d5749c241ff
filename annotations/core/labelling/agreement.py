"""What a study's blind labels say about its annotators' agreement."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, Self

from annotations.core.statistics.agreement import Agreement, cohen_kappa, measure_agreement
from annotations.core.statistics.estimates import Statistic, wilson
from annotations.core.taxonomy import Outcome

BlindLabels = Mapping[tuple[tuple[str, Outcome], ...], int]
"""How many cases have each set of (annotator, outcome), sorted by annotator."""


@dataclass(frozen=True)
class StudyAgreement:
    by_stage: Agreement
    by_label: Agreement
    cases_by_raters: dict[int, int]
    """The cases compared, by how many judgeable labels each has."""
    single_cases: int
    """Cases with one label only."""
    unjudgeable_labels: int
    unjudgeable_cases: int
    """Cases with several labels, but fewer than two that are not `unjudgeable`."""

    @classmethod
    def of(cls, blind: BlindLabels) -> Self:
        stages: Counter[tuple[str, ...]] = Counter()
        outcomes: Counter[tuple[str, ...]] = Counter()
        raters: Counter[int] = Counter()
        single = unjudgeable_labels = unjudgeable_cases = 0
        for labels, cases in blind.items():
            judged = tuple(outcome for _, outcome in labels if outcome is not Outcome.UNJUDGEABLE)
            unjudgeable_labels += (len(labels) - len(judged)) * cases
            if len(labels) == 1:
                single += cases
            elif len(judged) < 2:
                unjudgeable_cases += cases
            else:
                raters[len(judged)] += cases
                outcomes[judged] += cases
                stages[tuple(str(outcome.stage) for outcome in judged)] += cases
        return cls(
            by_stage=measure_agreement(stages),
            by_label=measure_agreement(outcomes),
            cases_by_raters=dict(sorted(raters.items())),
            single_cases=single,
            unjudgeable_labels=unjudgeable_labels,
            unjudgeable_cases=unjudgeable_cases,
        )

    @property
    def cases(self) -> int:
        return sum(self.cases_by_raters.values())

    @property
    def notes(self) -> list[str]:
        """What the figures rest on, to be shown with them."""
        sizes = ", ".join(f"{n:,} with {size} labels" for size, n in self.cases_by_raters.items())
        notes = [
            f"Cases compared: {sizes or 'none'}.",
            f"Labels left out as unjudgeable: {self.unjudgeable_labels:,}. Cases left out: "
            f"{self.single_cases:,} with one label, {self.unjudgeable_cases:,} with fewer than "
            "two that are not unjudgeable.",
        ]
        if len(self.cases_by_raters) > 1:
            notes.append(
                "Cases differ in their number of labels. Krippendorff's α is made for that; "
                "Fleiss' κ is not, and is generalised here by giving each case the same weight."
            )
        return notes


class PairAgreement(NamedTuple):
    first: str
    second: str
    cases: int
    raw_by_stage: Statistic
    kappa_by_stage: Statistic
    raw_by_label: Statistic
    kappa_by_label: Statistic


def pair_agreements(blind: BlindLabels) -> list[PairAgreement]:
    """Every two annotators who both judged a case, those with most cases first."""
    tables: defaultdict[tuple[str, str], Counter[tuple[Outcome, Outcome]]] = defaultdict(Counter)
    for labels, cases in blind.items():
        judged = [label for label in labels if label[1] is not Outcome.UNJUDGEABLE]
        for (first, one), (second, other) in combinations(judged, 2):
            tables[first, second][one, other] += cases
    pairs = []
    for (first, second), outcomes in sorted(tables.items()):
        stages: Counter[tuple[object, object]] = Counter()
        for (one, other), cases in outcomes.items():
            stages[one.stage, other.stage] += cases
        by_stage, by_label = _raw_and_kappa(stages), _raw_and_kappa(outcomes)
        pairs.append(PairAgreement(first, second, outcomes.total(), *by_stage, *by_label))
    return sorted(pairs, key=lambda pair: -pair.cases)


def confusions(blind: BlindLabels) -> list[tuple[Outcome, Outcome, int]]:
    """Each two outcomes that were given to one case, and on how many. The most come first."""
    counts: Counter[tuple[Outcome, Outcome]] = Counter()
    order = list(Outcome).index
    for labels, cases in blind.items():
        for pair in combinations(sorted({outcome for _, outcome in labels}, key=order), 2):
            counts[pair] += cases
    pairs = sorted(counts, key=lambda pair: (-counts[pair], *map(order, pair)))
    return [(*pair, counts[pair]) for pair in pairs]


def _raw_and_kappa(pairs: Counter[Any]) -> tuple[Statistic, Statistic]:
    agreed = sum(cases for (one, other), cases in pairs.items() if one == other)
    return wilson(agreed, pairs.total()), cohen_kappa(pairs)


class Pattern(NamedTuple):
    """All that agreement needs to know of a case. Many cases have the same."""

    labels: list[tuple[int, str]]
    """Each annotator's id and blind outcome, in that order, from the case's latest round."""
    by_model: int
    """How many of the labels are model-labelled."""
    round: int = 1
    others: Sequence[int] = ()
    """The annotators of the labels that are from earlier rounds, or are not blind."""

    @property
    def text(self) -> str:
        """As it is stored."""
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def read(cls, text: str) -> Self:
        return cls(*json.loads(text))
