"""Where checks fall in an annotator's sequence of cases."""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class CheckSchedule:
    """One check at a random place in each stretch, so that the rate holds from the start."""

    seed: str
    percent: int

    def before(self, place: int) -> int:
        """How many of the first `place` cases are checks."""
        stretch = place * self.percent // 100
        start, end = (-(-n * 100 // self.percent) for n in (stretch, stretch + 1))
        return stretch + (Random(f"{self.seed}:{stretch}").randrange(start, end) < place)

    def is_due(self, place: int) -> bool:
        return self.before(place + 1) > self.before(place)

    def with_checks(self, done: int, left: int) -> int:
        """The cases left and the checks among them. A total that grew would give a check away."""
        mixed, had = left, self.before(done)
        while (more := left + self.before(done + mixed) - had) != mixed:
            mixed = more
        return mixed
