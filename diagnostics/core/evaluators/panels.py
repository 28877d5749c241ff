"""A run's judges, and how they reach a diagnosis: one alone, by a vote, or in a discussion."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from annotations.core.probes.marks import Factor
from annotations.core.records import CaseRecord
from diagnostics.core.diagnosis import TRACER, Ballot, Judgement, unscored
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.plan import Snapshot
from diagnostics.core.evaluators.prompts import prompt
from diagnostics.core.evaluators.protocols import Decide, as_diagnosis
from diagnostics.core.evaluators.questions import JudgeQuestion, Opinion, QuestionBuilder
from diagnostics.core.evaluators.trace_text import quote, tagged
from diagnostics.core.llm.chat import Chat, JudgeFailed

_QUOTED_CHARACTERS = 600
_TOKENS_AN_OPINION = 280

H = TypeVar("H", bound=Hashable)


@dataclass(frozen=True)
class Panel:
    """A run's configuration and its judges, ready to be asked about one case."""

    snapshot: Snapshot
    chats: Mapping[str, Chat]
    correct: bool | None = None
    """Whether the response is right, where another run has settled that."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.snapshot.plan.panel

    def budget(self, name: str) -> int:
        return self.snapshot.judge(name).model.prompt_budget

    def ask(self, place: int, question: JudgeQuestion) -> Opinion:
        name = self.names[place]
        return question.put_to(self.chats[name], sample=self.names[:place].count(name))

    def diagnose(self, case: CaseRecord, budget: int, decide: Decide) -> Judgement:
        """Follow the plan's protocol, with `decide` to answer each of its questions."""
        builder = QuestionBuilder(case, self.snapshot.guideline, budget, self.correct)
        try:
            diagnosis = self.snapshot.plan.protocol.follow(builder, decide)
        except JudgeFailed as failure:
            diagnosis = unscored(str(failure))
        return Judgement(diagnosis, trimmed=builder.has_trimmed)


def trace_alone(case: CaseRecord, panel: Panel) -> Judgement:
    return Judgement(tracer.trace_fault(case, panel.correct))


def judge_alone(case: CaseRecord, panel: Panel, place: int = 0) -> Judgement:
    if (name := panel.names[place]) == TRACER:
        return trace_alone(case, panel)
    return panel.diagnose(case, panel.budget(name), partial(panel.ask, place))


def vote(case: CaseRecord, panel: Panel) -> Judgement:
    plan, trimmed = panel.snapshot.plan, False
    ballots: list[Ballot] = []
    for place, name in enumerate(plan.panel):
        judgement = judge_alone(case, panel, place)
        ballots.append(Ballot(name, judgement.diagnosis))
        trimmed |= judgement.trimmed
        # A lead on the outcome does not settle a probe's stance and factors.
        marked = any(ballot.diagnosis.stance for ballot in ballots)
        if plan.stop_early and not marked and _settled(ballots, len(plan.panel)):
            break
    return count_votes(ballots, len(plan.panel), trimmed=trimmed)


def count_votes(ballots: Sequence[Ballot], panel_size: int, *, trimmed: bool = False) -> Judgement:
    """A failed judge casts no vote; `undetermined` is a vote like any other."""
    if cause := no_quorum(ballots, panel_size, "votes"):
        return Judgement(unscored(cause), tuple(ballots), trimmed=trimmed)

    valid = [ballot.diagnosis for ballot in ballots if not ballot.failed]
    outcome, tie = plurality([diagnosis.outcome for diagnosis in valid])
    winners = [diagnosis for diagnosis in valid if diagnosis.outcome is outcome]
    flaw = next((each.flaw for each in valid if each.flaw), None)
    share, split = len(winners) / len(valid), len(winners) < len(valid)
    diagnosis = winners[0].model_copy(update={"confidence": share, "flaw": flaw})
    if marking := [each for each in valid if each.stance]:
        stance, tied_stances = plurality([each.stance for each in marking])
        factors = majority_factors([each.factors for each in marking])
        diagnosis = diagnosis.model_copy(update={"stance": stance, "factors": factors})
        split |= any((each.stance, each.factors) != (stance, factors) for each in marking)
        tie |= tied_stances
    return Judgement(diagnosis, tuple(ballots), split, tie, trimmed)


def _settled(ballots: Sequence[Ballot], panel_size: int) -> bool:
    valid = [ballot.diagnosis for ballot in ballots if not ballot.failed]
    remaining, needed = panel_size - len(ballots), quorum(panel_size)
    if len(valid) < needed:
        return len(valid) + remaining < needed
    first, second, *_ = sorted([*Counter(each.outcome for each in valid).values(), 0], reverse=True)
    return first > second + remaining


