import secrets

from django.contrib.auth.models import User

from annotations.models import ApiToken
from annotations.models.tokens import secret_digest


def create_token(*, user: User, name: str) -> str:
    """Returns the token itself, which is not stored and cannot be shown again."""
    token = secrets.token_hex(20)
    ApiToken.objects.create(user=user, name=name, digest=secret_digest(token))
    return token


def revoke_token(*, user: User, token_id: int) -> None:
    user.api_tokens.filter(pk=token_id).delete()
