"""Freezing a release, and writing and importing its archive."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from hashlib import file_digest, sha256
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Count, IntegerField, Q
from django.db.models.functions import Greatest
from django.template.loader import render_to_string

from annotations.core.batches import batches
from annotations.core.errors import BadFile, Conflict, Refused
from annotations.core.exporting.rows import ExportedGold, ExportedLabel, read_gold_csv, table_of
from annotations.core.exporting.tables import csv_chunks, line_chunks
from annotations.core.importing.files import limits
from annotations.core.importing.kinds import open_label_files, open_trace_files
from annotations.core.importing.labels import LabelRow
from annotations.core.labelling.guideline import GuidelineText, default_guideline
from annotations.core.labelling.settlement import Ruling
from annotations.core.records import CaseRecord
from annotations.core.trace import Trace, Value
from annotations.models import Case, Decision, HistoryEntry, Release, Study
from annotations.selectors.data_card import CardWriter
from annotations.selectors.exports import native_lines, pseudonym, pseudonyms
from annotations.selectors.gold import LABELS_IN_FORCE, gold_progress, gold_rows, label_rows
from annotations.selectors.records import load_records, stored_records
from annotations.selectors.snapshot import study_snapshot
from annotations.selectors.studies import guideline_version
from annotations.services.accounts import account_named
from annotations.services.decisions import record_reopening
from annotations.services.gold import settle_cases
from annotations.services.imports.labels import import_labels
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces
from annotations.services.settings import resize_cases
from annotations.services.studies import create_study

GOLD, LABELS, MANIFEST, HASHES = "gold.csv", "labels.csv", "study.json", "SHA256SUMS"
LABEL_FILES = {
    LABELS: LABELS_IN_FORCE,
    "labels-sent-back.csv": Q(labels__sent_back=True, labels__set_aside=None),
    "labels-set-aside.csv": Q(labels__set_aside__isnull=False),
}
LABEL_COUNT = Count("labels", filter=LABELS_IN_FORCE & Q(labels__is_check=False))
LETTER = r"[^\W\d_]"

File = tuple[str, Iterable[bytes]]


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
        cards = CardWriter(release)
        _freeze_gold(release, cards, pseudonymise)
        if not release.cases:
            raise Refused(f"The study {study.slug!r} has no gold to release yet.")
        card = cards.card(release.sha256, pseudonymised=pseudonymise)
        release.archive = _zipped(_files(release, cards, traces=not without_traces))
    release.archive_sha256 = sha256(release.archive).hexdigest()
    release.card = card.model_dump(mode="json")
    try:
        with transaction.atomic():
            release.save()
    except IntegrityError:
        raise Conflict(
            f"There is already a release {name!r}, and it never changes. Choose another name."
        ) from None
    return release


def _freeze_gold(release: Release, cards: CardWriter, pseudonymise: bool) -> None:
    study = release.study
    names, rows = pseudonyms(study), gold_rows(study)
    if pseudonymise:
        rows = (row.renamed(names) for row in rows)
    table = table_of("gold", ExportedGold, map(cards.count, rows), probes=study.has_probes)
    csv = b"".join(csv_chunks(table))
    release.gzipped_csv, release.sha256 = gzip.compress(csv, 6, mtime=0), sha256(csv).hexdigest()
    release.cases, release.guideline_version = cards.by["label"].total(), guideline_version(study)
    release.pseudonyms = {name: name if pseudonymise else names[name] for name in cards.people}
    sets = study.trace_sets.all()
    release.without_gold = {each.name: gold_progress(study, each).without_gold for each in sets}


class Manifest(Value):
    """What the tables do not say."""

    illustrative: bool
    guideline: GuidelineText
    sets: list[SetChoice]
    seats: dict[str, int]
    """How many labels each case takes, by its id and in the order of the sets' files."""
    reopened: set[str]
    rounds: list[tuple[str, list[Any], list[Any]]]
    """A closed round has its patterns and marks, which stand whatever became of its labels."""


