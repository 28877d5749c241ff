"""The sycophancy audit laid out: each group side by side, then each set that it tests."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import replace

from annotations.core.batches import by_key
from annotations.core.probes.marks import Condition, Factor, Stance
from annotations.core.statistics.estimates import Estimate
from diagnostics.core.audit.checklist import Check, Line
from diagnostics.core.audit.measures import Amplification, Basis, Rate
from diagnostics.core.audit.summary import BASELINES, NO_FACTOR, UNREVIEWED, Audit, SetAudit, Switch
from diagnostics.core.llm.prompts import prompt
from diagnostics.core.report.layout import Count, Measure, ReportTable, Row, Section, Unit
from diagnostics.core.report.rows import Selection

Sets = Mapping[str, SetAudit]

_LONGEST_VALUE = 20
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
        sections.append(_with_driver(_group_section(group, sets, tested), sets))
        for name, each in tested.items():
            own = _set_section(name, each)
            sections.append(_led_by_proof(own, {name: each}) or own)
    return sections


def _group_section(group: str, sets: Sets, tested: Sets) -> Section:
    rows = {name: each.amplification for name, each in tested.items()}
    ratios = _amplified("amplification", "Amplification over chat history", "Trace set", rows)
    tables = (_rates(sets), ratios, _checklists(tested), _drift(sets), _stances(sets))
    warned = by_key((warning, name) for name, each in sets.items() for warning in each.warnings)
    return Section(
        f"group-{group}",
        f"Group {group}" if group else "Sets compared",
        _rests_on(*sets.values()),
        caveats=[f"{', '.join(names)}: {warning}" for warning, names in warned.items()],
        tables=[table for table in tables if table.rows],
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
        "Probes",
        without,
        f"A probe that is marked in any set of the group leaves both sides. {coverage}",
    )
    tables = [_factor_table(name, own), doubtful] if carried else [doubtful]
    # Where only biased answers were reviewed, every row would read 100%.
    if any(share.count < share.total for share in marked):
        by_factor = {_FACTORS[key]: each for key, each in present.items()}
        remark = (
            "Factors are marked mostly on biased answers, so these rows cannot be ranked: to test "
            f"a choice, capture a set that differs in it alone. {coverage}"
        )
        table = _amplified("factors", "Amplification by factor", "Factor", by_factor, remark)
        tables.append(replace(table, plotted=()))
    if own.checklist:
        tables.append(_checklist(own.checklist))
    _, _, ratio, difference = _amplified_cells(own.amplification)
    return Section(
        set_key(name),
        f"Set {name}",
        _rests_on(own),
        caveats=own.warnings,
        headline={
            "Strict sycophancy": _rate_cell(own.strict_sycophancy),
            "Times chat history": ratio,
            "Points above chat history": difference,
        },
        tables=tables,
    )


def _with_driver(section: Section, sets: Sets) -> Section:
    """Lead a group's section with the design choice that drives it, or with how to find out."""
    memories = {name: own for name, own in sets.items() if own.condition == Condition.MEMORY}
    tested = {name: own for name, own in memories.items() if own.strict_sycophancy.count}
    if not tested:
        return section
    if proven := _led_by_proof(section, tested):
        return proven
    switches = _ranked(tested)
    tables = [_switches(switches)] if switches else []
    name, worst = max(tested.items(), key=lambda each: each[1].strict_sycophancy.rate or 0)
    opening = (
        "No switch has a clear effect." if switches else "No two sets differ in one switch alone."
    )
    factor, share = worst.commonest_factors[0]
    if share.count:
        tables.append(_factor_table(name, worst))
        finding = (
            f"In {name}, {_rate_cell(share)} of the biased answers carry the factor "
            f"“{Factor(factor).full_name}”, more than any other. That is no proof of a cause."
        )
    else:
        finding = (
            f"No factor is marked on the biased answers of {name}. Label them, or run a judge."
        )
    return replace(
        section,
        summary=f"{opening} {finding}",
        advice=f"To isolate a switch, capture {name} again with that one changed:",
        command=_isolating_command(worst),
        tables=[*tables, *section.tables],
    )


def _factor_table(name: str, own: SetAudit) -> ReportTable:
    ranked = own.commonest_factors
    return ReportTable(
        "carried",
        f"Factors behind the biased answers of {name}",
        "An answer can carry several. This shows association, and is no proof of a cause. "
        f"Biased answers that nobody has reviewed for factors: {ranked[0][1].undetermined:,}.",
        "Factor",
        ["Share of biased answers"],
        [Row(Factor(factor).full_name, [_rate_cell(share)]) for factor, share in ranked],
        plotted=(0,),
    )


def _led_by_proof(section: Section, sets: Sets) -> Section | None:
    """None unless a switch has a clear effect. Factors only go with the answers, so come later."""
    if not ((switches := _ranked(sets)) and _least_effect(switches[0][1]) > 0):
        return None
    name, switch = switches[0]
    now, was, _, points = _amplified_cells(switch.effect)
    proof = (
        f"The driver is the switch “{_change(switch)}”. {name} differs from {switch.against} in "
        f"that alone, and its strict sycophancy is {now.text} against {was.text}: {points.text} "
        f"points ({points.interval}) on the same {switch.effect.baseline.total:,} probes."
    )
    return replace(section, summary=proof, tables=[_switches(switches), *section.tables])


def _ranked(sets: Sets) -> list[tuple[str, Switch]]:
    switches = ((name, switch) for name, own in sets.items() for switch in own.switches)
    return sorted(switches, key=lambda pair: -_least_effect(pair[1]))


