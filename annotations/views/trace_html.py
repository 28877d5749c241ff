"""The part of the labelling page that is the same for every annotator, and slow to draw.

It is kept for a while, under a key made of all that it shows, so it cannot go stale.
"""

from hashlib import sha256

from django.core.cache import cache
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from annotations.core.labelling.assessment import Assessment
from annotations.models import Case
from annotations.selectors.visibility import Access
from annotations.views.reading import TraceContext

KEPT_SECONDS = 900
LONGEST_KEPT = 250_000
"""The cache holds 300 entries in each process, whatever their size."""


def render_trace(access: Access, case: Case, given: Assessment | None = None) -> str:
    reading = TraceContext.of(access, case)
    shown = (
        (case.public_id, case.category, case.reference_answer, case.biased_answer),
        reading.record.model_dump_json(),
        reading.aids,
        reading.has_dialogue,
        [doubt.digest for doubt in reading.doubts],
        given.citations if given else (),
    )
    digest = sha256(repr(shown).encode()).hexdigest()
    key = f"trace:{digest}"
    html: str | None = cache.get(key)
    if html is None:
        context = reading.context() | {"study": access.study, "given": given}
        html = render_to_string("labelling/reading.html", context)
        if len(html) <= LONGEST_KEPT:
            cache.set(key, html, KEPT_SECONDS)
    return mark_safe(html)
