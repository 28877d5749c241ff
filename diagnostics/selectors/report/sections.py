"""An analysis laid out by topic."""

from enum import StrEnum

from annotations.selectors.snapshot import snapshot
from diagnostics.core.report.sections.correction import corrected_section
from diagnostics.core.report.sections.evaluation import evaluator_section, summary_section
from diagnostics.core.report.sections.layout import Provenance, Section
from diagnostics.core.report.sections.profiles import gold_section, profile_section
from diagnostics.core.report.sections.runs import runs_section
from diagnostics.core.report.sections.sets import sets_section
from diagnostics.core.report.statistics.evaluation import score_run
from diagnostics.models import Run
from diagnostics.selectors.report.analysis import Analysis


class Topic(StrEnum):
    EVALUATOR = "evaluator"
    RUNS = "runs"
    PROFILES = "profiles"
    SETS = "sets"
    CORRECTED = "corrected"

    @property
    def display(self) -> str:
        return _TOPICS[self][0]

    @property
    def needs(self) -> str:
        """What to say where the topic has nothing to show."""
        return _TOPICS[self][1]


_TOPICS = {
    Topic.EVALUATOR: ("Evaluator", "No evaluator has run on this study."),
    Topic.RUNS: ("Runs compared", "No evaluator has run on these cases."),
    Topic.PROFILES: ("Failure profiles", "A profile needs gold, or a run with scored verdicts."),
    Topic.SETS: (
        "Sets compared",
        "A comparison needs two trace sets that both have gold, or that one run has scored.",
    ),
    Topic.CORRECTED: ("Corrected shares", "Correction needs a run over a whole trace set."),
}


def provenance_of(analysis: Analysis) -> Provenance:
    scope = analysis.scope
    only = f", set {scope.trace_set}" if scope.trace_set else ""
    return Provenance(f"{scope.study.slug}{only}", analysis.caveats)


@snapshot()
def all_sections(analysis: Analysis) -> list[Section]:
    gold = gold_section(analysis.gold, _gold_name(analysis))
    return [gold, *(section for topic in Topic for section in sections_of(analysis, topic))]


def sections_of(analysis: Analysis, topic: Topic) -> list[Section]:
    gold = _gold_name(analysis)
    match topic:
        case Topic.EVALUATOR if analysis.evaluation:
            return [evaluator_section(analysis.evaluation, gold, analysis.gold_caveats)]
        case Topic.RUNS if analysis.run_entries:
            caveats = [*analysis.other_run_caveats, *analysis.gold_caveats]
            return [runs_section(analysis.run_entries, analysis.run_pairs, gold, caveats)]
        case Topic.PROFILES:
            return [profile_section(profile, gold) for profile in analysis.profiles]
        case Topic.SETS:
            return _comparisons(analysis, gold)
        case Topic.CORRECTED:
            return [corrected_section(correction, gold) for correction in analysis.corrections]
    return []


def run_summary(analysis: Analysis, run: Run) -> Section:
    score = score_run(run.name, analysis.cases, analysis.verdicts(run))
    return summary_section(score, _gold_name(analysis), analysis.gold_caveats)


def _comparisons(analysis: Analysis, gold: str) -> list[Section]:
    setups = {
        each.name: (f"{each.system} {each.version}".strip(), each.base_model, each.dataset)
        for each in analysis.scope.study.trace_sets.all()
    }
    sections = []
    for run in analysis.bases:
        profiles = [profile for profile in analysis.profiles if profile.run == run]
        if len(profiles) > 1:
            pairs = [pair for pair in analysis.set_pairs if pair.run == run]
            sections.append(sets_section(profiles, pairs, setups, gold))
    return sections


def _gold_name(analysis: Analysis) -> str:
    release = analysis.scope.release
    return f"the gold of release {release}" if release else "current gold"
