from django.contrib.auth.models import User

from annotations.core.labelling.assessment import Assessment
from annotations.models import Case, HistoryEntry, Source


def new_entry(
    case: Case,
    kind: str,
    actor: User | None,
    assessment: Assessment,
    source: Source | None = None,
    **details: object,
) -> HistoryEntry:
    """An unsaved entry that holds the whole assessment, so that no revision is ever lost."""
    rest = assessment.model_dump(mode="json", exclude={"outcome", "note"}, exclude_defaults=True)
    details["source"] = source and source.name
    return HistoryEntry(
        source=source,
        case=case,
        kind=kind,
        actor=actor,
        outcome=assessment.outcome,
        text=assessment.note,
        details=rest | {name: value for name, value in details.items() if value is not None},
    )
