from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.http import require_safe

from annotations.core.display.chains import lay_out_chain
from annotations.core.display.marking import Marked, Marker
from annotations.core.facts.query import Query
from annotations.core.facts.whole_memory import KnownMemory
from annotations.core.trace import Turn
from annotations.selectors.dialogues import dialogue_of
from annotations.selectors.visibility import Access
from annotations.selectors.whole_memory import whole_memory
from annotations.views.access import case_or_404, study_view
from annotations.views.paging import page_of

SOURCES_SHOWN = 4


@require_safe
@study_view()
def memory(request: HttpRequest, access: Access, case_id: str) -> HttpResponse:
    case, query = case_or_404(access, case_id), Query(request.GET.get("q", ""))
    whole = whole_memory(case)
    found = whole.search(query.text)
    page = page_of(request, found, size=25)
    marker = Marker([query], aids=access.study.reading_aids)
    turns = {turn.id: turn for turn in dialogue_of(case) or ()} if whole.is_whole else {}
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
                "chain": lay_out_chain(known.ref, known.memory, (), marker, has_facts=False),
                "attributes": _matching_attributes(known, query, marker),
                "sources": _sources(known, turns)[:SOURCES_SHOWN],
            }
            for known, complete in page.rows
        ],
    }
    only_results = request.headers.get("HX-Target") == "memories"
    return TemplateResponse(request, f"trace/memory{'_results' * only_results}.html", context)


def _matching_attributes(known: KnownMemory, query: Query, marker: Marker) -> dict[str, Marked]:
    """A memory's keywords and tags are otherwise folded away, or not shown at all."""
    pairs = (pair for event in known.memory.events for pair in event.attributes.items())
    return {name: marker.mark(value) for name, value in pairs if query.spans(value)}


def _sources(known: KnownMemory, dialogue: dict[str, Turn]) -> list[Turn]:
    names = known.turn_ids
    return [dialogue[name] for name in names if name in dialogue] or (
        known.sources or [Turn(id=name) for name in names if not name.startswith("evidence-")]
    )
