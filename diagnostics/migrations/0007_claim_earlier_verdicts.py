"""Gives a harness's verdict to the last import of results that had added to its case by then."""

from typing import Any

from django.db import migrations
from django.db.models import Q


def claim_verdicts(apps: Any, schema_editor: object) -> None:
    Claim, VerdictClaim = apps.get_model("annotations.Claim"), apps.get_model("diagnostics.VerdictClaim")
    verdicts = apps.get_model("diagnostics.Verdict").objects.filter(run__strategy="harness")
    sources = apps.get_model("annotations.Source").objects.filter(format="a harness's results")
    owners: dict[tuple[int, int], int] = {}
    for source in sources.order_by("pk"):
        replaced = Claim.objects.filter(source=source).values("case")
        own = Q(case__source=source) | Q(case__trace__source=source) | Q(case__in=replaced)
        since = verdicts.filter(own, created_at__gte=source.created_at)
        owners |= dict.fromkeys(since.values_list("run", "case"), source.pk)
    claims = (
        VerdictClaim(run_id=run, case_id=case, source_id=source, written=True)
        for (run, case), source in owners.items()
    )
    VerdictClaim.objects.bulk_create(claims, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [("diagnostics", "0006_verdict_claims")]

    operations = [migrations.RunPython(claim_verdicts, migrations.RunPython.noop, elidable=True)]
