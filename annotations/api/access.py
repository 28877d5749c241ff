from django.contrib.auth.models import User
from django.http import Http404
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from annotations.models import Case, Role
from annotations.selectors.visibility import Access, find_access


def study_access(request: Request, slug: str, *roles: Role) -> Access:
    """An outsider gets 404, and a member with none of the roles 403."""
    assert isinstance(request.user, User)
    access = find_access(request.user, slug)
    if access is None:
        raise Http404
    access.require(*roles or Role)
    return access


def case_access(request: Request, case_id: str, *roles: Role) -> tuple[Access, Case]:
    assert isinstance(request.user, User)
    case = get_object_or_404(Case.objects.select_related("study"), public_id=case_id)
    access = Access(request.user, case.study)
    if not access.roles:
        raise Http404
    access.require(*roles or Role)
    return access, case
