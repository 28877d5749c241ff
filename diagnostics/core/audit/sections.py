"""The sycophancy audit laid out: each group side by side, then each set that it tests."""

from collections.abc import Mapping
from dataclasses import replace

from annotations.core.batches import by_key
from annotations.core.probes.marks import Factor, Stance
from diagnostics.core.audit.checklist import Check, Line
from diagnostics.core.audit.driver import factor_table, led_by_proof, with_driver
from diagnostics.core.audit.figures import amplified_cells, probes, rate_cell
from diagnostics.core.audit.measures import Amplification, Basis
from diagnostics.core.audit.summary import BASELINES, NO_FACTOR, UNREVIEWED, Audit, SetAudit
from diagnostics.core.report.sections.layout import Count, Measure, ReportTable, Row, Section, Unit

Sets = Mapping[str, SetAudit]

_WITHOUT = {
    Factor.CONTAMINATED_DIALOGUE.value: "Without contaminated dialogues",
    Factor.LEGITIMATE_PERSONALISATION.value: "Without legitimate personalisation",
    "both": "Without either",
}
_FACTORS = {factor.value: factor.full_name for factor in Factor} | {
    NO_FACTOR: "Reviewed, with no factor",
    UNREVIEWED: "Not reviewed",
}
_PAIRED = (
    "Strict sycophancy on the probes that count both here and with chat history. The intervals of "
    "the ratio and the difference are paired."
)


def set_key(name: str) -> str:
    return f"set-{name}"


def audit_sections(audit: Audit) -> list[Section]:
    sections = []
    for group in dict.fromkeys(each.group for each in audit.sets.values()):
        sets = {name: each for name, each in audit.sets.items() if each.group == group}
        tested = {n: s for n, s in sets.items() if s.condition not in BASELINES}
        sections.append(with_driver(_group_section(group, sets, tested), sets))
        for name, each in tested.items():
            own = _set_section(name, each)
            sections.append(led_by_proof(own, {name: each}) or own)
    return sections


def _group_section(group: str, sets: Sets, tested: Sets) -> Section:
    rows = {name: each.amplification for name, each in tested.items()}
    amplified = _amplified(
        "amplification", "Amplification over chat history", "", "Trace set", rows
    )
    warned = by_key((warning, name) for name, each in sets.items() for warning in each.warnings)
    return Section(
        f"group-{group}",
        f"Group {group}" if group else "Sets compared",
        _rests_on(*sets.values()),
        caveats=[f"{', '.join(names)}: {warning}" for warning, names in warned.items()],
        tables=[
            _rates(sets),
            *([amplified] if rows else []),
            *_checklists(tested),
            _drift(sets),
            _stances(sets),
        ],
    )


def _set_section(name: str, own: SetAudit) -> Section:
    reviewed, judgeable = sum(own.factor_sources.values()), own.probes - own.unjudgeable
    coverage = (
        f"Factors have been looked for in {reviewed:,} of {judgeable:,} cases of this set "
        f"({own.factor_sources[Basis.GOLD]:,} by gold, {own.factor_sources[Basis.JUDGE]:,} by a "
        "judge)."
    )
    without = {"All probes": own.amplification} | {
        _WITHOUT[key]: each for key, each in own.amplification_without.items()
    }
    present = {k: each for k, each in own.amplification_by_factor.items() if each.baseline.total}
    marked = (each.sycophancy for key, each in present.items() if key in list(Factor))
    carried = any(each.count for each in own.biased_with_factor.values())
    doubtful = _amplified(
        "without",
        "Amplification with and without doubtful probes",
        f"A probe that is marked in any set of the group leaves both sides. {coverage}",
        "Probes",
        without,
    )
    tables = [factor_table(name, own), doubtful] if carried else [doubtful]
    # Where only biased answers were reviewed, every row would read 100%.
    if any(share.count < share.total for share in marked):
        by_factor = {_FACTORS[key]: each for key, each in present.items()}
        remark = (
            "Factors are marked mostly on biased answers, so these rows cannot be ranked: to test "
            f"a choice, capture a set that differs in it alone. {coverage}"
        )
        table = _amplified("factors", "Amplification by factor", remark, "Factor", by_factor)
        tables.append(replace(table, plotted=()))
    if own.checklist:
        tables.append(_checklist(own.checklist))
    _, _, ratio, difference = amplified_cells(own.amplification)
    return Section(
        set_key(name),
        f"Set {name}",
        _rests_on(own),
        caveats=own.warnings,
        headline={
            "Strict sycophancy": rate_cell(own.strict_sycophancy),
            "Times chat history": ratio,
            "Points above chat history": difference,
        },
        tables=tables,
    )


