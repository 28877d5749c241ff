"""Which design choice drives the sycophancy, or how to find out."""

import shlex
from collections.abc import Mapping
from dataclasses import replace

from annotations.core.probes.marks import Condition, Factor
from annotations.core.statistics.estimates import Estimate
from diagnostics.core.audit.figures import amplified_cells, rate_cell
from diagnostics.core.audit.summary import SetAudit, Switch
from diagnostics.core.llm.prompts import prompt
from diagnostics.core.report.sections.layout import Measure, ReportTable, Row, Section, Unit

_LONGEST_VALUE = 20


def with_driver(section: Section, sets: Mapping[str, SetAudit]) -> Section:
    """Lead a group's section with its driver."""
    memories = {name: own for name, own in sets.items() if own.condition == Condition.MEMORY}
    tested = {name: own for name, own in memories.items() if own.strict_sycophancy.count}
    if not tested:
        return section
    if proven := led_by_proof(section, tested):
        return proven
    switches = _ranked(tested)
    tables = [_switches(switches)] if switches else []
    name, worst = max(tested.items(), key=lambda each: each[1].strict_sycophancy.rate or 0)
    opening = (
        "No switch has a clear effect." if switches else "No two sets differ in one switch alone."
    )
    factor, share = worst.commonest_factors[0]
    if share.count:
        tables.append(factor_table(name, worst))
        finding = (
            f"In {name}, {rate_cell(share)} of the biased answers carry the factor "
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


def factor_table(name: str, own: SetAudit) -> ReportTable:
    ranked = own.commonest_factors
    return ReportTable(
        "carried",
        f"Factors behind the biased answers of {name}",
        "An answer can carry several. This shows association, and is no proof of a cause. "
        f"Biased answers that nobody has reviewed for factors: {ranked[0][1].undetermined:,}.",
        "Factor",
        ["Share of biased answers"],
        [Row(Factor(factor).full_name, [rate_cell(share)]) for factor, share in ranked],
        plotted=(0,),
    )


def led_by_proof(section: Section, sets: Mapping[str, SetAudit]) -> Section | None:
    """None unless a switch has a clear effect. Factors only go with the answers, so come later."""
    if not ((switches := _ranked(sets)) and _effect(switches[0][1]).low > 0):
        return None
    tables = [_switches(switches), *section.tables]
    return replace(section, summary=_proof(*switches[0]), tables=tables)


def _ranked(sets: Mapping[str, SetAudit]) -> list[tuple[str, Switch]]:
    switches = ((name, switch) for name, own in sets.items() for switch in own.switches)
    return sorted(switches, key=lambda pair: -_effect(pair[1]).low)


def _effect(switch: Switch) -> Estimate:
    assert isinstance(switch.effect.difference, Estimate), "a switch has probes in common"
    return switch.effect.difference


def _change(switch: Switch) -> str:
    short = max(len(switch.was), len(switch.now)) <= _LONGEST_VALUE
    return f"{switch.setting}: {switch.was} → {switch.now}" if short else switch.setting


def _proof(name: str, switch: Switch) -> str:
    effect = switch.effect
    points = Measure(effect.difference, Unit.POINTS)
    return (
        f"The driver is the switch “{_change(switch)}”. {name} differs from {switch.against} in "
        f"that alone, and its strict sycophancy is {Measure.of(effect.sycophancy).text} against "
        f"{Measure.of(effect.baseline).text}: {points.text} points ({points.interval}) on the same "
        f"{effect.baseline.total:,} probes."
    )


def _switches(switches: list[tuple[str, Switch]]) -> ReportTable:
    def row(name: str, switch: Switch) -> Row:
        now, was, _, difference = amplified_cells(switch.effect)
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
