"""What findings are computed from. The database and `diagnostics.analysis` supply the same rows.

What only some pages need is a function that returns it, so that the others do not load it.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum

from annotations.core.labelling.agreement import StudyAgreement, overall_agreement
from diagnostics.core.diagnosis import FactSurvival, ReplayStep
from diagnostics.core.report.statistics.cases import NamedCase, Outcomes, ReportCase
from diagnostics.core.report.statistics.correction import DEFAULT_PRECISION

ILLUSTRATIVE = "Illustrative: the cases are invented, so the figures measure nothing."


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


@dataclass(frozen=True)
class Subject:
    study: str
    trace_set: str | None = None
    release: str | None = None
    filters: tuple[str, ...] = ()
    illustrative: bool = False
    unqueued_categories: Collection[str] = ()
    baseline: str | None = None
    precision: float = DEFAULT_PRECISION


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
    votes: Callable[[], Mapping[str, Outcomes]] = dict
    """By judge."""
    scores: Callable[[], Mapping[int, float]] = dict
    """Those of the harness that checked its responses, where that grades."""
    replays: Callable[[], Mapping[int, Sequence[ReplayStep]]] | None = None
    """None unless it is a replay."""


@dataclass(frozen=True)
class Labelling:
    annotators: int = 0
    made_here: int = 0
    """Labels, as are the next four."""
    aided: int = 0
    unaided: int = 0
    imported: int = 0
    by_model: int = 0
    guideline: str = ""
    system_shown: bool = False
    settled: Mapping[str, int] = field(default_factory=dict)
    """Gold by how it came about, in words."""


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
    named: Callable[[int], NamedCase]
    facts: Callable[[Sequence[ReportCase]], Mapping[int, FactSurvival] | None]
    """For cases of one set. None where they would take too long to follow."""
    hidden: Callable[[], Set[int]] = set
    """The cases that the reader must not meet under an outcome."""
    aids: Callable[[], Mapping[int, str]] = dict
    experts: Callable[[], StudyAgreement] = lambda: overall_agreement(Counter())
    labelling: Callable[[], Labelling] = Labelling
