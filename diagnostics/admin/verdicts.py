from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db.models import Field, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from annotations.admin.scoped import StudyScopedAdmin
from annotations.selectors.records import load_record
from annotations.templatetags.workbench import outcome_badge
from annotations.views.access import signed_in
from diagnostics.models import Call, Verdict
from diagnostics.selectors.verdicts import Said, researched_runs, visible_to
from diagnostics.services.verdicts import note_reading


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
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": row.case.question,
            "run": row.run,
            "case": row.case,
            "record": load_record(row.case),
            "verdict": verdict,
            "cited": verdict.citations if verdict else [],
            "calls": row.run.calls.filter(case=row.case).order_by("pk"),
            "chosen_call": row if isinstance(row, Call) else None,
        }
        return TemplateResponse(request, "admin/diagnostics/verdict/detail.html", context)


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
