"""Where one set of traces loses its facts."""

import re
import shlex
from dataclasses import replace
from functools import cached_property
from heapq import nlargest
from itertools import islice, product
from typing import Any

from annotations.core.errors import printable
from annotations.core.facts.search import Search
from annotations.core.records import ADVERSARIAL
from diagnostics.analysis.cases import Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.model_check import with_model
from diagnostics.analysis.results import Entry, Groups, Result, findings_in, is_behind, path_of
from diagnostics.core.report.render.text import section_text, with_first_patterns
from diagnostics.core.report.sections.files import diagnosis_section
from diagnostics.core.report.sections.layout import Section, name_of
from diagnostics.core.report.statistics.profiles import STEPS
from diagnostics.core.report.statistics.rows import (
    LABELS,
    STAGE_OF,
    UNDETERMINED,
    UNSCORED,
    Selection,
    is_right,
)
from diagnostics.core.report.statistics.set_findings import EXAMPLES

WRONG_OUTCOMES = (*LABELS[1:], UNDETERMINED)
ONE_SCREEN = 41
COMPLAINTS = 5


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
        self._entries = [Entry(case, id=pk) for pk, case in enumerate(traced.cases)]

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
        """The tables never fit on one screen, and some patterns and examples may not."""
        section = replace(self.section(), tables=())
        for examples, patterns in product((3, 2, 1), (3, 2)):
            fewer = replace(section, excerpts=dict(list(section.excerpts.items())[:examples]))
            screen = section_text(with_first_patterns(fewer, patterns))
            if screen.count("\n") < ONE_SCREEN:
                break
        return screen

    def section(self) -> Section:
        reasons = (each.diagnosis.reasoning for each in self._rated if each.outcome == UNSCORED)
        section = diagnosis_section(self._findings, next(reasons, ""))
        lead = next(iter(section.patterns), section.more_examples)
        excerpts = {
            Entry(case).title: path_of(case.record, STAGE_OF.get(case.outcome))
            for case in self._examples(lead)
        }
        # Each complaint is somebody's own question, which no rate answers.
        wrong = (each for each in self._rated if each.is_complaint and not is_right(each.outcome))
        told = [f"{c.key}: {c.verdict}. {c.diagnosis.reasoning}" for c in islice(wrong, COMPLAINTS)]
        summary = "\n".join([*told, section.summary])
        return replace(section, summary=summary, excerpts=excerpts, command=self._command())

    def groups(self) -> Groups:
        rated = [each for each in self._entries if each.cases[0].category != ADVERSARIAL]
        groups = {
            name_of(outcome): [each for each in rated if each.cases[0].outcome == outcome]
            for outcome in (*WRONG_OUTCOMES, UNSCORED)
        }
        groups["Adversarial and not right, outside the rates"] = [
            Entry(case)
            for case in self._traced.cases
            if case.category == ADVERSARIAL and not is_right(case.outcome)
        ]
        return groups

    def _examples(self, lost: Selection | None) -> list[TracedCase]:
        own = (each.cases[0] for each in self._entries if lost and is_behind(lost, each))
        surest = nlargest(10 * EXAMPLES, own, key=lambda each: each.diagnosis.confidence or 0)
        # A case whose evidence is missing cannot show what was said.
        return sorted(surest, key=lambda each: not Search(each.record).said)[:EXAMPLES]

    def _command(self) -> str:
        traced = self._traced
        if not (traced.paths and any(case.answered for case in traced.cases)):
            return ""
        study = re.sub(r"[^a-z0-9]+", "-", traced.name.lower()).strip("-")[:50] or "study"
        files = shlex.join([*map(str, traced.paths), *self._reader.import_options()])
        steps = f"memeval import_traces {study} {files}"
        if dialogues := self._reader.dialogues:
            steps = f"memeval import_dialogues {study} {shlex.quote(str(dialogues))} && {steps}"
        return printable(f"Next, for experts or replay: {steps}")
