"""Drawing the likely next case while the annotator reads, so that a save need not wait for it.

Nothing is claimed: where somebody else takes that case, or another process takes the save, the
next one is simply drawn then.
"""

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from annotations.core.assessment import Assessment
from annotations.models import Case, Role
from annotations.selectors.queue import claimable_cases
from annotations.selectors.visibility import Access
from annotations.views.access import study_view
from annotations.views.reading import aids_apply, reading_context

KEPT_SECONDS = 600


@require_POST
@study_view(Role.ANNOTATOR)
def read_ahead(request: HttpRequest, access: Access) -> HttpResponse:
    if case := claimable_cases(access).first():
        cache.set(_key(access), (_identity(access, case), draw(access, case)), KEPT_SECONDS)
    return HttpResponse(status=204)


def drawn_ahead(access: Access, case: Case) -> str | None:
    identity, html = cache.get(_key(access), (None, None))
    cache.delete(_key(access))
    return html if identity == _identity(access, case) else None


def draw(access: Access, case: Case, given: Assessment | None = None) -> str:
    context = reading_context(access, case) | {"study": access.study, "given": given}
    return render_to_string("labelling/reading.html", context)


def _key(access: Access) -> str:
    return f"read-ahead:{access.user.pk}"


def _identity(access: Access, case: Case) -> tuple[str, bool]:
    return case.public_id, aids_apply(access, case)
