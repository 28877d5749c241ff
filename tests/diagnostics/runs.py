"""Short ways to add judges and to take runs to their end in this thread."""

from annotations.services.jobs import run_job
from diagnostics.core.evaluators.plan import Plan
from diagnostics.models import Judge
from diagnostics.services.judges import save_judge
from diagnostics.services.runs import prepare_run, resume_run, start_run


def add_judge(server, name="a", **fields):
    fields = {"model": name, "base_url": server.url, **fields}
    return save_judge(judge=Judge(name=name, **fields))


def start(study, strategy="tracer", *panel, name="", trace_set=None, cap=None, at_once=1, **plan):
    run = prepare_run(
        study=study,
        plan=Plan(strategy=strategy, panel=panel, **plan),
        name=name,
        trace_set=trace_set,
        concurrency=at_once,
        spending_cap=cap,
    )
    return start_run(run=run)


def work(run):
    run_job(run.job_id)
    run.refresh_from_db()
    assert run.job.error == ""
    return run


def evaluate(*arguments, **options):
    return work(start(*arguments, **options))


def resume(run, **options):
    resume_run(run=run, **options)
    return work(run)


def results(run):
    return sorted(verdict.outcome or verdict.standing for verdict in run.verdicts.all())
