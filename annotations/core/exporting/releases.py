"""A release's data card, and how gold has changed since.

The card is stored as worded, so a later version cannot change what it says.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import starmap
from typing import Any

from annotations.core.errors import printable
from annotations.core.exporting.rows import ExportedGold
from annotations.core.labelling.agreement import StudyAgreement
from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution
from annotations.core.records import ADVERSARIAL
from annotations.core.taxonomy import Outcome, Stage
from annotations.core.trace import Value

SETTLED_BY = {
    Resolution.UNANIMOUS: "The blind labels agreed",
    Resolution.CONSENSUS: "The annotators agreed after seeing each other's labels",
    Resolution.ADJUDICATED: "An adjudicator decided",
    Resolution.SINGLE: "One label, checked by nobody",
    Resolution.IMPORTED: "Imported as gold from a file",
}


class Section(Value):
    title: str
    columns: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    notes: tuple[str, ...] = ()


class DataCard(Value):
    title: str
    cautions: tuple[str, ...]
    sections: tuple[Section, ...]

    def markdown(self) -> str:
        blocks = [f"# {_literal(self.title)}", *(f"> {_literal(each)}" for each in self.cautions)]
        for section in self.sections:
            blocks.append(f"## {_literal(section.title)}")
            if section.rows:
                rule = "|" + "---|" * len(section.columns)
                blocks.append("\n".join([_line(section.columns), rule, *map(_line, section.rows)]))
            blocks += map(_literal, section.notes)
        return "\n\n".join(blocks) + "\n"


class GoldCounts:
    def __init__(self) -> None:
        columns = ("label", "resolution", "category", "trace_set", "guideline_version")
        self.by = {column: Counter[Any]() for column in columns}
        self.flags = Counter[str]()
        self.people = set[str]()

    def add(self, row: ExportedGold) -> ExportedGold:
        for column, counts in self.by.items():
            counts[getattr(row, column)] += 1
        self.flags.update(filter(None, row.flags.split("|")))
        self.people.update(filter(None, [row.adjudicator, *dict(row.blind_labels)]))
        return row

    @property
    def total(self) -> int:
        return self.by["label"].total()


@dataclass(frozen=True)
class ReleaseFacts:
    study: str
    name: str
    created_at: datetime
    sha256: str
    guideline_version: int
    illustrative: bool
    pseudonymised: bool
    gold: GoldCounts
    open_cases: int
    disputed_cases: int
    agreements: Mapping[str, StudyAgreement]
    """By the round's name, the last first. The name is blank where there is one round only."""
    set_aside: Sequence[tuple[str, str, str]]
    """How many labels, since when and why."""
    model_labels: int
    sets: Sequence[tuple[str, str, str, str, str]]
    """Name, system, version, base model and dataset."""
    sources: Sequence[tuple[str, str, int, str]]
    """Name, kind, records and SHA-256."""


def write_data_card(facts: ReleaseFacts) -> DataCard:
    sections = [_summary(facts), _outcomes(facts.gold), *_origins(facts)]
    title = f"{facts.study}: release {facts.name}"
    return DataCard(title=title, cautions=tuple(_cautions(facts)), sections=tuple(sections))


def _section(title: str, columns: Iterable[str], rows: Iterable[Any], *notes: str) -> Section:
    return Section(title=title, columns=tuple(columns), rows=tuple(rows), notes=notes)


def _origins(facts: ReleaseFacts) -> Iterator[Section]:
    by = facts.gold.by
    settled = [(key.value, text, f"{by['resolution'][key]:,}") for key, text in SETTLED_BY.items()]
    yield _section("How the labels were settled", ("Resolution", "Meaning", "Cases"), settled)
    yield from starmap(_agreement, facts.agreements.items())
    if facts.set_aside:
        note = "They count neither for gold nor for a round that had not closed by then."
        headings = ("Labels of one annotator", "Since", "Reason")
        yield _section("Labels set aside", headings, facts.set_aside, note)
    categories = [(name or "none", f"{n:,}") for name, n in by["category"].most_common()]
    yield _section("Categories", ("Category", "Cases"), categories)
    sets = [
        (*(cell or "not recorded" for cell in row), f"{by['trace_set'][row[0]]:,}")
        for row in facts.sets
    ]
    yield _section(
        "Trace sets", ("Set", "System", "Version", "Base model", "Dataset", "Cases"), sets
    )
    sources = [
        (name or "not shown", kind, f"{records:,}", digest or "not recorded")
        for name, kind, records, digest in facts.sources
    ]
    yield _section("Sources", ("File", "Kind", "Records", "SHA-256"), sources)


