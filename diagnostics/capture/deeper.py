"""The hits just below the cut-off, which tell what a higher top-k would retrieve."""

from collections.abc import Sequence
from contextlib import suppress

from annotations.core.records import CaseRecord
from diagnostics.capture.adapter import Context, MemorySystem


def with_deeper_hits(
    cases: Sequence[CaseRecord], system: MemorySystem, context: Context
) -> list[CaseRecord]:
    """A search may change a system, so call this last, when nothing else will be asked of it."""
    done = list(cases)
    context.top_k = max(3 * context.top_k, 30)
    # A dialogue that was read at a cost is not given up for the sake of these.
    with suppress(Exception):
        for place, case in enumerate(cases):
            hits = context.log.ranked(system.search(case.question))
            context.models.check()
            seen = case.trace.retrieved or ()
            cutoff = max((hit.rank or 0 for hit in seen), default=0)
            below = tuple(hit for hit in hits if (hit.rank or 0) > cutoff)
            above = {hit.text for hit in hits if (hit.rank or 0) <= cutoff}
            # With other hits on top, it is not the ranking that the model's hits were cut from.
            if below and above == {hit.text for hit in seen}:
                trace = case.trace.model_copy(update={"below_cutoff": below})
                done[place] = case.model_copy(update={"trace": trace})
    return done
