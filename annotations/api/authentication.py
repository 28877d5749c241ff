from typing import Any

from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed

from annotations.models import ApiToken
from annotations.models.tokens import secret_digest


class TokenAuthentication(authentication.TokenAuthentication):
    """DRF's scheme, with tokens stored hashed."""

    def authenticate_credentials(self, key: str) -> tuple[Any, ApiToken]:
        tokens = ApiToken.objects.filter(digest=secret_digest(key), user__is_active=True)
        token = tokens.select_related("user").first()
        if token is None:
            raise AuthenticationFailed("This token is unknown or was revoked.")
        return token.user, token
