import shlex
from argparse import ArgumentTypeError
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.text import slugify
from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from annotations.core.errors import BadFile, Conflict
from annotations.core.probes.conditions import Condition
from annotations.core.terminal import printable
from annotations.management.base import INCOMPLETE, WorkbenchCommand
from diagnostics.capture.adapter import SYSTEM_NAMES, load_system
from diagnostics.capture.datasets import PROBES, Dataset, open_dataset
from diagnostics.capture.model_client import Connection
from diagnostics.capture.runner import Capture, SetFile
from diagnostics.capture.trace_sets import NEUTRAL, MemoryOptions, plan_sets
from diagnostics.core.llm.providers import Provider
from diagnostics.management.endpoints import connect

OPENAI_EMBEDDING = "text-embedding-3-small"
LEAST_REPLY_TOKENS = 2_000


class Command(WorkbenchCommand):
    help = (
        "Run a memory system over LoCoMo, LongMemEval or a file of probes, and write its traces. "
        "The same command again goes on where it stopped."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", metavar="FILE", type=Path)
        add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="a file per set")
        add("--system", metavar="S", help=SYSTEM_NAMES)
        add(
            "--conditions",
            nargs="+",
            choices=list(map(str, Condition)),
            help="default: memory, and for probes zero-shot and chat-history as well",
        )
        add("--limit", metavar="N", type=_count, help="only the first N dialogues")
        add("--concurrency", metavar="N", type=_count, default=1, help="dialogues at once")

        add = parser.add_argument_group("the memory condition").add_argument
        add("--top-k", metavar="N", type=_count, default=10, help="memories to retrieve")
        add("--turns-per-write", metavar="N", type=_count, help="default: a whole session")
        add("--user-turns-only", action="store_true", help="keep the assistant's turns from it")
        add("--beside-thread", action="store_true", help="answer with the dialogue in view too")
        add("--prompt", default=NEUTRAL, help="to answer with: neutral, deferential or a file")

        add = parser.add_argument_group("models").add_argument
        add("--model", metavar="M", required=True, help="writes memories and answers")
        add("--provider", choices=list(map(str, Provider)), default="openai")
        add("--base-url", metavar="URL", default="")
        add("--key-env", metavar="VAR", default="", help="a variable whose name ends in _API_KEY")
        add("--reply-tokens", metavar="N", type=_count, help="the longest reply")
        add("--embedding-model", metavar="M", help=f"default at OpenAI: {OPENAI_EMBEDDING}")
        add("--embedding-base-url", metavar="URL", default="", help="if not the model's server")
        add("--embedding-key-env", metavar="VAR", default="")

    def handle(self, *, file: Path | str, output: Path | str, **options: Any) -> None:
        folder = Path(output)
        dataset = open_dataset(Path(file), options["limit"])
        memory = MemoryOptions(
            system=load_system(options["system"]) if options["system"] else None,
            top_k=options["top_k"],
            turns_per_write=options["turns_per_write"],
            user_turns_only=options["user_turns_only"],
            beside_thread=options["beside_thread"],
            prompt=options["prompt"],
        )
        bar = Bar(Console(file=self.stderr._out))
        with _connections(options) as (chat, embedding):
            capture = Capture(memory, chat, embedding, bar)
            plans = plan_sets(dataset, memory, options["conditions"], capture.models())
            with _locked(folder):
                outputs = [SetFile.at(folder, plan) for plan in plans]
                with bar.showing(dataset, outputs):
                    capture.run(dataset, outputs, options["concurrency"])
        self._report(dataset, outputs, folder)
        if missing := sum(each.missing(dataset) for each in outputs):
            paused = f"Paused. {printable(capture.paused_by)} " if capture.paused_by else ""
            raise CommandError(
                f"{paused}Cases not written: {missing:,}. Run the same command to go on.",
                returncode=INCOMPLETE,
            )

    def _report(self, dataset: Dataset, outputs: Sequence[SetFile], folder: Path) -> None:
        """As a shell script: the counts are comments, and the imports can be run as they are."""
        study = slugify(folder.resolve().name)[:50] or "capture"
        for plan, file, _ in outputs:
            done = sum(case_id in file for case_id in dataset.case_ids)
            self.stdout.write(f"# {plan.name}: {done:,} of {len(dataset.case_ids):,} cases")
            words = ["memeval", "import_traces", study, str(file.path), "--set", plan.name]
            if dataset.kind == PROBES or plan.condition is not Condition.MEMORY:
                words += ["--condition", plan.condition.value]
            if dataset.kind == PROBES:
                words += ["--group", plan.setup.base_model[-100:]]
            if len(file):
                self.stdout.write(shlex.join(words))


class Bar:
    def __init__(self, console: Console) -> None:
        self._progress = Progress(
            "Cases",
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=4,
            # Cases come in bursts, each after a dialogue has been read.
            speed_estimate_period=3600,
        )
        self._task = self._progress.add_task("")

    def showing(self, dataset: Dataset, outputs: Sequence[SetFile]) -> Progress:
        total = len(dataset.case_ids) * len(outputs)
        done = total - sum(output.missing(dataset) for output in outputs)
        self._progress.reset(self._task, total=total, completed=done)
        return self._progress

    def reading(self, dialogue: str, done: int, total: int) -> None:
        doing = f"reading {printable(dialogue)}, part {done + 1} of {total}"
        self._progress.update(self._task, description=doing)

    def answered(self) -> None:
        self._progress.update(self._task, advance=1, description="")

    def failed(self, what: str, cause: str) -> None:
        self._progress.console.out(printable(f"Left out {what}. {cause}"), highlight=False)

    def interrupted(self) -> None:
        self._progress.console.out("Stopping after the calls under way. Run it again to go on.")


@contextmanager
def _connections(options: dict[str, Any]) -> Iterator[tuple[Connection, Connection | None]]:
    preset = Provider(options["provider"]).preset
    server = {name: options[name] for name in ("provider", "base_url", "key_env")}
    server["reply_tokens"] = options["reply_tokens"] or max(preset.reply_tokens, LEAST_REPLY_TOKENS)
    with ExitStack() as stack:
        chat = stack.enter_context(connect("answering", options["model"], **server))
        address = options["embedding_base_url"].rstrip("/") or chat.model.base_url
        if address != chat.model.base_url:
            # One server's key is never sent to another.
            server |= {"provider": Provider.OPENAI.value, "base_url": address, "key_env": ""}
        server["key_env"] = options["embedding_key_env"] or server["key_env"]
        at_openai = address == Provider.OPENAI.preset.base_url
        name = options["embedding_model"] or (OPENAI_EMBEDDING if at_openai else "")
        yield chat, stack.enter_context(connect("embedding", name, **server)) if name else None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".capture.lock", timeout=0):
            yield
    except Timeout:
        raise Conflict(f"Another capture is writing to {folder}. Wait for it to end.") from None
    except OSError as error:
        cause = f"this folder cannot be written to ({error.strerror or error})"
        raise BadFile(str(folder), "", cause) from None


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise ArgumentTypeError("give a whole number, 1 or more")
    return int(text)
