"""What findings are about, and how it came to be."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from diagnostics.core.report.statistics.accounting import Checker
from diagnostics.core.report.statistics.correction import DEFAULT_PRECISION

ILLUSTRATIVE = "Illustrative: the cases are invented, so the figures measure nothing."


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
    made_here: bool = True
    """It saw only the traces that we have. An imported run saw its own."""
    places_faults: bool = True
    cancelled: bool = False
    trace_set: str | None = None
    calls: int | None = 0
    cost: float | None = None
    caveats: tuple[str, ...] = ()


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
