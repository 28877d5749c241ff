from diagnostics.core.report.sections.layout import Count, Measure, ReportTable, Row, Section
from diagnostics.core.report.statistics.second_look import LookFindings


def look_section(number: int, look: LookFindings) -> Section:
    strata = ReportTable(
        "strata",
        "What was reviewed",
        f"Suspects are the cases where these runs agreed against gold: {', '.join(look.runs)}. As "
        "many of the others were drawn at random. The estimate weights each group by its size.",
        "Group",
        ["Cases", "Reviewed", "Gold changed"],
        [Row(name.capitalize(), [Count(n) for _, n in s]) for name, s in look.strata.items()],
    )
    scores = ReportTable(
        "stage-match",
        "Stage Match",
        "The second figure favours the runs that chose the suspects. Where gold and a run share a "
        "mistake, it was found only if the case was drawn at random.",
        "Run",
        ["Before", "After"],
        [Row(run, list(map(Measure.of, own.values()))) for run, own in look.stage_match.items()],
    )
    basis = "the gold of that time, on traced cases that the reviewer had not seen"
    wrong = {"Wrong gold, estimated": Measure(look.wrong_gold)}
    return Section(f"look-{number}", look.name, basis, headline=wrong, tables=[strata, scores])
