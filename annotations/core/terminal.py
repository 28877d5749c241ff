def printable(text: str) -> str:
    """On one line, without the control characters that a terminal or a file format would obey."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)
