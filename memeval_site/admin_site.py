from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path, reverse
from django.utils.decorators import method_decorator

from annotations.selectors.visibility import is_researcher
from memeval_site.health import readings


class WorkbenchAdminSite(AdminSite):
    """Open to researchers, who need no staff flag, and entered by the site's own sign-in."""

    site_header = site_title = "MemEval Workbench"
    index_title = "Admin"

    def has_permission(self, request: HttpRequest) -> bool:
        return is_researcher(request.user)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [path("status/", self.admin_view(self.status), name="status"), *super().get_urls()]

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        if app_label:
            return apps
        url = reverse("admin:status")
        page = {"name": "Status", "object_name": "status", "admin_url": url, "view_only": True}
        return [*apps, {"name": "Server", "app_label": "server", "app_url": url, "models": [page]}]

    def status(self, request: HttpRequest) -> HttpResponse:
        context = self.each_context(request) | {"title": "Status", "readings": readings()}
        return TemplateResponse(request, "admin/status.html", context)

    @method_decorator(login_not_required)
    def login(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied("The admin is for researchers.")
        return redirect_to_login(request.GET.get("next", reverse("admin:index")))
