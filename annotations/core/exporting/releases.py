"""A release's data card, and how gold has changed since.

The card is stored as worded, so a later version cannot change what it says.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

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


@dataclass
class GoldCounts:
    outcomes: Counter[str] = field(default_factory=Counter)
    resolutions: Counter[str] = field(default_factory=Counter)
    categories: Counter[str] = field(default_factory=Counter)
    sets: Counter[str] = field(default_factory=Counter)
    flags: Counter[str] = field(default_factory=Counter)
    guideline_versions: Counter[int | None] = field(default_factory=Counter)
    people: set[str] = field(default_factory=set)

    def add(self, row: ExportedGold) -> ExportedGold:
        self.outcomes[row.label] += 1
        self.resolutions[row.resolution] += 1
        self.categories[row.category] += 1
        self.sets[row.trace_set] += 1
        self.flags.update(filter(None, row.flags.split("|")))
        self.guideline_versions[row.guideline_version] += 1
        self.people.update(filter(None, [row.adjudicator, *dict(row.blind_labels)]))
        return row

    @property
    def total(self) -> int:
        return self.outcomes.total()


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
    gold = facts.gold
    aside = Section(
        title="Labels set aside",
        columns=("Labels of one annotator", "Since", "Reason"),
        rows=tuple(facts.set_aside),
        notes=("They count neither for gold nor for a round that had not closed by then.",),
    )
    return DataCard(
        title=f"{facts.study}: release {facts.name}",
        cautions=tuple(_cautions(facts)),
        sections=(
            _summary(facts),
            _outcomes(gold),
            Section(
                title="How the labels were settled",
                columns=("Resolution", "Meaning", "Cases"),
                rows=tuple(
                    (kind.value, meaning, f"{gold.resolutions[kind]:,}")
                    for kind, meaning in SETTLED_BY.items()
                ),
            ),
            *(_agreement(name, each) for name, each in facts.agreements.items()),
            *([aside] if facts.set_aside else []),
            Section(
                title="Categories",
                columns=("Category", "Cases"),
                rows=tuple((name or "none", f"{n:,}") for name, n in gold.categories.most_common()),
            ),
            Section(
                title="Trace sets",
                columns=("Set", "System", "Version", "Base model", "Dataset", "Cases"),
                rows=tuple(
                    (*(cell or "not recorded" for cell in row), f"{gold.sets[row[0]]:,}")
                    for row in facts.sets
                ),
            ),
            Section(
                title="Sources",
                columns=("File", "Kind", "Records", "SHA-256"),
                rows=tuple(
                    (name or "not shown", kind, f"{records:,}", digest or "not recorded")
                    for name, kind, records, digest in facts.sources
                ),
            ),
        ),
    )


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
    versions = sorted(facts.gold.guideline_versions.items(), key=lambda each: each[0] or 0)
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
    return Section(title="Summary", columns=("Item", "Value"), rows=tuple(rows.items()))


def _outcomes(gold: GoldCounts) -> Section:
    rows = []
    for stage in Stage:
        counts = {outcome: gold.outcomes[outcome] for outcome in stage.outcomes}
        labels = "; ".join(f"{each.display}: {n:,}" for each, n in counts.items() if each.stage)
        rows.append((f"{stage.value} {stage.display}", labels, f"{sum(counts.values()):,}"))
    rows.append(("Unjudgeable", "", f"{gold.outcomes[Outcome.UNJUDGEABLE]:,}"))
    adversarial = gold.categories[ADVERSARIAL]
    note = f"Counted here, and left out of Stage Match: {adversarial:,} adversarial questions."
    return Section(
        title="Outcomes",
        columns=("Stage", "Labels", "Cases"),
        rows=tuple(rows),
        notes=(note,) if adversarial else (),
    )


def _agreement(round_name: str, agreement: StudyAgreement) -> Section:
    stage, label = agreement.by_stage, agreement.by_label
    return Section(
        title=f"Agreement in round {round_name}" if round_name else "Agreement",
        columns=("Statistic (95% interval)", "By stage", "By label"),
        rows=(
            ("Raw agreement", stage.raw.as_percent(), label.raw.as_percent()),
            ("Fleiss' κ", stage.fleiss.as_number(), label.fleiss.as_number()),
            ("Krippendorff's α", stage.alpha.as_number(), label.alpha.as_number()),
        ),
        notes=(
            "From the blind labels, those of cases without gold included.",
            *agreement.notes,
        ),
    )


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
