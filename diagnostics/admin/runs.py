from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.admin.scoped import OwnStudyFilter, StudyScopedAdmin
from annotations.core.errors import Refused
from annotations.views.access import signed_in
from diagnostics.core.evaluators.estimate import RunEstimate
from diagnostics.core.llm.prices import money
from diagnostics.forms.runs import ResumeForm, RunForm
from diagnostics.models import Run
from diagnostics.selectors.report.runs import missing_answers, starting_caveats
from diagnostics.selectors.runs import estimate_run, later_cases, run_progress, to_retry
from diagnostics.services.runs import cancel_run, pause_run, resume_run, start_run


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
            run = form.run
            estimated = request.POST.get("estimated") == form.digest()
            needs_a_look = run.snapshot.judges or missing_answers(run)
            if "start" in request.POST and (estimated or not needs_a_look):
                return redirect(start_run(run=run))
            context |= {"estimate": estimate_run(run), "warnings": list(starting_caveats(run))}
        return self._page(request, "start.html", context)

    def change_view(
        self, request: HttpRequest, object_id: str, *arguments: Any, **options: Any
    ) -> HttpResponse:
        if not (run := self.get_object(request, object_id)):
            raise Http404
        context = {
            "title": f"Run “{run}”",
            "run": run,
            "progress": run_progress(run),
            "limits": ResumeForm(initial=vars(run), label_suffix=""),
            "later": len(later_cases(run)),
            "unanswered": missing_answers(run),
        }
        return self._page(request, "detail.html", context)

    def progress_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        run = get_object_or_404(self.get_queryset(request), pk=pk)
        progress = run_progress(run)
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
                    _set_limits(run, request)
                    more = {"retry_unscored": action == "retry", "extend": action == "extend"}
                    if action != "resume" and not run.imported and run.snapshot.judges:
                        estimate = estimate_run(run, **more)
                        if request.POST.get("estimated") != str(estimate.cases):
                            return self._estimate_page(request, run, estimate)
                    resume_run(run=run, **more)
        except Refused as refusal:
            messages.error(request, str(refusal))
        return redirect(run)

    def _estimate_page(self, request: HttpRequest, run: Run, estimate: RunEstimate) -> HttpResponse:
        kept = ("action", *ResumeForm.base_fields)
        sent = {name: request.POST[name] for name in kept if name in request.POST}
        title = f"{sent['action'].capitalize()} “{run}”"
        context = {"title": title, "run": run, "estimate": estimate, "sent": sent}
        return self._page(request, "confirm.html", context)

    def _page(self, request: HttpRequest, name: str, context: dict[str, Any]) -> HttpResponse:
        context = {**self.admin_site.each_context(request), "opts": self.opts, **context}
        return TemplateResponse(request, f"admin/diagnostics/run/{name}", context)


def _reload_when_signed_out(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """htmx would follow the redirect, and draw the sign-in page inside the card."""

    @login_not_required
    def polled(request: HttpRequest, pk: int) -> HttpResponse:
        response = view(request, pk)
        signed_out = response.status_code == 302 and "HX-Request" in request.headers
        return HttpResponseClientRefresh() if signed_out else response

    return polled


def _set_limits(run: Run, request: HttpRequest) -> None:
    if "spending_cap" not in request.POST:
        return
    form = ResumeForm(request.POST, initial=vars(run))
    if not form.is_valid():
        name, problems = next(iter(form.errors.items()))
        raise Refused(f"{form[name].label}: {problems[0]}")
    run.concurrency = form.cleaned_data["concurrency"] or run.concurrency
    run.spending_cap = form.cleaned_data["spending_cap"]
