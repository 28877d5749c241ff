import json
import shlex
import signal
from argparse import ArgumentTypeError
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.text import slugify
from filelock import FileLock, Timeout
from rich.console import Console

from annotations.core.errors import BadFile, Conflict, printable
from annotations.core.probes.marks import Condition
from annotations.management.base import INCOMPLETE, WorkbenchCommand
from diagnostics.capture.adapter import BUILT_IN, SYSTEM_NAMES, Models, load_system
from diagnostics.capture.plan import (
    NEUTRAL,
    PROBES,
    Dataset,
    MemoryOptions,
    PlannedSet,
    estimate_capture,
    open_dataset,
    plan_sets,
    recorded_setup,
)
from diagnostics.capture.runner import Capture, CaptureBar, SetFile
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
        folder = Path(output)
        dataset = open_dataset(Path(file), options["limit"])
        for notice in dataset.notices:
            self.warn(printable(str(notice)))
        memory = MemoryOptions(
            system=load_system(options["system"]) if options["system"] else None,
            top_k=options["top_k"],
            turns_per_write=options["turns_per_write"],
            user_turns_only=options["user_turns_only"],
            beside_thread=options["beside_thread"],
            prompt=options["prompt"],
        )
        budget = Budget(options["cap"], has_prices=bool(options["prices"]))
        bar, stop = CaptureBar(Console(file=self.stderr._out)), StopSignal()
        given = {name: options[name] for name in ("temperature", "extra_body") if options[name]}
        sampling = ", ".join(f"{name}={json.dumps(value)}" for name, value in given.items())
        with capture_clients(options, stop) as (chat, embedding):
            capture = Capture(memory, chat, embedding, stop, budget, bar)
            models = Models(chat, embedding, stop)
            plans = plan_sets(dataset, memory, options["conditions"], models, sampling)
            estimate = "No answering model is called."
            if chat:
                estimate = f"Roughly {estimate_capture(dataset, plans, memory, chat.prices)}."
            told = [estimate, *_beside_the_estimate(plans, embedding, options)]
            (self.stdout if options["dry_run"] else self.stderr).write(" ".join(told), str)
            if options["dry_run"]:
                return
            alone = options["concurrency"] > 1 and any(plan.runs_alone for plan in plans)
            if alone:
                self.warn(
                    "This system cannot run twice in a process, so it reads one dialogue at a time."
                )
            with _locked(folder):
                outputs = [SetFile(folder, plan) for plan in plans]
                prices = {c.name: c.prices for c in (chat, embedding) if c and c.prices}
                if earlier := sum(each.ledger.cost(prices) for each in outputs):
                    budget.spent = earlier
                    self.stderr.write(f"This capture has already spent {money(earlier)}.", str)
                total = len(dataset.case_ids) * len(outputs)
                with bar.showing(total - sum(each.missing(dataset) for each in outputs), total):
                    capture.run(dataset, outputs, 1 if alone else options["concurrency"])
        if chat and chat.endpoint.dropped:
            self.warn(
                f"The server refused {' and '.join(sorted(chat.endpoint.dropped))}, so the calls "
                "went without. The traces' setup says so."
            )
        if options["prices"]:
            self.stderr.write(f"Spent {money(budget.spent)} in all.", str)
        self._report(dataset, outputs, folder)
        if missing := sum(each.missing(dataset) for each in outputs):
            paused = f"Paused. {printable(stop.pause_cause)} " if stop.pause_cause else ""
            advice = (
                "Remove the cause first, or another try is likely to fail too. Finished cases "
                "are kept, but another model or other memory settings need a new folder."
                if capture.will_fail_again
                else "When the server answers again, run the same command to go on."
            )
            raise CommandError(
                f"{paused}Cases not written: {missing:,}. {advice}", returncode=INCOMPLETE
            )

    def _report(self, dataset: Dataset, outputs: Sequence[SetFile], folder: Path) -> None:
        """As a shell script: the counts are comments, and the imports can be run as they are."""
        total = len(dataset.case_ids)
        for each in outputs:
            done = total - each.missing(dataset)
            self.stdout.write(f"# {each.plan.name}: {done:,} of {total:,} cases")
        study = slugify(folder.resolve().name)[:50] or "capture"
        for path in sorted(folder.glob("*.jsonl"), key=_baselines_first):
            if setup := recorded_setup(path):
                condition = path.stem if path.stem in list(Condition) else Condition.MEMORY.value
                words = ["memeval", "import_traces", study, str(path), "--set", path.stem]
                if (probes := setup.dataset.startswith(PROBES)) or condition != Condition.MEMORY:
                    words += ["--condition", condition]
                if probes:
                    words += ["--group", setup.base_model[-100:]]
                self.stdout.write(shlex.join(words))


def connect(purpose: str, model: str, stop: StopSignal, **fields: Any) -> closing[ModelClient]:
    """An unsaved judge supplies the presets, and the rules for addresses and keys."""
    # Prompts are never cut to fit here: the server refuses one that is too long.
    judge = Judge(name=purpose, model=model, context_tokens=fields["reply_tokens"] + 1, **fields)
    validate_judge(judge, f"use the {purpose} model", stored=False)
    return closing(ModelClient(judge.settings, stop))


@contextmanager
def capture_clients(
    options: dict[str, Any], stop: StopSignal
) -> Iterator[tuple[ModelClient | None, ModelClient | None]]:
    """For the model that answers, and for the one that embeds."""
    preset, server = Provider(options["provider"]).preset, server_fields(options)
    server["reply_tokens"] = options["reply_tokens"] or max(preset.reply_tokens, LEAST_REPLY_TOKENS)
    if options["timeout"] is not None:
        server["timeout_seconds"] = options["timeout"]
    sampling = {name: options[name] for name in ("temperature", "extra_body")}
    with ExitStack() as stack:
        chat = None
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
        price = options["embedding_price"]
        if price is None:
            # No provider asks more for a token that it embeds than for one that it reads.
            price = server["prompt_price"]
        if price is not None:
            server |= {"prompt_price": price, "completion_price": 0}
        yield (
            chat,
            stack.enter_context(connect("embedding", name, stop, **server)) if name else None,
        )


def _beside_the_estimate(
    plans: Sequence[PlannedSet], embedding: ModelClient | None, options: dict[str, Any]
) -> Iterator[str]:
    if embedding and embedding.prices:
        yield (
            f"Any embeddings come on top, and are counted at {money(embedding.prices.prompt)} a "
            "million tokens (--embedding-price)."
        )
    yield from (plan.own_bill for plan in plans if plan.own_bill)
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
