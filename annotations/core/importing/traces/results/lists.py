"""What general evaluation tools keep in lists, as paths that the usual names find."""

import re
from typing import Any

from annotations.core.importing.files.items import objects
from annotations.core.importing.traces.results.names import (
    ANSWER,
    CHECKED,
    field_of,
    is_correctness,
    plain,
)

Values = dict[str, Any]
SIDE = "provider and prompt"
_GIVES_THE_ANSWER = re.compile(r"equals|i?contains(_any|_all)?|starts_with|similar|factuality")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def with_lists_opened(values: Values) -> Values:
    for path in ("input", "user_input"):
        if messages := objects(values.get(path)):
            asked = [m for m in messages if m.get("role", m.get("type")) in ("user", "human")]
            values[path] = _words(asked[-1]) if asked else ""
    if choices := objects(values.get("output.choices")):
        values.setdefault("output.completion", _words(choices[0].get("message")))
    if "error.message" in values:
        values["error"] = values["error.message"]
    if "actualOutput" in values or "metricsData" in values:
        # deepeval's `context` is what should have been retrieved.
        values.pop("context", None)
        values.setdefault("id", values.get("order", values.get("name", "")))
        metrics = objects(values.get("metricsData", [values | {"name": "correctness"}]))
        values |= _checked(metrics)
    if "testCase" in values:
        values |= _asserted(values)
    return values


def _words(message: Any) -> str:
    """Its content may be a list of parts, of which reasoning and images have no `text`."""
    content = message.get("content") if isinstance(message, dict) else None
    parts = (str(part["text"]) for part in objects(content) if "text" in part)
    return content if isinstance(content, str) else "\n".join(parts)


def _checked(checks: list[Values]) -> Values:
    """A response is right if it passed every check of correctness. The others have no say."""
    own = [check for check in checks if is_correctness(str(check.get("name")))]
    passed = [None if check.get("error") else check.get("success") for check in own]
    correct = False if False in passed else "" if None in passed or not own else True
    return {CHECKED: correct, "checks.reason": " ".join(str(c.get("reason") or "") for c in own)}


def _asserted(values: Values) -> Values:
    """promptfoo's assertions give both the reference answer and the verdict."""
    asserts = objects(values.get("testCase.assert"))
    own = [each for each in asserts if is_correctness(_name(each))]
    overall = values.get("success") or (False if own == asserts else None)
    checks = [
        each | {"name": _name(each.get("assertion")), "success": each.get("pass")}
        for each in objects(values.get("gradingResult.componentResults"))
    ]
    found = _checked(checks or [{"name": _name(each), "success": overall} for each in own])
    if {"reference_answer", ANSWER}.isdisjoint(map(field_of, values)):
        stated = [each for each in own if _GIVES_THE_ANSWER.fullmatch(plain(str(each.get("type"))))]
        found["assert.expected"] = ", ".join(_value(each, values) for each in stated)
        found["assert.rubric"] = [
            f"{e.get('type')}: {_value(e, values)}" for e in own if not stated
        ]
    if provider := values.get("provider.label") or values.get("provider.id"):
        found[SIDE] = f"{provider}, prompt {values.get('promptIdx', 0)}"
    return found


def _name(assertion: Any) -> str:
    return "".join(f"{e.get('type')} {e.get('metric', '')}" for e in objects([assertion]))


def _value(assertion: Values, values: Values) -> str:
    value = assertion.get("value", [])
    joint = " or " if str(assertion.get("type")).endswith("-any") else ", "
    text = joint.join(map(str, value)) if isinstance(value, list) else str(value)
    return _VARIABLE.sub(lambda found: str(values.get(f"vars.{found[1]}", found[0])), text)