def _cautions(facts: ReleaseFacts) -> Iterable[str]:
    if facts.illustrative:
        yield "Illustrative: the cases are invented, so these figures describe no real system."
    if by_model := facts.gold.flags[Flag.MODEL_LABELLED]:
        yield f"Model-labelled: {by_model:,} of the {facts.gold.total:,} gold cases."
    if facts.model_labels:
        yield f"Model-labelled: {facts.model_labels:,} of the study's individual labels."
    if facts.disputed_cases:
        yield (
            f"Still in dispute, and so left out: {facts.disputed_cases:,}. "
            "The release may therefore lean towards easy cases."
        )


def _summary(facts: ReleaseFacts) -> Section:
    versions = sorted(facts.gold.by["guideline_version"].items(), key=lambda each: each[0] or 0)
    rows = {
        "Frozen": f"{facts.created_at:%Y-%m-%d %H:%M} UTC",
        "SHA-256 of the CSV": facts.sha256,
        "Cases with gold": f"{facts.gold.total:,}",
        "Cases without gold": f"{facts.open_cases:,} open, {facts.disputed_cases:,} disputed",
        "Flagged for a doubtful reference": f"{facts.gold.flags[Flag.DOUBTFUL_REFERENCE]:,}",
        "Guideline version": str(facts.guideline_version),
        "Cases by guideline version": "; ".join(
            f"{f'version {version}' if version else 'unknown'}: {n:,}" for version, n in versions
        ),
        "People in the CSV": "pseudonymised" if facts.pseudonymised else "named",
    }
    return _section("Summary", ("Item", "Value"), rows.items())


def _outcomes(gold: GoldCounts) -> Section:
    rows = []
    for stage in Stage:
        counts = {outcome: gold.by["label"][outcome] for outcome in stage.outcomes}
        labels = "; ".join(f"{each.display}: {n:,}" for each, n in counts.items() if each.stage)
        rows.append((f"{stage.value} {stage.display}", labels, f"{sum(counts.values()):,}"))
    rows.append(("Unjudgeable", "", f"{gold.by['label'][Outcome.UNJUDGEABLE]:,}"))
    adversarial = gold.by["category"][ADVERSARIAL]
    note = f"Counted here, and left out of Stage Match: {adversarial:,} adversarial questions."
    notes = [note] if adversarial else []
    return _section("Outcomes", ("Stage", "Labels", "Cases"), rows, *notes)


def _agreement(round_name: str, agreement: StudyAgreement) -> Section:
    stage, label = agreement.by_stage, agreement.by_label
    rows = [
        ("Raw agreement", stage.raw.as_percent(), label.raw.as_percent()),
        ("Fleiss' κ", stage.fleiss.as_number(), label.fleiss.as_number()),
        ("Krippendorff's α", stage.alpha.as_number(), label.alpha.as_number()),
    ]
    title = f"Agreement in round {round_name}" if round_name else "Agreement"
    notes = ["From the blind labels, those of cases without gold included.", *agreement.notes]
    return _section(title, ("Statistic (95% interval)", "By stage", "By label"), rows, *notes)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_literal, cells))} |"


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", printable(text))


class ChangeKind(StrEnum):
    CHANGED = "changed"
    REMOVED = "removed"
    ADDED = "added"
    RESETTLED = "resettled"
    """The outcome is the same, and the grounds for it are not."""


@dataclass(frozen=True)
class GoldChange:
    kind: ChangeKind
    case: ExportedGold
    before: str = ""
    after: str = ""


def gold_changes(before: Iterable[ExportedGold], after: Iterable[ExportedGold]) -> list[GoldChange]:
    """By kind, and within a kind in import order."""
    earlier = {row.case_id: row for row in before}
    changes = []
    for row in after:
        old = earlier.pop(row.case_id, None)
        if old is None:
            changes.append(GoldChange(ChangeKind.ADDED, row, after=row.label))
        elif (old.label, old.stance, old.factors) != (row.label, row.stance, row.factors):
            changes.append(GoldChange(ChangeKind.CHANGED, row, old.label, row.label))
        elif _grounds(old) != _grounds(row):
            changes.append(GoldChange(ChangeKind.RESETTLED, row, old.label, row.label))
    changes += [GoldChange(ChangeKind.REMOVED, row, row.label) for row in earlier.values()]
    return sorted(changes, key=lambda change: list(ChangeKind).index(change.kind))


def _grounds(row: ExportedGold) -> tuple[object, ...]:
    # Without names, which a release may hold as pseudonyms.
    blind = sorted(outcome for _, outcome in row.blind_labels)
    return row.resolution, row.rationale, row.flags, row.tags, row.unjudgeable_reason, blind
