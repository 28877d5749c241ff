from typing import Any

from django.contrib.admin import AdminSite
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.decorators import method_decorator

from annotations.selectors.visibility import is_researcher


class WorkbenchAdminSite(AdminSite):
    """Open to researchers, who need no staff flag, and entered by the site's own sign-in."""

    site_header = site_title = "MemEval Workbench"
    index_title = "Admin"

    def has_permission(self, request: HttpRequest) -> bool:
        return is_researcher(request.user)

    @method_decorator(login_not_required)
    def login(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied("The admin is for researchers.")
        return redirect_to_login(request.GET.get("next", reverse("admin:index")))
