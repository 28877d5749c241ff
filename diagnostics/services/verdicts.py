from collections.abc import Collection, Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from annotations.models import Case, Role, Study, Unblinding
from annotations.selectors.visibility import studies_of, unblinded
from diagnostics.core.diagnosis import Diagnosis, FactSurvival, Judgement
from diagnostics.models import Run, StoredFate, Verdict, VerdictReading, Vote
from diagnostics.selectors.report.facts import fate_basis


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
            score=judgement.score,
            failures=dict(judgement.failures) or None,
            steps=[step.model_dump(mode="json") for step in judgement.steps] or None,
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


def record_fates(
    *, study: Study, fates: Mapping[int, FactSurvival], sources: Mapping[int, int]
) -> None:
    """`sources` has the import that each case's trace came with, or 0 if it has none."""
    basis = fate_basis(study)
    StoredFate.objects.bulk_create(
        (
            StoredFate(case_id=case, trace_source=sources[case], basis=basis, **fate._asdict())
            for case, fate in fates.items()
            if case in sources
        ),
        update_conflicts=True,
        unique_fields=["case"],
        update_fields=["trace_source", "basis", *FactSurvival._fields],
    )


def note_reading(*, user: User, verdicts: Collection[Verdict]) -> None:
    """Having seen these verdicts marks an adjudicator's decision, and bars an annotator's label."""
    annotated = Case.objects.filter(study__in=studies_of(user, Role.ANNOTATOR))
    seen = annotated.filter(~unblinded(user.pk), pk__in={each.case_id for each in verdicts})
    Unblinding.objects.bulk_create(
        (Unblinding(case_id=pk, user=user) for pk in seen.values_list("pk", flat=True)),
        ignore_conflicts=True,
    )
    if verdicts and (
        studies := set(studies_of(user, Role.ADJUDICATOR).values_list("pk", flat=True))
    ):
        runs = set(Run.objects.filter(study__in=studies).values_list("pk", flat=True))
        VerdictReading.objects.bulk_create(
            (
                VerdictReading(run_id=each.run_id, case_id=each.case_id, user=user)
                for each in verdicts
                if each.run_id in runs
            ),
            ignore_conflicts=True,
        )


def _columns(diagnosis: Diagnosis) -> dict[str, Any]:
    blanks = {name: getattr(diagnosis, name) or "" for name in ("outcome", "stance", "flaw")}
    return diagnosis.model_dump(mode="json") | blanks
