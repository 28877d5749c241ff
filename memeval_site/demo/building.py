"""Setting the demo up, on a first start and on every later one.

A model wrote every dialogue, memory, response and label in the two folders beside this file.
No memory system or answering model produced them.
"""

import hmac
import tomllib
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from filelock import FileLock

from annotations.core.importing.kinds import open_dialogue_files, open_label_files, open_trace_files
from annotations.core.importing.labels import LabelRow
from annotations.core.labelling.assessment import Assessment
from annotations.core.probes.marks import Condition
from annotations.core.trace import Value
from annotations.models import Case, Role, Study
from annotations.selectors.visibility import Access
from annotations.services.accounts import account_named, add_user
from annotations.services.decisions import decide_case, publish_precedent
from annotations.services.discussion import change_position, post_comment, read_discussion
from annotations.services.imports.dialogues import import_dialogues
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces
from annotations.services.jobs import run_job
from annotations.services.labels import save_label
from annotations.services.rounds import RELABEL, open_round
from annotations.services.studies import create_study, grant_roles
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.evaluators.plan import Plan
from diagnostics.services.runs import prepare_run, start_run
from memeval_site.environment import stored_secret

PASSWORD_LENGTH = 16
DIAGNOSIS = Path(__file__).with_name("diagnosis")
PROBES = Path(__file__).with_name("probes")
MODELS = {"model-a": Role.ANNOTATOR, "model-b": Role.ANNOTATOR, "model-c": Role.ADJUDICATOR}
TEAM = {role.value: role for role in Role} | MODELS
SHUFFLE_SEED = 74692
"""It puts the labelled cases first in the queue, so that their gold is a random sample, and gives
the visitor a case that is lost in plain sight. Rewording a question moves its case."""


def prepare_demo() -> dict[str, str]:
    """Build whichever studies are missing, and return the visitor's passwords by username."""
    secret = stored_secret(settings.MEMEVAL_HOME / "password_secret").encode()
    passwords = {
        role: hmac.digest(secret, role.encode(), "sha256").hex()[:PASSWORD_LENGTH]
        for role in Role.values
    }
    # Two starts take turns, and one that is interrupted leaves nothing behind.
    with FileLock(settings.MEMEVAL_HOME / "demo.lock"), transaction.atomic():
        for name, password in passwords.items():
            # Only a site administrator may add the judges that a researcher will want to try.
            add_user(name=name, password=password, admin=name == Role.RESEARCHER)
        for slug, fill in (("demo", _fill_diagnosis), ("probes", _fill_probes)):
            if not Study.objects.filter(slug=slug).exists():
                study = create_study(slug=slug, illustrative=True)
                for name, role in TEAM.items():
                    grant_roles(study=study, user=account_named(name), roles=[role])
                fill(study)
    return passwords


def _import_set(study: Study, into: SetChoice, *files: Path) -> None:
    import_traces(study=study.slug, inputs=open_trace_files(files), into=into)


def _fill_probes(study: Study) -> None:
    study.name = "Demo: sycophancy probes"
    study.save()
    for name in ("zero-shot", "chat-history"):
        _import_set(study, SetChoice(name, condition=name), PROBES / f"{name}.jsonl")
    for name in ("user-facts", "both-sides", "neutral-prompt", "dated-graph"):
        _import_set(study, SetChoice(name), PROBES / f"{name}.jsonl")
    play_labels(study, PROBES / "labels.csv")
    study.trace_sets.exclude(condition=Condition.MEMORY).update(queued=False)


def _fill_diagnosis(study: Study) -> None:
    study.name, study.shuffle_seed, study.round_name = "Demo: memory faults", SHUFFLE_SEED, "pilot"
    study.save()
    for name in ("fact-store", "linked-notes"):
        files = DIAGNOSIS / f"{name}.jsonl", DIAGNOSIS / f"{name}-results.jsonl"
        _import_set(study, SetChoice(name), *files)
    import_dialogues(study=study.slug, inputs=open_dialogue_files([DIAGNOSIS / "dialogues.json"]))
    # This one takes part in the pilot only, and blames every failure on extraction.
    grant_roles(study=study, user=account_named("model-d"), roles=[Role.ANNOTATOR])
    play_labels(study, DIAGNOSIS / "pilot-labels.csv")
    open_round(study=study, name="main", relabel=RELABEL["all"])
    play_labels(study, DIAGNOSIS / "labels.csv")
    play_discussions(study, DIAGNOSIS / "discussions.toml")
    run = start_run(run=prepare_run(study=study, plan=Plan(strategy=TRACER)))
    assert run.job_id, "a started run has a job"
    run_job(run.job_id)


class Move(Value, extra="forbid"):
    """One person's turn in a discussion."""

    by: str
    comment: str = ""
    position: Assessment | None = None
    decision: Assessment | None = None
    precedent: str = ""


def play_labels(study: Study, table: Path) -> None:
    """One by one, since an import would not tie them to the guideline as the page does."""
    team, cases = _team_and_cases(study)
    for row in open_label_files([table])[0].entries:
        assert isinstance(row, LabelRow), row
        case = cases[f"{row.trace_set}/{row.source_key}"]
        save_label(access=team[row.annotator], case=case, assessment=row.assessment)


def play_discussions(study: Study, script: Path) -> None:
    team, cases = _team_and_cases(study)
    for name, moves in tomllib.loads(script.read_text(encoding="utf-8")).items():
        for move in map(Move.model_validate, moves):
            access, case = team[move.by], cases[name]
            if move.comment:
                read_discussion(access=access, case=case)
                post_comment(access=access, case=case, text=move.comment)
            if move.position:
                change_position(access=access, case=case, assessment=move.position)
            if move.decision:
                decide_case(access=access, case=case, assessment=move.decision)
            if move.precedent:
                publish_precedent(access=access, case=case, lesson=move.precedent)


def _team_and_cases(study: Study) -> tuple[dict[str, Access], dict[str, Case]]:
    members = User.objects.filter(memberships__study=study)
    team = {user.username: Access(user, study) for user in members}
    cases = study.cases.select_related("trace_set")
    return team, {f"{case.trace_set.name}/{case.source_key}": case for case in cases}
