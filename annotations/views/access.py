"""The gate in front of every page and API route of a study."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Concatenate

from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponseBase
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from annotations.core.errors import Conflict
from annotations.models import Case, Role
from annotations.selectors.cases import case_named
from annotations.selectors.studies import study_named
from annotations.selectors.visibility import Access
from annotations.services.discussion import notice_others_labels

StudyView = Callable[Concatenate[HttpRequest, Access, ...], HttpResponseBase]


def signed_in(request: HttpRequest) -> User:
    """The request's user. The middleware, or the API's permission, has turned the rest away."""
    assert isinstance(request.user, User)
    return request.user


def study_access(request: HttpRequest, slug: str, *roles: Role) -> Access:
    if study := study_named.first(slug=slug):
        return admit(Access(signed_in(request), study), roles)
    raise Http404


def admit(access: Access, roles: tuple[Role, ...]) -> Access:
    """An outsider gets 404, as if there were no such study, and a member without the roles 403."""
    if not access.roles:
        raise Http404
    access.require(*roles or Role)
    if Role.RESEARCHER in roles and access.annotator:
        notice_others_labels(user=access.user, studies=[access.study])
    return access


def _gate(
    methods: list[str], *roles: Role
) -> Callable[[StudyView], Callable[..., HttpResponseBase]]:
    """Hand the view, and its template, an `Access` in place of the URL's `study`.

    The view also gets the study's `case` in place of a `case_id`.
    """

    def decorate(view: StudyView) -> Callable[..., HttpResponseBase]:
        @require_http_methods(methods)
        @never_cache
        @wraps(view)
        def gated(request: HttpRequest, study: str, **kwargs: Any) -> HttpResponseBase:
            _check_page_owner(request)
            access = study_access(request, study, *roles)
            if "case_id" in kwargs:
                kwargs["case"] = _case_or_404(access, kwargs.pop("case_id"))
            response = view(request, access, **kwargs)
            if isinstance(response, TemplateResponse):
                own = response.context_data or {}
                response.context_data = {"access": access, "study": access.study, **own}
            elif "Location" in response and "HX-Request" in request.headers:
                # htmx would follow it, and put the whole page inside the present one.
                return HttpResponseClientRedirect(response["Location"])
            return response

        return gated

    return decorate


study_view = partial(_gate, ["GET", "HEAD"])
study_form = partial(_gate, ["GET", "HEAD", "POST"])
study_action = partial(_gate, ["POST"])


def _check_page_owner(request: HttpRequest) -> None:
    """An old tab must not read or write in the name of somebody who has signed in since."""
    owner = request.headers.get("Page-Owner") or request.POST.get("author")
    if owner and owner != str(request.user.pk):
        raise Conflict(
            f"You are now signed in as {request.user}, who did not open this page. "
            f"Sign in as before in a new tab, or reload to work as {request.user}."
        )


def _case_or_404(access: Access, case_id: str) -> Case:
    case = case_named.first(public_id=case_id)
    if case is None or case.study_id != access.study.pk:
        raise Http404
    return case
