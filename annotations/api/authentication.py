from typing import Any

from django.db.models import QuerySet
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed

from annotations.models import ApiToken
from annotations.models.tokens import secret_digest
from annotations.selectors.prepared import Prepared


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
