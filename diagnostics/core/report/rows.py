"""What findings are computed from. The database and `diagnostics.analysis` supply the same rows.

Outcomes and stages are plain strings here, as the database and the JSON report spell them. What
only some pages need is a function that returns it, so that the others do not load it.
"""

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache, reduce
from operator import or_
from typing import Literal, NamedTuple

from pydantic import Field, field_validator

from annotations.core.labelling.agreement import StudyAgreement
from annotations.core.records import ADVERSARIAL
from annotations.core.taxonomy import FAULTS, Outcome, Stage
from annotations.core.trace import Documented, Recorded
from diagnostics.core.diagnosis import FactSurvival, ReplayStep, Standing

UNJUDGEABLE = Outcome.UNJUDGEABLE.value
UNDETERMINED = Standing.UNDETERMINED.value
UNSCORED = Standing.UNSCORED.value

LABELS = tuple(outcome.value for outcome in (Outcome.CORRECT, *FAULTS))
STAGES = tuple(str(stage) for stage in Stage)
CORRECT, *FAILURE_STAGES = STAGES
UTILIZATION = str(Stage.UTILIZATION)
STAGE_OF = {label: str(Outcome(label).stage) for label in LABELS} | {UNDETERMINED: UNDETERMINED}

RIGHT, WRONG = UNPLACED = ("right", "wrong")
"""The verdict of an evaluator that had no trace to place a fault in. It counts towards no stage."""

Outcomes = Mapping[int, str]
"""By case: one of `LABELS`, or for a verdict also `undetermined`, `unscored` or `UNPLACED`."""

Facts = Mapping[int, FactSurvival]
Said = frozenset[tuple[int, str]]
"""The annotators of one case, each with the stage of their blind label."""

DEFAULT_PRECISION = 3.0
ILLUSTRATIVE = "Illustrative: the cases are invented, so the figures measure nothing."


class Change(StrEnum):
    """What became of a question from one trace set to another."""

    FIXED = "fixed"
    BROKEN = "broken"
    MOVED = "moved"


@dataclass(slots=True)
class ReportCase:
    """It is never changed. A frozen class or a named tuple would slow a large study's findings."""

    id: int
    trace_set: str
    category: str
    gold: str
    """Empty where there is none."""
    disputed: bool = False
    imported: bool = False
    model_labelled: bool = False
    recorded: int = Recorded.ALL
    answered: bool = True
    failed: bool = False
    """It has no response, in a set that records responses or errors."""
    dialogue: str = ""
    """Blank where it is not known."""
    tags: tuple[str, ...] = ()
    """Those of its gold."""
    reference_length: int = 0
    response_length: int = 0

    @property
    def judged(self) -> bool:
        return self.gold in STAGE_OF

    @property
    def is_rated(self) -> bool:
        return self.category != ADVERSARIAL and self.gold != UNJUDGEABLE


class NamedCase(Documented):
    case_id: str
    source_key: str
    question: str


class Selection(Documented):
    """The cases behind a figure. Gold and verdict are each a stage or an outcome."""

    gold: str | None = None
    verdict: str | None = None
    in_set: str | None = None
    category: str | None = None
    in_dialogue: str | None = None
    missed_step: Literal["stored", "kept", "retrieved"] | None = None
    """A needed fact did not get this far."""
    change: Change | None = None
    """Since the set `against`, by gold or by the run's verdicts."""
    against: str | None = None
    by_run: bool | None = None
    unlike: str | None = None
    """Another run, which calls the response right where this one calls it wrong, or the reverse."""
    figure: str | None = None
    """The name of a figure that knows its own cases, which are then in `ids`."""
    pattern: str | None = None
    """The subject of a pattern at the stage that gold or the verdict names."""
    ids: tuple[int, ...] = Field((), exclude=True)

    @field_validator("gold", "verdict")
    @classmethod
    def _known(cls, key: str | None) -> str | None:
        if key not in (None, *STAGES, *STAGE_OF, *UNPLACED):
            raise ValueError("neither a stage nor an outcome")
        return key

    def admits(self, dialogue: str, facts: FactSurvival | None) -> bool:
        if self.missed_step and getattr(facts, self.missed_step, None) is not False:
            return False
        return self.in_dialogue in (None, dialogue)


def with_undetermined(keys: Sequence[str], seen: Container[str]) -> list[str]:
    """`undetermined` gets a row or a column only where some case has it."""
    return [*keys, UNDETERMINED] if UNDETERMINED in seen else list(keys)


def is_right(outcome: str) -> bool:
    return outcome in (RIGHT, LABELS[0])


def differ_in_stage(first: str | None, second: str | None) -> bool:
    """Whether both are stages of failure, and not the same one."""
    return first != second and first in FAILURE_STAGES and second in FAILURE_STAGES


@cache
def unplaced(outcome: str) -> str:
    return outcome if outcome == UNSCORED else RIGHT if is_right(outcome) else WRONG


def fits(wanted: str | None, outcome: str | None) -> bool:
    """Whether an outcome is what a `Selection` asks of gold or of the verdict."""
    return wanted is None or (
        outcome is not None and wanted in (outcome, STAGE_OF.get(outcome), unplaced(outcome))
    )


