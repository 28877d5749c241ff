from contextlib import suppress

from django.db import DatabaseError

from annotations.models import Submission


def begin_submission(digest: str) -> Submission | None:
    """None for a new one. For a repeat, the one that was sent first."""
    first, new = Submission.objects.get_or_create(digest=digest)
    return None if new else first


def end_submission(digest: str, location: str) -> None:
    Submission.objects.filter(digest=digest).update(finished=True, location=location)


def forget_submission(digest: str) -> None:
    """For one that changed nothing, and so may be sent again. The database may be what failed."""
    with suppress(DatabaseError):
        Submission.objects.filter(digest=digest).delete()
