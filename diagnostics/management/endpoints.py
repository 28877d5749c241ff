"""From the command line's description of a model to a connection."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError

from annotations.core.errors import Refused
from diagnostics.capture.model_client import Connection
from diagnostics.core.llm.failures import CallFailed
from diagnostics.endpoint import Endpoint
from diagnostics.models import Judge


@contextmanager
def connect(
    purpose: str, model: str, *, provider: str, base_url: str, key_env: str, reply_tokens: int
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
        yield Connection(settings.model, endpoint)
