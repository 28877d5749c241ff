from django.db import transaction

from annotations.core.errors import Conflict, Refused
from annotations.models import Role, TraceSet
from annotations.selectors.visibility import Access
from diagnostics.core.audit.checklist import Line, Reply
from diagnostics.models import Declaration


@transaction.atomic
def declare(
    *, access: Access, trace_set: TraceSet, line: Line, answer: Reply, evidence: str
) -> None:
    """Answer a line of the set's checklist. `unknown` takes a declaration back."""
    access.require(Role.RESEARCHER)
    if answer is Reply.UNKNOWN:
        declared = Declaration.objects.filter(trace_set=trace_set, line=line)
        if theirs := declared.exclude(declared_by=access.user).first():
            raise Conflict(
                f"{theirs.declared_by} declared that line, so it is theirs to take back."
            )
        declared.filter(declared_by=access.user).delete()
        return
    if not evidence.strip():
        raise Refused("Say how you know, such as the setting or the page of the documentation.")
    said = {"holds": answer is Reply.YES, "evidence": evidence.strip(), "declared_by": access.user}
    Declaration.objects.update_or_create(trace_set=trace_set, line=line, defaults=said)
