"""How deep one case's facts lay in the ranking, and where its retrieved memories came from."""

import re
from collections.abc import Sequence

from annotations.core.facts.dates import parse_timestamp
from annotations.core.facts.paths import FactPath
from annotations.core.trace import Trace
from diagnostics.core.diagnosis import TOP_KS, Retrieval

_TIME_OF_DAY = re.compile(r"[T ](?!00:00)\d\d?:")
"""A graph's date at midnight is that of an event, and not of the session that told of it."""


def retrieval_in(trace: Trace, paths: Sequence[FactPath]) -> Retrieval:
    seen, sizes = trace.retrieved or (), [0]
    for hit in (*seen, *(trace.below_cutoff or ())):
        rank = min(max(hit.rank or 0, 0), TOP_KS[-1])
        sizes += [0] * (rank + 1 - len(sizes))
        sizes[rank] += len(hit.text)
    found = {hit.memory_id for hit in seen}
    events = [event for each in trace.memories or () if each.id in found for event in each.events]
    times = {hit.valid_from for hit in seen if _TIME_OF_DAY.search(hit.valid_from)}
    times |= {hit.timestamp for hit in seen} | {event.timestamp for event in events}
    sources = {turn.partition(":")[0] for event in events for turn in event.source_turns}
    sources = {re.sub(r"^D(\d+)$", r"session_\1", each) for each in sources}  # As in LoCoMo.
    sessions = {(_day(t.timestamp), t.session or t.timestamp) for t in trace.evidence or ()}
    ranks = [path.rank_below_cutoff for path in paths if not path.hits]
    return Retrieval(
        missed_rank=max(ranks, default=0) if all(ranks) else 0,
        sizes=tuple(sizes),
        sessions=tuple(sorted(sessions - {("", "")})),
        origins=tuple(sorted({*map(_day, times), *sources} - {""})),
    )


def _day(timestamp: str) -> str:
    return str(parse_timestamp(timestamp) or "")
