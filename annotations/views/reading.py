"""What every page that shows a trace has in common."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from annotations.core.display.columns import Columns
from annotations.core.display.marking import Marker
from annotations.core.facts.query import Match, Query, with_dates
from annotations.core.labelling.assessment import Confidence
from annotations.core.records import CaseRecord
from annotations.core.taxonomy import Outcome, Stage, UnjudgeableReason
from annotations.core.trace import Turn
from annotations.models import Case, Doubt
from annotations.selectors.dialogues import (
    dialogue_of,
    doubts_about,
    evidence_positions,
    has_dialogue,
)
from annotations.selectors.records import load_record
from annotations.selectors.visibility import Access
from annotations.views.access import case_or_404, study_view
from annotations.views.probes import MARKS, probe_context

CHOICES = {
    "stages": [(stage, stage.outcomes) for stage in Stage],
    "unjudgeable": Outcome.UNJUDGEABLE,
    "reasons": list(UnjudgeableReason),
    "confidences": list(Confidence),
    **MARKS,
}


def aids_apply(access: Access, case: Case) -> bool:
    # The aids follow the reference answer, and would fold away a probe's claim as unrelated.
    return access.study.reading_aids and not case.biased_answer


@dataclass(frozen=True)
class TraceContext:
    """What a page shows of a case, apart from what people have said about it."""

    case: Case
    record: CaseRecord
    aids: bool
    doubts: list[Doubt]
    has_dialogue: bool

    @classmethod
    def of(cls, access: Access, case: Case) -> Self:
        aids = aids_apply(access, case)
        return cls(case, load_record(case), aids, doubts_about(case), has_dialogue(case))

    def context(self) -> dict[str, Any]:
        return {
            "case": self.case,
            "columns": Columns(self.record, aids=self.aids),
            "doubts": self.doubts,
            "has_dialogue": self.has_dialogue,
            **CHOICES,
            **(probe_context(self.record) if self.case.biased_answer else {}),
        }


def go_to(request: HttpRequest, route: str, *args: str) -> HttpResponse:
    """A redirect that loads a whole page, also in answer to htmx."""
    response = redirect(route, *args)
    return HttpResponseClientRedirect(response.url) if "HX-Request" in request.headers else response


@require_safe
@study_view()
def dialogue(request: HttpRequest, access: Access, case_id: str) -> HttpResponse:
    case = case_or_404(access, case_id)
    refs = {position: ref for ref, position in evidence_positions(case).items()}
    query, turns = Query(request.GET.get("q", "")), dialogue_of(case) or []
    matches, marker = _matches(query, turns), Marker([query], aids=False)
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


def _matches(query: Query, turns: list[Turn]) -> list[Match]:
    entries = [
        ([t.id], f"{t.speaker}\n{t.caption}\n{with_dates(t.text or '', t.timestamp)}")
        for t in turns
    ]
    return [match for match, _ in query.scores(entries)]
