"""What repairing each stage is worth."""

from dataclasses import replace

from diagnostics.core.report.sections.cells import Count, Measure, Unit, listing, name_of
from diagnostics.core.report.sections.layout import ReportTable, Row
from diagnostics.core.report.statistics.cases import Selection
from diagnostics.core.report.statistics.intervals import Share
from diagnostics.core.report.statistics.profiles import Profile
from diagnostics.core.report.statistics.replay import UNANSWERABLE, UNLIKE_GOLD


def replay_sentence(profile: Profile) -> str:
    if not ((replay := profile.replay) and replay.reproduced.total):
        return ""
    ranked = sorted(replay.recovered.items(), key=lambda each: -each[1].count)
    gains = [
        f"{name_of(stage).lower()} {gain.text} points ({gain.interval})"
        for stage, share in ranked
        if (gain := _gain(share)).estimate
    ]
    if not gains:
        return ""
    return f"For this reader, a perfect repair would add to accuracy: {listing(gains)}."


def replay_caveats(profile: Profile) -> list[str]:
    return [profile.replay.doubt] if profile.replay and profile.replay.doubt else []


def replay_tables(profile: Profile) -> list[ReportTable]:
    if not (replay := profile.replay):
        return []
    own = Selection(in_set=profile.trace_set)

    def listed(count: int, **which: str) -> Selection | None:
        return own.model_copy(update=which) if count else None

    gains = [
        Row(
            name_of(stage), [replace(_gain(share), cases=listed(share.count, verdict=stage))], stage
        )
        for stage, share in replay.recovered.items()
    ]
    unanswerable = listed(replay.unanswerable.count, figure=UNANSWERABLE)
    checks = [
        Row("Failed again, unrepaired", [Measure.of(replay.reproduced, "no failure was replayed")]),
        Row("Right only from the evidence alone, of all questions", [Measure.of(replay.misled)]),
        Row(
            "No step answers: the reference may be wrong",
            [Measure.of(replay.unanswerable, cases=unanswerable)],
        ),
    ]
    if differing := replay.unlike_gold:
        cell = Count(differing, listed(differing, figure=UNLIKE_GOLD))
        checks.append(Row("Placed unlike gold: either may be wrong", [cell]))
    return [
        ReportTable(
            "repairs",
            "What a repair is worth",
            "The answers that came right at each stage's repair, in points of accuracy. It is the "
            "gain from a perfect repair, for this reader, once the later stages are repaired.",
            "Repaired stage",
            ["Gain (points)"],
            gains,
            plotted=(0,),
        ),
        ReportTable("replay", "How far to trust the replay", "", "Check", ["Cases"], checks),
    ]


def _gain(share: Share) -> Measure:
    return replace(Measure.of(share), unit=Unit.POINTS)
