"""Where one set of traces loses its facts."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from typing import Any

from annotations.core.facts.search import Search
from annotations.core.records import ADVERSARIAL
from annotations.core.terminal import printable
from annotations.core.trace import Recorded
from diagnostics.analysis.cases import File, Reader, TracedCase, TracedSet, Traces
from diagnostics.analysis.excerpts import path_of
from diagnostics.analysis.findings import findings_in
from diagnostics.analysis.results import Groups, Result, clipped, paragraph
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.report.sections.cells import Measure, accounting, name_of
from diagnostics.core.report.sections.layout import Provenance, Section
from diagnostics.core.report.sections.profiles import (
    accuracy_notes,
    accuracy_text,
    advice_for,
    bottleneck_sentence,
    profile_accounting,
    profile_section,
)
from diagnostics.core.report.sections.summary import TRACER_TRUST
from diagnostics.core.report.sections.survival import reach
from diagnostics.core.report.sections.topics import provenance_of
from diagnostics.core.report.statistics.cases import (
    CORRECT,
    LABELS,
    STAGE_OF,
    UNDETERMINED,
    UNSCORED,
    is_right,
)
from diagnostics.core.report.statistics.findings import EXAMPLES, Report
from diagnostics.core.report.statistics.profiles import STEPS, Profile

BAR = 40
WRONG_OUTCOMES = (*LABELS[1:], UNDETERMINED)
TRUST = f"{TRACER_TRUST}. It matches words, so a paraphrase can look like a loss."


def diagnose(
    traces: Traces,
    *,
    dialogues: File | None = None,
    records: str = "",
    fields: Mapping[str, str] | None = None,
    right: Sequence[str] = (),
    skip_invalid: bool = False,
) -> "Diagnosed":
    """`traces` is a path, several, or `CaseRecord`s. The rest are the command's options."""
    reader = Reader(dialogues, records, fields, right, skip_invalid=skip_invalid)
    return Diagnosed(reader.read(traces))


class Diagnosed(Result):
    def __init__(
        self, traced: TracedSet, reading_options: Sequence[str] = (), dialogues: str | None = None
    ) -> None:
        self._dialogues = dialogues
        self._traced = traced
        self._reading_options = reading_options
        self._findings = findings_in({traced.name: traced})

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._report.as_json()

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

    @cached_property
    def _report(self) -> Report:
        return self._findings.report()

    def _lines(self) -> Iterator[str]:
        for profile in self._report.profiles:
            yield paragraph(
                f"{self._traced.name}, {profile_accounting(profile)} Ranges are 95% intervals."
            )
            accuracy = accuracy_text(profile) if profile.accuracy.total else "none"
            yield f"\nAccuracy       {accuracy}"
            yield from _survival(profile)
            blocks = [
                paragraph(*accuracy_notes(profile)),
                "\n".join(_bars(profile)),
                paragraph(bottleneck_sentence(profile), advice_for(profile)),
            ]
            yield from (f"\n{block}" for block in blocks if block)
            yield from self._examples(profile)
        if not self._report.profiles:
            yield paragraph(self._why_no_rate)
        if caveats := paragraph(*self._report.caveats, *self._trust):
            yield f"\n{caveats}"
        if self._traced.paths and any(case.answered for case in self._traced.cases):
            replay = ", or prove the cause by replay" if self._replayable else ""
            yield f"\nNext, put these cases before experts{replay}:"
            yield from (f"  {printable(command)}" for command in self._commands())

    @property
    def _why_no_rate(self) -> str:
        account = self._findings.account(self._traced.name, TRACER)
        reasons = (each.diagnosis.reasoning for each in self._rated if each.outcome == UNSCORED)
        reason = next(reasons, "")
        return f"No case counts towards a rate. {accounting(account.left_out)} {reason}".strip()

    @property
    def _trust(self) -> list[str]:
        return [TRUST] if any(case.recorded for case in self._traced.cases) else []

    @cached_property
    def _rated(self) -> list[TracedCase]:
        return [case for case in self._traced.cases if case.category != ADVERSARIAL]

    @cached_property
    def _replayable(self) -> bool:
        """Replay asks a wrong answer's question again, with the memories that were retrieved."""
        return any(
            case.answered and case.recorded & Recorded.RETRIEVAL and case.outcome in WRONG_OUTCOMES
            for case in self._rated
        )

    def _examples(self, profile: Profile) -> Iterator[str]:
        worst = profile.bottleneck
        if not worst or worst.rival == UNDETERMINED:
            return
        own = (each for each in self._rated if STAGE_OF.get(each.outcome) == worst.stage)
        surest = nlargest(10 * EXAMPLES, own, key=lambda each: each.diagnosis.confidence or 0)
        # A case whose evidence is missing cannot show what was said.
        for case in sorted(surest, key=lambda each: not Search(each.record).said)[:EXAMPLES]:
            yield ""
            yield clipped(f"{case.key}  {case.question} ({case.reference_answer})")
            for step, text in path_of(case.record).items():
                yield clipped(f"  {step:<11}{text}")

    def _commands(self) -> list[str]:
        study = re.sub(r"[^a-z0-9]+", "-", self._traced.name.lower()).strip("-")[:50] or "study"
        files = [*map(str, self._traced.paths), *self._reading_options]
        answers = " --answers-from default-harness" * bool(self._traced.judged)
        dataset = (
            [["memeval", "import_dialogues", study, self._dialogues]] if self._dialogues else []
        )
        replay = [
            "memeval add_judge reader --model "
            f"{shlex.quote(self._traced.setup.base_model or 'MODEL')}",
            f"memeval evaluate {study} --strategy replay --judge reader{answers}",
        ]
        return [
            *map(shlex.join, dataset),
            shlex.join(["memeval", "import_traces", study, *files]),
            f"memeval add_user NAME --study {study} --role researcher && memeval serve",
            *(replay if self._replayable else []),
        ]

    def _contents(self) -> tuple[str, Provenance, Sequence[Section], Groups]:
        caveats = [*self._findings.run_caveats, *self._trust]
        sections = [profile_section(each, "", caveats) for each in self._report.profiles]
        if not sections:
            sections = [Section("none", self._traced.name, "no case", self._why_no_rate)]
        groups = {
            name_of(outcome): [[case] for case in self._rated if case.outcome == outcome]
            for outcome in (*WRONG_OUTCOMES, UNSCORED)
        }
        groups["Adversarial and not right, outside the rates"] = [
            [case]
            for case in self._traced.cases
            if case.category == ADVERSARIAL and not is_right(case.outcome)
        ]
        return f"Diagnosis: {self._traced.name}", provenance_of(self._findings), sections, groups


def _survival(profile: Profile) -> Iterator[str]:
    if (survival := profile.survival) and survival.followed:
        steps = ", ".join(f"{step} {reach(getattr(survival, step)).text}" for step in STEPS)
        yield f"Fact survival  {steps} (by words, on {survival.followed:,} questions)"


def _bars(profile: Profile) -> Iterator[str]:
    for stage, share in profile.by_stage.items():
        if stage != CORRECT and share.total:
            bar = "█" * round(BAR * (share.rate or 0))
            if share.only_range and share.high:
                bar = ("█" * round(BAR * (share.low or 0))).ljust(round(BAR * share.high), "░")
            yield f"{name_of(stage):<15}{bar:·<{BAR}}  {Measure.of(share)}"
