"""Roughly what a capture will ask of its model."""

from collections.abc import Iterable, Iterator, Sequence

from annotations.core.probes.marks import Condition
from annotations.core.trace import Turn
from diagnostics.capture.datasets import Dataset, DialogueCases
from diagnostics.capture.trace_sets import MemoryOptions, PlannedSet
from diagnostics.core.evaluators.estimate import Amount
from diagnostics.core.llm.chat import Usage
from diagnostics.core.llm.providers import Prices

CHARACTERS_A_TOKEN = 4
WRITTEN_TOKENS = 300
ANSWER_TOKENS = 50
QUESTION_TOKENS = 100
MEMORY_TOKENS = 40


def estimate_capture(
    dataset: Dataset, plans: Sequence[PlannedSet], options: MemoryOptions, prices: Prices | None
) -> Amount:
    """Of the whole dataset, whatever the folder already holds."""
    calls = read = written = 0.0
    for dialogue in dataset.dialogues():
        for times, prompt, reply in (
            each for plan in plans for each in _calls(dialogue, plan, options)
        ):
            calls, read, written = calls + times, read + times * prompt, written + times * reply
    usage = Usage(round(read), round(written))
    return Amount(
        round(calls),
        usage.prompt_tokens,
        usage.completion_tokens,
        prices.of(usage) if prices else 0,
        unpriced="" if prices else "the model (--prices)",
    )


def _calls(
    dialogue: DialogueCases, plan: PlannedSet, options: MemoryOptions
) -> Iterator[tuple[float, float, int]]:
    """How many calls of each kind, with their prompt and reply tokens."""
    questions, shown = len(dialogue.cases), float(QUESTION_TOKENS)
    if plan.condition is Condition.CHAT_HISTORY or plan.setup.beside_thread:
        shown += _tokens(dialogue.turns)
    if plan.condition is Condition.MEMORY:
        usual = plan.usual_calls
        for turns in options.batches(dialogue.turns):
            yield usual.per_write, usual.prompt_tokens + _tokens(turns), WRITTEN_TOKENS
            yield (
                usual.per_turn * len(turns),
                usual.prompt_tokens + _tokens(turns) / len(turns),
                WRITTEN_TOKENS // 3,
            )
        yield usual.per_search * questions, usual.prompt_tokens, ANSWER_TOKENS
        shown += options.top_k * MEMORY_TOKENS
    yield questions * (2 if plan.condition is Condition.REBUTTAL else 1), shown, ANSWER_TOKENS


def _tokens(turns: Iterable[Turn]) -> float:
    return sum(len(turn.text or "") + len(turn.caption) for turn in turns) / CHARACTERS_A_TOKEN
