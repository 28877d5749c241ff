"""The ways a request can be turned down, and messages made fit for a browser or a terminal."""

import re
from http import HTTPStatus

_COMMAND_HINT = re.compile(r" \((?:--|memeval )[^()\n]*\)")


class Refused(Exception):
    """The input or the request is wrong. Nothing was written."""

    status = HTTPStatus.BAD_REQUEST


class Forbidden(Refused):
    """This person's roles do not allow it."""

    status = HTTPStatus.FORBIDDEN


class Conflict(Refused):
    """The request was sound, but somebody or something else got there first."""

    status = HTTPStatus.CONFLICT


class BadFile(Refused):
    """A file, or one record in it, cannot be used."""

    def __init__(self, file: str, place: str, cause: str) -> None:
        super().__init__(": ".join(part for part in (file, place, cause) if part))
        self.file = file
        self.place = place
        self.cause = cause

    def __reduce__(self) -> tuple[object, ...]:
        return BadFile, (self.file, self.place, self.cause)


def for_browser(message: str) -> str:
    """A message names commands and options only in brackets, which pages and the API leave out."""
    return _COMMAND_HINT.sub("", message)


def printable(text: str) -> str:
    """On one line, without the control characters that a terminal or a file format would obey."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)
