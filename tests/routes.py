"""Every route, who may use it, and a study with something planted behind each."""

import re
from dataclasses import dataclass

from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.urls import get_resolver, reverse

from annotations.models import ApiToken, Case, Deletion, Invitation, Upload
from annotations.selectors.visibility import Access
from annotations.services.accounts import create_token, invite, issue_password_reset
from annotations.services.discussion import post_comment
from annotations.services.labels import practise
from annotations.services.releases import create_release
from annotations.services.studies import create_study
from diagnostics.models import Verdict
from tests.builders import add_cases, decide, label, member, record
from tests.diagnostics.runs import add_judge, evaluate
from tests.scripted_server import ScriptedServer

ANNOTATORS = {"annotator"}
ADJUDICATORS = {"adjudicator"}
ADMINISTRATORS = {"administrator"}
RESEARCHERS = {"researcher"} | ADMINISTRATORS
MEMBERS = ANNOTATORS | ADJUDICATORS | RESEARCHERS
# The outsider is the researcher of another study.
ANY_RESEARCHER = RESEARCHERS | {"outsider"}
SIGNED_IN = MEMBERS | {"outsider"}
EVERYBODY = SIGNED_IN | {"anonymous"}


def _names(audience, names):
    return dict.fromkeys(names.split(), audience)


def _admin(models, *, lists, rows):
    pages = _names(lists, "changelist add") | _names(rows, "change history delete")
    return {f"admin:{model}_{page}": who for model in models.split() for page, who in pages.items()}


AUDIENCES = (
    _names(EVERYBODY, "login logout healthz api-schema api-docs invitation password-reset")
    | _names(SIGNED_IN, "home account new-token revoke-token admin:logout api-studies")
    | _names(MEMBERS, "study case comment memory dialogue guideline guideline-version api-case")
    | _names(ANNOTATORS, "label unskip label-case hold skip undo my-labels api-next api-label")
    | _names(ANNOTATORS, "read-ahead practice practice-case next-discussion position")
    | _names(ANNOTATORS, "guideline-read")
    | _names(MEMBERS, "time-spent")
    | _names(RESEARCHERS, "hours second-look")
    | _names(ANNOTATORS | ADJUDICATORS, "inbox")
    | _names(ADJUDICATORS, "choose decide precedent reopen case-replay api-decision")
    | _names(ADJUDICATORS | RESEARCHERS, "cases")
    | _names(RESEARCHERS, "settings trace-set team member reset-link revoke-invitation")
    | _names(RESEARCHERS, "imports upload upload-progress discard-upload edit-guideline")
    | _names(RESEARCHERS, "agreement annotators gold export release release-card release-changes")
    | _names(RESEARCHERS, "api-gold-csv api-report api-imports api-deletions delete labelling-plan")
    | _names(RESEARCHERS, "undelete purge new-round set-aside restore-labels api-rounds")
    | _names(RESEARCHERS, "api-study api-sets api-set api-uploads api-upload api-cases api-labels")
    | _names(
        RESEARCHERS, "api-gold api-releases api-release api-archive api-runs api-run api-verdicts"
    )
    | _names(
        RESEARCHERS, "api-run-pause api-run-resume api-run-retry api-run-cancel api-run-extend"
    )
    | _names(RESEARCHERS, "admin:findings admin:findings-cases admin:findings-review")
    | _names(
        RESEARCHERS, "admin:audit admin:audit-report admin:audit-file admin:audit-cases api-audit"
    )
    | _names(ANY_RESEARCHER, "admin:diagnostics_sycophancyaudit_changelist admin:status")
    | _names(RESEARCHERS, "admin:findings-report admin:findings-file")
    | _names(RESEARCHERS, "admin:diagnostics_run_progress admin:diagnostics_run_steer")
    | _names(ANY_RESEARCHER, "new-study admin:index admin:login admin:app_list admin:jsi18n")
    | _names(ANY_RESEARCHER, "admin:password_change admin:password_change_done admin:autocomplete")
    | _names(ANY_RESEARCHER, "admin:diagnostics_findings_changelist")
    | _names(RESEARCHERS, "admin:view_on_site")
    | _names(ADMINISTRATORS, "admin:diagnostics_judge_test")
    | _admin(
        """annotations_study annotations_traceset annotations_case annotations_label
        annotations_gold annotations_practicelabel diagnostics_run diagnostics_verdict
        diagnostics_call annotations_deletion""",
        lists=ANY_RESEARCHER,
        rows=RESEARCHERS,
    )
    | _admin(
        "auth_user axes_accessattempt axes_accesslog axes_accessfailurelog",
        lists=ADMINISTRATORS,
        rows=ADMINISTRATORS,
    )
    | _admin("diagnostics_judge", lists=ANY_RESEARCHER, rows=ANY_RESEARCHER)
)

