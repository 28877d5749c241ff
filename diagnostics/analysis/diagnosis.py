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
from diagnostics.analysis.model_check import check_with_model
from diagnostics.analysis.results import Entry, Groups, Result, findings_in, is_behind, path_of
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.report.layout import (
    Section,
    accounting,
    cases_of,
    counted,
    name_of,
    sentences,
)
from diagnostics.core.report.render.text import section_text, with_first_patterns
from diagnostics.core.report.rows import (
    LABELS,
    STAGE_OF,
    UNDETERMINED,
    UNSCORED,
    Selection,
    is_right,
)
from diagnostics.core.report.sections.profiles import (
    accuracy_notes,
    bottleneck_sentence,
    profile_section,
)
from diagnostics.core.report.sections.summary import TRACER_TRUST
from diagnostics.core.report.sections.survival import reach, sessions_note, top_k_notes
from diagnostics.core.report.statistics.intervals import Share
from diagnostics.core.report.statistics.profiles import Profile
from diagnostics.core.report.statistics.set_findings import EXAMPLES
from diagnostics.core.report.statistics.survival import STEPS

ONE_SCREEN = 40
SCREENS = ((3, 3), (3, 2), (3, 1), (2, 1), (1, 1), (1, 0))
"""How many patterns and examples to show. The first pair that fits is used."""
COMPLAINTS = 5
WORDS_ONLY = f"{TRACER_TRUST}. It matches words, so a paraphrase can look like a loss."


def diagnose(traces: Traces, **options: Any) -> "Diagnosed":
    """`traces` is a path, several, or `CaseRecord`s. The options are the fields of `Reader`."""
    reader = Reader(**options)
    return Diagnosed(reader, reader.read(traces))


class Diagnosed(Result):
    title = "Diagnosis"

    def __init__(self, reader: Reader, traced: TracedSet) -> None:
        check_with_model(reader, traced)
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
        for patterns, examples in SCREENS:
            fewer = replace(section, excerpts=dict(list(section.excerpts.items())[:examples]))
            screen = section_text(with_first_patterns(fewer, patterns))
            if screen.count("\n") < ONE_SCREEN:
                break
        return screen

    def section(self) -> Section:
        findings, name = self._findings, self._traced.name
        caveats = [*findings.caveats, *findings.run_caveats]
        if any(case.recorded for case in self._traced.cases):
            caveats.append(WORDS_ONLY)
        if findings.profiles:
            section = _profile_section(findings.full_profile(findings.profiles[0]), caveats)
        else:
            left_out = accounting(findings.every_set[name].account(TRACER).left_out)
            why = (each.diagnosis.reasoning for each in self._rated if each.outcome == UNSCORED)
            summary = sentences("No case counts towards a rate.", left_out, next(why, ""))
            section = Section("diagnosis", name, "no case", summary, caveats)
        lead = next(iter(section.patterns), section.more_examples)
        excerpts = {
            Entry(case).title: path_of(case.record, STAGE_OF.get(case.outcome))
            for case in self._examples(lead)
        }
        # Each complaint is somebody's own question, which no rate answers.
        wrong = (each for each in self._rated if each.is_complaint and not is_right(each.outcome))
        told = [f"{c.key}: {c.verdict}. {c.diagnosis.reasoning}" for c in islice(wrong, COMPLAINTS)]
        summary = "\n".join([*told, section.summary])
        return replace(
            section, title=name, summary=summary, excerpts=excerpts, command=self._command()
        )

    def groups(self) -> Groups:
        rated = [each for each in self._entries if each.cases[0].category != ADVERSARIAL]
        groups = {
            name_of(outcome): [each for each in rated if each.cases[0].outcome == outcome]
            for outcome in (*LABELS[1:], UNDETERMINED, UNSCORED)
        }
        traps = (case for case in self._traced.cases if case.category == ADVERSARIAL)
        fallen = [Entry(case) for case in traps if not is_right(case.outcome)]
        return groups | {"Adversarial and not right, outside the rates": fallen}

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


def _profile_section(profile: Profile, caveats: list[str]) -> Section:
    # Files have no gold to check the tracer with, and a caveat says what is known instead.
    section = profile_section(profile.model_copy(update={"stage_match": None}), "", caveats)
    lines = [sentences(*accuracy_notes(profile))]
    if (survival := profile.survival) and survival.followed:
        steps = ", ".join(_reached(n, getattr(survival, n), survival.followed) for n in STEPS)
        asked = counted(survival.followed, "question")
        lines.append(f"Fact survival, by words, on {asked}: {steps}.")
    lines += [bottleneck_sentence(profile), *top_k_notes(survival)]
    lead, cases = [sessions_note(survival), section.about_patterns], section.more_examples
    if profile.named_bottleneck and not section.patterns:
        said, cases = _largest_cell(profile)
        lead.append(said)
    return replace(
        section,
        summary="\n".join(filter(None, lines)),
        about_patterns=sentences(*lead),
        patterns_first=True,
        examples=(),
        more_examples=cases,
    )


def _reached(step: str, share: Share, followed: int) -> str:
    part = f" (of {share.total:,})" if 0 < share.total < followed else ""
    return f"{step} {reach(share).text}{part}"


def _largest_cell(profile: Profile) -> tuple[str, Selection]:
    """The commonest class of failure within one category."""
    cells = product(profile.by_category, LABELS[1:])
    category, label = max(cells, key=lambda cell: profile.by_category[cell[0]][cell[1]].count)
    share = profile.by_category[category][label]
    said = (
        f"The largest loss is {name_of(label)}: {share.count:,} of {share.total:,} "
        f"{category + ' ' if category else ''}questions, or "
        f"{100 * share.count / profile.placed:.1f} points of accuracy."
    )
    return said, cases_of(profile, label, category)
