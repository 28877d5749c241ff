"""How the command line describes a model, and the clients that follow from it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from annotations.core.errors import Refused
from diagnostics.client import ModelClient
from diagnostics.core.llm.failures import CallFailed, StopSignal
from diagnostics.core.llm.providers import Provider
from diagnostics.models import Judge
from diagnostics.services.judges import validate_judge

OPENAI_EMBEDDING = "text-embedding-3-small"
LEAST_REPLY_TOKENS = 2_000


def add_server_arguments(add: Callable[..., object]) -> None:
    add("--provider", choices=list(map(str, Provider)), default="openai")
    add("--base-url", metavar="URL", default="")
    add("--key-env", metavar="VAR", default="", help="a variable whose name ends in _API_KEY")
    prices = ("PROMPT", "COMPLETION")
    add("--prices", type=float, nargs=2, metavar=prices, help="per million tokens")


def server_fields(options: dict[str, Any]) -> dict[str, Any]:
    """Those arguments as the fields of a `Judge`."""
    fields = {name: options[name] for name in ("provider", "base_url", "key_env")}
    fields["prompt_price"], fields["completion_price"] = options["prices"] or (None, None)
    return fields


def connect(purpose: str, model: str, stop: StopSignal, **fields: Any) -> closing[ModelClient]:
    """An unsaved judge supplies the presets, and the rules for addresses and keys."""
    # Prompts are never cut to fit here: the server refuses one that is too long.
    judge = Judge(name=purpose, model=model, context_tokens=fields["reply_tokens"] + 1, **fields)
    validate_judge(judge, f"use the {purpose} model", stored=False)
    try:
        return closing(ModelClient(judge.settings, stop))
    except CallFailed as failure:
        raise Refused(str(failure)) from None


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
