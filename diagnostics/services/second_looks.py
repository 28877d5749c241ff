from collections.abc import Collection
from random import SystemRandom

from django.db import transaction

from annotations.core.errors import Conflict, Refused
from annotations.models import Review, Role
from annotations.selectors.team import reviewers
from annotations.selectors.visibility import Access, unseen_gold
from annotations.services.studies import lock_study
from diagnostics.core.report.statistics.second_look import draw, is_suspect
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope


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
