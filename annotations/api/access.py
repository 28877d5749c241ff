"""Who is asking, and whether they may."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import Http404
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from annotations.models import ApiToken, Case, Role
from annotations.models.credentials import secret_digest
from annotations.selectors.cases import case_named
from annotations.selectors.prepared import Prepared
from annotations.selectors.visibility import Access, find_access
from annotations.views.access import notice_as_researcher


@Prepared
def _token(*, digest: str) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(digest=digest, user__is_active=True).select_related("user")


class TokenAuthentication(authentication.TokenAuthentication):
    """DRF's scheme, with tokens stored hashed."""

    def authenticate_credentials(self, key: str) -> tuple[Any, ApiToken]:
        token = _token.first(digest=secret_digest(key))
        if token is None:
            raise AuthenticationFailed("This token is unknown or was revoked.")
        return token.user, token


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