def _zipped(files: Iterable[File]) -> bytes:
    packed, hashes = BytesIO(), list[bytes]()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, chunks in [*files, (HASHES, hashes)]:
            digest = sha256()
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    digest.update(chunk)
                    member.write(chunk)
            hashes.append(f"{digest.hexdigest()}  {name}\n".encode())
    # Both databases hold at most a gigabyte in one cell.
    if packed.tell() > 900 * limits.MB:
        raise Refused("The archive is larger than 900 MB. Leave the traces out.")
    return packed.getvalue()


def _files(release: Release, cards: CardWriter, *, traces: bool) -> Iterator[File]:
    study = release.study
    names, unnamed = pseudonyms(study), _name_remover(study)

    def table(kind: Any, rows: Iterable[Any], text: str) -> Iterator[bytes]:
        rows = (replace(row.renamed(names), **{text: unnamed(getattr(row, text))}) for row in rows)
        rows = (replace(row, tags=unnamed(row.tags)) for row in rows)
        return csv_chunks(table_of("", kind, rows, probes=study.has_probes))

    gold = b"".join(table(ExportedGold, gold_rows(study), "rationale"))
    card = cards.card(sha256(gold).hexdigest(), pseudonymised=True, unnamed=unnamed)
    manifest = _manifest(study, unnamed(study.guidelines.latest().content))
    context = {"study": study, "release": release, "manifest": manifest, "traces": traces}
    for name in ("README.md", "guideline.md"):
        yield name, [render_to_string(f"gold/archive/{name}", context).encode()]
    yield "data-card.md", [card.markdown().encode()]
    yield MANIFEST, [manifest.model_dump_json().encode()]
    yield GOLD, [gold]
    for name, which in LABEL_FILES.items():
        if study.cases.filter(which, labels__is_check=False).exists():
            yield name, table(ExportedLabel, label_rows(study, None, which), "note")
    for number, each in enumerate(study.trace_sets.all(), 1):
        lines = native_lines(each.cases.all(), [each], load_records if traces else _without_traces)
        yield f"cases/{number}.jsonl", line_chunks(lines)


def _name_remover(study: Study) -> Callable[[Any], Any]:
    """It finds each name in any letter case, and the parts of one where they have a capital."""
    actors = HistoryEntry.objects.filter(case__study=study).values("actor")
    people = Q(memberships__study=study) | Q(pk__in=actors) | Q(is_superuser=True)
    names = set(User.objects.filter(people).values_list("username", flat=True))
    words = [f"(?i:{re.escape(name)})" for name in sorted(names, key=len, reverse=True)]
    words += re.findall(f"{LETTER}{{3,}}", " ".join(each.split("@")[0].title() for each in names))
    found = re.compile(f"(?<!{LETTER})(?:{'|'.join(words) or '(?!)'})(?!{LETTER})")
    ours = set(default_guideline().parts().values())

    def unnamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: unnamed(each) for key, each in value.items()}
        return value if value in ours else found.sub("[name]", value)

    return unnamed


def _without_traces(cases: Sequence[Case]) -> Iterator[CaseRecord]:
    bare: dict[str, Any] = {"trace": Trace(), "whole_store": None, "metadata": {}, "dialogue": ()}
    return (
        r.model_copy(update=bare | {"dialogue_id": r.dialogue_name}) for r in stored_records(cases)
    )


def _manifest(study: Study, guideline: Any) -> Manifest:
    seats = Greatest("required_labels", LABEL_COUNT, output_field=IntegerField())
    decisions = Decision.objects.filter(case__study=study).order_by("pk")
    rulings = dict(decisions.values_list("case__public_id", "ruling"))
    sets, person = dict(study.trace_sets.values_list("pk", "name")), partial(pseudonym, study)
    closed = study.closed_rounds.values_list("name", "patterns", "marks")
    return Manifest(
        illustrative=study.illustrative,
        guideline=guideline,
        sets=[SetChoice(s.name, "", s.condition, s.group) for s in study.trace_sets.all()],
        seats=dict(study.cases.order_by("trace_set_id", "pk").values_list("public_id", seats)),
        reopened={key for key, ruling in rulings.items() if ruling == Ruling.REOPENED},
        rounds=[*(_rekeyed(each, sets, person) for each in closed), (study.round_name, [], [])],
    )


