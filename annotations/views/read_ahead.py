"""Drawing the likely next case while the annotator reads, so that a save need not wait for it.

Nothing is claimed: where somebody else takes that case, or another process takes the save, the
next one is simply drawn then.
"""

from typing import NamedTuple

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from annotations.core.assessment import Assessment
from annotations.models import Case, Role
from annotations.selectors.own_labels import undone_assessment
from annotations.selectors.queue import Progress, claimable_cases, progress
from annotations.selectors.visibility import Access
from annotations.views.access import study_view
from annotations.views.reading import aids_apply, reading_context

KEPT_SECONDS = 600


class Drawn(NamedTuple):
    case_id: str
    aids: bool
    html: str
    progress: Progress
    """As it will be once the case in hand is saved."""


@require_POST
@study_view(Role.ANNOTATOR)
def read_ahead(request: HttpRequest, access: Access) -> HttpResponse:
    case = claimable_cases(access).first()
    if case and not undone_assessment(access, case):
        now = progress(access)
        then = Progress(now.done + 1, now.left - 1)
        drawn = Drawn(case.public_id, aids_apply(access, case), draw(access, case), then)
        cache.set(_key(access), drawn, KEPT_SECONDS)
    return HttpResponse(status=204)


def take_drawn(access: Access, case: Case) -> Drawn | None:
    """What was drawn ahead, if it is of this case. Either way it serves only once."""
    drawn: Drawn | None = cache.get(_key(access))
    cache.delete(_key(access))
    wanted = (case.public_id, aids_apply(access, case))
    return drawn if drawn and (drawn.case_id, drawn.aids) == wanted else None


def draw(access: Access, case: Case, given: Assessment | None = None) -> str:
    context = reading_context(access, case) | {"study": access.study, "given": given}
    return render_to_string("labelling/reading.html", context)


def _key(access: Access) -> str:
    return f"read-ahead:{access.user.pk}"
