import json
import shlex
import signal
from argparse import ArgumentTypeError
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.text import slugify
from filelock import FileLock, Timeout
from pydantic import ValidationError
from rich.console import Console

from annotations.core.errors import BadFile, Conflict, printable
from annotations.core.probes.marks import Condition
from annotations.core.records import CaseRecord, Setup
from annotations.management.base import INCOMPLETE, WorkbenchCommand
from diagnostics.capture.adapter import BUILT_IN, SYSTEM_NAMES, Models, load_system
from diagnostics.capture.plan import NEUTRAL, PROBES, Dataset, Options, Plan
from diagnostics.capture.runner import Capture
from diagnostics.client import ModelClient
from diagnostics.core.llm.failures import StopSignal
from diagnostics.core.llm.prices import Budget, money
from diagnostics.core.llm.providers import Provider
from diagnostics.management.model_options import add_server_arguments, server_fields
from diagnostics.models import Judge
from diagnostics.services.judges import validate_judge

OPENAI_EMBEDDING = "text-embedding-3-small"
LEAST_REPLY_TOKENS = 2_000


class Command(WorkbenchCommand):
    help = (
        "Run a memory system over a dataset, probes or complaints, and write its traces. "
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
        add("--dry-run", action="store_true", help="print the estimate, and start nothing")
        add("--cap", type=float, metavar="AMOUNT", help="the most that the capture may spend")

        add = parser.add_argument_group("the memory condition").add_argument
        add("--top-k", metavar="N", type=_count, default=10, help="memories to retrieve")
        add("--turns-per-write", metavar="N", type=_count, help="default: a whole session")
        add("--user-turns-only", action="store_true", help="keep the assistant's turns from it")
        add("--beside-thread", action="store_true", help="answer with the dialogue in view too")
        add("--prompt", default=NEUTRAL, help="to answer with: neutral, deferential or a file")

        add = parser.add_argument_group("models").add_argument
        add("--model", metavar="M", default="", help="writes memories and answers")
        add_server_arguments(add)
        add("--reply-tokens", metavar="N", type=_count, help="the longest reply")
        add("--temperature", type=float, metavar="T", help="default: 0")
        add("--extra-body", type=json.loads, metavar="JSON", help="more fields for each request")
        add("--timeout", type=float, metavar="SECONDS", help="for each call; default: 300")
        add("--embedding-model", metavar="M", help=f"default at OpenAI: {OPENAI_EMBEDDING}")
        add("--embedding-price", type=float, metavar="PRICE", help="default: the prompt's price")
        add("--embedding-base-url", metavar="URL", default="", help="if not the model's server")
        add("--embedding-key-env", metavar="VAR", default="")

    def run_from_argv(self, argv: list[str]) -> None:
        """Stop on SIGTERM as on Ctrl+C, so that each system can release what it holds."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        super().run_from_argv(argv)

    def handle(self, *, file: Path | str, output: Path | str, **options: Any) -> None:
        folder, dataset = Path(output), Dataset(Path(file), options["limit"])
        for notice in dataset.notices:
            self.warn(printable(str(notice)))
        loaded = options | {"system": load_system(options["system"]) if options["system"] else None}
        budget = Budget(options["cap"], has_prices=bool(options["prices"]))
        with ExitStack() as stack:
            models = _connect_models(options, stack)
            plan = Plan(dataset, Options._make(map(loaded.get, Options._fields)), models)
            costs = " ".join(_costs(plan, options))
            (self.stdout if options["dry_run"] else self.stderr).write(costs, str)
            if options["dry_run"]:
                return
            alone = options["concurrency"] > 1 and any(each.runs_alone for each in plan.sets)
            if alone:
                self.warn(
                    "This system cannot run twice in a process, so it reads one dialogue at a time."
                )
            stack.enter_context(_locked(folder))
            capture = Capture(plan, folder, budget, Console(file=self.stderr._out))
            chat = models.chat_client
            prices = {c.name: c.prices for c in (chat, models.embedding_client) if c and c.prices}
            if earlier := sum(each.cost(prices) for each in capture.outputs):
                budget.spent = earlier
                self.stderr.write(f"This capture has already spent {money(earlier)}.", str)
            capture.run(1 if alone else options["concurrency"])
        if chat and chat.dropped:
            self.warn(
                f"The server refused {' and '.join(sorted(chat.dropped))}, so the calls "
                "went without. The traces' setup says so."
            )
        if options["prices"]:
            self.stderr.write(f"Spent {money(budget.spent)} in all.", str)
        self._report(capture, folder)

    def _report(self, capture: Capture, folder: Path) -> None:
        """As a shell script: the counts are comments, and the imports can be run as they are."""
        total = len(capture.dataset.case_ids)
        for each in capture.outputs:
            done = total - each.missing(capture.dataset)
            self.stdout.write(f"# {each.plan.name}: {done:,} of {total:,} cases")
        for path in sorted(folder.glob("*.jsonl"), key=_baselines_first):
            # A file may be empty, or one that no capture wrote.
            with path.open("rb") as file, suppress(ValidationError):
                if setup := CaseRecord.model_validate_json(file.readline()).setup:
                    self.stdout.write(_import_command(path, setup))
        if missing := capture.missing():
            cause = capture.stop.pause_cause
            paused = f"Paused. {printable(cause)} " if cause else ""
            advice = (
                "Remove the cause first, or another try is likely to fail too. Finished cases "
                "are kept, but another model or other memory settings need a new folder."
                if capture.will_fail_again
                else "When the server answers again, run the same command to go on."
            )
            raise CommandError(
                f"{paused}Cases not written: {missing:,}. {advice}", returncode=INCOMPLETE
            )


def _import_command(path: Path, setup: Setup) -> str:
    study = slugify(path.parent.resolve().name)[:50] or "capture"
    condition = path.stem if path.stem in list(Condition) else Condition.MEMORY.value
    words = ["memeval", "import_traces", study, str(path), "--set", path.stem]
    if (probes := setup.dataset.startswith(PROBES)) or condition != Condition.MEMORY:
        words += ["--condition", condition]
    if probes:
        words += ["--group", setup.base_model[-100:]]
    return shlex.join(words)


def connect(purpose: str, model: str, stop: StopSignal, **fields: Any) -> closing[ModelClient]:
    """An unsaved judge supplies the presets, and the rules for addresses and keys."""
    # Prompts are never cut to fit here: the server refuses one that is too long.
    judge = Judge(name=purpose, model=model, context_tokens=fields["reply_tokens"] + 1, **fields)
    validate_judge(judge, f"use the {purpose} model", stored=False)
    return closing(ModelClient(judge.settings, stop))


def _connect_models(options: dict[str, Any], stack: ExitStack) -> Models:
    preset, server = Provider(options["provider"]).preset, server_fields(options)
    server["reply_tokens"] = options["reply_tokens"] or max(preset.reply_tokens, LEAST_REPLY_TOKENS)
    if options["timeout"] is not None:
        server["timeout_seconds"] = options["timeout"]
    sampling = {name: options[name] for name in ("temperature", "extra_body")}
    stop, chat = StopSignal(), None
    if name := options["model"]:
        chat = stack.enter_context(connect("answering", name, stop, **server, **sampling))
    own = options["base_url"].rstrip("/") or preset.base_url
    address = options["embedding_base_url"].rstrip("/") or own
    if address != own:
        # One server's key is never sent to another.
        server |= {"provider": Provider.OPENAI.value, "base_url": address, "key_env": ""}
    server["key_env"] = options["embedding_key_env"] or server["key_env"]
    at_openai = address == Provider.OPENAI.preset.base_url
    name = options["embedding_model"] or (OPENAI_EMBEDDING if at_openai and chat else "")
    # By default it has the prompt's price: no provider asks more for a token that it embeds.
    if options["embedding_price"] is not None:
        server["prompt_price"] = options["embedding_price"]
    if server["prompt_price"] is not None:
        server["completion_price"] = 0
    embedding = stack.enter_context(connect("embedding", name, stop, **server)) if name else None
    return Models(chat, embedding, stop)


def _costs(plan: Plan, options: dict[str, Any]) -> Iterator[str]:
    chat, embedding = plan.models.chat_client, plan.models.embedding_client
    yield f"Roughly {plan.estimate(chat.prices)}." if chat else "No answering model is called."
    if embedding and embedding.prices:
        yield (
            f"Any embeddings come on top, and are counted at {money(embedding.prices.prompt)} a "
            "million tokens (--embedding-price)."
        )
    yield from (each.own_bill for each in plan.sets if each.own_bill)
    if options["cap"] and options["system"] and options["system"] not in BUILT_IN:
        yield "The cap does not cover calls that your system makes with a client of its own."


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


def _baselines_first(path: Path) -> tuple[int, float]:
    names = [*Condition, path.stem]
    return names.index(path.stem), path.stat().st_mtime
