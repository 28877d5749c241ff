import gzip
from hashlib import sha256

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from annotations.core.errors import Conflict, Refused
from annotations.core.exporting.releases import GoldCounts, ReleaseFacts, write_data_card
from annotations.core.exporting.rows import ExportedGold, table_of
from annotations.core.exporting.tables import csv_chunks
from annotations.models import Release, Study
from annotations.selectors.agreement import round_agreements, rounds_of
from annotations.selectors.exports import pseudonyms
from annotations.selectors.gold import gold_progress, gold_rows
from annotations.selectors.snapshot import study_snapshot
from annotations.selectors.studies import guideline_version, labels_set_aside
from annotations.services.archives import write_archive


def create_release(
    *,
    study: Study,
    name: str,
    pseudonymise: bool = False,
    without_traces: bool = False,
    created_by: User | None = None,
) -> Release:
    """Freeze the study's gold as it is at one moment. People can go on labelling meanwhile."""
    release = Release(study=study, name=name, created_by=created_by)
    try:
        Release._meta.get_field("name").clean(name, release)
    except ValidationError as error:
        raise Refused(f"Cannot name a release {name!r}. {error.messages[0]}") from None
    with study_snapshot(study):
        counts = _freeze_csv(release, pseudonymise)
        if not counts.total:
            raise Refused(f"The study {study.slug!r} has no gold to release yet.")
        facts = _describe(release, counts, pseudonymise)
        release.archive = write_archive(study, facts, traces=not without_traces)
    release.archive_sha256 = sha256(release.archive).hexdigest()
    release.card = write_data_card(facts).model_dump(mode="json")
    try:
        with transaction.atomic():
            release.save()
    except IntegrityError:
        raise Conflict(
            f"There is already a release {name!r}, and it never changes. Choose another name."
        ) from None
    return release


def _freeze_csv(release: Release, pseudonymise: bool) -> GoldCounts:
    names, rows = pseudonyms(release.study), gold_rows(release.study)
    if pseudonymise:
        rows = (row.renamed(names) for row in rows)
    counts, probes = GoldCounts(), release.study.has_probes
    csv = b"".join(csv_chunks(table_of("gold", ExportedGold, map(counts.add, rows), probes=probes)))
    release.gzipped_csv, release.sha256 = gzip.compress(csv, 6, mtime=0), sha256(csv).hexdigest()
    release.cases = counts.total
    release.pseudonyms = {name: name if pseudonymise else names[name] for name in counts.people}
    return counts


def _describe(release: Release, counts: GoldCounts, pseudonymised: bool) -> ReleaseFacts:
    study = release.study
    progress, sets = gold_progress(study), study.trace_sets.all()
    sources = study.sources.filter(published=True).order_by("pk")
    release.guideline_version = guideline_version(study)
    release.without_gold = {each.name: gold_progress(study, each).without_gold for each in sets}
    aside = labels_set_aside(study)
    return ReleaseFacts(
        study=study.name,
        name=release.name,
        created_at=release.created_at,
        sha256=release.sha256,
        guideline_version=release.guideline_version,
        illustrative=study.illustrative,
        pseudonymised=pseudonymised,
        gold=counts,
        open_cases=progress.open,
        disputed_cases=progress.disputed,
        agreements=round_agreements(study),
        set_aside=[(f"{each.count:,}", str(each.since or "all"), each.reason) for each in aside],
        model_labels=sum(each.model_labels for each in rounds_of(study)),
        sets=list(sets.values_list("name", "system", "version", "base_model", "dataset")),
        sources=list(sources.values_list("name", "kind", "records", "sha256")),
    )
