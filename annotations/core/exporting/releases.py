"""A release's data card as it is stored and shown, and how gold has changed since.

The card is stored as worded, so a later version cannot change what it says.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from annotations.core.errors import printable
from annotations.core.exporting.rows import ExportedGold
from annotations.core.trace import Value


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
