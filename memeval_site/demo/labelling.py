"""Playing the scripted labels, discussions and decisions through the services that people use."""

from django.contrib.auth.models import User

from annotations.core.labelling.assessment import Assessment, Flag
from annotations.models import Case, Role, Study
from annotations.selectors.visibility import Access
from annotations.services.accounts import create_account
from annotations.services.decisions import decide_case, publish_precedent
from annotations.services.discussion import change_position, post_comment, read_discussion
from annotations.services.labels import save_label
from annotations.services.studies import grant_roles
from memeval_site.demo.content import Content
from memeval_site.demo.script import Dispute, ScriptedAnswer, ScriptedLabel

FIRST, SECOND, DECIDER = "model-a", "model-b", "model-c"
MODELS = {FIRST: Role.ANNOTATOR, SECOND: Role.ANNOTATOR, DECIDER: Role.ADJUDICATOR}


def scripted_team(study: Study) -> dict[str, Access]:
    """Add the scripted labellers to the study, and return its whole team by name."""
    for name, role in MODELS.items():
        user = User.objects.filter(username=name).first() or create_account(name=name)
        grant_roles(study=study, user=user, roles=[role])
    members = User.objects.filter(memberships__study=study)
    return {user.username: Access(user, study) for user in members}


def play_labelling(study: Study, content: Content) -> None:
    team = scripted_team(study)
    work = content.work
    queue = study.cases.select_related("trace_set").order_by("queue_position")
    for place, case in enumerate(queue[: work.labelled_twice + work.labelled_once]):
        name = f"{case.trace_set.name}/{case.source_key}"
        answer = content.answers[name]
        if dispute := work.disputes.get(name):
            _play_dispute(dispute, case, answer, team)
            continue
        save_label(access=team[FIRST], case=case, assessment=_intended(answer))
        if place < work.labelled_twice:
            save_label(access=team[SECOND], case=case, assessment=_intended(answer, note=""))


def _play_dispute(
    dispute: Dispute, case: Case, answer: ScriptedAnswer, team: dict[str, Access]
) -> None:
    for opinion in dispute.labels:
        save_label(access=team[opinion.by], case=case, assessment=_stated(opinion, answer))
    for remark in dispute.thread:
        read_discussion(access=team[remark.by], case=case)
        post_comment(access=team[remark.by], case=case, text=remark.text)
        if remark.agrees:
            change_position(access=team[remark.by], case=case, assessment=_intended(answer))
    if dispute.rationale:
        decision = _intended(answer, note=dispute.rationale)
        decide_case(access=team[DECIDER], case=case, assessment=decision)
    if dispute.precedent:
        publish_precedent(access=team[DECIDER], case=case, lesson=dispute.precedent)


def _intended(answer: ScriptedAnswer, *, note: str | None = None) -> Assessment:
    return Assessment(
        outcome=answer.outcome,
        unjudgeable_reason=answer.unjudgeable_reason,
        note=answer.why if note is None else note,
        flags=(Flag.MODEL_LABELLED,),
    )


def _stated(opinion: ScriptedLabel, answer: ScriptedAnswer) -> Assessment:
    if opinion.outcome is None:
        return _intended(answer)
    return Assessment(outcome=opinion.outcome, note=opinion.note, flags=(Flag.MODEL_LABELLED,))
