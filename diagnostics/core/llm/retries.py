"""When to try a failed call again, give it up or pause, for runs and captures alike."""

import random

from diagnostics.core.llm.failures import CallFailed, Remedy

ATTEMPTS = 4
FIRST_WAIT = 0.5
LONGEST_BACKOFF = 60
LONGEST_WAIT = 15 * 60
RATE_LIMITS_IN_A_ROW = 9


def pause_cause(failure: CallFailed, rate_limits: int) -> str:
    """Why all work should stop until a person acts, or an empty string if it need not."""
    if failure.remedy is Remedy.PAUSE:
        return str(failure)
    if failure.remedy is not Remedy.GIVE_UP and (failure.wait or 0) > LONGEST_WAIT:
        return f"{failure} It asks for a wait of {failure.wait:,.0f} seconds."
    if failure.remedy is Remedy.SLOW_DOWN and rate_limits > RATE_LIMITS_IN_A_ROW:
        return f"{failure} Waiting {RATE_LIMITS_IN_A_ROW} times did not help."
    return ""


def give_up_cause(failure: CallFailed, attempts: int) -> str:
    """Why this call should not be tried again, or an empty string if it should."""
    if failure.remedy is Remedy.RETRY and attempts >= ATTEMPTS:
        return f"{failure} It was tried {ATTEMPTS} times."
    return str(failure) if failure.remedy is Remedy.GIVE_UP else ""


def retry_wait(failure: CallFailed, times: int) -> float:
    backoff = min(LONGEST_BACKOFF, FIRST_WAIT * 2.0 ** (times - 1)) * random.uniform(0.75, 1)
    return max(backoff, failure.wait or 0)
