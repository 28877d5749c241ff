"""How the command line describes a model. `diagnose` reads it too, so it needs no settings."""

from collections.abc import Callable
from typing import Any

from diagnostics.core.llm.providers import Provider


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
