"""Which import each verdict rests on, and what becomes of verdicts when one is undone."""

from collections import Counter
from collections.abc import Collection, Mapping

from django.db.models import Exists, OuterRef
from pydantic import TypeAdapter

from annotations.core.batches import batches
from annotations.models import Source, Study
from annotations.services.deletion.plans import DeleteRows, DeletionPlan
from annotations.services.imports.staging import earlier_copy
from annotations.services.steps import ROWS_A_STEP, ChangeStep
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.judgement import Judgement
from diagnostics.models import Call, Run, StoredFate, Verdict, VerdictClaim
from diagnostics.selectors.runs import runs_of
from diagnostics.services.verdicts import record_verdicts

JUDGEMENT = TypeAdapter(Judgement)


def claim_verdicts(
    *, run: Run, source: int, judgements: Mapping[int, Judgement], written: Collection[int]
) -> None:
    """A file that was imported again stays unpublished, and its earlier import takes them."""
    if staged := Source.objects.filter(pk=source).first():
        owner = staged if staged.published else earlier_copy(staged)
        claims = (
            VerdictClaim(
                run=run,
                case_id=case,
                source=owner or staged,
                judgement=JUDGEMENT.dump_json(each, exclude_defaults=True).decode(),
                written=case in written,
            )
            for case, each in judgements.items()
        )
        run.claims.filter(source=owner, case__in=written).delete()
        VerdictClaim.objects.bulk_create(claims, ignore_conflicts=True)


def plan_verdicts(plan: DeletionPlan, source: Source) -> Counter[int]:
    """Plan for the verdicts on the cases that stay. Returns how many each run loses."""
    same = VerdictClaim.objects.filter(run=OuterRef("run"), case=OuterRef("case"))
    others = same.exclude(source=source)
    own = VerdictClaim.objects.filter(source=source).exclude(case__in=plan.cases)
    own = own.exclude(case__in=plan.kept)
    lost = Counter(own.filter(~Exists(others), written=True).values_list("run", flat=True))
    for run in runs_of(plan.study).filter(configuration__isnull=False):
        given = own.filter(run__name=run.snapshot.plan.answers_from, written=True)
        outdated = plan.changed | set(given.values_list("case", flat=True))
        for model in (Call, Verdict):
            since = model.objects.filter(run=run, created_at__gte=source.created_at)
            keys = [pk for pk, case in since.values_list("pk", "case") if case in outdated]
            label = model._meta.label
            plan.steps[:0] = [DeleteRows(model=label, rows=each) for each in batches(keys, 500)]
        lost[run.pk] += len(keys)
    cases = sorted(plan.staying | set(own.values_list("case", flat=True)))
    plan.steps[:0] = [
        WithdrawVerdicts(source=source.pk, cases=c) for c in batches(cases, ROWS_A_STEP)
    ]
    return +lost


class WithdrawVerdicts(ChangeStep):
    """A run gets the verdict that it would have from the other imports, or none."""

    kind = "withdraw-verdicts"
    source: int
    cases: list[int]

    def apply(self, study: Study) -> None:
        StoredFate.objects.filter(case__in=self.cases).delete()
        for run in runs_of(study).filter(configuration__isnull=True):
            claims = run.claims.filter(case__in=self.cases).order_by("source")
            owners = dict(claims.filter(written=True).values_list("case", "source"))
            own = [case for case, owner in owners.items() if owner == self.source]
            run.verdicts.filter(case__in=own).delete()
            claims.filter(source=self.source).delete()
            held = run.verdicts.filter(case__in=self.cases).values("case")
            heirs: dict[int, tuple[int, Judgement]] = {}
            for claim in claims.exclude(case__in=held).exclude(judgement=""):
                heir = heirs.get(claim.case_id)
                if not heir or claim.written or heir[1].diagnosis.standing is Standing.UNSCORED:
                    heirs[claim.case_id] = claim.pk, JUDGEMENT.validate_json(claim.judgement)
            claims.filter(pk__in=[pk for pk, _ in heirs.values()]).update(written=True)
            record_verdicts(run=run, judgements={case: heirs[case][1] for case in heirs})
