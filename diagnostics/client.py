"""Calling a model with checks, retries and a cap. No other module imports `openai`."""

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import AliasPath, BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError

from annotations.core.errors import Refused
from diagnostics.core.evaluators.plan import JudgeSettings
from diagnostics.core.llm.chat import Reply, Request, T, Usage, estimate_tokens, split_thinking
from diagnostics.core.llm.failures import CallFailed, Remedy, Retries, StopSignal, classify_error
from diagnostics.core.llm.prices import Bill
from diagnostics.core.llm.providers import KEY_VARIABLE, Provider

if TYPE_CHECKING:
    from openai import OpenAI

Booking = Callable[[Bill], AbstractContextManager[Bill]]
"""Holds a try back until the cap allows it, and then counts its cost, as `Budget.booking` does."""

_NEVER_PROXIED = dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]"))
_CONNECT_SECONDS = 10
_QUOTED_CHARACTERS = 300
_SHORTEST_SECRET = 8
_MOST_CHARACTERS_A_TOKEN = 6
_JSON_MODE = re.compile(r"json[ _](?:object|schema|mode)", re.IGNORECASE)
_detail = partial(AliasPath, "prompt_tokens_details")
_first = partial(AliasPath, "choices", 0)


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[dict[str, Any]] | None = None


class _Failure(BaseModel):
    """OpenRouter answers 200, and gives the true status in the body."""

    error: dict[str, Any]
    status: int = Field(500, ge=400, le=599, validation_alias=AliasPath("error", "code"))


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None
    prompt_cache_hit_tokens: NonNegativeInt | None = None
    cached: NonNegativeInt | None = Field(None, validation_alias=_detail("cached_tokens"))
    written: NonNegativeInt | None = Field(None, validation_alias=_detail("cache_write_tokens"))

    def counted(self) -> Usage | None:
        if not self.prompt_tokens:
            return None
        cached = min(self.cached or self.prompt_cache_hit_tokens or 0, self.prompt_tokens)
        written = min(self.written or 0, self.prompt_tokens - cached)
        # Gemini bills thinking, and counts it in the total alone.
        completion = max(self.completion_tokens or 0, (self.total_tokens or 0) - self.prompt_tokens)
        return Usage(self.prompt_tokens, completion, cached, written)


class _Completion(BaseModel):
    """The SDK takes a server's word for the shape of its reply; this does not."""

    model: str | None = None
    choices: list[dict[str, Any]] = Field(min_length=1)
    message: _Message | None = Field(None, validation_alias=_first("message"))
    finish_reason: str | None = Field(None, validation_alias=_first("finish_reason"))
    usage: _Usage | None = None


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1)


class _Embeddings(BaseModel):
    data: list[_Embedding] = []
    usage: _Usage | None = None


