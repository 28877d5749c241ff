from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.admin.exceptions import NotRegistered
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path, reverse
from django.utils.decorators import method_decorator

from annotations.models import Release, Role, Upload
from annotations.selectors.visibility import is_researcher, studies_of
from annotations.services.discussion import notice_others_labels
from annotations.views.access import signed_in
from annotations.views.accounts import account
from memeval_site.operations.health import health_checks


class WorkbenchAdminSite(AdminSite):
    """Open to researchers, who need no staff flag, and entered by the site's own sign-in."""

    site_header = site_title = "MemEval Workbench"
    index_title = "Admin"

    def has_permission(self, request: HttpRequest) -> bool:
        """A page asks this for every entry of its menu, so the request keeps the answer."""
        if "enters_admin" not in vars(request):
            vars(request)["enters_admin"] = is_researcher(request.user)
        return bool(vars(request)["enters_admin"])

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def noticed(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            user = signed_in(request)
            notice_others_labels(user=user, studies=studies_of(user, Role.RESEARCHER))
            return view(request, *args, **kwargs)

        return super().admin_view(noticed, cacheable)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [
            path("status/", self.admin_view(self.status), name="status"),
            # It comes before Django's route of this name, which finds any row of any study.
            path(
                "r/<path:content_type_id>/<path:object_id>/",
                self.admin_view(self.view_on_site),
                name="view_on_site",
            ),
            *super().get_urls(),
        ]

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        if app_label:
            return apps
        url = reverse("admin:status")
        page = {"name": "Status", "object_name": "status", "admin_url": url, "view_only": True}
        return [*apps, {"name": "Server", "app_label": "server", "app_url": url, "models": [page]}]

    def status(self, request: HttpRequest) -> HttpResponse:
        context = self.each_context(request) | {"title": "Status", "checks": health_checks()}
        return TemplateResponse(request, "admin/status.html", context)

    def view_on_site(
        self, request: HttpRequest, content_type_id: str, object_id: str
    ) -> HttpResponse:
        # A model that is gone, or whose rows have no page, raises AttributeError.
        with suppress(AttributeError, NotRegistered, ObjectDoesNotExist, ValueError):
            model: Any = ContentType.objects.get(pk=content_type_id).model_class()
            if model in (Release, Upload):
                rows = model.objects.filter(study__in=studies_of(request.user, Role.RESEARCHER))
            else:
                rows = self.get_model_admin(model).get_queryset(request)
            return redirect(rows.get(pk=object_id).get_absolute_url())
        raise Http404

    def password_change(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> Any:
        """The account page, which knows when a new password must revoke tokens."""
        return account(request)

    @method_decorator(login_not_required)
    def login(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied("The admin is for researchers.")
        return redirect_to_login(request.GET.get("next", reverse("admin:index")))
