"""Runs, with their verdicts and calls."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.contrib.auth.decorators import login_not_required
from django.db.models import Field, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.admin import OwnStudyFilter, StudyScopedAdmin
from annotations.core.errors import Refused
from annotations.selectors.records import load_record
from annotations.templatetags.workbench import outcome_badge
from annotations.views.access import signed_in
from diagnostics.core.llm.prices import money
from diagnostics.forms.runs import ResumeForm, RunForm
from diagnostics.models import Call, Run, Verdict
from diagnostics.selectors.report.runs import missing_answers, starting_caveats
from diagnostics.selectors.runs import RunProgress, estimate_run, later_cases, to_retry
from diagnostics.selectors.verdicts import Said, researched_runs, visible_to
from diagnostics.services.runs import cancel_run, pause_run, resume_run, start_run
from diagnostics.services.verdicts import note_reading


@admin.register(Run)
class RunAdmin(StudyScopedAdmin[Run]):
    list_display = ["name", "study", "evaluator", "status", "done", "spend", "started"]
    list_filter = [("study", OwnStudyFilter), "strategy"]
    list_select_related = ["study", "job"]
    has_add_permission = StudyScopedAdmin.has_view_permission

    def get_urls(self) -> list[URLPattern]:
        progress = _reload_when_signed_out(self.admin_site.admin_view(self.progress_view))
        steer = self.admin_site.admin_view(require_POST(self.control_view))
        return [
            path("<int:pk>/progress/", progress, name="diagnostics_run_progress"),
            path("<int:pk>/steer/", steer, name="diagnostics_run_steer"),
            *super().get_urls(),
        ]

    def evaluator(self, run: Run) -> str:
        panel = "imported" if run.imported else ", ".join(run.snapshot.plan.panel)
        return run.strategy.capitalize() + (f" ({panel})" if panel else "")

    @admin.display(ordering="created_at")
    def started(self, run: Run) -> str:
        return f"{run.created_at:%d %b %Y}"

    def status(self, run: Run) -> str:
        failed = run.status == Run.State.FINISHED and not run.imported and to_retry(run).exists()
        return "Finished with failures" if failed else run.status.label

    @admin.display(description="cases done")
    def done(self, run: Run) -> str:
        done = run.case_count if run.state == Run.State.FINISHED else run.verdicts.count()
        return f"{done:,} of {run.case_count:,}"

    def spend(self, run: Run) -> str:
        return "unknown" if run.spent is None else money(run.spent)

    def add_view(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        form = RunForm(signed_in(request), request.POST or None, initial=request.GET.dict())
        context: dict[str, Any] = {"title": "Start a run", "form": form}
        if form.is_valid():
            run, warnings = form.run, list(starting_caveats(form.run))
            estimated = request.POST.get("estimated") == form.digest()
            if "start" in request.POST and (estimated or not (run.snapshot.judges or warnings)):
                return redirect(start_run(run=run))
            context |= {"estimate": estimate_run(run), "warnings": warnings}
        return _page(request, "run/start.html", context)

    def change_view(
        self, request: HttpRequest, object_id: str, *arguments: Any, **options: Any
    ) -> HttpResponse:
        if not (run := self.get_object(request, object_id)):
            raise Http404
        context = {
            "title": f"Run “{run}”",
            "run": run,
            "progress": RunProgress(run),
            "limits": ResumeForm(initial=vars(run), label_suffix=""),
            "later": len(later_cases(run)),
            "unanswered": missing_answers(run),
        }
        return _page(request, "run/detail.html", context)

    def progress_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        run = get_object_or_404(self.get_queryset(request), pk=pk)
        progress = RunProgress(run)
        if not progress.working or request.GET.get("shown") != run.status:
            return HttpResponseClientRefresh()
        context = {"run": run, "progress": progress}
        return TemplateResponse(request, "admin/diagnostics/run/progress.html", context)

    def control_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        run = get_object_or_404(self.get_queryset(request), pk=pk)
        try:
            match request.POST.get("action"):
                case "pause":
                    pause_run(run=run, cause=f"{request.user} paused it.")
                case "cancel":
                    cancel_run(run=run)
                case "resume" | "retry" | "extend" as action:
                    return _resume(request, run, action)
        except Refused as refusal:
            messages.error(request, str(refusal))
        return redirect(run)


def _reload_when_signed_out(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """htmx would follow the redirect, and draw the sign-in page inside the card."""

    @login_not_required
    def polled(request: HttpRequest, pk: int) -> HttpResponse:
        response = view(request, pk)
        signed_out = response.status_code == 302 and "HX-Request" in request.headers
        return HttpResponseClientRefresh() if signed_out else response

    return polled


def _resume(request: HttpRequest, run: Run, action: str) -> HttpResponse:
    """More paid work than the run had left starts only on an estimate that was shown."""
    form = ResumeForm(request.POST, initial=vars(run))
    if (has_limits := "spending_cap" in request.POST) and not form.is_valid():
        name, problems = next(iter(form.errors.items()))
        raise Refused(f"{form[name].label}: {problems[0]}")
    more = {"retry_unscored": action == "retry", "extend": action == "extend"}
    if action != "resume" and not run.imported and run.snapshot.judges:
        estimate = estimate_run(run, **more)
        if request.POST.get("estimated") != str(estimate.cases):
            title = f"{action.capitalize()} “{run}”"
            sent = {k: request.POST[k] for k in ("action", *form.fields) if k in request.POST}
            context = {"title": title, "run": run, "estimate": estimate, "sent": sent}
            return _page(request, "run/confirm.html", context)
    resume_run(run=run, **more, **(form.cleaned_data if has_limits else {}))
    return redirect(run)


def _page(request: HttpRequest, name: str, context: dict[str, Any]) -> HttpResponse:
    context = admin.site.each_context(request) | context
    return TemplateResponse(request, f"admin/diagnostics/{name}", context)


class OwnRunFilter(admin.RelatedFieldListFilter):
    def field_choices(
        self, field: "Field[Any, Any]", request: HttpRequest, model_admin: admin.ModelAdmin[Any]
    ) -> list[tuple[str, Any]]:
        rows = researched_runs(request.user).values_list("pk", "study__name", "name")
        return [(str(pk), f"{study}: {name}") for pk, study, name in rows]

    def has_output(self) -> bool:
        return True


class CaseResultAdmin(StudyScopedAdmin[Said]):
    """A verdict and a call open the same page: all that one run made of one case."""

    list_select_related = ["case", "run"]

    @admin.display(description="case", ordering="case")
    def question(self, row: Said) -> str:
        return f"{row.case.source_key}: {Truncator(row.case.question).chars(120)}"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Said]:
        # The order of an index, so that no page sorts a run.
        rows: QuerySet[Any] = self.model.objects.order_by("-run_id", "-case_id")
        return visible_to(request.user, rows)

    def change_view(
        self, request: HttpRequest, object_id: str, *arguments: Any, **options: Any
    ) -> HttpResponse:
        if not (row := self.get_object(request, object_id)):
            raise Http404
        verdict = row.run.verdicts.filter(case=row.case).first()
        note_reading(user=signed_in(request), verdicts=[verdict] if verdict else [])
        context = {
            "title": row.case.question,
            "run": row.run,
            "case": row.case,
            "record": load_record(row.case),
            "verdict": verdict,
            "cited": verdict.citations if verdict else [],
            "calls": row.run.calls.filter(case=row.case).order_by("pk"),
            "chosen_call": row if isinstance(row, Call) else None,
        }
        return _page(request, "verdict/detail.html", context)


@admin.register(Verdict)
class VerdictAdmin(CaseResultAdmin[Verdict]):
    list_display = ["explained", "trace_set", "run", "verdict", "gold", "trace"]
    list_select_related = ["case__trace_set", "case__gold", "run__study"]
    list_filter = [("run", OwnRunFilter), "standing", "outcome", "flaw", "split", "tie", "trimmed"]
    search_fields = ["=case__public_id", "=case__source_key", "case__question"]

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        listing = super().get_changelist_instance(request)
        note_reading(user=signed_in(request), verdicts=listing.result_list)
        return listing

    @admin.display(description="set")
    def trace_set(self, verdict: Verdict) -> str:
        return verdict.case.trace_set.name

    def gold(self, verdict: Verdict) -> str:
        return outcome_badge(verdict.case.gold.outcome) if hasattr(verdict.case, "gold") else ""

    @admin.display(description="")
    def trace(self, verdict: Verdict) -> str:
        url = reverse("case", args=[verdict.run.study.slug, verdict.case.public_id])
        return format_html('<a href="{}">Case</a>', url)

    @admin.display(ordering="outcome")
    def verdict(self, verdict: Verdict) -> str:
        badge = outcome_badge(verdict.outcome) or str(verdict)
        sureness = "" if verdict.confidence is None else f"Confidence {verdict.confidence:.2f}"
        flag = f"Faulty {verdict.flaw}?" if verdict.flaw else ""
        return format_html("{}<small>{}</small><small>{}</small>", badge, sureness, flag)

    @admin.display(description="case", ordering="case")
    def explained(self, verdict: Verdict) -> str:
        deciding_step = Truncator(verdict.reasoning.rstrip().rpartition("\n")[2]).chars(80)
        return format_html("{}<small>{}</small>", self.question(verdict), deciding_step)


@admin.register(Call)
class CallAdmin(CaseResultAdmin[Call]):
    list_display = ["question", "run", "judge_name", "step", "status", "problem"]
    list_filter = [("run", OwnRunFilter), "status"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Call]:
        return super().get_queryset(request).defer("messages", "reply", "thinking")

    def problem(self, call: Call) -> str:
        return Truncator(call.error).chars(80)
