"""Checking a record against a model, in words that name the field at fault."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.files.items import Item

Model = TypeVar("Model", bound=BaseModel)

CAUSES = {
    "missing": "it is missing or null",
    "string_too_short": "it is empty",
    "too_short": "it is empty",
}
EXPECTED = {
    "string_type": "text",
    "model_type": "an object",
    "dataclass_type": "an object",
    "dict_type": "an object",
    "list_type": "a list",
    "tuple_type": "a list",
    "float_type": "a number",
    "float_parsing": "a number",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
}
FOUND = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}


def parse(model: type[Model], item: Item) -> Model:
    """The item as the model, or a raised `BadFile`. A null counts as a field left out."""
    try:
        return model.model_validate(item.value)
    except ValidationError:
        pass
    try:
        return model.model_validate(_without_nulls(item.value))
    except ValidationError as error:
        raise describe(error, item) from None


def describe(error: ValidationError, item: Item) -> BadFile:
    fault = error.errors(include_url=False)[0]
    if expected := EXPECTED.get(fault["type"]):
        cause = f"expected {expected}, found {FOUND.get(type(fault['input']), 'a number')}"
    else:
        message = fault["msg"].removeprefix("Value error, ")
        cause = CAUSES.get(fault["type"], message[:1].lower() + message[1:])
    return item.bad(cause, _path(fault["loc"]))


def _path(steps: Sequence[int | str]) -> str:
    # pydantic names the branch of a union as if it were a field.
    steps = [step for step in steps if step != "str" and "[" not in str(step)]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return path.removeprefix(".")


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_without_nulls(child) for child in value]
    return value
