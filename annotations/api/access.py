"""Who is asking, and whether they may."""

from typing import Any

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
from annotations.views.access import admit, signed_in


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
    return admit(find_access(signed_in(request), slug), roles)


def case_access(request: Request, case_id: str, *roles: Role) -> tuple[Access, Case]:
    if case := case_named.first(public_id=case_id):
        return admit(Access(signed_in(request), case.study), roles), case
    raise Http404
