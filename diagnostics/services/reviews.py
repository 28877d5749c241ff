"""Sending experts the cases that runs doubt: the review queue, and a second look at gold."""

from collections.abc import Collection
from random import SystemRandom

from django.db import connection, transaction
from django.db.models import F

from annotations.core.errors import Conflict, Refused
from annotations.models import Case, Review, Role, TraceSet
from annotations.selectors.team import reviewers
from annotations.selectors.visibility import Access, unseen_gold
from annotations.services.studies import lock_study
from diagnostics.core.report.statistics.reviews import draw, is_suspect
from diagnostics.models import Run
from diagnostics.selectors.labelling_plan import moved_cases, still_waiting
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope


def queue_for_review(
    *, access: Access, run: Run, trace_set: TraceSet | None = None, limit: int | None = None
) -> int:
    """Put the run's doubtful cases behind those already at the front, and say how many.

    The shuffle rank, which defines the random sample, never changes.
    """
    access.require(Role.RESEARCHER)
    doubtful = findings_of(ReportScope(run.study, trace_set, run)).doubtful
    with transaction.atomic(), connection.cursor() as cursor:
        lock_study(access.study)
        ids = [case.id for case in still_waiting(access.study, doubtful)[:limit]]
        moved_cases(access.study).update(queue_position=F("queue_position") - len(ids))
        places = [(place, pk) for place, pk in enumerate(ids, -len(ids))]
        # `bulk_update` would hold the write lock for seconds while it builds its statements.
        table = Case._meta.db_table
        cursor.executemany(f"UPDATE {table} SET queue_position = %s WHERE id = %s", places)
    return len(ids)


@transaction.atomic
def restore_shuffle(*, access: Access) -> int:
    access.require(Role.RESEARCHER)
    lock_study(access.study)
    return moved_cases(access.study).update(queue_position=F("shuffle_rank"))


def start_second_look(*, access: Access, reviewer: str, runs: Collection[str]) -> None:
    """Send the reviewer the gold that these runs agree against, among as much other gold."""
    access.require(Role.RESEARCHER)
    if not (user := {each.username: each for each in reviewers(access.study)}.get(reviewer)):
        raise Refused("Choose an adjudicator who is not a researcher. Researchers can see gold.")
    findings = findings_of(ReportScope(access.study))
    said = {run.name: findings.verdicts(run) for run in findings.runs if run.name in runs}
    unseen = set(unseen_gold(Access(user, access.study)).values_list("pk", flat=True))
    gold = {c.id: c.gold for c in findings.cases if c.judged and c.recorded and c.id in unseen}
    verdicts = {pk: [each[pk] for each in said.values() if pk in each] for pk in gold}
    suspects = {pk for pk in gold if is_suspect(gold[pk], verdicts[pk])}
    if not suspects:
        raise Refused(f"The chosen runs agree against no gold that {user} has not seen.")
    drawn = draw(gold, suspects, SystemRandom())
    with transaction.atomic():
        lock_study(access.study)
        if Review.objects.filter(look__study=access.study, choice=None).exists():
            raise Conflict("A second look is under way. Wait for it to end, or stop it.")
        look = access.study.second_looks.create(
            reviewer=user, runs=list(said), gold=gold, suspects=list(suspects)
        )
        Review.objects.bulk_create(Review(look=look, case_id=pk, gold=gold[pk]) for pk in drawn)


def stop_second_look(*, access: Access) -> None:
    """What was chosen stays. It came in shuffled order, and so is still a random sample."""
    access.require(Role.RESEARCHER)
    Review.objects.filter(look__study=access.study, choice=None).delete()
