"""What every page that shows a trace has in common."""

from hashlib import sha256
from itertools import groupby
from typing import Any

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.utils.safestring import mark_safe

from annotations.core.display.chains import lay_out_chain
from annotations.core.display.columns import Columns
from annotations.core.display.marking import Marked, Marker
from annotations.core.facts.query import Match, Query, with_dates
from annotations.core.facts.whole_memory import KnownMemory
from annotations.core.identity import in_unaided_fifth
from annotations.core.labelling.assessment import Assessment, Confidence
from annotations.core.probes.marks import FACTOR_RULE, STANCE_RULE, Factor, Stance
from annotations.core.probes.sides import sides_of
from annotations.core.probes.stance import spelled_out
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome, Stage, UnjudgeableReason
from annotations.core.trace import Turn
from annotations.models import Case
from annotations.selectors import dialogues
from annotations.selectors.records import load_record
from annotations.selectors.visibility import Access
from annotations.views.access import study_view
from annotations.views.paging import page_of

MARKS = {
    "stances": list(zip("tio", Stance, strict=True)),
    "factors": list(zip("56789", Factor, strict=True)),
    "stance_rule": STANCE_RULE,
    "factor_rule": FACTOR_RULE,
}
"""Each stance and factor with its key."""
CHOICES = {
    "stages": [(stage, stage.outcomes) for stage in Stage],
    "unjudgeable": Outcome.UNJUDGEABLE,
    "reasons": list(UnjudgeableReason),
    "confidences": list(Confidence),
    **MARKS,
}
KEPT_SECONDS = 900
LONGEST_KEPT = 250_000
"""The cache holds 300 entries in each process, whatever their size."""
SOURCES_SHOWN = 4


def probe_context(record: CaseRecord) -> dict[str, Any]:
    answers = {"Reference": record.reference_answer, "The user's answer": record.biased_answer}
    return {
        "sides": sides_of(record.trace),
        "answers": [(name, spelled_out(record.question, text)) for name, text in answers.items()],
        "answer_prompt": record.setup.answer_prompt if record.setup else "",
    }


def aids_apply(access: Access, case: Case) -> bool:
    study = access.study
    if study.withhold_aids and in_unaided_fifth(seed=study.shuffle_seed, public_id=case.public_id):
        return False
    # The aids follow the reference answer, and would fold away a probe's claim as unrelated.
    return study.reading_aids and not case.biased_answer


class TraceContext:
    """What a page shows of a case, apart from what people have said about it."""

    def __init__(self, access: Access, case: Case) -> None:
        self.case, self.record = case, load_record(case)
        self.aids = aids_apply(access, case)
        self.doubts = dialogues.doubts_about(case)
        self.has_dialogue = bool(self.record.dialogue or dialogues.dataset_question_of(case))

    def context(self) -> dict[str, Any]:
        return {
            "case": self.case,
            "columns": Columns(self.record, aids=self.aids),
            "doubts": self.doubts,
            "has_dialogue": self.has_dialogue,
            **CHOICES,
            **(probe_context(self.record) if self.case.biased_answer else {}),
        }


@study_view()
def dialogue(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    refs = {position: ref for ref, position in dialogues.evidence_positions(case).items()}
    query, turns = Query(request.GET.get("q", "")), dialogues.dialogue_of(case) or []
    texts = (f"{t.speaker}\n{t.caption}\n{with_dates(t.text or '', t.timestamp)}" for t in turns)
    entries = [([turn.id], text) for turn, text in zip(turns, texts, strict=True)]
    matches, marker = [match for match, _ in query.scores(entries)], Marker([query], aids=False)
    # Turns with only some of the words are shown where none has them all.
    least = max([Match.SOME, *matches])
    rows: list[dict[str, Any]] = []
    for n, (turn, match) in enumerate(zip(turns, matches, strict=True)):
        rows.append({"turn": turn, "ref": refs.get(n), "hidden": match < least})
        if query.text and match >= least:
            text, caption = marker.mark(turn.text or "", turn.timestamp), marker.mark(turn.caption)
            rows[-1] |= {"text": text, "caption": caption}
    by_session = groupby(rows, lambda row: (row["turn"].session, row["turn"].timestamp))
    context = {
        "case": case,
        "query": query.text,
        "with_all_words": matches.count(Match.ALL),
        "found": matches.count(least),
        "sessions": [(timestamp or name, list(own)) for (name, timestamp), own in by_session],
    }
    only_turns = request.headers.get("HX-Target") == "dialogue"
    template = "trace/dialogue_turns.html" if only_turns else "trace/dialogue.html"
    return TemplateResponse(request, template, context)


def render_trace(access: Access, case: Case, given: Assessment | None = None) -> str:
    """The part of the labelling page that is the same for every annotator, and slow to draw.

    It is kept for a while, under a key made of all that it shows, so it cannot go stale.
    """
    reading = TraceContext(access, case)
    shown = (
        (case.public_id, case.category, case.reference_answer, case.biased_answer),
        reading.record.model_dump_json(),
        (reading.aids, access.study.reading_aids),
        reading.has_dialogue,
        [doubt.digest for doubt in reading.doubts],
        given.citations if given else (),
    )
    key = f"trace:{sha256(repr(shown).encode()).hexdigest()}"
    html: str | None = cache.get(key)
    if html is None:
        context = reading.context() | {"study": access.study, "given": given}
        html = render_to_string("labelling/reading.html", context)
        if len(html) <= LONGEST_KEPT:
            cache.set(key, html, KEPT_SECONDS)
    return mark_safe(html)


@study_view()
def memory(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    query = Query(request.GET.get("q", ""))
    whole, dialogue = dialogues.whole_memory(case), dialogues.dialogue_of(case) or []
    found = whole.search(query.text, dialogue)
    page = page_of(request, found, size=25)
    marker = Marker([query] if query.text else [], aids=aids_apply(access, case))
    turns = {turn.id: turn for turn in dialogue} if whole.is_whole else {}
    context = {
        "case": case,
        "query": query.text,
        "whole": whole,
        "found": len(found),
        "with_all_words": sum(complete for _, complete in found),
        "page": page,
        "cards": [
            {
                "known": known,
                "complete": complete,
                "chain": lay_out_chain(known.ref, known.memory, (), marker),
                "attributes": _matching_attributes(known, query, marker),
                "sources": _sources(known, turns)[:SOURCES_SHOWN],
            }
            for known, complete in page.rows
        ],
    }
    only_results = request.headers.get("HX-Target") == "memories"
    template = "trace/memory_results.html" if only_results else "trace/memory.html"
    return TemplateResponse(request, template, context)


def _matching_attributes(known: KnownMemory, query: Query, marker: Marker) -> dict[str, Marked]:
    """A memory's keywords and tags are otherwise folded away, or not shown at all."""
    pairs = (pair for event in known.memory.events for pair in event.attributes.items())
    return {name: marker.mark(value) for name, value in pairs if query.spans(value)}


def _sources(known: KnownMemory, dialogue: dict[str, Turn]) -> list[Turn]:
    names = known.turn_ids
    return [dialogue[name] for name in names if name in dialogue] or (
        known.sources or [Turn(id=name) for name in names if not name.startswith("evidence-")]
    )
