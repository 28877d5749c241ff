"""What the tracer reads from a case's fact paths: its verdict, and how far the facts came."""

import re
from collections import defaultdict
from collections.abc import Sequence

from annotations.core.facts.caching import cached_by_text
from annotations.core.facts.dates import parse_timestamp
from annotations.core.facts.paths import FactPath, FactPaths, Support
from annotations.core.records import CaseRecord, Expected
from annotations.core.taxonomy import Outcome, Stage
from annotations.core.trace import ENDINGS, Trace
from diagnostics.core.diagnosis import TOP_KS, Diagnosis, FactSurvival, Retrieval, Standing
from diagnostics.core.evaluators.tracer.answer_check import UNREADABLE, AnswerCheck, check_answer
from diagnostics.core.evaluators.tracer.faults import Location, locate_false_answer, locate_fault
from diagnostics.core.evaluators.tracer.traits import traits_in

_NOTHING_TO_FOLLOW = Location(
    Stage.EXTRACTION, None, "The answer must be worked out, and its evidence was not recorded."
)
_TIME_OF_DAY = re.compile(r"[T ](?!00:00)\d\d?:")
"""A graph's date at midnight is that of an event, and not of the session that told of it."""
_COMMONEST = {
    Stage.EXTRACTION: Outcome.MISSING,
    Stage.UPDATE: Outcome.WEAKENED,
    Stage.RETRIEVAL: Outcome.NOT_RECALLED,
    Stage.UTILIZATION: Outcome.IGNORED,
}


def trace_fault(record: CaseRecord, correct: bool | None = None) -> Diagnosis:
    """Checks the response, then takes the earliest stage that lost one of the facts it missed.

    `correct` says whether the response is right, in place of the tracer's own check.
    """
    if correct:
        return Diagnosis(outcome=Outcome.CORRECT)
    check = check_answer(record)
    if check.correct is None and (correct is None or UNREADABLE in check.reasoning):
        standing = Standing.UNSCORED if correct is None else Standing.UNDETERMINED
        told = _losses(check, record) if record.needs and correct is None else []
        return Diagnosis(standing=standing, reasoning=" ".join([check.reasoning, *told]))
    if correct is False:
        check = _as_wrong(check, record)
    if check.correct:
        confidence = round(check.confidence, 2)
        return Diagnosis(outcome=Outcome.CORRECT, reasoning=check.reasoning, confidence=confidence)
    # A gap in the record wins over a later fault, since it may hide an earlier one.
    location = min(
        _locations(check, record),
        key=lambda location: (location.stage, -location.confidence),
        default=_NOTHING_TO_FOLLOW,
    )
    return Diagnosis(
        standing=Standing.SCORED if location.outcome else Standing.UNDETERMINED,
        outcome=location.outcome,
        reasoning=f"{check.reasoning} {location.reasoning}",
        citations=tuple(dict.fromkeys(location.citations)),
        confidence=round(check.confidence * location.confidence, 2) if location.outcome else None,
    )


def survival_in(record: CaseRecord) -> FactSurvival:
    """It does not look at the response."""
    case, trace = FactPaths.of(record), record.trace
    facts, traits = case.reference.needed, traits_in(case)
    has_answer = record.needs or (record.expected is Expected.ANSWER and not record.biased_answer)
    if not (trace.recorded() and has_answer and case.search.is_readable):
        return FactSurvival(unfollowed=len(facts), traits=traits, retrieval=_retrieval(trace, []))
    paths = [path for path in map(case.path, facts) if path.counts_for_survival]
    ranks = {ref: hit.rank for ref, hit in trace.cited_hits() if hit.rank}
    best = [min((ranks[h.ref] for h in path.hits if h.ref in ranks), default=0) for path in paths]
    deepest = max(best, default=0) if all(best) else 0
    return FactSurvival(
        followed=len(paths),
        unfollowed=len(facts) - len(paths),
        stored=_all_came([path.stored for path in paths]),
        kept=_all_came([path.kept for path in paths]),
        retrieved=_all_came([path.retrieved for path in paths]),
        rank=deepest if ranks or trace.retrieved == () else None,
        hits=max(ranks.values(), default=0),
        traits=traits,
        retrieval=_retrieval(trace, paths),
    )


