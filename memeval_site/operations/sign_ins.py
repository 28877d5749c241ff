"""Slows guesses at one name that come from many addresses."""

from typing import Any

from axes.attempts import get_cool_off_threshold
from axes.handlers.database import AxesDatabaseHandler
from axes.helpers import get_client_username
from axes.models import AccessAttempt, AccessLog
from django.conf import settings
from django.db.models import Sum


class SignInHandler(AxesDatabaseHandler):
    def get_failures(self, request: Any, credentials: dict[str, Any] | None = None) -> int:
        """A name may fail twice the limit in all, and one address counts for the limit at most.

        So no single guesser locks its owner out, and nobody does where the owner has signed in.
        """
        here: int = super().get_failures(request, credentials)
        name = get_client_username(request, credentials)
        if AccessLog.objects.filter(username=name, ip_address=request.axes_ip_address).exists():
            return here
        since = get_cool_off_threshold(request)
        recent = AccessAttempt.objects.filter(username=name, attempt_time__gte=since)
        by_address = recent.values_list("ip_address").annotate(Sum("failures_since_start"))
        total: int = sum(min(count, settings.AXES_FAILURE_LIMIT) for _, count in by_address)
        return max(here, total // 2)
