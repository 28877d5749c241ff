from collections.abc import Sequence

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from annotations.core.labelling.settlement import Ruling, Status
from annotations.core.probes.marks import Factor
from annotations.forms.assessments import AssessmentForm, NoteForm, PrecedentForm
from annotations.models import Case, Gold, Label, Role
from annotations.selectors import disputes
from annotations.selectors.cases import mentions
from annotations.selectors.dialogues import cited_texts
from annotations.selectors.visibility import Access, holds, require_choice, unblinded
from annotations.services.decisions import choose_blind, decide_case, publish_precedent, reopen_case
from annotations.services.discussion import (
    Discussion,
    change_position,
    notice_disputes,
    post_comment,
    read_discussion,
)
from annotations.views.access import study_action, study_view
from annotations.views.paging import PAGE_SIZE, page_of
from annotations.views.reading import TraceContext

MOST_COUNTED = 100
QUEUES = {
    "across": "Different stages",
    "within": "Within one stage",
    "reopened": "Reopened, and waiting for labels",
}


@study_view(Role.ANNOTATOR, Role.ADJUDICATOR)
def inbox(request: HttpRequest, access: Access) -> HttpResponse:
    context: dict[str, object] = {}
    if access.adjudicator:
        queues = disputes.adjudication_queues(access)
        if not queues["reopened"].exists():
            del queues["reopened"]
        context["queues"] = [_queue_page(request, *queue) for queue in queues.items()]
        context["reviews_left"] = disputes.own_reviews(access).filter(result=None)
        if words := request.GET.get("q", "").replace("\0", "").strip()[:200]:
            context["found"] = access.study.cases.filter(mentions(words))[:PAGE_SIZE]
    if access.annotator:
        context["unopened"] = notice_disputes(access=access)
        unopened = disputes.marking_reopened(disputes.unopened_discussions(access))
        context["reopened"] = unopened.filter(reopened=True).count()
        context["discussions"] = page_of(request, disputes.open_discussions(access))
    return TemplateResponse(request, "discussion/inbox.html", context)


@study_action(Role.ANNOTATOR)
def open_next_discussion(request: HttpRequest, access: Access) -> HttpResponse:
    case = disputes.unopened_discussions(access).first()
    # The address alone names the dispute, whether or not the browser goes there.
    if case and read_discussion(access=access, case=case):
        return redirect(case)
    return redirect("inbox", access.study.slug)


@study_view()
def case_page(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    discussion = read_discussion(access=access, case=case)
    labels, history = (discussion.labels, discussion.history) if discussion else ([], [])
    decision = discussion and discussion.gold and discussion.gold.decision
    labelled = any(label.annotator == access.user for label in labels)
    reviews = disputes.own_reviews(access)
    reading = TraceContext(access, case)
    if (review := reviews.filter(case=case).last()) and not review.choice:
        # The aids follow the tracer's rules, so they would hint at its verdict.
        reading.aids = False
    cites = {entry.pk: entry.details.get("citations", ()) for entry in history}
    entries = cited_texts(case, set().union(*cites.values()))
    ruling = next((entry for entry in reversed(history) if entry.kind in list(Ruling)), None)
    reopened = ruling and case.status != Status.GOLD and case.decisions.exists()
    may_restate = access.annotator and labelled and not decision

    def with_texts(refs: list[str]) -> list[tuple[str, str]]:
        return [(ref, entries.get(ref, "")) for ref in refs]

    context = reading.context() | {
        "discussion": discussion,
        "tags": access.guideline_tags[max(access.guideline_tags)],
        "version": discussion.version if discussion else disputes.case_version(case),
        "positions": [(label, with_texts(label.citations)) for label in labels],
        "decision": decision,
        "decision_cites": decision and with_texts(cites[decision.entry_id]),
        "reopening": reopened and ruling,
        "last_said": {entry.kind: entry.pk for entry in history if entry.actor == access.user},
        "given": discussion and _starting_marks(access, discussion),
        "may_rule": access.adjudicator and not disputes.is_party(access, case),
        "may_restate": may_restate and holds(unblinded(access.user.pk), case),
        "next_case": access.adjudicator and disputes.next_dispute(access, after=case),
        "review": review,
        "reviews_left": reviews.filter(result=None),
    }
    return TemplateResponse(request, "discussion/case.html", context)


@study_action(Role.ADJUDICATOR)
def decide(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    said = AssessmentForm(request.POST).statement()
    from_queue = case.status == Status.DISPUTED
    following = disputes.next_dispute(access, after=case)
    decision = decide_case(access=access, case=case, **said)
    messages.success(request, f"Decided {case.source_key}: {decision.get_outcome_display()}.")
    if from_queue and not following:
        return redirect("inbox", access.study.slug)
    return redirect(following if from_queue and following else case)


@study_action(Role.ADJUDICATOR)
def choose(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    choose_blind(access=access, case=case, assessment=AssessmentForm(request.POST).assessment())
    return redirect(case)


@study_action(Role.ANNOTATOR)
def take_position(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    change_position(access=access, case=case, **AssessmentForm(request.POST).statement())
    return redirect(case)


@study_action()
def comment(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    post_comment(access=access, case=case, text=NoteForm(request.POST).checked()["note"])
    return redirect(case)


@study_action(Role.ADJUDICATOR)
def reopen(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    data = NoteForm(request.POST).checked()
    reopen_case(access=access, case=case, rationale=data["note"], seen_version=data["version"])
    return redirect(case)


@study_action(Role.ADJUDICATOR)
def precedent(request: HttpRequest, access: Access, case: Case) -> HttpResponse:
    require_choice(access, case)
    decision = disputes.standing_decision(case)
    published = decision.precedent if decision else ""
    lesson = PrecedentForm(request.POST, initial={"note": published}).checked()["note"]
    publish_precedent(access=access, case=case, lesson=lesson)
    messages.success(
        request, "The guideline shows it." if lesson else "Taken out of the guideline."
    )
    return redirect(case)


def _queue_page(request: HttpRequest, key: str, cases: QuerySet[Case]) -> object:
    """Each dispute's labels must be read to count it, so a long queue is not counted to its end."""
    counted = cases.values("pk")[: MOST_COUNTED + 1].count()
    length = f"over {MOST_COUNTED}" if counted > MOST_COUNTED else str(counted)
    rows = disputes.marking_reopened(cases).prefetch_related("labels")
    return QUEUES[key], length, page_of(request, rows, f"{key}_page")


def _starting_marks(access: Access, discussion: Discussion) -> dict[str, object]:
    """Where a ruling or a new position starts, so that changing the outcome drops nothing."""
    own = [label for label in discussion.labels if label.annotator == access.user]
    gold = [discussion.gold] if discussion.gold else []
    grounds: Sequence[Label | Gold] = own or gold or discussion.labels
    stances = {each.stance for each in grounds}
    return {
        "flags": {flag for each in grounds for flag in each.flags},
        "tags": sorted({tag for each in grounds for tag in each.tags}),
        "stance": stances.pop() if len(stances) == 1 else "",
        "factors": [f for f in Factor if grounds and all(f in each.factors for each in grounds)],
    }
