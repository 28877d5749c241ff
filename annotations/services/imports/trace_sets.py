"""Choosing the set that an import fills, and describing it.

A set's description follows from what its imports and its researchers said, in order. An entry has
`given` values, which replace the set's, and `stated` ones, which only fill its gaps.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import PurePath
from typing import Any

from django.utils.text import slugify

from annotations.core.errors import Refused
from annotations.core.importing.inputs import ImportReport
from annotations.core.probes.marks import Condition
from annotations.core.records import Setup
from annotations.models import Source, Study, TraceSet
from annotations.services.imports.staging import DEFAULT_SET, Staging, check_name, free_name

FIELDS = (*Setup.model_fields, "condition", "group")
UNSTATED = ("", None)


@dataclass(frozen=True)
class SetChoice:
    """Whatever is left blank stays as the set or the records have it."""

    name: str = DEFAULT_SET
    system: str = ""
    condition: str = ""
    group: str = ""
    base_model: str = ""
    named: bool = True
    """False where the set is the default only because nobody chose one."""

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise Refused("A trace set needs a name.")
        check_name("set's name", self.name, 100)
        check_name("system's name", self.system, 200)
        check_name("model's name", self.base_model, 200)
        check_name("group's name", self.group, 100)
        if self.condition not in ("", *Condition):
            raise Refused(f"A condition is one of {', '.join(Condition)}.")

    def given(self) -> dict[str, str]:
        stated = asdict(self).items()
        return {name: value for name, value in stated if value and name not in ("name", "named")}


def stage_set(stage: Staging, choice: SetChoice) -> TraceSet:
    """The set of that name. A new one is hidden, and for a dry run unsaved."""
    if existing := stage.study.trace_sets.filter(name=choice.name).first():
        return existing
    trace_set = TraceSet(study=stage.study, name=choice.name, published=False, **choice.given())
    if not stage.dry_run:
        trace_set.save()
    return trace_set


def refuse_mixing(trace_set: TraceSet, choice: SetChoice) -> None:
    """New cases under another description most likely belong in a set of their own."""
    for name, value in choice.given().items():
        if (held := getattr(trace_set, name)) and held != value:
            raise Refused(
                f"The set {trace_set.name!r} has the {name.replace('_', ' ')} {held!r}, not "
                f"{value!r}. A set is one configuration of one system: import these traces into "
                "a set of their own."
            )


def is_unlike(trace_set: TraceSet, file_format: str, setup: Setup | None) -> bool:
    """The set's own files had another format, or named another system or dataset."""
    sources = trace_set.study.sources.filter(kind=Source.Kind.TRACES, published=True)
    formats = {each.format for each in sources if each.format and trace_set.name in each.sets}
    pairs = [(setup.system, trace_set.system), (setup.dataset, trace_set.dataset)] if setup else []
    return bool(formats and file_format not in formats) or any(
        given and held and given.casefold() != held.casefold() for given, held in pairs
    )


def new_set_name(study: Study, file: str) -> str:
    stem = PurePath(file.removesuffix(".gz")).stem.replace(".", "-")
    return free_name(slugify(stem, allow_unicode=True)[:90] or "results", study.trace_sets.all())


def note_description(
    trace_set: TraceSet, choice: SetChoice, setups: list[Setup], report: ImportReport
) -> None:
    """Tell where the import departs from the set's description."""
    changes = choice.given()
    for name, value in changes.items():
        if trace_set.published and (held := getattr(trace_set, name)) != value:
            report.note(
                f"The {name.replace('_', ' ')} of the set {trace_set.name!r} changes from "
                f"{held or 'none'!r} to {value!r}."
            )
    for name in Setup.model_fields.keys() - changes.keys():
        held, *stated = (getattr(each, name) for each in (trace_set, *setups))
        known = [value for value in (held, *stated) if value not in UNSTATED]
        if len({str(value).casefold() for value in known}) > 1:
            report.note(
                f"The records and the set {trace_set.name!r} do not all name the same "
                f"{name.replace('_', ' ')}. A set should be one configuration of one system."
            )


def add_description(
    trace_set: TraceSet, source: int, given: Mapping[str, str], setups: Sequence[Setup]
) -> None:
    stated = [each.model_dump(exclude_defaults=True) for each in setups]
    with _descriptions(trace_set.pk) as entries:
        entries.append({"source": source, "given": given, "stated": stated})


def forget_descriptions(source: Source) -> None:
    for trace_set in source.study.trace_sets.all():
        with _descriptions(trace_set.pk) as entries:
            entries[:] = [entry for entry in entries if entry["source"] != source.pk]


def restate_dataset(trace_set: int, source: int, dataset: str) -> None:
    with _descriptions(trace_set) as entries:
        for entry in (each for each in entries if each["source"] == source):
            entry["stated"] = [setup | {"dataset": dataset} for setup in entry["stated"]]


@contextmanager
def _descriptions(trace_set: int) -> Iterator[list[dict[str, Any]]]:
    """Change the entries inside it."""
    row = TraceSet.with_hidden.filter(pk=trace_set)
    held = row.select_for_update().get()
    entries, expected = held.descriptions, _values(held.descriptions)
    # Whatever the entries do not explain is somebody's edit. A new set has had none.
    edits = {name: getattr(held, name) for name in FIELDS if getattr(held, name) != expected[name]}
    if edits and held.published:
        entries.append({"source": None, "given": edits, "stated": []})
    yield entries
    row.update(descriptions=entries, **_values(entries))


def _values(entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    values = {name: getattr(TraceSet(), name) for name in FIELDS}
    for entry in entries:
        for setup in entry["stated"]:
            values |= {name: value for name, value in setup.items() if values[name] in UNSTATED}
        values |= entry["given"]
    return values
