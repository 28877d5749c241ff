"""The configuration that a run would have if it began now."""

from annotations.core.errors import Conflict, Refused
from annotations.core.importing.files import storable
from annotations.models import Study
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.plan import JudgeSettings, Plan, Snapshot
from diagnostics.core.evaluators.prompts import prompt_version
from diagnostics.core.evaluators.registry import STRATEGIES, check_plan, uses_tracer
from diagnostics.models import Judge


def take_snapshot(study: Study, plan: Plan) -> Snapshot:
    check_plan(plan)
    guideline = study.guidelines.latest()
    prompts, rules = _code_versions(plan)
    return Snapshot(
        plan=plan,
        judges=current_settings(plan),
        guideline_version=guideline.version,
        guideline=guideline.text,
        prompt_version=prompts,
        tracer_version=rules,
        sources=tuple(study.sources.filter(published=True).values_list("pk", flat=True)),
    )


def check_code_unchanged(snapshot: Snapshot) -> None:
    if _code_versions(snapshot.plan) != (snapshot.prompt_version, snapshot.tracer_version):
        raise Conflict("The prompts or the tracer have changed since it began. Start a new run.")


def _code_versions(plan: Plan) -> tuple[str, str]:
    """Of the prompts and of the tracer, each empty where the plan does not use it."""
    return prompt_version() if plan.judge_names else "", tracer.VERSION if uses_tracer(plan) else ""


def current_settings(plan: Plan) -> tuple[JudgeSettings, ...]:
    judges = [find_judge(name).settings for name in plan.judge_names]
    if STRATEGIES[plan.strategy].samples_greedily:
        return tuple(
            j.model_copy(update={"model": j.model.model_copy(update={"temperature": None})})
            for j in judges
        )
    return tuple(judges)


def find_judge(name: str) -> Judge:
    if judge := Judge.objects.filter(name=storable(name)).first():
        return judge
    known = ", ".join(Judge.objects.values_list("name", flat=True)) or "none (memeval add_judge)"
    raise Refused(f"There is no judge {name!r}. Judges: {known}.")