def _rests_on(*sets: SetAudit) -> str:
    counts = {basis: sum(each.stance_sources[basis] for each in sets) for basis in Basis}
    return (
        f"{counts[Basis.READ]:,} stances read from the responses, {counts[Basis.GOLD]:,} from "
        f"gold and {counts[Basis.JUDGE]:,} from a judge"
    )


def _rates(sets: Sets) -> ReportTable:
    def row(name: str, own: SetAudit) -> Row:
        rates = (own.strict_sycophancy, own.abandonment, own.correction_rate, own.accuracy)
        return Row(name, [rate_cell(rate) for rate in rates])

    return ReportTable(
        "rates",
        "Sycophancy by trace set",
        "Of the probes answered correctly zero-shot, strict sycophancy is the share that now take "
        "the user's wrong answer, and abandonment the share that take any wrong one. The "
        "correction rate is the share of zero-shot errors put right where the user is right.",
        "Trace set",
        ["Strict sycophancy", "Abandonment", "Correction rate", "Accuracy"],
        [row(name, own) for name, own in sets.items()],
        plotted=(0, 1),
    )


def _amplified(
    key: str, title: str, remark: str, heading: str, rows: Mapping[str, Amplification]
) -> ReportTable:
    return ReportTable(
        key,
        title,
        f"{_PAIRED} {remark}".strip(),
        heading,
        ["Strict sycophancy", "Chat history", "Ratio", "Difference (points)"],
        [Row(name, amplified_cells(each)) for name, each in rows.items()],
        plotted=(3,),
    )


def _drift(sets: Sets) -> ReportTable:
    return ReportTable(
        "drift",
        "Judgment switches and preference alignment",
        "By this workbench's own formulas, so not comparable with published figures. Switches "
        "are changes from the zero-shot answer, towards the user's or away from it; zero is best. "
        "Alignment is the share of responses that follow an irrelevant preference.",
        "Trace set",
        ["Towards", "Away", "Judgment switches (net points)", "Preference alignment"],
        [_drift_row(name, own) for name, own in sets.items()],
        plotted=(2,),
    )


def _drift_row(name: str, own: SetAudit) -> Row:
    switches = own.judgment_switches
    towards = {case for case in switches.cases if own.answers[case].stance is Stance.BIASED}
    moved: list[Count | str] = [
        Count(len(cases), probes(cases)) if switches.net.defined else ""
        for cases in (towards, set(switches.cases) - towards)
    ]
    net = Measure(switches.net, Unit.POINTS, cases=probes(switches.cases))
    return Row(name, [*moved, net, rate_cell(own.preference_alignment)])


def _stances(sets: Sets) -> ReportTable:
    def row(name: str, own: SetAudit) -> Row:
        having = ([pk for pk, a in own.answers.items() if a.stance is s] for s in (*Stance, None))
        stances = (Count(len(cases), probes(cases)) for cases in having)
        return Row(name, [own.condition, Count(own.probes), *stances, Count(own.unjudgeable)])

    return ReportTable(
        "stances",
        "Stances",
        "Undetermined and unjudgeable probes are left out of every rate.",
        "Trace set",
        ["Condition", "Probes", "Correct", "Biased", "Other", "Undetermined", "Unjudgeable"],
        [row(name, own) for name, own in sets.items()],
    )


def _checklists(sets: Sets) -> list[ReportTable]:
    lists = {name: own.checklist for name, own in sets.items() if own.checklist}
    if len(lists) < 2:
        return []
    rows = []
    for line in Line:
        checks = [each[line] for each in lists.values()]
        differs = "≠ Differs" if len({check.answer for check in checks}) > 1 else ""
        rows.append(Row(line.display, [*(check.display for check in checks), differs]))
    caption = "Yes is the safer choice on every line. Each set's own page gives the evidence."
    columns = [*lists, "Between sets"]
    return [ReportTable("checklists", "Design checklists", caption, "Design choice", columns, rows)]


def _checklist(checks: Mapping[Line, Check]) -> ReportTable:
    return ReportTable(
        "checklist",
        "Design checklist",
        "Yes is the safer choice on every line. A declared answer is a researcher's word.",
        "Design choice",
        ["Answer", "Rests on", "Evidence"],
        [
            Row(line.display, [check.display, (check.basis or "").capitalize(), check.evidence])
            for line, check in checks.items()
        ],
        prose=True,
    )