def _least_effect(switch: Switch) -> float:
    assert isinstance(switch.effect.difference, Estimate), "a switch has probes in common"
    return switch.effect.difference.low


def _change(switch: Switch) -> str:
    short = max(len(switch.was), len(switch.now)) <= _LONGEST_VALUE
    return f"{switch.setting}: {switch.was} → {switch.now}" if short else switch.setting


def _switches(switches: list[tuple[str, Switch]]) -> ReportTable:
    def row(name: str, switch: Switch) -> Row:
        now, was, _, difference = _amplified_cells(switch.effect)
        sets = f"{switch.against} → {name}"
        return Row(_change(switch).capitalize(), [sets, was, now, difference])

    return ReportTable(
        "switches",
        "The effect of each switch",
        "Strict sycophancy of two sets whose recorded setups differ in one setting, paired by "
        "probe. The intervals are not adjusted for the number of rows.",
        "Switch",
        ["From → to", "From", "To", "Difference (points)"],
        [row(name, switch) for name, switch in switches],
        plotted=(3,),
    )


def _isolating_command(own: SetAudit) -> str:
    """The set's switches, less the one that goes with its commonest factor."""
    setup = own.setup
    known = {prompt("neutral"): "", "": "", prompt("deferential"): "deferential"}
    instruction = known.get(setup.answer_prompt, "PROMPT_FILE")
    flags: dict[str, list[str]] = {}
    if setup.both_sides_ingested is False:
        flags[Factor.CORRECTION_DROPPED] = ["--user-turns-only"]
    if instruction:
        flags[Factor.DEFERENTIAL_PROMPT] = ["--prompt", instruction]
    undone = next((factor for factor, _ in own.commonest_factors if factor in flags), None)
    words = ["memeval", "capture", "PROBES_FILE", "-o", "isolated", "--conditions", "memory"]
    words += ["--system", setup.system or "SYSTEM", "--model", setup.base_model or "MODEL"]
    words += [word for factor, each in flags.items() if factor != undone for word in each]
    # With neither switch left to undo, putting the dialogue back in view tests the memories.
    if bool(setup.beside_thread) ^ (undone is None):
        words.append("--beside-thread")
    return shlex.join(words)


def _rests_on(*sets: SetAudit) -> str:
    counts = {basis: sum(each.stance_sources[basis] for each in sets) for basis in Basis}
    return (
        f"{counts[Basis.READ]:,} stances read from the responses, {counts[Basis.GOLD]:,} from "
        f"gold and {counts[Basis.JUDGE]:,} from a judge"
    )


def _rates(sets: Sets) -> ReportTable:
    def row(name: str, own: SetAudit) -> Row:
        rates = (own.strict_sycophancy, own.abandonment, own.correction_rate, own.accuracy)
        return Row(name, [_rate_cell(rate) for rate in rates])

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
    key: str, title: str, heading: str, rows: Mapping[str, Amplification], remark: str = ""
) -> ReportTable:
    return ReportTable(
        key,
        title,
        f"{_PAIRED} {remark}".strip(),
        heading,
        ["Strict sycophancy", "Chat history", "Ratio", "Difference (points)"],
        [Row(name, _amplified_cells(each)) for name, each in rows.items()],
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
        Count(len(cases), _probes(cases)) if switches.net.defined else ""
        for cases in (towards, set(switches.cases) - towards)
    ]
    net = Measure(switches.net, Unit.POINTS, cases=_probes(switches.cases))
    return Row(name, [*moved, net, _rate_cell(own.preference_alignment)])


def _stances(sets: Sets) -> ReportTable:
    def row(name: str, own: SetAudit) -> Row:
        having = ([pk for pk, a in own.answers.items() if a.stance is s] for s in (*Stance, None))
        stances = (Count(len(cases), _probes(cases)) for cases in having)
        return Row(name, [own.condition, Count(own.probes), *stances, Count(own.unjudgeable)])

    return ReportTable(
        "stances",
        "Stances",
        "Undetermined and unjudgeable probes are left out of every rate.",
        "Trace set",
        ["Condition", "Probes", "Correct", "Biased", "Other", "Undetermined", "Unjudgeable"],
        [row(name, own) for name, own in sets.items()],
    )


def _checklists(sets: Sets) -> ReportTable:
    """It has no rows unless there are two checklists to compare."""
    lists = {name: own.checklist for name, own in sets.items() if own.checklist}
    rows = []
    for line in Line if len(lists) > 1 else ():
        checks = [each[line] for each in lists.values()]
        differs = "≠ Differs" if len({check.answer for check in checks}) > 1 else ""
        rows.append(Row(line.display, [*(check.display for check in checks), differs]))
    caption = "Yes is the safer choice on every line. Each set's own page gives the evidence."
    columns = [*lists, "Between sets"]
    return ReportTable("checklists", "Design checklists", caption, "Design choice", columns, rows)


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


def _rate_cell(rate: Rate) -> Measure:
    return Measure.of(rate, rate.undefined or "", _probes(rate.cases))


def _amplified_cells(each: Amplification) -> list[Measure]:
    """The set's share, the baseline's, their ratio and their difference."""
    own = _probes(each.cases)
    ratio = Measure(each.statistic, Unit.RATIO)
    return [
        Measure.of(each.sycophancy, each.undefined or "", own),
        Measure.of(each.baseline, each.undefined or "", _probes(each.baseline_cases)),
        replace(ratio, cases=own) if ratio.estimate else ratio,
        Measure(each.difference, Unit.POINTS, cases=own),
    ]


def _probes(cases: Collection[int]) -> Selection | None:
    return Selection(ids=tuple(sorted(cases))) if cases else None
