from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse

from annotations.models import Study


def study_page(
    request: HttpRequest, study: Study, template: str, context: dict[str, Any]
) -> TemplateResponse:
    frame = {
        **admin.site.each_context(request),
        "is_nav_sidebar_enabled": False,
        "subtitle": study.name,
    }
    return TemplateResponse(request, f"admin/diagnostics/{template}", frame | context)
