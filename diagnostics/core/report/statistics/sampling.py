"""Which of a trace set's gold is a random sample of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from diagnostics.core.report.statistics.cases import ReportCase


@dataclass(frozen=True)
class Sample:
    population: Sequence[ReportCase]
    """In shuffled order."""
    size: int
    """How many cases at the front of the population the experts have labelled."""
    left_out: tuple[str, ...]
    """Categories that the queue never offers, of which the sample can say nothing."""
    imported_only: bool
    """All gold was imported, and covers only part of the population."""
    failed: int
    """Questions without a response. They are known to be wrong, so nobody labels them."""

    @property
    def drawn(self) -> Sequence[ReportCase]:
        return self.population[: self.size]

    @property
    def rest(self) -> Sequence[ReportCase]:
        return self.population[self.size :]

    @property
    def disputed(self) -> int:
        return sum(case.disputed for case in self.drawn)

    @property
    def hand_picked(self) -> list[ReportCase]:
        return [case for case in self.rest if case.gold]


def draw_sample(
    shuffled: Sequence[ReportCase], unqueued_categories: Collection[str] = ()
) -> Sample:
    """The labelled prefix of the shuffle.

    It ends at the first open case, even one that was only skipped: stepping over the cases that
    people avoid would bias it. A disputed case has been labelled, so it stays in.
    """
    unlabelled = {case.category for case in shuffled if not (case.gold or case.failed)}
    left_out = unlabelled & set(unqueued_categories)
    offered = [case for case in shuffled if case.category not in left_out]
    population = [case for case in offered if case.gold or not case.failed]
    size = sum(1 for _ in takewhile(lambda case: case.gold or case.disputed, population))
    origins = {case.imported for case in population if case.gold or case.disputed}
    imported_only = origins == {True} and size < len(population)
    failed = len(offered) - len(population)
    return Sample(
        population, 0 if imported_only else size, tuple(sorted(left_out)), imported_only, failed
    )


def sampling_caveats(sample: Sample) -> list[str]:
    """Why figures from all of a set's gold may not hold for the whole set."""
    caveats = []
    if picked := len(sample.hand_picked):
        gold = picked + sample.size - sample.disputed
        caveats.append(
            f"Gold covers {gold:,} of {len(sample.population):,} cases and is not a random sample "
            f"({picked:,} outside it), so its figures may not hold for the whole set."
        )
    if disputed := sum(case.disputed for case in sample.population):
        caveats.append(f"Still in dispute, and so missing from gold: {disputed:,}.")
    if sample.left_out:
        caveats.append(f"Categories kept out of the labelling queue: {', '.join(sample.left_out)}.")
    return caveats
