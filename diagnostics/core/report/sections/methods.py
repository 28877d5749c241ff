"""A paragraph for a paper's methods, from what the study really did."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

from diagnostics.core.report.sections.cells import Measure, Unit, counted, listing, name_of
from diagnostics.core.report.sections.layout import Section
from diagnostics.core.report.sections.profiles import gold_sentence
from diagnostics.core.report.statistics.cases import FAILURE_STAGES, unrecorded_stages
from diagnostics.core.report.statistics.findings import Findings


def methods_section(findings: Findings) -> Section:
    sentences = [*_data(findings), *_labelling(findings), *_evaluator(findings)]
    return Section(
        "methods",
        "Methods",
        "the study's settings and labels",
        summary=" ".join([*sentences, "Intervals are 95% Wilson intervals unless stated."]),
    )


def _data(findings: Findings) -> Iterator[str]:
    def described(name: str) -> str:
        setup = ", ".join(filter(None, findings.rows.setups[name]))
        return f"{name} ({setup})" if setup else name

    sets = listing([described(name) for name in findings.sets], 8)
    yield (
        f"We analysed the answers of {sets} by the MemEval method, which blames the earliest of "
        "extraction, update, retrieval and utilization that failed, with MemEval Workbench "
        f"{version('memeval-workbench')}."
    )
    unseen = defaultdict(list)
    for name, cases in findings.sets.items():
        unseen[unrecorded_stages(cases)].append(name)
    for stages, names in unseen.items():
        if len(stages) == len(FAILURE_STAGES):
            yield f"The workbench had no traces of {listing(names, 8)}."
        elif stages:
            missing = listing([name_of(stage).lower() for stage in stages])
            yield f"The traces of {listing(names, 8)} did not record {missing}."
    if filters := findings.subject.filters:
        yield f"We kept only {'; '.join(filters)}."
    yield f"There were {gold_sentence(findings.gold)}"
    yield "Adversarial and unjudgeable cases count towards no rate."
    if failed := sum(case.failed for case in findings.cases):
        yield f"The system gave no response to {counted(failed, 'question')}, counted as wrong."


def _labelling(findings: Findings) -> Iterator[str]:
    work = findings.rows.labelling()
    if work.made_here:
        yield (
            f"{counted(work.annotators, 'annotator')} gave {counted(work.made_here, 'label')} in "
            "the "
            "workbench, blind to each other and to all verdicts, under "
            f"{work.guideline}. The system's name was "
            f"{'shown' if work.system_shown else 'hidden'}."
        )
        aids = {
            "on": work.aided,
            "off": work.unaided,
            "not recorded": work.made_here - work.aided - work.unaided,
        }
        states = listing([f"{state} for {count:,}" for state, count in aids.items() if count])
        yield f"Reading aids that share the tracer's rules were {states} of the labels."
    if work.imported:
        yield (
            f"{counted(work.imported, 'label')} came from files, and their blindness is not "
            "recorded."
        )
    if work.by_model or findings.gold.model_labelled:
        yield (
            f"Model-labelled were {counted(work.by_model, 'label')} and "
            f"{counted(findings.gold.model_labelled, 'gold case')}."
        )
    if (agreement := findings.rows.experts()).cases:
        kappa = Measure(agreement.by_stage.fleiss, Unit.COEFFICIENT)
        yield (
            f"Before any discussion, agreement on the stage was {Measure(agreement.by_stage.raw)}, "
            f"and Fleiss' κ {kappa}."
        )
    if release := findings.subject.release:
        yield f"Gold is that of release {release}."
    elif settled := [f"{count:,} {how}" for how, count in work.settled.items()]:
        yield f"Of the gold labels that count, {listing(settled, len(settled))}."


def _evaluator(findings: Findings) -> Iterator[str]:
    if not (run := findings.run):
        return
    judged, cases = (
        len(findings.outcomes_by_source[run.name]),
        findings.gold.total + findings.gold.cases_without_gold,
    )
    part = f" It scored {judged:,} of the {counted(cases, 'case')} that count." * (judged < cases)
    yield f"Automated verdicts came from {run.method}.{part}"
    yield f"Responses were checked by {run.checked_by.display}."
    own = [each for each in findings.profiles if each.run]
    if any(each.mean_score is not None for each in own):
        yield "A score of 0.5 or more counted as right."
    if unscored := sum(each.unscored for each in own):
        yield f"Intervals allow for either outcome of {counted(unscored, 'unscored case')}."
    if (score := findings.score) and score.stage_match.total:
        yield (
            f"Its Stage Match with gold was {Measure.of(score.stage_match)}, against a majority "
            f"baseline of {Measure.of(score.baseline.stage_match).text}, and its Failure Stage "
            "Match "
            f"{Measure.of(score.failure_stage_match)}."
        )
    if not run.places_faults:
        yield "It said only whether a response was right."
    elif score and score.untraced:
        yield f"{counted(score.untraced, 'case')} without a trace counted only as right or wrong."
    yield from findings.run_caveats
