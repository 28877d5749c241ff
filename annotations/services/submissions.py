from contextlib import suppress

from django.db import DatabaseError, IntegrityError, transaction

from annotations.models import Submission


def begin_submission(digest: str) -> bool:
    """False for a repeat."""
    try:
        with transaction.atomic():
            Submission.objects.create(digest=digest)
    except IntegrityError:
        return False
    return True


def find_submission(digest: str) -> Submission | None:
    return Submission.objects.filter(digest=digest).first()


def end_submission(digest: str, location: str) -> None:
    Submission.objects.filter(digest=digest).update(finished=True, location=location)


def forget_submission(digest: str) -> None:
    """For one that changed nothing, and so may be sent again. The database may be what failed."""
    with suppress(DatabaseError):
        Submission.objects.filter(digest=digest).delete()
