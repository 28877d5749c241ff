import pytest

from annotations.core.trace import Turn
from diagnostics.capture.library import split_turn, utf8_size


@pytest.mark.parametrize(
    ("text", "size", "parts"),
    [
        ("One. Two three", len, ["One. Two three"]),
        ("One. Two three four", len, ["One.", "Two three four"]),
        ("One two three four", len, ["One two three", "four"]),
        ("x" * 30, len, ["x" * 14, "x" * 14, "xx"]),
        ("犬が好き。猫も", len, ["犬が好き。猫も"]),
        ("犬好き。猫も好", utf8_size, ["犬好き。", "猫も好"]),
    ],
)
def test_a_turn_is_split_after_a_sentence_or_else_a_word(text, size, parts):
    turn = Turn(id="t1", speaker="Noor", text=text)
    assert [(part.id, part.text) for part in split_turn(turn, 20, size)] == [
        ("t1", part) for part in parts
    ]
