"""A paragraph for a paper's methods, from what the study really did."""

from collections.abc import Iterator
from importlib.metadata import version

from diagnostics.core.report.sections.cells import Measure, Unit, counted, listing
from diagnostics.core.report.sections.layout import Section
from diagnostics.core.report.sections.profiles import gold_sentence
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
        setup = ", ".join(filter(None, findings.setups[name]))
        return f"{name} ({setup})" if setup else name

    sets = listing([described(name) for name in findings.sets], 8)
    yield (
        f"We traced the answers of {sets} through extraction, update, retrieval and utilization "
        f"by the MemEval method, with MemEval Workbench {version('memeval-workbench')}."
    )
    if filters := findings.subject.filters:
        yield f"We kept only {'; '.join(filters)}."
    yield f"There were {gold_sentence(findings.gold)}"
    yield "Adversarial and unjudgeable cases count towards no rate."


def _labelling(findings: Findings) -> Iterator[str]:
    work = findings.labelling
    if work.made_here:
        yield (
            f"{counted(work.annotators, 'annotator')} gave {counted(work.made_here, 'label')} in "
            "the "
            "workbench, blind to each other and to all verdicts, under "
            f"{work.guideline}. The system's name was "
            f"{'shown' if work.system_shown else 'hidden'}, "
            f"and reading aids that share the tracer's rules were on for {work.aided:,} of the "
            "labels."
        )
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
    if (agreement := findings.experts).cases:
        kappa = Measure(agreement.by_stage.fleiss, Unit.COEFFICIENT)
        yield (
            f"Before any discussion, agreement on the stage was {Measure(agreement.by_stage.raw)}, "
            f"and Fleiss' κ {kappa}."
        )
    if release := findings.subject.release:
        yield f"Gold is that of release {release}."
    elif settled := [f"{count:,} {how}" for how, count in work.settled.items()]:
        yield f"Of the gold labels, {listing(settled, len(settled))}."


def _evaluator(findings: Findings) -> Iterator[str]:
    if not (run := findings.run):
        return
    yield f"Automated verdicts came from {run.method}."
    if (score := findings.score) and score.stage_match.total:
        yield (
            f"Its Stage Match with gold was {Measure.of(score.stage_match)}, against a majority "
            f"baseline of {Measure.of(score.baseline.stage_match).text}, and its Failure Stage "
            "Match "
            f"{Measure.of(score.failure_stage_match)}."
        )
    if score and score.untraced:
        yield f"{counted(score.untraced, 'case')} without a trace counted only as right or wrong."
    yield from findings.run_caveats
