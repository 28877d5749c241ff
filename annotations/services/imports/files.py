"""Importing files whose kind nobody has stated."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from annotations.core.importing.files import Progress
from annotations.core.importing.inputs import ImportReport, InputFile
from annotations.core.importing.kinds import Holds, held_by, open_files
from annotations.core.importing.traces.results.options import ReadingOptions
from annotations.models import Source
from annotations.selectors.dataset_questions import known_questions
from annotations.services.imports.dialogues import import_dialogues
from annotations.services.imports.labels import import_labels
from annotations.services.imports.staging import DEFAULT_SET
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces

Kind = Source.Kind


@dataclass(frozen=True)
class Choices:
    """The options of all the kinds of import. Each kind reads its own."""

    trace_set: str = ""
    system: str = ""
    condition: str = ""
    group: str = ""
    base_model: str = ""
    records: str = ""
    paths: dict[str, str] = field(default_factory=dict)
    """With `records`, how to read a harness's results."""
    right: list[str] = field(default_factory=list)
    """The verdicts that mean right."""
    annotator: str = ""
    each_annotator: bool = False
    """Labels are gold unless one of these two says whose they are."""
    create_cases: bool = False
    skip_invalid: bool = False

    @classmethod
    def suggested_by(cls, report: ImportReport) -> "Choices":
        return cls(trace_set=report.proposed_set, each_annotator=bool(report.annotators))

    def same_as(self, other: "Choices", kind: str) -> bool:
        """Whether both would get the same preview."""
        unnamed = DEFAULT_SET if kind == Kind.TRACES else ""
        one, another = (
            replace(each, trace_set=each.trace_set or unnamed, skip_invalid=False)
            for each in (self, other)
        )
        return one == another


def open_upload(
    paths: Sequence[Path], *, names: Sequence[str], options: ReadingOptions, progress: Progress
) -> tuple[Kind, Sequence[InputFile[Any]]]:
    holds = held_by(paths, names)
    own = options if holds is Holds.TRACES else None
    return Kind(holds), open_files(holds, paths, names=names, progress=progress, options=own)


def import_inputs(
    *,
    study: str,
    kind: Kind,
    inputs: Sequence[InputFile[Any]],
    choices: Choices,
    user: User,
    dry_run: bool,
    preview: ImportReport | None,
) -> ImportReport:
    """A dry run counts the problems. An import that would depart from its `preview` is refused."""
    common: dict[str, Any] = {
        "study": study,
        "inputs": inputs,
        "user": user,
        "dry_run": dry_run,
        "skip_invalid": dry_run or choices.skip_invalid,
        "preview": preview,
    }
    if kind == Kind.TRACES:
        name = choices.trace_set or DEFAULT_SET
        described = (choices.system, choices.condition, choices.group, choices.base_model)
        into = SetChoice(name, *described, named=bool(choices.trace_set))
        return import_traces(into=into, **common)
    if kind == Kind.LABELS:
        return import_labels(
            annotator=choices.annotator or None,
            each_annotator=choices.each_annotator,
            trace_set=choices.trace_set or None,
            create_missing=choices.create_cases,
            **common,
        )
    return import_dialogues(**common)


def reading_options(
    study: str, records: str, paths: dict[str, str], right: Sequence[str]
) -> ReadingOptions:
    return ReadingOptions(records, paths, cache(partial(known_questions, study)), right)