class ModelClient:
    """Safe to share between threads. A call returns, or raises `CallFailed` or `Stopped`."""

    def __init__(self, settings: JudgeSettings, stop: StopSignal) -> None:
        self.name, self.model, self.prices = settings.name, settings.model, settings.prices
        self._key = _read_key(settings.key_env)
        self._client = _client(self.model.base_url, self._key, settings.timeout_seconds)
        self._retries = Retries(stop)
        self.dropped: frozenset[str] = frozenset()
        """The optional parameters that the server has refused, and is no longer sent."""

    def close(self) -> None:
        self._client.close()

    def send(self, request: Request, read: Callable[[Reply], T], booking: Booking) -> T:
        most = self.prices.at_most(request, self.model.reply_tokens) if self.prices else None
        return self._retries.run(
            lambda bill: read(self.send_once(request, bill)),
            lambda: booking(Bill(self.name, self.prices, most)),
        )

    def send_once(self, request: Request, bill: Bill) -> Reply:
        """A reply goes on the bill even if it is of no use, and by estimate if it has no usage."""
        body = {"messages": request.messages, **self.model.parameters()}
        if request.schema is not None:
            body["response_format"] = self.model.response_format(request)
        create = partial(self._client.chat.completions.with_raw_response.create, messages=[])
        bill.reply = reply = self._reply(self._post(create, body | dict(request.fields)))
        written = reply.thinking + reply.text + "".join(map(json.dumps, reply.tool_calls))
        bill.usage = reply.usage or Usage(request.tokens, estimate_tokens(written))
        _check_reply(self.model.provider, request, reply)
        return reply

    def embed(self, texts: Sequence[str], booking: Booking) -> list[list[float]]:
        def attempt(bill: Bill) -> list[list[float]]:
            create = self._client.embeddings.with_raw_response.create
            body = self._post(partial(create, input=list(texts), encoding_format="float"), {})
            with suppress(ValidationError):
                if len((answer := _Embeddings.model_validate_json(body)).data) == len(texts):
                    bill.usage = (answer.usage and answer.usage.counted()) or estimated
                    return [row.embedding for row in sorted(answer.data, key=lambda row: row.index)]
            cause = "The answer does not hold a vector for each text."
            raise CallFailed(Remedy.RETRY, cause, will_repeat=True)

        estimated = Usage(sum(map(estimate_tokens, texts)))
        most = self.prices.of(estimated) if self.prices else None
        return self._retries.run(attempt, lambda: booking(Bill(self.name, self.prices, most)))

    def _post(self, create: Callable[..., Any], fields: dict[str, Any]) -> str:
        """The body of the answer. An optional field that the server refuses is left out."""
        import openai

        sent = {name: value for name, value in fields.items() if name not in self.dropped}
        failure = partial(classify_error, self.model.provider)
        try:
            response = create(model=self.model.name, extra_body=sent)
        except openai.APIStatusError as error:
            status, headers = error.status_code, error.response.headers
            if status in (400, 422) and (refused := self._refused_field(str(error.body), sent)):
                self.dropped |= {refused}
                return self._post(create, fields)
            said = error.body.get("message") if isinstance(error.body, dict) else error.body
            codes = {self._clean(str(code)) for code in (error.code, error.type) if code}
            raise failure(status, codes, self._quoted(said), headers) from None
        except openai.APITimeoutError:
            raise CallFailed(Remedy.RETRY, "The server did not answer in time.") from None
        except openai.APIConnectionError:
            cause = f"The connection to {self.model.base_url} failed."
            if urlsplit(self.model.base_url).hostname in ("localhost", "127.0.0.1"):
                cause += " In a container, that address is the container itself, not its host."
            raise CallFailed(Remedy.RETRY, cause) from None
        with suppress(ValidationError):
            failed = _Failure.model_validate_json(response.text)
            said = failed.error.get("message")
            raise failure(failed.status, set(), self._quoted(said), response.headers)
        return str(response.text)

    def _refused_field(self, complaint: str, sent: dict[str, Any]) -> str | None:
        """The optional field of the request that an error is about, if any."""
        if _JSON_MODE.search(complaint):
            complaint += " response_format"
        optional = ("temperature", "response_format", *self.model.provider.preset.extra_body)
        named = (name for name in optional if re.search(rf"\b{name}\b", complaint, re.IGNORECASE))
        return next((name for name in named if name in sent), None)

    def _quoted(self, said: object) -> str:
        """It ends as a sentence does, since ours follow it."""
        words = self._clean(str(said or "no message"))[:_QUOTED_CHARACTERS].strip()
        return words if words.endswith((".", "!", "?")) else f"{words}."

    def _reply(self, body: str) -> Reply:
        try:
            completion = _Completion.model_validate(json.loads(body))
        except (ValidationError, ValueError):
            cause = f"The answer is not a chat completion: {self._quoted(body)}"
            raise CallFailed(Remedy.RETRY, cause, will_repeat=True) from None
        message = completion.message or _Message()
        thinking, text = split_thinking(self._clean(message.content))
        return Reply(
            text=text,
            model=self._clean(completion.model),
            finish_reason=self._clean(completion.finish_reason)[:_QUOTED_CHARACTERS],
            refusal=self._clean(message.refusal),
            thinking=self._clean(message.reasoning or message.reasoning_content) or thinking,
            usage=completion.usage.counted() if completion.usage else None,
            tool_calls=tuple(message.tool_calls or ()),
        )

    def _clean(self, text: str | None) -> str:
        """Without the key, which servers echo, and without what a database cannot store."""
        text = (text or "").replace("\0", "").encode(errors="replace").decode()
        # Local servers take placeholders such as "x", which would match ordinary text.
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _check_reply(provider: Provider, request: Request, reply: Reply) -> None:
    """Raise `CallFailed` unless the reply is whole and the model saw the whole prompt."""
    if reply.refusal:
        raise CallFailed(Remedy.GIVE_UP, f"The model refused: {reply.refusal}")
    # Gemini adds its cause, as in "content_filter: PROHIBITED_CONTENT".
    match reply.finish_reason.partition(":")[0]:
        case "length":
            raise CallFailed(Remedy.GIVE_UP, "The reply was cut off at the reply limit.")
        case "content_filter":
            raise CallFailed(Remedy.GIVE_UP, "The provider's content filter withheld the reply.")
        case "tool_calls" | "stop" if "tools" in request.fields:
            pass
        case "tool_calls":
            raise CallFailed(Remedy.GIVE_UP, "The model called a tool, and none was offered.")
        case kind if kind != "stop":
            reason = reply.finish_reason or "no finish reason"
            raise CallFailed(Remedy.RETRY, f"The server broke off: {reason}.")
    if not (reply.text.strip() or "tools" in request.fields):
        # DeepSeek's JSON mode does this now and then, and answers when asked again.
        remedy = Remedy.RETRY if provider is Provider.DEEPSEEK else Remedy.GIVE_UP
        raise CallFailed(remedy, "The reply was empty.")
    if provider is Provider.OLLAMA and reply.usage:
        sent = sum(map(len, request.texts))
        if 0 < reply.usage.prompt_tokens * _MOST_CHARACTERS_A_TOKEN < sent:
            raise CallFailed(
                Remedy.GIVE_UP,
                f"Ollama read only {reply.usage.prompt_tokens} tokens of the prompt. "
                "Raise OLLAMA_CONTEXT_LENGTH.",
            )


