"""Prediction-powered inference (PPI++) for the share of one stage."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

from annotations.core.statistics.estimates import Estimate, wilson_bounds

Table = Mapping[tuple[bool | None, bool], float]
"""Sampled cases by whether gold, and whether the verdict, name the stage.

Gold is None for a case that counts towards no stage. It still belongs to the sample, because the
unlabelled cases include its like.
"""


@dataclass(frozen=True)
class PoweredShare:
    sample: Table
    others: int
    """The cases outside the sample."""
    others_share: float
    """How often their verdicts name the stage."""

    @cached_property
    def size(self) -> float:
        return sum(self.sample.values())

    @cached_property
    def judged(self) -> float:
        return sum(count for (gold, _), count in self.sample.items() if gold is not None)

    @cached_property
    def gold_share(self) -> float:
        return sum(count for (gold, _), count in self.sample.items() if gold) / self.judged

    @cached_property
    def verdict_share(self) -> float:
        return sum(count for (_, named), count in self.sample.items() if named) / self.size

    @cached_property
    def weight(self) -> float:
        """λ: how far to lean on the verdicts, from not at all to fully."""
        total = self.size + self.others
        named = (self.verdict_share * self.size + self.others_share * self.others) / total
        if not self.others or not 0 < named < 1:
            return 0.0
        spread = named * (1 - named) * total / (total - 1)
        covariance = sum(
            count * self._residual(gold) for (gold, named), count in self.sample.items() if named
        )
        return min(max(covariance / self.size / ((1 + self.size / self.others) * spread), 0), 1)

    @property
    def value(self) -> float:
        shifted = self.gold_share + self.weight * (self.others_share - self.verdict_share)
        return min(max(shifted, 0.0), 1.0)

    def variance(self, weight: float) -> float:
        sampled = sum(
            count * (self._residual(gold) - weight * (named - self.verdict_share)) ** 2
            for (gold, named), count in self.sample.items()
        )
        others = self.others_share * (1 - self.others_share) / max(self.others, 1)
        return sampled / self.size**2 + weight**2 * others

    @property
    def effective_size(self) -> float:
        """The expert-only sample that would be as precise.

        A small sample can miss every error that a judge makes on a rare stage, so the gain is
        measured with one case added to each cell of the table.
        """
        padded = Counter(self.sample)
        padded.update(product((False, True), (False, True)))
        scale = self.size / padded.total()
        wary = replace(self, sample={cell: count * scale for cell, count in padded.items()})
        return self.judged * max(wary.variance(0) / wary.variance(self.weight), 1)

    def estimate(self) -> Estimate:
        bounds = wilson_bounds(self.value, self.effective_size)
        return Estimate(self.value, *bounds, round(self.judged))

    def margin_at(self, size: int) -> float:
        """Half the interval's width if the sample grew to that size, and looked as it does now."""
        low, high = wilson_bounds(self.value, self._grown(size).effective_size)
        return (high - low) / 2

    def _grown(self, size: int) -> Self:
        sample = {cell: count * size / self.size for cell, count in self.sample.items()}
        return replace(self, sample=sample, others=round(self.size) + self.others - size)

    def _residual(self, gold: bool | None) -> float:
        return 0.0 if gold is None else (gold - self.gold_share) * self.size / self.judged
