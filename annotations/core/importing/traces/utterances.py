"""Turns that a trace holds as a line of text, or as an id."""

import re

from annotations.core.trace import Turn

# The published ids include `D:11:26`, `D30:05` and several in one string.
LOCOMO_TURN_ID = re.compile(r"D:?(?>0*(\d+)):0*(\d+)")
UTTERANCE = re.compile(
    r"(?:(?P<speaker>[^\W\d][\w.'’-]{0,30}(?: [\w.'’-]{1,30}){0,2}): +)?"
    r"(?:\[Image: (?P<caption>[^\]]*)\] *)?(?P<text>.*)",
    re.DOTALL,
)


def spoken(turn_id: str, line: str, *, timestamp: str = "", session: str = "") -> Turn:
    """The turn in `Speaker: [Image: caption] words`, of which only the words are required."""
    parts = UTTERANCE.match(line)
    assert parts, "every part of the pattern can be empty"
    return Turn(
        id=turn_id,
        text=parts["text"],
        speaker=parts["speaker"] or "",
        caption=parts["caption"] or "",
        timestamp=timestamp,
        session=session,
    )
