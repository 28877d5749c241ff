"""How far to trust one run, runs side by side, and a second look at their gold."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from annotations.core.statistics.estimates import Statistic
from diagnostics.core.llm.prices import money
from diagnostics.core.report.layout import (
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
    stage_row,
)
from diagnostics.core.report.rows import LABELS, RIGHT, STAGES, WRONG, Selection, with_undetermined
from diagnostics.core.report.statistics.comparisons import RunEntry, RunPair
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.reviews import ExpertsCurve, LookFindings
from diagnostics.core.report.statistics.scoring import (
    UNKNOWN_AIDS,
    Confusion,
    Evaluation,
    Matches,
    RunScore,
    Score,
)

MEASURES = ("Stage Match", "Label Match", "Failure Stage Match", "Correctness Match")
MATCHED = "Share of the cases that match gold"
SCORE_COLUMNS = (MEASURES[0], "Majority baseline", *MEASURES[1:], "κ", "Unscored")
HEADLINE = ("Stage Match", "Majority baseline", "Failure Stage Match", "κ")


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
    return replace(section, tables=[table for table in tables if table.rows])


def _score_cells(score: Score) -> dict[str, Measure]:
    """By column. A run that names no stages has only one of them."""
    cells = dict(zip(MEASURES, _measures(score), strict=True))
    if score.correctness_match.total and not score.stage_match.total:
        return {"Correctness Match": cells["Correctness Match"]}
    baseline = Measure.of(score.baseline.stage_match, "nothing scored")
    return cells | {"Majority baseline": baseline, "κ": Measure(score.kappa, Unit.COEFFICIENT)}


def _measures(matches: Matches) -> list[Measure]:
    return [
        Measure.of(matches.stage_match, "nothing scored"),
        Measure.of(matches.label_match, "nothing scored"),
        Measure.of(matches.failure_stage_match, "no scored gold failure"),
        Measure.of(matches.correctness_match, "nothing scored"),
    ]


def _headline(run: Score) -> dict[str, Measure]:
    cells = _score_cells(run)
    if run.stage_match.total:
        return {name: cells[name] for name in HEADLINE}
    return cells if run.correctness_match.total else {}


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


def _shares(key: str, title: str, caption: str, of: str, shares: dict[str, Measure]) -> ReportTable:
    rows = [Row(name, [share]) for name, share in shares.items()]
    return ReportTable(key, title, caption, of, ["Share"], rows, plotted=(0,))


def _correctness(run: Score) -> ReportTable:
    accepted, rejected = Selection(gold=WRONG, verdict=RIGHT), Selection(gold=RIGHT, verdict=WRONG)
    shares = {
        "Accepts what gold calls wrong": Measure.of(run.accepts_wrong, cases=accepted),
        "Rejects what gold calls right": Measure.of(run.rejects_right, cases=rejected),
    }
    caption = "Each share is of the responses that gold calls so."
    return _shares("correctness", "Right or wrong", caption, "The evaluator", shares)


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
        "The baseline always gives gold's commonest answer. The experts are compared on all blind "
        "labels of their latest round; their κ is Fleiss', the evaluator's Cohen's.",
        "Measure",
        ["Evaluator", "Majority baseline", "Between experts"][:width],
        [*rows, Row("κ on stages", (own, "", among)[:width])],
        plotted=range(width),
    )


def _confusion(key: str, level: str, matrix: Confusion, keys: Sequence[str]) -> ReportTable:
    verdicts = with_undetermined(keys, set(chain(*matrix.values())))
    rows = []
    for gold in keys:
        counts = Counter(matrix.get(gold, {}))
        cells = []
        for verdict in verdicts:
            count, cases = counts[verdict], Selection(gold=gold, verdict=verdict)
            shade = count / max(counts.total(), 1)
            cells.append(Count(count, cases if count else None, shade, marked=gold == verdict))
        rows.append(stage_row(gold, *cells, Count(counts.total())))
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
    rows = []
    for stage, each in run.by_stage.items():
        precision = Measure.of(each.precision, "never given")
        rows.append(stage_row(stage, precision, Measure.of(each.recall, "not in gold")))
    title, columns = "Precision and recall", ["Precision", "Recall"]
    caption = "Precision is of the verdicts that name the stage, recall of the gold that does."
    return ReportTable("precision-recall", title, caption, "Stage", columns, rows, plotted=(0, 1))


def _bias(run: Evaluation) -> ReportTable:
    bias, blamed = run.bias, Selection(gold="3", verdict="1")
    shares = {
        "Earlier than gold": Measure.of(bias.earlier, "no misplaced failure"),
        "Later than gold": Measure.of(bias.later, "no misplaced failure"),
        "Retrieval blamed on extraction": Measure.of(
            bias.retrieval_blamed_on_extraction, "no retrieval failure in gold", blamed
        ),
    }
    test = "" if bias.p is None else f" (sign test, p: {p_text(bias.p)})"
    caption = (
        f"Earlier and later are of the failures that gold and verdict place differently{test}. "
        "The last row is of gold's retrieval failures."
    )
    return _shares("bias", "Upstream bias", caption, "Verdict", shares)


def _breakdowns(run: Evaluation) -> Iterator[ReportTable]:
    categories = {category_name(name): score for name, score in run.by_category.items()}
    yield _scores("categories", "Question category", "", categories)
    if len(run.by_set) > 1:
        yield _scores("sets", "Trace set", "", run.by_set)
    caption = (
        "Each judge's own vote, or its last word in a discussion, which the others have "
        "swayed. Where a vote stops early, later judges see only the harder cases."
    )
    yield _scores("judges", "Judge", caption, run.by_judge)
    if set(run.by_aids) != {UNKNOWN_AIDS}:
        caption = (
            "Whether the annotators had the aids on. The aids share their rules with the tracer."
        )
        yield _scores("aids", "Reading aids", caption, run.by_aids)
    if "inside" in run.by_sampling:
        caption = (
            "Gold from outside the sample, such as the review queue's, may be harder than most."
        )
        yield _scores("sampling", "Random sample", caption, run.by_sampling)


def _scores(key: str, heading: str, caption: str, scores: Mapping[str, Score]) -> ReportTable:
    rows = []
    for name, score in scores.items():
        cells: dict[str, Cell] = {"Stage Match": "names no stages", **_score_cells(score)}
        cells["Unscored"] = Count(score.unscored_with_gold)
        rows.append(Row(name, [cells.get(column, "") for column in SCORE_COLUMNS]))
    title = f"By {heading.lower()}"
    return ReportTable(key, title, caption, heading, SCORE_COLUMNS, rows, (0, 1), across=MATCHED)


def runs_section(findings: Findings) -> Section:
    runs, pairs = findings.run_entries, findings.run_pairs
    caption = "These rows may rest on different cases." if pairs else ""
    scores = _scores("runs", "Run", caption, {run.name: run for run in runs})
    scores = replace(scores, title="Each run on its own cases")
    tables = [scores] if any(run.correctness_match.total for run in runs) else []
    if pairs:
        overall = _paired("paired", "stage_match", pairs)
        failures = _paired("paired-failures", "failure_stage_match", pairs)
        tables = [overall, failures, *tables, _disagreements(pairs)]
    tables = [table for table in (*tables, _costs(runs)) if table.rows]
    said = "\n".join(run.stand_in.sentence(run.name) for run in runs if run.stand_in.annotators)
    caveats = [each for run in findings.runs for each in run.caveats]
    caveats += [*findings.gold_caveats, *findings.aids_caveats(findings.runs)]
    basis = f"each run against {findings.scoring_gold}"
    return Section("runs", "Runs", basis, said, caveats, tables=tables)


def _disagreements(pairs: Sequence[RunPair]) -> ReportTable:
    shares = {
        each.second: Measure.of(each.disagree, cases=Selection(unlike=each.second))
        for each in pairs
        if each.disagree.total
    }
    title = f"Right or wrong, unlike {pairs[0].first}"
    caption = (
        "Of the cases that both runs scored, with or without gold. The review queue can send "
        "these to the experts first."
    )
    return replace(_shares("disagreements", title, caption, "Run", shares), columns=["Disagree"])


def _paired(key: str, measure: str, pairs: Sequence[RunPair]) -> ReportTable:
    rows, reference = [], pairs[0].first
    for each in pairs:
        if (pair := getattr(each, measure)).first.total:
            sides = Measure.of(pair.second), Measure.of(pair.first)
            changed = Count(pair.only_second), Count(pair.only_first)
            gap = Measure(pair.difference, Unit.POINTS)
            rows.append(Row(each.second, [*sides, *changed, p_text(pair.adjusted_p), gap]))
    return ReportTable(
        key,
        f"{measure.replace('_', ' ').title()} against {reference}",
        "On the cases with gold that both runs scored. McNemar's test, with Holm's "
        "adjustment over the rows; the intervals are not adjusted.",
        "Run",
        ["This run", f"Run {reference}", "Gained", "Lost", "p", "Difference (points)"],
        rows,
        plotted=(5,),
    )


def _costs(runs: Sequence[RunEntry]) -> ReportTable:
    rows = []
    for run in runs:
        spending: list[Cell] = ["not recorded"] * 3
        if run.calls is not None:
            each = f"{run.calls / run.verdicts:.2f}" if run.verdicts else "undefined"
            cost = "no prices set" if run.cost is None and run.calls else money(run.cost or 0)
            spending = [Count(run.calls), each, cost]
        rows.append(Row(run.name, [Count(run.verdicts), *spending]))
    caption = (
        "Over the whole run. Calls include replies reused from earlier runs, which cost nothing."
    )
    columns = ["Verdicts", "Calls", "Calls a case", "Cost"]
    return ReportTable("costs", "Calls and cost", caption, "Run", columns, rows)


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
