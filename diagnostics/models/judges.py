import math

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from annotations.core.errors import Refused
from annotations.models.columns import choices_of, one_of
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.evaluators.plan import JudgeSettings
from diagnostics.core.llm.prices import Prices
from diagnostics.core.llm.providers import KEY_VARIABLE, TIMEOUT_SECONDS, Provider, check_address

MAX_CONCURRENCY = 256
CONCURRENCY_RANGE = [MinValueValidator(1), MaxValueValidator(MAX_CONCURRENCY)]
_PRESET = "Leave it empty for the provider's preset."
_OURS_TO_SET = {"model", "messages", "response_format", "stream", "n"}
_LENGTH_FIELDS = {"max_tokens", "max_completion_tokens"}


def validate_address(address: str) -> None:
    try:
        check_address(address)
    except Refused as error:
        raise ValidationError(str(error)) from None


def validate_price(price: float) -> None:
    if not 0 <= price < math.inf:
        raise ValidationError("A price is a finite number, 0 or more.")


def validate_extra_body(fields: object) -> None:
    if not isinstance(fields, dict):
        raise ValidationError('Give a JSON object, such as {"reasoning_effort": "low"}.')
    if taken := sorted(fields.keys() & (_OURS_TO_SET | _LENGTH_FIELDS)):
        raise ValidationError(f"The workbench sets {', '.join(taken)} itself.")


class Judge(models.Model):
    """A model behind an OpenAI-compatible endpoint."""

    name = models.CharField(
        max_length=50,
        unique=True,
        validators=[RegexValidator(r"\A\w[\w.+-]*\Z", "Use letters, digits and . _ + - only.")],
    )
    provider = models.CharField(
        max_length=10, choices=choices_of(Provider), default=Provider.OPENAI.value
    )
    model = models.CharField(max_length=200, help_text="As the provider spells it.")
    base_url = models.CharField(
        "address", max_length=300, blank=True, validators=[validate_address], help_text=_PRESET
    )
    key_env = models.CharField(
        "key variable",
        max_length=100,
        blank=True,
        validators=[
            RegexValidator(KEY_VARIABLE, "Give a variable's name that ends in _API_KEY, not a key.")
        ],
        help_text="The environment variable that holds the key, such as OPENAI_API_KEY. "
        "At an address of your own, no key is sent unless you name one.",
    )
    context_tokens = models.PositiveIntegerField(
        "context length", blank=True, help_text=f"In tokens. {_PRESET}"
    )
    reply_tokens = models.PositiveIntegerField(
        "reply limit",
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=f"In tokens, reasoning included. {_PRESET}",
    )
    concurrency = models.PositiveSmallIntegerField(
        blank=True,
        validators=CONCURRENCY_RANGE,
        help_text=f"The most calls at once, over all runs and workers. {_PRESET}",
    )
    timeout_seconds = models.FloatField(
        "timeout (seconds)",
        default=TIMEOUT_SECONDS,
        validators=[MinValueValidator(0.01), MaxValueValidator(3600)],
    )
    temperature = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(2)],
        help_text="Leave it empty for 0. It is left out where the server refuses it.",
    )
    extra_body = models.JSONField(
        "extra request fields",
        default=dict,
        blank=True,
        validators=[validate_extra_body],
        help_text='A JSON object, such as {"reasoning_effort": "low"}.',
    )
    prompt_price = models.FloatField(null=True, blank=True, validators=[validate_price])
    completion_price = models.FloatField(null=True, blank=True, validators=[validate_price])
    cached_price = models.FloatField(
        "cached prompt price", null=True, blank=True, validators=[validate_price]
    )
    cache_write_price = models.FloatField(
        null=True,
        blank=True,
        validators=[validate_price],
        help_text="By default, 1.25 times the prompt price.",
    )
    resting_until = models.DateTimeField(
        null=True, editable=False, help_text="After a rate limit, no worker calls it before then."
    )

    class Meta:
        ordering = ["name"]
        constraints = [one_of("provider", Provider)]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        """Fill what was left empty from the provider's preset, and check what remains."""
        if self.provider not in list(Provider):
            return
        preset = Provider(self.provider).preset
        self.base_url, self.key_env = preset.server(self.base_url, self.key_env)
        self.context_tokens = self.context_tokens or preset.context_tokens
        self.reply_tokens = self.reply_tokens or min(preset.reply_tokens, self.context_tokens // 4)
        self.concurrency = self.concurrency or preset.concurrency
        self.extra_body = self.extra_body or {}
        if self.name == TRACER:
            raise ValidationError({"name": "This name is taken by the built-in tracer."})
        if not 0 < self.reply_tokens < self.context_tokens:
            raise ValidationError({"reply_tokens": "It must be less than the context length."})
        if (self.prompt_price is None) != (self.completion_price is None):
            raise ValidationError("Give both the prompt and the completion price, or neither.")

    @property
    def settings(self) -> JudgeSettings:
        """Each of their fields, and of their model's, is read from the column of its name."""
        prices = {name: getattr(self, f"{name}_price") for name in Prices.model_fields}
        model, priced = vars(self) | {"name": self.model}, self.prompt_price is not None
        return JudgeSettings(**vars(self) | {"model": model, "prices": prices if priced else None})
