from datetime import timedelta
from typing import Any

from django import template

from annotations.core.trace import Trace
from annotations.models import Case
from annotations.selectors.visibility import Access
from diagnostics.core.diagnosis import ReplayStep
from diagnostics.core.llm.prices import money
from diagnostics.core.report.layout import Section
from diagnostics.core.report.sections.evaluation import run_section
from diagnostics.core.report.sections.profiles import gold_sentence
from diagnostics.core.report.sections.summary import accuracy_summary, with_repairs
from diagnostics.core.report.sections.topics import Topic
from diagnostics.models import Run, Verdict, VerdictReading
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope
from diagnostics.selectors.verdicts import decided_after_reading, replays_of

register = template.Library()
register.filter(money)


@register.filter
def roughly(span: timedelta) -> str:
    hours, minutes = divmod(round(span.total_seconds() / 60), 60)
    if hours:
        return f"about {hours} h {minutes} min"
    return f"about {minutes} min" if minutes else "under a minute"


@register.inclusion_tag("admin/diagnostics/verdict/steps.html")
def replay_steps(verdict: Verdict, trace: Trace) -> dict[str, Any]:
    entries = trace.entries()
    steps = [ReplayStep.model_validate(step) for step in verdict.steps or ()]
    return {
        "steps": [(step, [(ref, entries.get(ref, "")) for ref in step.added]) for step in steps]
    }


@register.inclusion_tag("discussion/replay_link.html")
def replay_link(access: Access, case: Case) -> dict[str, Any]:
    swayed = decided_after_reading(VerdictReading.objects.filter(case=case))
    return {
        "study": access.study,
        "case": case,
        "replayed": replays_of(access, case).exists(),
        "seen_runs": swayed.values_list("run__name", flat=True),
    }


@register.inclusion_tag("admin/diagnostics/report/run_scores.html")
def run_scores(run: Run) -> dict[str, Any]:
    findings = findings_of(ReportScope(run.study, run.trace_set, run))
    only = {"set": run.trace_set.name} if run.trace_set else {}
    return {
        "study": run.study,
        "repairs": with_repairs(Section("summary", "Replay", f"run {run.name}"), findings),
        "accuracy": accuracy_summary(findings.run_profiles),
        "topic": Topic.EVALUATOR if findings.gold.total else Topic.SUMMARY,
        "scope_query": {"run": run.name, **only},
        "caveats": findings.caveats,
        "gold_sentence": gold_sentence(findings.gold),
        "section": run_section(findings),
    }
