"""How far to trust one run, runs side by side, and a second look at their gold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from annotations.core.statistics.estimates import Statistic
from diagnostics.core.llm.prices import money
from diagnostics.core.report.sections.layout import (
    Cell,
    Count,
    Measure,
    ReportTable,
    Row,
    Section,
    Unit,
    accounting,
    category_name,
    name_of,
    p_text,
    sentences,
)
from diagnostics.core.report.statistics.comparisons import RunEntry, RunPair
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.intervals import Paired
from diagnostics.core.report.statistics.routing import ExpertsCurve
from diagnostics.core.report.statistics.rows import (
    LABELS,
    RIGHT,
    STAGE_OF,
    STAGES,
    WRONG,
    Selection,
    with_undetermined,
)
from diagnostics.core.report.statistics.scoring import (
    UNKNOWN_AIDS,
    Confusion,
    Evaluation,
    Matches,
    RunScore,
    Score,
)
from diagnostics.core.report.statistics.second_look import LookFindings

MEASURES = ("Stage Match", "Label Match", "Failure Stage Match", "Correctness Match")
MATCHED = "Share of the cases that match gold"
SCORE_COLUMNS = (MEASURES[0], "Majority baseline", *MEASURES[1:], "κ", "Unscored")


def run_section(findings: Findings) -> Section:
    run = findings.score
    assert run, "it is asked only about a chosen run"
    placed = run.stage_match.total
    aided = [] if run.unaided else findings.aids_caveats([findings.run])
    tables = [_confusion("confusion", "stage", run.confusion, STAGES)] if placed else []
    return Section(
        "evaluator",
        f"Run {run.name}",
        f"run {run.name} against {findings.scoring_gold}",
        summary=_summary(run, findings),
        caveats=[*findings.run_caveats, *findings.gold_caveats, *aided],
        headline=_headline(run.unaided or run),
        tables=[*tables, *([_correctness(run)] if run.correctness_match.total else [])],
        accounting=accounting(
            {
                "compared with gold": placed,
                "compared on right or wrong only": run.untraced,
                "unscored": run.unscored_with_gold,
                "without a verdict": run.gold_without_verdict,
            },
            "with gold",
        ),
    )


def evaluator_section(findings: Findings) -> Section:
    section, run, curve = run_section(findings), findings.evaluation, findings.experts_curve
    if not (run and curve and run.stage_match.total):
        return section
    tables = [
        _agreement(run),
        *([] if curve.withheld else [_curve_table(curve)]),
        *section.tables,
        _stage_accuracy(run),
        _bias(run),
        _confusion("labels", "label", run.label_confusion, LABELS),
        *_breakdowns(run),
    ]
    return replace(section, tables=tables)


def score_row(name: str, score: Score) -> Row:
    stage_match, *others = _measures(score)
    baseline = Measure.of(score.baseline.stage_match, "nothing scored")
    if score.correctness_match.total and not score.stage_match.total:
        return Row(
            name, ["names no stages", "", "", "", others[-1], "", Count(score.unscored_with_gold)]
        )
    kappa = Measure(score.kappa, Unit.COEFFICIENT)
    return Row(name, [stage_match, baseline, *others, kappa, Count(score.unscored_with_gold)])


def _measures(matches: Matches) -> list[Measure]:
    return [
        Measure.of(matches.stage_match, "nothing scored"),
        Measure.of(matches.label_match, "nothing scored"),
        Measure.of(matches.failure_stage_match, "no scored gold failure"),
        Measure.of(matches.correctness_match, "nothing scored"),
    ]


def _headline(run: Score) -> dict[str, Measure]:
    cells = dict(zip(SCORE_COLUMNS, score_row("", run).cells, strict=True))
    shown = ["Stage Match", "Majority baseline", "Failure Stage Match", "κ"]
    if not run.stage_match.total:
        shown = ["Correctness Match"] if run.correctness_match.total else []
    return {name: cell for name in shown if isinstance(cell := cells[name], Measure)}


def _summary(run: RunScore, findings: Findings) -> str:
    if run.stage_match.total and findings.run and (curve := findings.experts_curve):
        unknown = f"Undetermined verdicts, which count as misses: {run.undetermined:,}."
        own = sentences(unaided_sentence(run), unknown if run.undetermined else "")
        test = findings.stand_in(findings.run).sentence(run.name)
        return "\n".join(filter(None, (own, _curve_sentence(curve), test)))
    if run.untraced:
        return "Stage Match is undefined: on the cases with gold, it only tells right from wrong."
    if run.unscored_with_gold or run.gold_without_verdict:
        return "Stage Match is undefined: no case with gold has been scored."
    return "Stage Match is undefined: there is no gold to compare the verdicts with."


def unaided_sentence(run: RunScore) -> str:
    if not run.unaided:
        return ""
    return (
        f"These scores are of the {run.unaided.stage_match.total:,} cases labelled without reading "
        "aids, which share the tracer's rules and can flatter it. Other figures use all "
        f"gold, on which Stage Match is {Measure.of(run.stage_match)}."
    )


def _curve_sentence(curve: ExpertsCurve) -> str:
    if curve.withheld:
        return f"The gain from sending cases to experts is withheld: {curve.withheld}."
    sent = curve.disagreements or round(curve.cases / 5)
    alone, helped = (Measure.of(curve.by_cases_sent[n].stage_match) for n in (0, sent))
    share = f"{sent / curve.cases:.0%}" if 100 * sent >= curve.cases else "under 1%"
    which = "where independent evaluators differ" if curve.disagreements else "in the queue's order"
    return (
        f"With experts on {share} of the cases, {which}, {helped} of the random sample's labels "
        f"match gold's stage, against {alone.text} with no experts. An expert's label counts as "
        "a match."
    )


def _curve_table(curve: ExpertsCurve) -> ReportTable:
    rows = [
        Row(
            f"{sent / curve.cases:.0%} ({sent:,})",
            [Measure.of(each.stage_match), Measure.of(each.failure_stage_match, "no gold failure")],
        )
        for sent, each in curve.by_cases_sent.items()
    ]
    caption = "Of the random sample, in the review queue's order. An expert's label is a match."
    title, columns = "Stage Match with experts", ["Stage Match", "Failure Stage Match"]
    return ReportTable("experts", title, caption, "Cases sent to experts", columns, rows, (0, 1))


def _correctness(run: Score) -> ReportTable:
    accepted, rejected = Selection(gold=WRONG, verdict=RIGHT), Selection(gold=RIGHT, verdict=WRONG)
    return ReportTable(
        "correctness",
        "Right or wrong",
        "Each share is of the responses that gold calls so.",
        "The evaluator",
        ["Share"],
        [
            Row("Accepts what gold calls wrong", [Measure.of(run.accepts_wrong, cases=accepted)]),
            Row("Rejects what gold calls right", [Measure.of(run.rejects_right, cases=rejected)]),
        ],
        plotted=(0,),
    )


def _agreement(run: Evaluation) -> ReportTable:
    width = 3 if run.experts.stage.defined else 2
    experts: list[Statistic | None] = [run.experts.stage, run.experts.label, None, None]
    rows = [
        Row(name, (own, baseline, Measure(among) if among else "")[:width])
        for name, own, baseline, among in zip(
            MEASURES, _measures(run), _measures(run.baseline), experts, strict=True
        )
    ]
    own, among = (Measure(kappa, Unit.COEFFICIENT) for kappa in (run.kappa, run.experts.kappa))
    return ReportTable(
        "agreement",
        "Agreement with gold",
        "The baseline always gives gold's commonest answer. The experts are compared with each "
        "other, on all their blind labels; their κ is Fleiss', the evaluator's Cohen's.",
        "Measure",
        ["Evaluator", "Majority baseline", "Between experts"][:width],
        [*rows, Row("κ on stages", (own, "", among)[:width])],
        plotted=range(width),
    )


def _confusion(key: str, level: str, matrix: Confusion, keys: Sequence[str]) -> ReportTable:
    verdicts = with_undetermined(keys, set(chain(*matrix.values())))
    rows = []
    for gold in keys:
        counts = matrix.get(gold, {})
        total = sum(counts.values())
        cells = [
            Count(
                count := counts.get(verdict, 0),
                Selection(gold=gold, verdict=verdict) if count else None,
                shade=count / max(total, 1),
                marked=gold == verdict,
            )
            for verdict in verdicts
        ]
        rows.append(Row(name_of(gold), [*cells, Count(total)], STAGE_OF.get(gold, gold)))
    return ReportTable(
        key,
        f"Confusion by {level}",
        "Rows are gold and columns the verdict.",
        "Gold",
        [*(each if "." in each else name_of(each) for each in verdicts), "n"],
        rows,
        shaded=range(len(verdicts)),
        legend="Shading is the share of the row.",
        across="Verdict",
    )


def _stage_accuracy(run: Evaluation) -> ReportTable:
    rows = [
        Row(
            name_of(stage),
            [Measure.of(each.precision, "never given"), Measure.of(each.recall, "not in gold")],
            stage,
        )
        for stage, each in run.by_stage.items()
    ]
    return ReportTable(
        "precision-recall",
        "Precision and recall",
        "Precision is of the verdicts that name the stage, recall of the gold that does.",
        "Stage",
        ["Precision", "Recall"],
        rows,
        plotted=(0, 1),
    )


def _bias(run: Evaluation) -> ReportTable:
    bias, never = run.bias, "no misplaced failure"
    blamed = Measure.of(
        bias.retrieval_blamed_on_extraction,
        "no retrieval failure in gold",
        Selection(gold="3", verdict="1"),
    )
    test = "" if bias.p is None else f" (sign test, p: {p_text(bias.p)})"
    return ReportTable(
        "bias",
        "Upstream bias",
        f"Earlier and later are of the failures that gold and verdict place differently{test}. "
        "The last row is of gold's retrieval failures.",
        "Verdict",
        ["Share"],
        [
            Row("Earlier than gold", [Measure.of(bias.earlier, never)]),
            Row("Later than gold", [Measure.of(bias.later, never)]),
            Row("Retrieval blamed on extraction", [blamed]),
        ],
        plotted=(0,),
    )


def _breakdowns(run: Evaluation) -> list[ReportTable]:
    categories = {category_name(name): score for name, score in run.by_category.items()}
    aids = {} if set(run.by_aids) == {UNKNOWN_AIDS} else run.by_aids
    breakdowns = [
        _scores("categories", "Question category", "", categories),
        _scores("sets", "Trace set", "", run.by_set if len(run.by_set) > 1 else {}),
        _scores(
            "judges",
            "Judge",
            "Each judge's own vote, or its last word in a discussion, which the others have "
            "swayed. Where a vote stops early, later judges see only the harder cases.",
            run.by_judge,
        ),
        _scores(
            "aids",
            "Reading aids",
            "Whether the annotators had the aids on. The aids share their rules with the tracer.",
            aids,
        ),
        _scores(
            "sampling",
            "Random sample",
            "Gold from outside the sample, such as the review queue's, may be harder than most.",
            run.by_sampling if "inside" in run.by_sampling else {},
        ),
    ]
    return [each for each in breakdowns if each.rows]


def _scores(key: str, heading: str, caption: str, scores: Mapping[str, Score]) -> ReportTable:
    rows = [score_row(name, score) for name, score in scores.items()]
    title = f"By {heading.lower()}"
    return ReportTable(key, title, caption, heading, SCORE_COLUMNS, rows, (0, 1), across=MATCHED)


def runs_section(
    runs: Sequence[RunEntry], pairs: Sequence[RunPair], gold: str, caveats: Sequence[str]
) -> Section:
    caption = "These rows may rest on different cases." if pairs else ""
    scores = _scores("runs", "Run", caption, {run.name: run for run in runs})
    scores = replace(scores, title="Each run on its own cases")
    tables = [scores] if any(run.correctness_match.total for run in runs) else []
    if pairs:
        overall = {each.second: each.stage_match for each in pairs}
        failures = {each.second: each.failure_stage_match for each in pairs}
        tables[:0] = [
            _paired("paired", "Stage Match", pairs[0].first, overall),
            _paired("paired-failures", "Failure Stage Match", pairs[0].first, failures),
        ]
        tables.append(_disagreements(pairs))
    tables = [table for table in (*tables, _costs(runs)) if table.rows]
    said = "\n".join(run.stand_in.sentence(run.name) for run in runs if run.stand_in.annotators)
    return Section("runs", "Runs", f"each run against {gold}", said, caveats, tables=tables)


def _disagreements(pairs: Sequence[RunPair]) -> ReportTable:
    return ReportTable(
        "disagreements",
        f"Right or wrong, unlike {pairs[0].first}",
        "Of the cases that both runs scored, with or without gold. The review queue can send "
        "these to the experts first.",
        "Run",
        ["Disagree"],
        [
            Row(each.second, [Measure.of(each.disagree, cases=Selection(unlike=each.second))])
            for each in pairs
            if each.disagree.total
        ],
        plotted=(0,),
    )


def _paired(key: str, measure: str, reference: str, pairs: dict[str, Paired]) -> ReportTable:
    rows = [
        Row(
            name,
            [
                Measure.of(pair.second),
                Measure.of(pair.first),
                Count(pair.only_second),
                Count(pair.only_first),
                p_text(pair.adjusted_p),
                Measure(pair.difference, Unit.POINTS),
            ],
        )
        for name, pair in pairs.items()
        if pair.first.total
    ]
    return ReportTable(
        key,
        f"{measure} against {reference}",
        "On the cases with gold that both runs scored. McNemar's test, with Holm's "
        "adjustment over the rows; the intervals are not adjusted.",
        "Run",
        ["This run", f"Run {reference}", "Gained", "Lost", "p", "Difference (points)"],
        rows,
        plotted=(5,),
    )


def _costs(runs: Sequence[RunEntry]) -> ReportTable:
    return ReportTable(
        "costs",
        "Calls and cost",
        "Over the whole run. Calls include replies reused from earlier runs, which cost nothing.",
        "Run",
        ["Verdicts", "Calls", "Calls a case", "Cost"],
        [Row(run.name, [Count(run.verdicts), *_spending(run)]) for run in runs],
    )


def _spending(run: RunEntry) -> list[Cell]:
    if run.calls is None:
        return ["not recorded"] * 3
    return [
        Count(run.calls),
        f"{run.calls / run.verdicts:.2f}" if run.verdicts else "undefined",
        "no prices set" if run.cost is None and run.calls else money(run.cost or 0),
    ]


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
        "Quote the first figure. The second favours the runs that chose the suspects: a mistake "
        "that gold and a run share was found only if its case was drawn at random.",
        "Run",
        ["Before", "After (biased upwards)"],
        [Row(run, list(map(Measure.of, own.values()))) for run, own in look.stage_match.items()],
    )
    basis = "the gold of that time, on traced cases that the reviewer had not seen"
    wrong = {"Wrong gold, estimated": Measure(look.wrong_gold)}
    return Section(f"look-{number}", look.name, basis, headline=wrong, tables=[strata, scores])
