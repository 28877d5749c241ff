"""How far the needed facts came, what another top-k would retrieve, and from which sessions."""

from collections.abc import Sequence
from itertools import zip_longest
from math import comb
from operator import attrgetter
from statistics import fmean, median_low

from annotations.core.batches import by_key
from annotations.core.trace import Documented
from diagnostics.core.diagnosis import TOP_KS, FactSurvival, Retrieval
from diagnostics.core.report.rows import STAGE_OF, STAGES, Facts, ReportCase
from diagnostics.core.report.statistics.intervals import Counts, Share, count_rows, row_of

STEPS = ("stored", "kept", "retrieved")
RANKS = (1, 3, 5, 10)


class AtTopK(Documented):
    k: int
    retrieved: Share
    tokens: int
    """The mean size of the first k hits, at four characters a token."""


class Reach(Documented):
    """Of the questions whose trace records the step, those with every followed fact there."""

    stored: Share
    kept: Share
    retrieved: Share


class Survival(Reach):
    """By the tracer's word matching."""

    recall_at: dict[str, Share]
    """Without a rate where no question retrieved that many memories."""
    followed: int
    """Questions with at least one fact that words can follow."""
    left_out: int
    """The other questions."""
    untraced: int
    """Those of them that have no trace."""
    unfollowed_facts: int
    by_gold: dict[str, Reach]
    """The same among the questions that gold puts at each stage."""
    top_k: int
    """The last rank that the model saw."""
    at_top_k: list[AtTopK]
    sessions_reached: dict[str, str]
    """Such as "3 of 19", for each dialogue whose hits come from only some of its sessions."""


def survival_of(
    cases: Sequence[ReportCase], facts: Facts, in_detail: Sequence[ReportCase]
) -> Survival:
    """`in_detail` is from the whole set: any question's hits show which sessions can be found."""
    alike = count_rows(
        (case.dialogue, (case.gold, fate[:-2], fate.retrieval.missed_rank))
        for case in cases
        if case.recorded
        for fate in [facts[case.id]]
    )
    traced = alike.by(lambda key: FactSurvival(*key[1], retrieval=Retrieval(key[2])))
    followed = traced.only(attrgetter("followed"))
    by_gold = alike.by(lambda key: (STAGE_OF.get(key[0]), FactSurvival(*key[1])))
    ranked = followed.only(lambda fate: fate.rank is not None)
    ranks = ranked.by(lambda fate: fate.rank if fate.retrieved else 0)
    depth = max((fate.hits for fate in traced), default=0)
    detailed = [(case, facts[case.id]) for case in in_detail if case.recorded]
    dialogues = by_key((case.dialogue, fate) for case, fate in detailed)
    return Survival(
        **dict(_reach(followed)),
        recall_at={
            str(k): Share.among(ranks, *range(1, k + 1)).withheld_if(k > depth) for k in RANKS
        },
        followed=followed.total(),
        left_out=len(cases) - followed.total(),
        untraced=len(cases) - traced.total(),
        unfollowed_facts=sum(fate.unfollowed * count for fate, count in traced.items()),
        by_gold={
            stage: _reach(own)
            for stage in STAGES
            if (own := row_of(by_gold, stage).only(attrgetter("followed")))
        },
        top_k=depth,
        at_top_k=_against_top_k(ranked, [fate for case, fate in detailed if case.is_rated], depth),
        sessions_reached={n: part for n, own in dialogues.items() if (part := _part_reached(own))},
    )


def _reach(fates: Counts[FactSurvival]) -> Reach:
    return Reach(**{step: Share.among(fates.by(attrgetter(step)), True) for step in STEPS})


def _against_top_k(
    ranked: Counts[FactSurvival], in_detail: Sequence[FactSurvival], cutoff: int
) -> list[AtTopK]:
    def rank(fate: FactSurvival) -> int:
        missed = fate.retrieval.missed_rank
        return (fate.rank or cutoff) if fate.retrieved else missed and max(missed, cutoff + 1)

    ranks = ranked.by(rank)
    hits = [fate.retrieval.sizes for fate in in_detail if fate.followed and fate.rank is not None]
    sizes = [sum(at_rank) for at_rank in zip_longest(*hits, fillvalue=0)] or [0]
    return [
        AtTopK(
            k=k,
            retrieved=Share.among(ranks, *(rank for rank in ranks if 0 < rank <= k)),
            tokens=round(sum(sizes[: k + 1]) / len(hits) / 4),
        )
        for k in sorted({min(k, len(sizes) - 1) for k in (*TOP_KS, cutoff)} - {0})
    ]


def _part_reached(cases: Sequence[FactSurvival]) -> str:
    """Such as "3 of 19", where one dialogue's hits come from few of the sessions asked about."""
    cited = {tuple(session) for each in cases for session in each.retrieval.sessions}
    sessions = sorted(cited, key=lambda session: (session[0], len(session[1]), session[1]))
    origins = set[str]().union(*(each.retrieval.origins for each in cases))
    reached = [session for session in sessions if origins.intersection(session)]
    if guessed := not (reached or any(day for day, _ in sessions)):
        # Without the sessions' dates, days can only be counted. One in a far year is the run's.
        years = [int(origin[:4]) for origin in origins if origin[:4].isdecimal()]
        middle = median_low(years or [0])
        reached = sessions[: sum(abs(year - middle) <= 1 for year in years)]
    whole, part = len(sessions), len(reached)
    asked = sum(bool(each.retrieval.origins) for each in cases)
    # A fifth must be missed, beyond the chance of it if each question met one random session.
    if not 0 < 5 * part <= 4 * whole or comb(whole, part) * part**asked * 1000 > whole**asked:
        return ""
    # Dates may be those of events or of the run, so the other sessions' facts must be missing too.
    came: dict[bool, list[bool]] = {True: [], False: []}
    for each in filter(lambda each: each.followed, cases):
        came[any(tuple(s) in reached for s in each.retrieval.sessions)].append(bool(each.retrieved))
    inside, outside = (fmean(each or [0]) for each in came.values())
    if outside > max(inside / 2, 0 if guessed else 0.2) or (guessed and (part < 2 or not inside)):
        return ""
    return f"{'the first ' if reached == sessions[:part] else ''}{part} of {whole}"
