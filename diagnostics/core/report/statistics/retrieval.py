"""What another top-k would retrieve, and whether retrieval reaches the whole dialogue."""

from collections.abc import Sequence
from itertools import zip_longest
from math import comb
from statistics import fmean, median_low

from annotations.core.trace import Documented
from diagnostics.core.diagnosis import TOP_KS, FactSurvival
from diagnostics.core.report.statistics.intervals import Counts, Share


class AtTopK(Documented):
    k: int
    retrieved: Share
    tokens: int
    """The mean size of the first k hits, at four characters a token."""


def against_top_k(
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


def part_reached(cases: Sequence[FactSurvival]) -> str:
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
