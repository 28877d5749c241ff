"""How one state of a study's gold differs from an earlier one."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from annotations.core.exporting.rows import ExportedGold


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
    return row.resolution, row.rationale, row.flags, row.unjudgeable_reason, blind