def _client(address: str, key: str, timeout: float) -> "OpenAI":
    """A client that sends nothing from the environment to an address it was not meant for."""
    import openai

    openai_address = Provider.OPENAI.preset.base_url
    gateway = os.environ.get("OPENAI_BASE_URL", "").rstrip("/") or openai_address
    custom_headers = address == gateway and bool(os.environ.get("OPENAI_CUSTOM_HEADERS"))
    client = openai.OpenAI(
        base_url=address.partition("?")[0],
        default_query=dict(parse_qsl(urlsplit(address).query)),
        # Given no key, the SDK would send OPENAI_API_KEY to whatever server this is.
        api_key=key or "none",
        max_retries=0,
        timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
        http_client=openai.DefaultHttpxClient(
            # A redirect to another server drops the key, but would keep these headers.
            follow_redirects=not custom_headers,
            mounts=_NEVER_PROXIED,
        ),
    )
    client.admin_api_key = None
    if address != openai_address:
        client.organization = client.project = None
    if not custom_headers:
        # The SDK has no argument that stops it from reading the variable.
        client._custom_headers = {}
    return client


def _read_key(variable: str) -> str:
    if not variable:
        return ""
    if not KEY_VARIABLE.match(variable):
        raise Refused("The name of a key's variable must end in _API_KEY.")
    key = os.environ.get(variable, "").strip()
    if not key:
        raise Refused(f"{variable} is not set where this model is called.")
    if not (key.isascii() and key.isprintable()):
        raise Refused(f"{variable} holds characters that no API key has.")
    return key
