"""From the command line's description of a model to a connection."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.core.exceptions import ValidationError

from annotations.core.errors import Refused
from diagnostics.capture.model_client import Connection
from diagnostics.core.llm.failures import CallFailed
from diagnostics.core.llm.providers import Provider
from diagnostics.endpoint import Endpoint
from diagnostics.models import Judge

OPENAI_EMBEDDING = "text-embedding-3-small"
LEAST_REPLY_TOKENS = 2_000


@contextmanager
def connect(
    purpose: str,
    model: str,
    *,
    provider: str,
    base_url: str,
    key_env: str,
    reply_tokens: int,
    **more: Any,
) -> Iterator[Connection]:
    """An unsaved judge supplies the presets, and the rules for addresses and keys."""
    described = Judge(
        name=purpose,
        model=model,
        provider=provider,
        base_url=base_url,
        key_env=key_env,
        reply_tokens=reply_tokens,
        # Prompts are never cut to fit here: the server refuses one that is too long.
        context_tokens=reply_tokens + 1,
        **more,
    )
    try:
        described.full_clean(validate_unique=False, validate_constraints=False)
        settings = described.settings
        endpoint = Endpoint(settings.model, settings.key_env, settings.timeout_seconds)
    except ValidationError as error:
        field, (message, *_) = next(iter(error.message_dict.items()))
        place = field.replace("_", " ")
        raise Refused(f"Cannot use the {purpose} model ({place}). {message}") from None
    except CallFailed as failure:
        raise Refused(str(failure)) from None
    with endpoint:
        yield Connection(purpose, settings.model, endpoint, settings.prices)


@contextmanager
def connections(options: dict[str, Any]) -> Iterator[tuple[Connection | None, Connection | None]]:
    preset = Provider(options["provider"]).preset
    server = {name: options[name] for name in ("provider", "base_url", "key_env")}
    server["reply_tokens"] = options["reply_tokens"] or max(preset.reply_tokens, LEAST_REPLY_TOKENS)
    if options["timeout"] is not None:
        server["timeout_seconds"] = options["timeout"]
    sampling = {name: options[name] for name in ("temperature", "extra_body")}
    sampling["prompt_price"], sampling["completion_price"] = options["prices"] or (None, None)
    with ExitStack() as stack:
        chat = (
            stack.enter_context(connect("answering", options["model"], **server, **sampling))
            if options["model"]
            else None
        )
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
            price = sampling["prompt_price"]
        if price is not None:
            server |= {"prompt_price": price, "completion_price": 0}
        yield chat, stack.enter_context(connect("embedding", name, **server)) if name else None
