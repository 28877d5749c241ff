"""Repairs one stage after another, and asks the question again until the answer comes right."""

from diagnostics.core.evaluators.replay.verdict import expected_calls, replay
from diagnostics.core.evaluators.strategy import Strategy

__all__ = ["REPLAY", "STRATEGY"]

REPLAY = "replay"
STRATEGY = Strategy(
    REPLAY,
    "repairs each stage in turn, and has the judge answer again",
    replay,
    judges=(1, 1),
    options=("checker",),
    expected_calls=expected_calls,
    uses_tracer=True,
    samples_greedily=True,
)
