import sys
import time
from contextlib import suppress
from typing import Any

from django.core.management import CommandError, CommandParser
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from annotations.core.errors import Conflict, Refused, printable
from annotations.core.importing.files import storable
from annotations.management.base import INCOMPLETE, WorkbenchCommand
from annotations.selectors.studies import find_trace_set
from annotations.services.studies import find_study
from annotations.tasks import local_worker
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.plan import Plan
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.evaluators.registry import STRATEGIES
from diagnostics.core.llm.prices import money
from diagnostics.core.report.layout import counted
from diagnostics.models import Judge, Run
from diagnostics.selectors.report.runs import dropped_parameters, starting_caveats
from diagnostics.selectors.runs import RunProgress, estimate_run, later_cases, runs_of
from diagnostics.services.runs import pause_run, prepare_run, resume_run, start_run

POLL_SECONDS, LOOKS_PER_POLL = 0.5, 5
QUIET_SECONDS = 5


class Command(WorkbenchCommand):
    help = "Run an evaluator over a study's cases, and wait for the end."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("study")
        add("--strategy", required=True, choices=list(STRATEGIES))
        add("--judge", action="append", dest="panel", metavar="NAME", help="once for each judge")
        add("--protocol", choices=list(map(str, Protocol)), help="default: staged")
        add("--rounds", type=int, metavar="N", help="of a discussion; default: 3")
        add("--stop-early", action="store_true", default=None, help="end a vote once it is decided")
        add("--answers-from", metavar="RUN", help="take right or wrong from it; only place faults")
        add("--checker", metavar="NAME", help="checks a replay's answers; default: the tracer")
        add("--extend", action="store_true", help="add the cases imported since the run began")
        add("--run", default="", metavar="NAME", help="a known name resumes, and retries failures")
        add("--set", dest="set_name", metavar="NAME", help="default: all sets")
        add("--limit", type=int, metavar="N", help="N cases at random, the same in each set")
        add("--concurrency", type=int, metavar="N", help="calls at once; default: 8")
        add("--cap", type=float, metavar="AMOUNT", help="pause before spending more than this")
        add("--dry-run", action="store_true", help="print the estimate, and start nothing")

    def handle(self, *, dry_run: bool, **options: Any) -> None:
        given = {"concurrency": options["concurrency"], "spending_cap": options["cap"]}
        limits = {name: value for name, value in given.items() if value is not None}
        run = self._requested_run(options, limits)
        for warning in starting_caveats(run):
            self.warn(warning)
        more = {"retry_unscored": True, "extend": options["extend"]} if run.pk else {}
        estimate, stream = estimate_run(run, **more), self.stdout if dry_run else self.stderr
        left = " left" if run.pk else ""
        stream.write(f"Run {run}: {counted(estimate.cases, 'case')}{left}.", str)
        for title, amount in (("Likely", estimate.likely), ("At most", estimate.most)):
            if amount.calls:
                stream.write(f"{title}: {amount}.", str)
        if dry_run:
            return
        if run.pk:
            resume_run(run=run, **more, **limits)
            if later := later_cases(run):
                self.warn(
                    f"The run leaves out {counted(len(later), 'case')} imported since it began. "
                    "Repeat the command with --extend to add them."
                )
        else:
            start_run(run=run)
        for judge in Judge.objects.filter(name__in=run.snapshot.plan.judge_names):
            if judge.concurrency < run.concurrency:
                self.warn(f"{judge} takes {judge.concurrency} calls at once; the admin sets that.")
        with local_worker():
            try:
                progress = self._watch(run)
            except KeyboardInterrupt:
                with suppress(Conflict):
                    pause_run(run=run, cause="It was interrupted.")
                self.warn("Pausing once the calls in flight are stored.")
                progress = self._watch(run)
        self._conclude(run, progress)

    def _requested_run(self, options: dict[str, Any], limits: dict[str, Any]) -> Run:
        study, run_name = find_study(options["study"]), options["run"]
        asked = {name: options[name] for name in Plan.model_fields if options[name] is not None}
        trace_set = find_trace_set(study, options["set_name"]) if options["set_name"] else None
        run = runs_of(study).filter(name=storable(run_name)).first()
        if run is None:
            plan = Plan.model_validate(asked)
            return prepare_run(study=study, plan=plan, name=run_name, trace_set=trace_set, **limits)
        if run.imported:
            raise Refused(f"The run {run.name!r} holds imported verdicts. Choose another name.")
        planned = run.snapshot.plan.model_dump(mode="json")
        if differing := [name for name in asked if asked[name] != planned[name]]:
            was = ", ".join(f"{name} {planned[name]}" for name in differing)
            raise Refused(f"The run {run.name!r} began with {was}. Choose another name.")
        if trace_set and trace_set != run.trace_set:
            raise Refused(f"The run {run.name!r} is over {run.trace_set or 'all sets'}.")
        return run

    def _watch(self, run: Run) -> RunProgress:
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        quiet_until, told = time.monotonic() + QUIET_SECONDS, ""
        with Progress(
            *columns, console=console, transient=True, disable=not sys.stderr.isatty()
        ) as bar:
            task = bar.add_task("Evaluating", total=run.case_count)
            while True:
                run.refresh_from_db()
                progress = RunProgress(run)
                bar.update(task, completed=progress.done)
                if not progress.working:
                    return progress
                if progress.cause not in ("", told, run.cause) and time.monotonic() > quiet_until:
                    console.print(told := progress.cause, markup=False, highlight=False)
                # The end is looked for more often than the verdicts are counted.
                for _ in range(LOOKS_PER_POLL):
                    time.sleep(POLL_SECONDS / LOOKS_PER_POLL)
                    if Run.objects.filter(pk=run.pk, state=Run.State.FINISHED).exists():
                        break

    def _conclude(self, run: Run, progress: RunProgress) -> None:
        self.stdout.write(
            f"Run {run}: {run.status}, {progress.done:,} of {progress.total:,} cases: "
            f"{progress.scored:,} scored, {progress.undetermined:,} undetermined, "
            f"{progress.unscored:,} unscored."
        )
        if run.snapshot.judges:
            spent = "" if run.spent is None else f", spent {money(run.spent)}"
            self.stdout.write(
                f"{counted(run.sent_calls, 'call')} sent, {run.reused_calls:,} reused, "
                f"{run.prompt_tokens + run.completion_tokens:,} tokens{spent}."
            )
        for caveat in dropped_parameters(run):
            self.warn(caveat)
        if progress.failures:
            self.stdout.write(f"{progress.failures}.")
        if run.status == Run.State.CANCELLED:
            raise CommandError("The run was cancelled.", returncode=INCOMPLETE)
        if run.status == Run.State.PAUSED:
            problem, remedy = f"Paused. {progress.cause}", "resume"
        elif failed := run.verdicts.filter(standing=Standing.UNSCORED).first():
            problem, remedy = f"Unscored, for example: {failed.reasoning}", "retry"
        elif progress.failures:
            problem, remedy = f"Opinions are missing. {progress.last_failure()}", "ask for them"
        else:
            return
        again = f"Repeat the command with --run {run.name!r} to {remedy}."
        raise CommandError(f"{printable(problem)}\n{again}", returncode=INCOMPLETE)
