"""How a verdict's sentences quote facts."""

from collections.abc import Sequence
from dataclasses import replace

from annotations.core.facts.fact import DatedFact, Fact
from annotations.core.facts.paths import FactPath, Support
from annotations.core.facts.words import LIGHT, stems, terms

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


def named(path: FactPath, within: str = "") -> str:
    """The fact as a sentence names it. Where `within` has only part of it, it says which."""
    if path.support is Support.PREMISE:
        return f"what turn {path.turns[0]} contributes to the answer"
    fact, name = path.fact, quoted(path.fact.text)
    if isinstance(fact, DatedFact):
        return name
    whole = stems(fact.text) - LIGHT | fact.stems
    if (held := replace(fact, stems=whole).held_by(within)) == whole or not held:
        return name
    words = {stem: fact.text[start:end] for stem, start, end in terms(fact.text) if stem in held}
    return f"part of {name} ({', '.join(words.values())})"
