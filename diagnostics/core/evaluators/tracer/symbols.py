"""Names whose symbols tell them apart, such as C#, A+, R&B or #CoastToCoast."""

import re

from annotations.core.facts.reference import MOVE_NUMBER
from annotations.core.facts.words import LONGEST_SOUGHT

_NAME = re.compile(r"[#@]\w+|[a-z]\w*[+#-]{1,2}|(?:[a-z]\w*)?[&.!$][a-z]\w*|o-o(?:-o)?")
_PIECE = re.compile(r"o-o(?:-o)?|[^\W_]+(?:\+\+|[+#]|-(?!\w))?|&")
_SPOKEN = {"and": "&", "plus": "+", "positive": "+", "sharp": "#", "minus": "-", "negative": "-"}
_MOST_PIECES = 8
_SHORTEST_WITHOUT_PLUS = 3


def gives_symbolic_name(reference: str, answer: str) -> bool | None:
    """None where the reference is no such name. It is given whole or not at all."""
    name = MOVE_NUMBER.sub("", reference).strip().removesuffix(".").casefold()
    if not _NAME.fullmatch(name):
        return None
    whole, pieces = "".join(_pieces(name)), _pieces(answer[:LONGEST_SOUGHT])
    # The plus of a chess move or of a brand is often left off, and that of a grade is not.
    accepted = (
        {whole, bare} if len(bare := whole.rstrip("+")) >= _SHORTEST_WITHOUT_PLUS else {whole}
    )
    return any(
        "".join(pieces[start : start + length]) in accepted
        for start in range(len(pieces))
        if whole.startswith(pieces[start])
        for length in range(1, _MOST_PIECES + 1)
    )


def _pieces(text: str) -> list[str]:
    return [_SPOKEN.get(piece, piece) for piece in _PIECE.findall(text.casefold())]
