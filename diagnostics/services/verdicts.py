from collections.abc import Mapping
from typing import Any

from django.db import transaction

from diagnostics.core.diagnosis import Diagnosis
from diagnostics.core.evaluators.judgement import Judgement
from diagnostics.models import Run, Verdict, Vote


@transaction.atomic(savepoint=False)
def record_verdicts(*, run: Run, judgements: Mapping[int, Judgement]) -> list[Verdict]:
    """`judgements` are by the case's primary key."""
    verdicts = Verdict.objects.bulk_create(
        Verdict(
            run_id=run.pk,
            case_id=case_id,
            split=judgement.split,
            tie=judgement.tie,
            trimmed=judgement.trimmed,
            **_columns(judgement.diagnosis),
        )
        for case_id, judgement in judgements.items()
    )
    Vote.objects.bulk_create(
        Vote(verdict=verdict, position=position, judge=ballot.judge, **_columns(ballot.diagnosis))
        for verdict, judgement in zip(verdicts, judgements.values(), strict=True)
        for position, ballot in enumerate(judgement.ballots)
    )
    return verdicts


def _columns(diagnosis: Diagnosis) -> dict[str, Any]:
    blanks = {"outcome": diagnosis.outcome or "", "stance": diagnosis.stance or ""}
    return diagnosis.model_dump(mode="json") | blanks
