from django.contrib.auth.models import User
from django.http import Http404
from rest_framework.request import Request

from annotations.models import Case, Role
from annotations.selectors.cases import case_named
from annotations.selectors.visibility import Access, find_access
from annotations.views.access import notice_as_researcher


def study_access(request: Request, slug: str, *roles: Role) -> Access:
    """An outsider gets 404, and a member with none of the roles 403."""
    assert isinstance(request.user, User)
    return _admitted(find_access(request.user, slug), roles)


def case_access(request: Request, case_id: str, *roles: Role) -> tuple[Access, Case]:
    assert isinstance(request.user, User)
    case = case_named.first(public_id=case_id)
    if case is None:
        raise Http404
    return _admitted(Access(request.user, case.study), roles), case


def _admitted(access: Access | None, roles: tuple[Role, ...]) -> Access:
    if access is None or not access.roles:
        raise Http404
    access.require(*roles or Role)
    if Role.RESEARCHER in roles:
        notice_as_researcher(access)
    return access
