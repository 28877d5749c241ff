"""How a verdict's sentences quote facts."""

from collections.abc import Sequence

from annotations.core.facts.fact import Fact

_LONGEST_QUOTE = 90
_MOST_LISTED = 4


def quoted(text: str) -> str:
    line = " ".join(text.split()).strip('"“”')
    return f"“{line}”" if len(line) <= _LONGEST_QUOTE else f"“{line[:_LONGEST_QUOTE].rstrip()}…”"


def listed(facts: Sequence[Fact]) -> str:
    items = [quoted(fact.text) for fact in facts[:_MOST_LISTED]]
    if len(facts) > _MOST_LISTED:
        items.append(f"{len(facts) - _MOST_LISTED} more")
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