# What others said about a case that the annotator could still label, and what belongs to the study.
OPINIONS = ("planted-rival", "planted-note", "planted-comment", "planted-rationale")
VERDICTS = ("planted-verdict",)
CONTENTS = ("planted-question", "Planted study", "planted-set", "planted-run", "planted-file")


def named_routes(patterns=None, namespace=""):
    """Each route's name and parameters. The admin's unnamed ones only redirect to named ones."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        parameters = set(pattern.pattern.regex.groupindex)
        if hasattr(pattern, "url_patterns"):
            inner = f"{pattern.namespace}:" if pattern.namespace else namespace
            for name, more in named_routes(pattern.url_patterns, inner):
                yield name, parameters | more
        elif pattern.name or namespace != "admin:":
            yield f"{namespace}{pattern.name}", parameters


@dataclass
class Site:
    people: dict[str, Access]
    cases: list[Case]
    values: dict[str, object]

    def urls(self):
        """Each route's name with a URL for it; one for every case where it takes a case."""
        for name, parameters in named_routes():
            for case in self.cases if "case_id" in parameters else self.cases[:1]:
                values = self.values | {"case_id": case.public_id} | self._row(name)
                yield name, reverse(name, kwargs={key: values[key] for key in parameters})

    def _row(self, name):
        if name == "password-reset":
            return {"secret": self.values["reset"]}
        if found := re.match(r"admin:(annotations|diagnostics|auth|axes)_([a-z]+)_", name):
            pk = apps.get_model(*found.groups()).objects.order_by("pk").values_list("pk").first()
            return dict.fromkeys(("pk", "object_id"), pk[0] if pk else 1)
        return {}


def plant_site():
    study = create_study(slug="planted", name="Planted study")
    people = {
        role: member(study, role, role) for role in ("annotator", "adjudicator", "researcher")
    }
    people["outsider"] = member(create_study(slug="other"), "outsider", "researcher")
    people["administrator"] = Access(User.objects.create_superuser("administrator"), study)
    annotator, adjudicator, researcher = list(people.values())[:3]
    rival = member(study, "planted-rival", "annotator")

    records = [
        record(f"q{n}", question=f"planted-question {n}?", biased_answer="A poodle" * (n == 1))
        for n in range(4)
    ]
    waiting, decided, own, practice = cases = add_cases(study, records, trace_set="planted-set")
    for case in (waiting, decided):
        label(rival, case, "3.2", note="planted-note")
        post_comment(access=adjudicator, case=case, text="planted-comment")
    decide(adjudicator, decided, "3.2", rationale="planted-rationale")
    label(annotator, own, "1.1")
    decide(adjudicator, practice, "2.3")
    Case.objects.filter(pk=practice.pk).update(practice=True)
    practise(access=annotator, case=practice, outcome="1.1")

    with ScriptedServer() as server:
        add_judge(server)
        run = evaluate(study, "single", "a", name="planted-run")
    Verdict.objects.update(
        reasoning="planted-verdict",
        steps=[{"repair": "control", "answer": "planted-verdict", "correct": False}],
    )
    upload = Upload.objects.create(
        study=study, uploaded_by=researcher.user, names=["planted-file"], state="refused"
    )
    deletion = Deletion.objects.create(
        study=study, study_slug=study.slug, what="planted-set", losses=[]
    )
    create_token(user=researcher.user, name="script")
    values = {
        "study": study.slug,
        "set_id": waiting.trace_set_id,
        "user_id": rival.user.pk,
        "secret": invite(access=people["outsider"], roles=["annotator"]),
        "reset": issue_password_reset(issuer=researcher.user, user=annotator.user),
        "token_id": ApiToken.objects.get().pk,
        "token": upload.token,
        "upload_id": upload.token,
        "deletion_id": deletion.pk,
        "aside_id": study.set_aside.create(
            annotator=rival.user, reason="planted-note", created_by=researcher.user
        ).pk,
        "run_id": run.pk,
        "name": create_release(study=study, name="v1").name,
        "version": 1,
        "topic": "evaluator",
        "key": "agreement",
        "suffix": "csv",
        "app_label": "annotations",
        "content_type_id": ContentType.objects.get_for_model(study).pk,
        "object_id": study.pk,
    }
    invite(access=researcher, roles=["annotator"])
    values["invitation_id"] = Invitation.objects.get(study=study).pk
    return Site(people, cases, values)
