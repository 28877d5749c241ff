"""A walk through JSON that holds one value in memory at a time."""

import re
from collections.abc import Iterator
from json import JSONDecodeError
from typing import Any

from annotations.core.errors import BadFile
from annotations.core.importing.files import limits
from annotations.core.importing.files.decoding import (
    STOPS_SHORT,
    OverLimit,
    decode,
    explain,
    ran_out,
)
from annotations.core.importing.files.source import Source
from annotations.core.importing.files.text import text_chunks

# Files that were joined end to end keep their byte order marks.
NOT_SPACE = re.compile(r"[^ \t\n\ufeff]")
NUMBER_TAIL = len("e+0")


class Cursor:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._chunks = text_chunks(source)
        self._text = ""
        self._at = 0
        self._dropped = 0

    @property
    def offset(self) -> int:
        return self._dropped + self._at

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end of the file."""
        while not (found := NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found.group()

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = decode(self._text, self._at)
            except OverLimit as error:
                raise self.bad(str(error)) from None
            except JSONDecodeError as error:
                if not (ran_out(error) and self._read_more()):
                    raise self._malformed(error) from None
            else:
                # A number at the end of the text in hand may go on in the next chunk.
                if len(self._text) - end > NUMBER_TAIL or not self._read_more():
                    self._at = end
                    return value

    def elements(self) -> Iterator[int]:
        """Step through an array. The caller consumes an element for each position."""
        return self._entries("[", "]")

    def members(self) -> Iterator[str]:
        """Step through an object. The caller consumes a value for each key."""
        for _ in self._entries("{", "}"):
            self._expect('"', "a name in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def bad(self, cause: str) -> BadFile:
        line, column = self._locate()
        return self._source.bad(cause, f"line {line}, column {column}")

    def _entries(self, opening: str, closing: str) -> Iterator[int]:
        self._take(opening)
        position = 0
        while self.peek() != closing:
            if position:
                self._take(",")
            yield position
            position += 1
        self._at += 1

    def _take(self, character: str) -> None:
        self._expect(character, f"'{character}'")
        self._at += 1

    def _expect(self, character: str, description: str) -> None:
        if (found := self.peek()) != character:
            raise self.bad(
                f"this is not valid JSON (expecting {description})" if found else STOPS_SHORT
            )

    def _malformed(self, error: JSONDecodeError) -> BadFile:
        self._at = error.pos
        closed = self._text.rstrip().endswith(("}", "]")) and error.pos < len(self._text)
        return self.bad(STOPS_SHORT if ran_out(error) and not closed else explain(error))

    def _locate(self) -> tuple[int, int]:
        """The line and the column, by reading again, which spares sound files the counting."""
        line, column, left = 1, 1, self.offset
        for chunk in text_chunks(self._source.quietly()):
            lines = chunk[:left].split("\n")
            line += len(lines) - 1
            column = len(lines[-1]) + (column if len(lines) == 1 else 1)
            if (left := left - len(chunk)) <= 0:
                break
        return line, column

    def _read_more(self) -> bool:
        """Drop what was consumed and double the rest, so that retries stay linear in cost."""
        held = len(self._text) - self._at
        if held > limits.RECORD_CHARACTERS + NUMBER_TAIL:
            raise self.bad(limits.record_too_large())
        wanted = min(held, limits.RECORD_CHARACTERS - held)
        more = []
        for chunk in self._chunks:
            more.append(chunk)
            wanted -= len(chunk)
            if wanted < 0:
                break
        if not more:
            return False
        self._dropped += self._at
        self._text = "".join([self._text[self._at :], *more])
        self._at = 0
        return True
