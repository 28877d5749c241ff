"""What a run was asked to do, and the snapshot of everything that its verdicts depend on."""

from annotations.core.errors import Refused
from annotations.core.labelling.guideline import GuidelineText
from annotations.core.trace import Value
from diagnostics.core.evaluators.discussion import DEFAULT_ROUNDS
from diagnostics.core.evaluators.judgement import TRACER, Strategy
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.llm.providers import Model, Prices

MAX_PANEL = 9
MAX_ROUNDS = 10
MAX_LIMIT = 10**9


class Plan(Value):
    strategy: Strategy
    panel: tuple[str, ...] = ()
    """The judges' names. The first breaks ties, and a name that repeats votes again."""
    protocol: Protocol = Protocol.STAGED
    rounds: int = DEFAULT_ROUNDS
    stop_early: bool = False
    limit: int | None = None
    """Take only this many cases, from the front of the study's shuffle."""

    @property
    def judge_names(self) -> list[str]:
        return [name for name in dict.fromkeys(self.panel) if name != TRACER]

    def check(self) -> None:
        fewest, most, wanted = _PANEL_SIZES[self.strategy]
        if not fewest <= len(self.panel) <= most:
            raise Refused(f"The {self.strategy} strategy takes {wanted}, not {len(self.panel)}.")
        if self.panel.count(TRACER) > (self.strategy is Strategy.VOTING):
            raise Refused("The tracer can join only a vote, and only once.")
        if self.stop_early and self.strategy is not Strategy.VOTING:
            raise Refused("Only a vote can stop early.")
        if not 1 <= self.rounds <= MAX_ROUNDS:
            raise Refused(f"A discussion has 1 to {MAX_ROUNDS} rounds, not {self.rounds}.")
        if self.limit is not None and not 1 <= self.limit <= MAX_LIMIT:
            raise Refused(f"The limit must be from 1 to {MAX_LIMIT:,} cases, not {self.limit}.")


_PANEL_SIZES = {
    Strategy.TRACER: (0, 0, "no judge"),
    Strategy.SINGLE: (1, 1, "one judge"),
    Strategy.VOTING: (2, MAX_PANEL, f"2 to {MAX_PANEL} judges"),
    Strategy.DISCUSSION: (2, MAX_PANEL, f"2 to {MAX_PANEL} judges"),
}


class JudgeSettings(Value):
    name: str
    model: Model
    key_env: str
    timeout_seconds: float
    prices: Prices | None


class Snapshot(Value):
    plan: Plan
    judges: tuple[JudgeSettings, ...]
    guideline_version: int
    guideline: GuidelineText
    prompt_version: str
    """Empty where no model is asked."""
    tracer_version: str
    """Empty where the tracer takes no part."""
    sources: tuple[int, ...]
    """The imports that had been published. Cases that arrive later are not part of the run."""

    @property
    def priced(self) -> bool:
        return all(judge.prices for judge in self.judges)

    def judge(self, name: str) -> JudgeSettings:
        return next(judge for judge in self.judges if judge.name == name)
