from hashlib import sha256

from django.conf import settings
from django.db import models


def secret_digest(secret: str) -> str:
    """What is stored in place of a random secret. Being random, it needs no salt or stretching."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class ApiToken(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name
