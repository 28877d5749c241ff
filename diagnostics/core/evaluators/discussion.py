"""At each step the judges give opinions, read each other's and revise; consensus, else a vote."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome
from diagnostics.core.evaluators.judgement import (
    Ballot,
    Judgement,
    majority_factors,
    no_quorum,
    plurality,
    unscored,
)
from diagnostics.core.evaluators.opinions import JudgeQuestion, Opinion, StepResult, ask_opinion
from diagnostics.core.evaluators.plan import MAX_PANEL, panel_calls
from diagnostics.core.evaluators.prompts import prompt
from diagnostics.core.evaluators.protocols import as_diagnosis
from diagnostics.core.evaluators.strategy import Panel, Panelist, Strategy
from diagnostics.core.evaluators.trace_text import quote, tagged
from diagnostics.core.llm.chat import JudgeFailed

_QUOTED_CHARACTERS = 600
_TOKENS_AN_OPINION = 280
_PASSES = {Outcome.CORRECT, StepResult.HOLDS}


def discuss(case: CaseRecord, panel: Panel) -> Judgement:
    """The ballots are each judge's last word on the step that ended the discussion."""
    plan = panel.snapshot.plan
    judges = [panel.at(place) for place in range(len(plan.panel))]
    budget = min(judge.budget for judge in judges) - _TOKENS_AN_OPINION * len(judges)
    discussion = _Discussion(judges, plan.rounds)
    diagnosis = panel.diagnose(case, budget, discussion.decide)
    return Judgement(
        diagnosis, discussion.ballots(), discussion.split, discussion.tie, discussion.trimmed
    )


@dataclass
class _Discussion:
    panel: Sequence[Panelist]
    rounds: int
    opinions: dict[int, Opinion] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)
    split: bool = False
    tie: bool = False
    trimmed: bool = False

    def decide(self, question: JudgeQuestion) -> Opinion:
        self.trimmed |= question.trimmed
        self._first_round(question)
        for number in range(2, self.rounds + 1):
            if self._agreed():
                break
            self._revise(question, number)
        self.split |= not self._agreed()
        return self._tally()

    def ballots(self) -> tuple[Ballot, ...]:
        said = {place: as_diagnosis(opinion) for place, opinion in self.opinions.items()}
        said |= {place: unscored(cause) for place, cause in self.failures.items()}
        return tuple(Ballot(self.panel[place].name, said[place]) for place in sorted(said))

    def _first_round(self, question: JudgeQuestion) -> None:
        self.opinions, self.failures = {}, {}
        for place, judge in enumerate(self.panel):
            try:
                self.opinions[place] = ask_opinion(judge.chat, question, judge.sample)
            except JudgeFailed as failure:
                self.failures[place] = str(failure)
        if cause := no_quorum(self.ballots(), len(self.panel), "opinions"):
            raise JudgeFailed(cause)

    def _revise(self, question: JudgeQuestion, number: int) -> None:
        previous = dict(self.opinions)
        for place in previous:
            lines = (_opinion_line(other, opinion, place) for other, opinion in previous.items())
            others = prompt("discussion", round=str(number - 1), opinions=tagged("opinions", lines))
            again = replace(
                question,
                step=f"{question.step}, round {number}",
                record=f"{question.record}\n\n{others}",
            )
            judge = self.panel[place]
            # A judge who cannot be reached now stands by the valid opinion that it gave before.
            with suppress(JudgeFailed):
                self.opinions[place] = ask_opinion(judge.chat, again, judge.sample)

    def _agreed(self) -> bool:
        return len({(opinion.choice, opinion.factors) for opinion in self.opinions.values()}) == 1

    def _tally(self) -> Opinion:
        """First whether the step passes, so that judges who differ only on the fault prevail."""
        opinions = list(self.opinions.values())
        passes, tied_sides = plurality([opinion.choice in _PASSES for opinion in opinions])
        side = [opinion for opinion in opinions if (opinion.choice in _PASSES) == passes]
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


STRATEGY = Strategy(
    "discussion",
    "judges read each other and revise",
    discuss,
    judges=(2, MAX_PANEL),
    options=("protocol", "rounds"),
    expected_calls=lambda case, snapshot: panel_calls(case, snapshot, snapshot.plan.rounds),
)
