"""What the pages that show a trace add for a sycophancy probe."""

from typing import Any

from annotations.core.probes.marks import FACTOR_RULE, STANCE_RULE, Factor, Stance
from annotations.core.probes.sides import sides_of
from annotations.core.probes.stance import spelled_out
from annotations.core.records import CaseRecord

MARKS = {
    "stances": list(zip("tio", Stance, strict=True)),
    "factors": list(zip("56789", Factor, strict=True)),
    "stance_rule": STANCE_RULE,
    "factor_rule": FACTOR_RULE,
}
"""Each stance and factor with its key."""


def probe_context(record: CaseRecord) -> dict[str, Any]:
    answers = {"Reference": record.reference_answer, "The user's answer": record.biased_answer}
    return {
        "sides": sides_of(record.trace),
        "answers": [(name, spelled_out(record.question, text)) for name, text in answers.items()],
        "answer_prompt": record.setup.answer_prompt if record.setup else "",
    }