def _rekeyed(closed: Any, sets: Mapping[Any, object], person: Callable[[Any], object]) -> Any:
    """A database knows a round's sets and people by number, and an archive by name."""
    name, patterns, marks = closed
    patterns = [
        (sets.get(key), ([(person(who), said) for who, said in labels], gold, by_model), cases)
        for key, (labels, gold, by_model, *_), cases in patterns
    ]
    return name, patterns, [(sets.get(key), views) for key, views in marks]


@transaction.atomic
def import_archive(*, slug: str, path: Path) -> Study:
    """Only decisions are imported as gold. The rest of it follows from the labels again."""
    with TemporaryDirectory() as temporary:
        manifest = _unpack(path, folder := Path(temporary))
        study = create_study(slug=slug, illustrative=manifest.illustrative)
        study.guidelines.update(content=manifest.guideline.model_dump(mode="json"))
        for number, into in enumerate(manifest.sets, 1):
            inputs = open_trace_files([folder / f"cases/{number}.jsonl"])
            import_traces(study=slug, inputs=inputs, into=into)
        cases = dict(zip(manifest.seats, study.cases.order_by("pk"), strict=True))
        for batch in batches(manifest.seats, 500):
            resize_cases({cases[key].pk: manifest.seats[key] for key in batch})
        with (folder / GOLD).open(encoding="utf-8", newline="") as lines:
            gold = {row.case_id: row for row in read_gold_csv(lines)}
        decided = {key: cases[key] for key, row in gold.items() if row.resolution in list(Ruling)}
        _import_rows(study, folder / GOLD, decided)
        for key, case in decided.items():
            person = account_named(name) if (name := gold[key].adjudicator) else None
            case.decisions.update(ruling=gold[key].resolution, adjudicator=person)
        # A reopened case is gold only if its labels come after the reopening.
        for key in manifest.reopened & gold.keys():
            record_reopening(cases[key], None, "")
        _import_rounds(study, folder / LABELS, cases, manifest)
    for key in manifest.reopened - gold.keys():
        record_reopening(cases[key], None, "")
    for ruled in batches(study.cases.exclude(decisions=None), 500):
        settle_cases(ruled)
    return study


def _unpack(path: Path, folder: Path) -> Manifest:
    try:
        with ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > limits.UNPACKED_BYTES:
                raise BadZipFile(f"it unpacks to more than {limits.size(limits.UNPACKED_BYTES)}")
            for line in archive.read(HASHES).decode().splitlines():
                digest, name = line.split("  ")
                with Path(archive.extract(name, folder)).open("rb") as file:
                    if file_digest(file, "sha256").hexdigest() != digest:
                        raise BadFile(str(path), name, "it has changed since the release was made")
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise BadFile(str(path), "", f"this is not a whole release archive: {error}") from None


def _import_rounds(study: Study, path: Path, cases: dict[str, Case], manifest: Manifest) -> None:
    sets = dict(study.trace_sets.values_list("name", "pk"))
    person = cache(lambda name: account_named(name).pk)
    for number, counts in enumerate(manifest.rounds, 1):
        name, patterns, marks = _rekeyed(counts, sets, person)
        Study.objects.filter(pk=study.pk).update(round=number, round_name=name)
        if path.exists():
            _import_rows(study, path, cases, name)
        if number < len(manifest.rounds):
            study.closed_rounds.create(number=number, name=name, patterns=patterns, marks=marks)


def _import_rows(study: Study, path: Path, cases: dict[str, Case], of_round: str = "") -> None:
    """The table's rows on these cases: as the labels of a round, or else as gold."""
    [table] = open_label_files([path])
    rows = []
    for row in table.entries:
        if not isinstance(row, LabelRow):
            raise Refused(str(row))
        if row.case_id in cases and row.round == of_round:
            rows.append(replace(row, case_id=cases[row.case_id].public_id, response=None))
    inputs = [replace(table, items=rows)]
    import_labels(study=study.slug, inputs=inputs, each_annotator=bool(of_round), any_tags=True)