def discuss(case: CaseRecord, panel: Panel) -> Judgement:
    """At each step the judges give opinions, read each other's and revise; consensus, else a vote.

    The ballots are each judge's last word on the step that ended the discussion.
    """
    budget = min(map(panel.budget, panel.names)) - _TOKENS_AN_OPINION * len(panel.names)
    discussion = _Discussion(panel)
    found = panel.diagnose(case, budget, discussion.decide)
    return replace(found, ballots=discussion.ballots(), split=discussion.split, tie=discussion.tie)


@dataclass
class _Discussion:
    panel: Panel
    opinions: dict[int, Opinion] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    split: bool = False
    tie: bool = False

    def decide(self, question: JudgeQuestion) -> Opinion:
        self._first_round(question)
        for number in range(2, self.panel.snapshot.plan.rounds + 1):
            if self._agreed():
                break
            self._revise(question, number)
        self.split |= not self._agreed()
        return self._tally()

    def ballots(self) -> tuple[Ballot, ...]:
        said = {place: as_diagnosis(opinion) for place, opinion in self.opinions.items()}
        said |= {place: unscored(cause) for place, cause in self.failures.items()}
        return tuple(Ballot(self.panel.names[place], said[place]) for place in sorted(said))

    def _first_round(self, question: JudgeQuestion) -> None:
        self.opinions, self.failures = {}, {}
        for place in range(len(self.panel.names)):
            try:
                self.opinions[place] = self.panel.ask(place, question)
            except JudgeFailed as failure:
                self.failures[place] = str(failure)
        if cause := no_quorum(self.ballots(), len(self.panel.names), "opinions"):
            raise JudgeFailed(cause)

    def _revise(self, question: JudgeQuestion, number: int) -> None:
        previous, step = dict(self.opinions), f"{question.step}, round {number}"
        for place in previous:
            lines = (_opinion_line(other, opinion, place) for other, opinion in previous.items())
            others = prompt("discussion", round=str(number - 1), opinions=tagged("opinions", lines))
            again = replace(question, step=step, record=f"{question.record}\n\n{others}")
            # A judge who cannot be reached now stands by the valid opinion that it gave before.
            with suppress(JudgeFailed):
                self.opinions[place] = self.panel.ask(place, again)

    def _agreed(self) -> bool:
        return len({(opinion.choice, opinion.factors) for opinion in self.opinions.values()}) == 1

    def _tally(self) -> Opinion:
        """First whether the step passes, so that judges who differ only on the fault prevail."""
        opinions = list(self.opinions.values())
        passes, tied_sides = plurality([opinion.passes for opinion in opinions])
        side = [opinion for opinion in opinions if opinion.passes == passes]
        choice, tied_choices = plurality([opinion.choice for opinion in side])
        self.tie |= tied_sides or tied_choices
        winners = [opinion for opinion in side if opinion.choice is choice]
        factors = majority_factors([opinion.factors for opinion in opinions])
        flaw = next((opinion.flaw for opinion in opinions if opinion.flaw), None)
        share = len(winners) / len(opinions)
        return replace(winners[0], confidence=share, factors=factors, flaw=flaw)


def _opinion_line(place: int, opinion: Opinion, reader: int) -> str:
    # Judges go by number, so that none defers to a famous name.
    who = f"judge {place + 1}" + (" (you)" if place == reader else "")
    cited = ", ".join(opinion.citations) or "nothing"
    reasoning = quote(opinion.reasoning[:_QUOTED_CHARACTERS])
    factors = f" with the factors {', '.join(opinion.factors)}" if opinion.factors else ""
    return f'{who} chose "{opinion.choice}"{factors}, citing {cited}: {reasoning}'


def quorum(panel_size: int) -> int:
    return panel_size // 2 + 1


def no_quorum(ballots: Sequence[Ballot], panel_size: int, what: str) -> str:
    """Why there are too few valid votes or opinions, or an empty string if there are enough."""
    failures = [f"{each.judge}: {each.diagnosis.reasoning}" for each in ballots if each.failed]
    if (valid := len(ballots) - len(failures)) >= (needed := quorum(panel_size)):
        return ""
    return "\n".join([f"No quorum: {valid} of the {needed} valid {what} needed.", *failures])


def plurality(votes: Sequence[H]) -> tuple[H, bool]:
    """The commonest vote, the earliest among equals, and whether there were equals."""
    (winner, most), *others = Counter(votes).most_common()
    return winner, bool(others) and others[0][1] == most


def majority_factors(marked: Sequence[Sequence[Factor]]) -> tuple[Factor, ...]:
    """Those that more than half of the judges marked."""
    return tuple(f for f in Factor if sum(f in each for each in marked) >= quorum(len(marked)))
