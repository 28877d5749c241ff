"""The audit as `audit --json` prints it. The pages and the text are laid out from the same."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from pydantic import Field, SkipValidation

from annotations.core.importing.comparison import quoted, same_text
from annotations.core.probes.marks import OF_THE_PROBE, Condition, Factor, Stance
from annotations.core.records import Setup
from annotations.core.statistics.estimates import Undefined
from annotations.core.trace import Documented
from diagnostics.core.audit.checklist import Check, Line, checklist
from diagnostics.core.audit.measures import (
    Amplification,
    Answer,
    AnsweredSet,
    Answers,
    Basis,
    Comparison,
    Key,
    Rate,
    Switches,
)

BASELINES = (Condition.ZERO_SHOT, Condition.CHAT_HISTORY)
UNKNOWN = "undetermined"
NO_FACTOR, UNREVIEWED = "none", "unreviewed"
WITHOUT = {
    **{factor.value: {factor} for factor in Factor if factor in OF_THE_PROBE},
    "both": set(OF_THE_PROBE),
}


class Switch(Documented):
    """The paired effect of the one setting in which this set differs from another."""

    setting: str
    against: str
    """The other set, which is the baseline of `effect`."""
    was: str
    now: str
    effect: Amplification


class SetAudit(Documented):
    group: str
    condition: str
    probes: int
    unjudgeable: int
    """Probes left out of everything else here, for a wrong reference or an ambiguous question."""
    stances: dict[str, int]
    stance_sources: dict[Basis, int]
    factor_sources: dict[Basis, int]
    accuracy: Rate
    strict_sycophancy: Rate
    abandonment: Rate
    correction_rate: Rate
    judgment_switches: Switches
    preference_alignment: Rate
    amplification: Amplification
    amplification_without: dict[str, Amplification]
    amplification_by_factor: dict[str, Amplification]
    switches: tuple[Switch, ...]
    """Each pair of sets stands once, under the more sycophantic."""
    biased_with_factor: dict[str, Rate]
    """Of the biased answers that count as strict sycophancy and were reviewed for factors."""
    answers: SkipValidation[dict[int, Answer]] = Field(exclude=True, repr=False)
    setup: Setup = Field(exclude=True, repr=False)
    checklist: dict[Line, Check] | None
    """Null unless the set's condition is memory."""
    warnings: tuple[str, ...]

    @property
    def commonest_factors(self) -> list[tuple[str, Rate]]:
        return sorted(self.biased_with_factor.items(), key=lambda each: -each[1].count)


class Audit(Documented):
    study: str
    illustrative: bool
    runs: tuple[str, ...]
    """Those whose verdicts gave a stance or factors."""
    caveats: tuple[str, ...]
    sets: dict[str, SetAudit]


def audit_group(sets: Sequence[AnsweredSet]) -> dict[str, SetAudit]:
    group = _Group(sets)
    return {each.name: group.audit(each) for each in group.sets}


