"""What a run was asked to do, and the snapshot of everything that its verdicts depend on."""

from annotations.core.labelling.guideline import GuidelineText
from annotations.core.trace import Value
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.llm.prices import Prices
from diagnostics.core.llm.providers import Model

MAX_PANEL = 9
DEFAULT_ROUNDS = 3
MAX_ROUNDS = 10
MAX_LIMIT = 10**9


class Plan(Value):
    strategy: str
    panel: tuple[str, ...] = ()
    """The judges' names. The first breaks ties, and a name that repeats votes again."""
    protocol: Protocol = Protocol.STAGED
    rounds: int = DEFAULT_ROUNDS
    stop_early: bool = False
    limit: int | None = None
    """Take only this many cases, from the front of the study's shuffle."""
    answers_from: str | None = None
    """The run that says which responses are right, so that this one only places the faults."""
    checker: str | None = None
    """The judge that checks a replay's answers, in place of the tracer."""

    @property
    def judge_names(self) -> list[str]:
        return [
            name for name in dict.fromkeys((*self.panel, self.checker)) if name and name != TRACER
        ]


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
    cases: tuple[int, ...] | None = None
    """The chosen ones, where a limit does not simply cut the shuffle."""

    @property
    def unpriced(self) -> str:
        """The names of the judges that have no prices."""
        return ", ".join(judge.name for judge in self.judges if not judge.prices)

    def judge(self, name: str) -> JudgeSettings:
        return next(judge for judge in self.judges if judge.name == name)