def _all_came(reached: Sequence[bool | None]) -> bool | None:
    """One lost fact settles it, even where another's step was not recorded."""
    return False if False in reached else None if None in reached or not reached else True


def _retrieval(trace: Trace, paths: Sequence[FactPath]) -> Retrieval:
    """How deep the facts lay in the ranking, and where the retrieved memories came from."""
    seen, sizes = trace.retrieved or (), defaultdict[int, int](int)
    for hit in (*seen, *(trace.below_cutoff or ())):
        sizes[min(max(hit.rank or 0, 0), TOP_KS[-1])] += len(hit.text)
    found = {hit.memory_id for hit in seen}
    events = [event for each in trace.memories or () if each.id in found for event in each.events]
    times = set(filter(_TIME_OF_DAY.search, {hit.valid_from for hit in seen}))
    times |= {hit.timestamp for hit in seen} | {event.timestamp for event in events}
    sources = {turn.partition(":")[0] for event in events for turn in event.source_turns}
    sources = {re.sub(r"^D(\d+)$", r"session_\1", each) for each in sources}  # As in LoCoMo.
    sessions = {(_day(t.timestamp), t.session or t.timestamp) for t in trace.evidence or ()}
    ranks = [path.rank_below_cutoff for path in paths if not path.hits]
    return Retrieval(
        missed_rank=max(ranks, default=0) if all(ranks) else 0,
        sizes=tuple(sizes[rank] for rank in range(max(sizes, default=0) + 1)),
        sessions=tuple(sorted(sessions - {("", "")})),
        origins=tuple(sorted({*map(_day, times), *sources} - {""})),
    )


@cached_by_text
def _day(timestamp: str) -> str:
    return str(parse_timestamp(timestamp) or "")


def class_within(stage: Stage, record: CaseRecord) -> Outcome:
    """For a wrong response whose stage is known from elsewhere."""
    locations = _locations(_as_wrong(check_answer(record), record), record)
    for each in sorted(locations, key=lambda each: -each.confidence):
        if each.stage is stage and each.outcome:
            return each.outcome
    latest = (write.memory.events[-1] for write in record.trace.initial_writes())
    ended = any(event.operation in ENDINGS for event in latest)
    return Outcome.DELETED if stage is Stage.UPDATE and ended else _COMMONEST[stage]


def _as_wrong(check: AnswerCheck, record: CaseRecord) -> AnswerCheck:
    if check.correct is False:
        return check
    reference = FactPaths.of(record).reference
    reasoning = "Word matching found no error, so every fact is followed."
    return AnswerCheck(False, reasoning, 0.7, reference.needed or reference.forbidden)


def _losses(check: AnswerCheck, record: CaseRecord) -> list[str]:
    """Where a needed fact went missing, which is worth knowing even of an unscored response."""
    lost = (at for at in _locations(check, record) if at.outcome and at.stage < Stage.UTILIZATION)
    return [f"A fact was lost at {at.stage.display.lower()}. {at.reasoning}" for at in lost]


def _locations(check: AnswerCheck, record: CaseRecord) -> list[Location]:
    case = FactPaths.of(record)
    if not case.search.is_readable:
        return [Location(Stage.EXTRACTION, None, f"The trace {UNREADABLE}")]
    if record.expected is Expected.ABSTENTION:
        return [locate_false_answer(case.search)]
    paths = case.behind(check.missed)
    locations = list(map(locate_fault, paths))
    if case.search.question.asks_inference and all(p.support is Support.PREMISE for p in paths):
        # Such turns are hints to the same conclusion, so one that came back is enough.
        locations = [each for each in locations if each.stage is Stage.UTILIZATION] or locations
    return locations