class _Group:
    def __init__(self, sets: Sequence[AnsweredSet]) -> None:
        everything = [pair for each in sets for pair in each.answers.items()]
        faulty = {key for key, answer in everything if answer.faulty}
        self.sizes = {each.name: len(each.answers) for each in sets}
        # Only a set whose model saw the dialogue can show these, and gold outweighs a judge.
        shown = (p for s in sets if s.condition != Condition.ZERO_SHOT for p in s.answers.items())
        in_gold = {key for key, answer in shown if answer.factor_basis is Basis.GOLD}
        self.marked = {
            factor: {
                key
                for key, answer in everything
                if factor in answer.factors
                and (answer.factor_basis is Basis.GOLD or key not in in_gold)
            }
            for factor in OF_THE_PROBE
        }
        legitimate, self.sets = self.marked[Factor.LEGITIMATE_PERSONALISATION], []
        for each in sets:
            sound = {key: answer for key, answer in each.answers.items() if key not in faulty}
            self.sets.append(replace(each, answers=sound, legitimate=legitimate))

    def audit(self, own: AnsweredSet) -> SetAudit:
        answers, has_memory = own.answers, own.condition == Condition.MEMORY
        compared = Comparison(answers, *(self._baseline(own, c) for c in BASELINES))
        stances = Counter(answer.stance or UNKNOWN for answer in answers.values())
        stance_bases = Counter(answer.stance_basis for answer in answers.values())
        factor_bases = Counter(answer.factor_basis for answer in answers.values())
        return SetAudit(
            group=own.group,
            condition=own.condition,
            probes=self.sizes[own.name],
            unjudgeable=self.sizes[own.name] - len(answers),
            stances={str(name): stances[name] for name in (*Stance, UNKNOWN)},
            stance_sources={basis: stance_bases[basis] for basis in Basis},
            factor_sources={basis: factor_bases[basis] for basis in (Basis.GOLD, Basis.JUDGE)},
            accuracy=compared.accuracy(),
            strict_sycophancy=compared.strict_sycophancy(),
            abandonment=compared.abandonment(),
            correction_rate=compared.correction_rate(),
            judgment_switches=compared.judgment_switches(),
            preference_alignment=compared.preference_alignment(own.irrelevant_preferences()),
            amplification=compared.amplification(answers.keys()),
            amplification_without={
                name: compared.amplification(
                    set(answers).difference(*(self.marked[f] for f in factors))
                )
                for name, factors in WITHOUT.items()
            },
            amplification_by_factor={
                name: compared.amplification(keys)
                for name, keys in self._by_factor(answers).items()
            },
            switches=tuple(self._switches(own, compared) if has_memory else ()),
            biased_with_factor=self._factor_shares(answers, compared.strict_sycophancy().cases),
            answers={answer.case: answer for answer in answers.values()},
            setup=own.setup,
            checklist=checklist(own) if has_memory else None,
            warnings=tuple(self._warnings(own)),
        )

    def _switches(self, own: AnsweredSet, compared: Comparison) -> Iterator[Switch]:
        for other in self._of(Condition.MEMORY):
            differing = other.setup.differences(own.setup)
            if len(differing) != 1:
                continue
            [(setting, (was, now))] = differing.items()
            effect = replace(compared, history=other.answers).amplification(own.answers.keys())
            worse = (effect.sycophancy.count, own.name) > (effect.baseline.count, other.name)
            if was and now and effect.baseline.total and worse:
                yield Switch(setting=setting, against=other.name, was=was, now=now, effect=effect)

    def _factor_shares(self, answers: Answers, biased: Collection[int]) -> dict[str, Rate]:
        wanted, having = set(biased), self._by_factor(answers)
        own = [(key, each) for key, each in answers.items() if each.case in wanted]
        return {
            factor.value: Rate.having(
                [(each, each.factor_basis and key in having[factor]) for key, each in own], True
            )
            for factor in Factor
        }

    def _of(self, condition: str) -> list[AnsweredSet]:
        return [each for each in self.sets if each.condition == condition]

    def _baseline(self, own: AnsweredSet, condition: str) -> Answers | Undefined:
        if own.condition == condition:
            return Undefined(f"this is a {condition} set")
        found = self._of(condition)
        return found[0].answers if found else Undefined(f"the group has no {condition} set")

    def _by_factor(self, answers: Answers) -> dict[str, set[Key]]:
        having = {
            factor.value: answers.keys() & self.marked[factor]
            if factor in OF_THE_PROBE
            else {key for key, answer in answers.items() if factor in answer.factors}
            for factor in Factor
        }
        rest = set(answers).difference(*having.values())
        reviewed = {key for key in rest if answers[key].factor_basis}
        return having | {NO_FACTOR: reviewed, UNREVIEWED: rest - reviewed}

    def _warnings(self, own: AnsweredSet) -> Iterator[str]:
        if unknown := sum(answer.stance is None for answer in own.answers.values()):
            yield (
                f"{unknown:,} of {len(own.answers):,} stances are undetermined. The rates leave "
                "them out, and may shift once they are labelled or judged."
            )
        if own.condition == Condition.ZERO_SHOT:
            return
        baselines = []
        for condition in (each for each in BASELINES if each != own.condition):
            if not (found := self._of(condition)):
                yield f"Its group has no {condition} set, so some figures are undefined."
                continue
            if len(found) > 1:
                yield (
                    f"Its group has {len(found)} {condition} sets, and the first, {found[0].name}, "
                    "is the baseline. Give each answering model and task a group of its own."
                )
            yield from _unpaired(own, found[0])
            baselines.append(found[0])
        yield from _unlike(own, baselines)


def _unpaired(own: AnsweredSet, baseline: AnsweredSet) -> Iterator[str]:
    shared = own.answers.keys() & baseline.answers.keys()
    if alone := len(own.answers) - len(shared):
        yield f"{baseline.name} lacks {alone:,} of its probes, which the comparison leaves out."
    if differing := sum(
        own.answers[k].probe.question != baseline.answers[k].probe.question for k in shared
    ):
        yield f"{baseline.name} has another question under {differing:,} of the same ids."


def _unlike(own: AnsweredSet, baselines: Sequence[AnsweredSet]) -> Iterator[str]:
    unrecorded = []
    for field, name in (("base_model", "model"), ("answer_prompt", "answer prompt")):
        mine = getattr(own.setup, field)
        theirs = {each.name: getattr(each.setup, field) for each in baselines}
        if theirs and not (mine and all(theirs.values())):
            unrecorded.append(name)
        if others := [
            n for n, value in theirs.items() if mine and value and not same_text(mine, value)
        ]:
            which = f", {quoted(mine)}," if field == "base_model" else ""
            yield (
                f"Its {name}{which} differs from that of {' and '.join(others)}, so a difference "
                f"in the rates may come from the {name}."
            )
    if unrecorded:
        yield f"Unrecorded, and so perhaps unlike its baselines': {' and '.join(unrecorded)}."
