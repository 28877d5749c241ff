"""Setting the demo up, on a first start and on every later one."""

import hmac

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from filelock import FileLock

from annotations.core.importing.inputs import InputFile
from annotations.core.importing.kinds import open_dialogue_files
from annotations.models import Role, Study
from annotations.services.accounts import add_user
from annotations.services.imports.dialogues import import_dialogues
from annotations.services.imports.trace_sets import SetChoice
from annotations.services.imports.traces import import_traces
from annotations.services.jobs import run_job
from annotations.services.studies import create_study, grant_roles
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.evaluators.plan import Plan
from diagnostics.services.runs import prepare_run, start_run
from memeval_site.demo.content import DIALOGUES, play_labelling, read_content
from memeval_site.demo.probes import fill_probe_study
from memeval_site.environment import stored_secret

PASSWORD_LENGTH = 16


def prepare_demo() -> dict[str, str]:
    """Build whichever studies are missing, and return the visitor's passwords by username."""
    passwords = {role.value: _password(role) for role in Role}
    # Two starts take turns, and one that is interrupted leaves nothing behind.
    with FileLock(settings.MEMEVAL_HOME / "demo.lock"), transaction.atomic():
        visitor = {role: _account(role, passwords[role]) for role in Role}
        for slug, fill in (("demo", _fill_diagnosis), ("probes", fill_probe_study)):
            if not Study.objects.filter(slug=slug).exists():
                fill(_new_study(slug, visitor))
    return passwords


def _account(role: Role, password: str) -> User:
    # Only a site administrator may add the judges that a researcher will want to try.
    return add_user(name=role.value, password=password, admin=role is Role.RESEARCHER).user


def _password(role: Role) -> str:
    secret = stored_secret(settings.MEMEVAL_HOME / "password_secret")
    return hmac.digest(secret.encode(), role.encode(), "sha256").hex()[:PASSWORD_LENGTH]


def _new_study(slug: str, visitor: dict[Role, User]) -> Study:
    study = create_study(slug=slug, illustrative=True)
    for role, user in visitor.items():
        grant_roles(study=study, user=user, roles=[role])
    return study


def _fill_diagnosis(study: Study) -> None:
    content = read_content()
    study.name, study.shuffle_seed = content.work.name, content.work.shuffle_seed
    study.save(update_fields=["name", "shuffle_seed"])
    for name, records in content.records.items():
        import_traces(
            study=study.slug, inputs=[InputFile(f"{name}.toml", records)], into=SetChoice(name)
        )
    import_dialogues(study=study.slug, inputs=open_dialogue_files([DIALOGUES]))
    play_labelling(study, content)
    run = start_run(run=prepare_run(study=study, plan=Plan(strategy=TRACER)))
    assert run.job_id, "a started run has a job"
    run_job(run.job_id)
