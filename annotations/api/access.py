from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from annotations.models import Case, Role
from annotations.selectors.visibility import Access, cases_of, studies_of


def study_access(request: Request, slug: str, *roles: Role) -> Access:
    """An outsider gets 404, and a member with none of the roles 403."""
    assert isinstance(request.user, User)
    access = Access(request.user, get_object_or_404(studies_of(request.user), slug=slug))
    access.require(*roles or Role)
    return access


def case_access(request: Request, case_id: str, *roles: Role) -> tuple[Access, Case]:
    assert isinstance(request.user, User)
    case = get_object_or_404(cases_of(request.user), public_id=case_id)
    access = Access(request.user, case.study)
    access.require(*roles or Role)
    return access, case
