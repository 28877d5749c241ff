"""Where one set of traces loses its facts."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from heapq import nlargest
from typing import Any

from annotations.core.errors import printable
from annotations.core.facts.search import Search
from annotations.core.records import ADVERSARIAL
from annotations.core.trace import Recorded
from diagnostics.analysis.cases import Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.model_check import with_model
from diagnostics.analysis.results import Entry, Groups, Result, findings_in, path_of
from diagnostics.core.report.render.text import section_text
from diagnostics.core.report.sections.files import diagnosis_section
from diagnostics.core.report.sections.layout import Section, name_of
from diagnostics.core.report.statistics.findings import EXAMPLES
from diagnostics.core.report.statistics.profiles import STEPS
from diagnostics.core.report.statistics.rows import (
    LABELS,
    STAGE_OF,
    UNDETERMINED,
    UNSCORED,
    Selection,
    is_right,
)

WRONG_OUTCOMES = (*LABELS[1:], UNDETERMINED)


def diagnose(traces: Traces, **options: Any) -> "Diagnosed":
    """`traces` is a path, several, or `CaseRecord`s. The options are the fields of `Reader`."""
    reader = Reader(**options)
    return Diagnosed(with_model(reader, reader.read(traces))[0], reader)


class Diagnosed(Result):
    title = "Diagnosis"

    def __init__(self, traced: TracedSet, reader: Reader) -> None:
        self._traced, self._reader = traced, reader
        self._findings = findings_in({traced.name: traced})
        self._rated = [case for case in traced.cases if case.category != ADVERSARIAL]

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._findings.report().as_json()

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One for each case. What was not recorded, or cannot be followed, is None."""
        return [
            {
                "source_key": case.key,
                "question": case.question,
                "reference_answer": case.reference_answer,
                "response": case.response,
                "category": case.category,
                "label": case.outcome,
                "stage": int(STAGE_OF[case.outcome]) if case.diagnosis.outcome else None,
                "confidence": case.diagnosis.confidence,
                "reasoning": case.diagnosis.reasoning,
                **{
                    step: getattr(case.fate, step) if case.fate.followed else None for step in STEPS
                },
            }
            for case in self._traced.cases
        ]

    def __str__(self) -> str:
        """The tables would not fit on one screen."""
        return section_text(replace(self.section(), tables=()))

    def section(self) -> Section:
        reasons = (each.diagnosis.reasoning for each in self._rated if each.outcome == UNSCORED)
        section = diagnosis_section(self._findings, next(reasons, ""))
        examples = self._examples(section.more_examples)
        excerpts = {Entry(case).title: path_of(case.record) for case in examples}
        return replace(section, excerpts=excerpts, command="\n".join(self._commands()))

    def groups(self) -> Groups:
        groups = {
            name_of(outcome): [Entry(case) for case in self._rated if case.outcome == outcome]
            for outcome in (*WRONG_OUTCOMES, UNSCORED)
        }
        groups["Adversarial and not right, outside the rates"] = [
            Entry(case)
            for case in self._traced.cases
            if case.category == ADVERSARIAL and not is_right(case.outcome)
        ]
        return groups

    def _examples(self, lost: Selection | None) -> list[TracedCase]:
        own = (each for each in self._rated if lost and STAGE_OF.get(each.outcome) == lost.verdict)
        surest = nlargest(10 * EXAMPLES, own, key=lambda each: each.diagnosis.confidence or 0)
        # A case whose evidence is missing cannot show what was said.
        return sorted(surest, key=lambda each: not Search(each.record).said)[:EXAMPLES]

    def _commands(self) -> Iterator[str]:
        traced = self._traced
        if not (traced.paths and any(case.answered for case in traced.cases)):
            return
        # Replay asks a wrong answer's question again, with the memories that were retrieved.
        replayable = any(
            case.answered and case.recorded & Recorded.RETRIEVAL and case.outcome in WRONG_OUTCOMES
            for case in self._rated
        )
        study = re.sub(r"[^a-z0-9]+", "-", traced.name.lower()).strip("-")[:50] or "study"
        files = shlex.join([*map(str, traced.paths), *self._reader.import_options()])
        replay = ", or prove the cause by replay" if replayable else ""
        yield f"# Next, put these cases before experts{replay}:"
        if dialogues := self._reader.dialogues:
            yield printable(f"memeval import_dialogues {study} {shlex.quote(str(dialogues))}")
        yield printable(f"memeval import_traces {study} {files}")
        yield f"memeval add_user NAME --study {study} --role researcher && memeval serve"
        if replayable:
            model = shlex.quote(traced.setup.base_model or "MODEL")
            answers = " --answers-from default-harness" if traced.judged else ""
            yield printable(f"memeval add_judge reader --model {model}")
            yield f"memeval evaluate {study} --strategy replay --judge reader{answers}"
