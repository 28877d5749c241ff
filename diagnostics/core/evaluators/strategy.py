"""What a strategy is, and what it is given to judge a case with."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.judgement import Judgement, unscored
from diagnostics.core.evaluators.plan import ExpectedCall, Snapshot
from diagnostics.core.evaluators.protocols import Decide
from diagnostics.core.evaluators.questions import (
    JudgeQuestion,
    Opinion,
    QuestionBuilder,
    ask_opinion,
)
from diagnostics.core.llm.chat import Chat, JudgeFailed


@dataclass(frozen=True)
class Panelist:
    name: str
    chat: Chat
    budget: int
    """The most tokens that a prompt may take."""
    sample: int = 0

    def ask(self, question: JudgeQuestion) -> Opinion:
        return ask_opinion(self.chat, question, self.sample)


@dataclass(frozen=True)
class Panel:
    """A run's configuration and its judges, ready to be asked about one case."""

    snapshot: Snapshot
    chats: Mapping[str, Chat]
    correct: bool | None = None
    """Whether the response is right, where another run has settled that."""

    def member(self, name: str, sample: int = 0) -> Panelist:
        budget = self.snapshot.judge(name).model.prompt_budget
        return Panelist(name, self.chats[name], budget, sample)

    def at(self, place: int) -> Panelist:
        names = self.snapshot.plan.panel
        return self.member(names[place], sample=names[:place].count(names[place]))

    def diagnose(self, case: CaseRecord, budget: int, decide: Decide) -> Judgement:
        """Follow the plan's protocol, with `decide` to answer each of its questions."""
        builder = QuestionBuilder(case, self.snapshot.guideline, budget, self.correct)
        try:
            diagnosis = self.snapshot.plan.protocol.follow(builder, decide)
        except JudgeFailed as failure:
            diagnosis = unscored(str(failure))
        return Judgement(diagnosis, trimmed=builder.has_trimmed)


@dataclass(frozen=True)
class Strategy:
    """One way to diagnose a case. List it in `registry.STRATEGIES`."""

    name: str
    summary: str
    judge: Callable[[CaseRecord, Panel], Judgement]
    judges: tuple[int, int] = (0, 0)
    """The fewest and the most that it takes."""
    options: tuple[str, ...] = ()
    """The fields of `Plan` that it reads, beside the panel and the choice of cases."""
    expected_calls: Callable[[CaseRecord, Snapshot], Iterable[ExpectedCall]] = lambda *_: ()
    uses_tracer: bool = False
    admits_tracer: bool = False
    """Whether the tracer may take a judge's place."""
    samples_greedily: bool = False
    """Whether its judges are asked at temperature 0, whatever their settings."""