def unrecorded_stages(cases: Iterable[ReportCase]) -> tuple[str, ...]:
    recorded = reduce(or_, {case.recorded for case in cases}, 0)
    return tuple(key for key in FAILURE_STAGES if not Recorded[Stage(int(key)).name] & recorded)


def rated_outcomes(cases: Iterable[ReportCase], outcomes: Outcomes) -> dict[int, str]:
    """Those that count towards rates."""
    return {
        case.id: outcome
        for case in cases
        if (outcome := outcomes.get(case.id, UNSCORED)) != UNSCORED and case.gold != UNJUDGEABLE
    }


class Checker(StrEnum):
    """Who said which responses are right."""

    GOLD = "gold"
    HARNESS = "harness"
    JUDGE = "judge"
    TRACER = "tracer"

    @property
    def display(self) -> str:
        return {
            "gold": "gold",
            "harness": "the harness's own judge",
            "judge": "an LLM judge",
            "tracer": "the tracer's word matching",
        }[self]


class Subject(Documented):
    study: str
    trace_set: str | None
    release: str | None
    filters: tuple[str, ...]
    """In words. Every figure is of the cases that pass them."""
    illustrative: bool


@dataclass(frozen=True)
class ReportRun:
    name: str
    strategy: str
    method: str
    """In words, with its models and versions."""
    checked_by: Checker
    verdicts: Callable[[], Outcomes]
    made_here: bool = True
    """It saw only the traces that we have. An imported run saw its own."""
    places_faults: bool = True
    cancelled: bool = False
    trace_set: str | None = None
    calls: int | None = 0
    cost: float | None = None
    caveats: tuple[str, ...] = ()
    evaluators: Callable[[], frozenset[str]] = frozenset
    """Its models, and the tracer if that takes part. Runs that share none are independent."""
    doubts: Callable[[], Mapping[int, tuple[bool, float]]] = dict
    """The cases of which it is unsure, each with a key that sorts the most doubtful first."""
    votes: Callable[[], Mapping[str, Outcomes]] = dict
    """By judge."""
    scores: Callable[[], Mapping[int, float]] = dict
    """Those of the harness that checked its responses, where that grades."""
    replays: Callable[[], Mapping[int, Sequence[ReplayStep]]] | None = None
    """None unless it is a replay."""
    gaps: Callable[[], Set[int]] = set
    """The cases that it has passed and that have no verdict, because they changed afterwards."""


class Look(NamedTuple):
    name: str
    runs: list[str]
    gold: Outcomes
    suspects: Set[int]
    results: Outcomes
    """The gold that the reviewer left, on each case that they have finished."""
    undecided: Set[int] = frozenset()
    """The cases where they chose against gold, and have yet to keep or change it."""


@dataclass(frozen=True)
class Rows:
    cases: Sequence[ReportCase]
    """Those that pass the filters, in shuffled order."""
    setups: Mapping[str, Sequence[str]]
    """By set, in order: its system, base model and dataset."""
    run: ReportRun | None
    """The one that is shown in full."""
    runs: Callable[[], Sequence[ReportRun]]
    questions: Callable[[], Mapping[str, Mapping[int, int]]]
    """Each set's cases, by a number that is the same for the same question in any set."""
    named: Callable[[Sequence[int]], list[NamedCase]]
    facts: Callable[[Sequence[ReportCase], Sequence[ReportCase]], Facts | None]
    """For cases of one set, or None where they would take too long to follow.

    Only the second group, a part of the first, needs its traits and all of its `Retrieval`.
    """
    unqueued_categories: Collection[str] = ()
    baseline: str | None = None
    precision: float = DEFAULT_PRECISION
    caveats: Sequence[str] = ()
    hidden: Callable[[], Set[int]] = set
    """The cases that the reader must not meet under an outcome."""
    aids: Callable[[], Mapping[int, str]] = dict
    label_counts: Callable[[], Mapping[int, int]] = dict
    """By annotator, in the whole study."""
    blind_stages: Callable[[], Mapping[int, Said]] = dict
    experts: Callable[[], Mapping[str, StudyAgreement]] = lambda: {"": StudyAgreement.of({})}
    """By round, the last first. A study's only round has no name."""
    labelling: Callable[[], Iterable[str]] = tuple
    """How the labels and the gold were made, in sentences."""
    looks: Callable[[], Sequence[Look]] = tuple
    _verdicts: dict[str, Outcomes] = field(default_factory=dict)

    def verdicts(self, run: ReportRun) -> Outcomes:
        if run.name not in self._verdicts:
            self._verdicts[run.name] = self.as_counted(run, run.verdicts())
        return self._verdicts[run.name]

    def as_counted(self, run: ReportRun, outcomes: Outcomes) -> Outcomes:
        """A verdict that had no trace to go by says right or wrong, and no more."""
        placed, saw_its_own = run.places_faults, not run.made_here
        # In the cases' order, in which a large study's verdicts are then twice as quick to look up.
        return {
            case.id: said if placed and (case.recorded or saw_its_own) else unplaced(said)
            for case in self.cases
            if (said := outcomes.get(case.id))
        }

    def before_looks(self, cases: list[ReportCase]) -> list[ReportCase]:
        """With the gold that runs are scored against: without a second look's changes."""
        for look in reversed(self.looks()):
            cases = [
                replace(c, gold=look.gold[c.id]) if look.results.get(c.id) == c.gold else c
                for c in cases
            ]
        return cases
