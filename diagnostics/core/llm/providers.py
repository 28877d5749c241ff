"""The dialects of OpenAI-compatible servers, and one model's settings."""

import json
import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from annotations.core.errors import Refused
from annotations.core.trace import Value
from diagnostics.core.llm.chat import Request

KEY_VARIABLE = re.compile(r"\A[A-Z][A-Z0-9_]*_API_KEY\Z")
"""No other variable can be sent to a judge, so a judge cannot be made to leak SECRET_KEY."""
TIMEOUT_SECONDS = 300


def check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not re.fullmatch(r"[!-~]+", address):
        raise Refused("Give an address such as http://localhost:8000/v1.")
    has_query = not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query)
    if "@" in parts.netloc or parts.fragment or has_query:
        raise Refused(
            "An address may hold no password or query, except api-version. Keys go in a variable."
        )


class Provider(StrEnum):
    OPENAI = "openai"
    DEEPSEEK = "deepseek"
    QWEN = "qwen"
    VLLM = "vllm"
    OLLAMA = "ollama"
    LLAMACPP = "llamacpp"

    @property
    def preset(self) -> "Preset":
        return _PRESETS[self]

    @property
    def display(self) -> str:
        return self.preset.name


@dataclass(frozen=True)
class Preset:
    name: str
    base_url: str
    key_env: str = ""
    context_tokens: int = 128_000
    reply_tokens: int = 1_000
    concurrency: int = 64
    takes_schema: bool = True
    length_parameter: str = "max_tokens"
    extra_body: dict[str, Any] = field(default_factory=dict)

    def server(self, base_url: str, key_env: str) -> tuple[str, str]:
        """Both with their defaults. The provider's key is never sent to another address."""
        address = base_url.rstrip("/") or self.base_url
        return address, key_env or (self.key_env if address == self.base_url else "")


_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
_PRESETS = {
    Provider.OPENAI: Preset(
        "OpenAI",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        # Reasoning counts against this limit, and a small one ends with no text at all.
        reply_tokens=8_000,
        length_parameter="max_completion_tokens",
    ),
    Provider.DEEPSEEK: Preset(
        "DeepSeek",
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        takes_schema=False,
        extra_body={"thinking": {"type": "disabled"}},
    ),
    Provider.QWEN: Preset(
        "Qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        context_tokens=32_000,
        concurrency=32,
        takes_schema=False,
        extra_body={"enable_thinking": False},
    ),
    Provider.VLLM: Preset(
        "vLLM", "http://localhost:8000/v1", context_tokens=32_000, extra_body=_NO_THINKING
    ),
    Provider.OLLAMA: Preset(
        "Ollama",
        "http://localhost:11434/v1",
        context_tokens=4_096,
        reply_tokens=500,
        concurrency=2,
        extra_body={"reasoning_effort": "none"},
    ),
    Provider.LLAMACPP: Preset(
        "llama.cpp",
        "http://localhost:8080/v1",
        context_tokens=8_192,
        reply_tokens=500,
        concurrency=4,
        extra_body=_NO_THINKING,
    ),
}


class Model(Value):
    """Everything about a judge that can change what it answers."""

    provider: Provider
    name: str
    base_url: str
    context_tokens: int
    reply_tokens: int
    temperature: float | None = None
    """Null means 0."""
    extra_body: dict[str, Any] = {}

    @property
    def prompt_budget(self) -> int:
        return self.context_tokens - self.reply_tokens

    def parameters(self) -> dict[str, Any]:
        """The fields of a request's body, beside its messages and response format."""
        preset = self.provider.preset
        fields = {"model": self.name, preset.length_parameter: self.reply_tokens}
        return fields | {"temperature": self.temperature or 0} | preset.extra_body | self.extra_body

    def response_format(self, request: Request) -> dict[str, Any]:
        if not (request.schema and self.provider.preset.takes_schema):
            return {"type": "json_object"}
        schema = {"name": "verdict", "strict": True, "schema": request.schema}
        return {"type": "json_schema", "json_schema": schema}

    @property
    def identity(self) -> str:
        """The settings that shape a whole reply. The limits only decide whether there is one."""
        limits = {"context_tokens", "reply_tokens"}
        return json.dumps(self.model_dump(mode="json", exclude=limits), sort_keys=True)
