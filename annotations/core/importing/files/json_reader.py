"""Feeds a file to the standard library's JSON parser, one record at a time.

`json` parses every value. This module only steps over the brackets and commas between records,
because no streaming parser reads what Python programs write: ijson refuses NaN, garbles lone
surrogates and gives no place for an error, and json-stream refuses lone surrogates, overlooks
missing commas and is ten times slower.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from gc import get_referents
from itertools import islice
from json import JSONDecodeError, JSONDecoder
from typing import Any

from annotations.core.errors import BadFile
from annotations.core.importing.files import limits
from annotations.core.importing.files.user_file import CHUNK_BYTES, UserFile, text_chunks

DECODER = JSONDecoder(parse_constant=lambda _: None, strict=False)
# Files that were joined end to end keep their byte order marks.
NOT_SPACE = re.compile(r"[^ \t\n\ufeff]")
# The group is a NUL or a lone surrogate. An escaped backslash and a pair are passed over.
ESCAPE = re.compile(r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u0000|u[dD][89a-fA-F]..))")
LONGEST_TOKEN = len(r"\ud83d\ude00")
LONGEST_BROKEN_RECORD = 250_000
NOT_VALID = "this is not valid JSON"
STOPS_SHORT = "the JSON stops short; the file was cut off or is still being written"


class JsonReader:
    """NaN and Infinity are read as None, and all text is storable."""

    def __init__(self, source: UserFile) -> None:
        self.source = source
        self.parsed = ""
        """The JSON of the last value."""
        self._chunks = text_chunks(source)
        self._text = ""
        self._at = 0
        self._dropped = 0
        self._located, self._line, self._column = 0, 1, 1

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
                value, end = self._decode(self._text, self._at)
            except JSONDecodeError as error:
                cut_off = _is_cut_off(self._text[error.pos :])
                if not (cut_off and self._read_more()):
                    self._at = error.pos
                    closed = self._text[error.pos :].rstrip().endswith(("}", "]"))
                    cause = STOPS_SHORT if cut_off and not closed else _not_json(error)
                    raise self.bad(cause) from None
            else:
                # A number at the end of the text in hand may go on in the next chunk.
                if len(self._text) - end > LONGEST_TOKEN or not self._read_more():
                    self._at = end
                    return value

    def line(self) -> Any | BadFile:
        """The one value that the rest of this line holds, or what is wrong with it."""
        while (end := self._text.find("\n", self._at)) < 0:
            if not self._read_more():
                end = len(self._text)
                break
        line = self._text[self._at : end].rstrip()
        try:
            value, length = self._decode(line, 0)
            if extra := NOT_SPACE.search(line, length):
                raise JSONDecodeError("More text follows the record", line, extra.start())
        except JSONDecodeError as error:
            if line[error.pos :].startswith('"'):
                length = end - self._at
                if rest := self._over_lines():
                    return rest[0]
                end = self._at + length
            self._at += error.pos
            value = self.bad(_not_json(error))
        except BadFile as error:
            value = error
        self._at = end
        return value

    def _over_lines(self) -> tuple[Any] | None:
        """A record whose strings hold raw line breaks, as hand-rolled scripts write them."""
        while len(self._text) - self._at < LONGEST_BROKEN_RECORD and self._read_more():
            pass
        with suppress(JSONDecodeError, BadFile):
            value, length = self._decode(self._text[self._at : self._at + LONGEST_BROKEN_RECORD], 0)
            if not self._text[self._at + length : self._at + length + 80].split("\n")[0].strip():
                self._at += length
                return (value,)
        return None

    def elements(self, brackets: str = "[]") -> Iterator[int]:
        """Step through an array. The caller consumes an element for each position."""
        self._take(brackets[0])
        position = 0
        while self.peek() != brackets[1]:
            if position:
                self._take(",")
            yield position
            position += 1
        self._at += 1

    def members(self) -> Iterator[str]:
        """Step through an object. The caller consumes a value for each key."""
        for _ in self.elements("{}"):
            if self.peek() != '"':
                raise self._expected("a name in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def locate(self) -> tuple[int, int]:
        """The line and the column that have been reached."""
        if (last := self._text.rfind("\n", self._located, self._at)) < 0:
            self._column += self._at - self._located
        else:
            # Finding is far quicker than counting, and a long line has nothing to count.
            first = self._text.find("\n", self._located)
            self._line += self._text.count("\n", first, last + 1)
            self._column = self._at - last
        self._located = self._at
        return self._line, self._column

    def bad(self, cause: str) -> BadFile:
        line, column = self.locate()
        return self.source.bad(cause, f"line {line}, column {column}")

    def _take(self, character: str) -> None:
        if self.peek() != character:
            raise self._expected(f"'{character}'")
        self._at += 1

    def _expected(self, what: str) -> BadFile:
        return self.bad(f"{NOT_VALID} (expecting {what})" if self.peek() else STOPS_SHORT)

    def _decode(self, text: str, start: int) -> tuple[Any, int]:
        try:
            value, end = DECODER.raw_decode(text, start)
        except JSONDecodeError:
            raise
        except RecursionError:
            raise self.bad(limits.TOO_DEEP) from None
        except ValueError:
            raise self.bad("a number has too many digits") from None
        if end - start > limits.RECORD_CHARACTERS:
            raise self.bad(limits.record_too_large())
        if _is_too_deep(value):
            raise self.bad(limits.TOO_DEEP)
        written = text[start:end]
        self.parsed = ESCAPE.sub(lambda found: r"\ufffd" if found[1] else found[0], written)
        return value if self.parsed == written else DECODER.decode(self.parsed), end

    def _read_more(self) -> bool:
        """Drop what was consumed and double the rest, so that retries stay linear in cost."""
        held = len(self._text) - self._at
        room = limits.RECORD_CHARACTERS + LONGEST_TOKEN - held
        if room < 0:
            raise self.bad(limits.record_too_large())
        if more := "".join(islice(self._chunks, 1 + min(held, room) // CHUNK_BYTES)):
            self.locate()
            self._dropped += self._at
            self._text = self._text[self._at :] + more
            self._at = self._located = 0
        return bool(more)


def _is_cut_off(rest: str) -> bool:
    """Whether the text from a fault on may be a token, or a string, that has yet to end."""
    return len(rest) <= LONGEST_TOKEN or re.sub(r"\\.", "_", rest).rfind('"') == 0


def _not_json(error: JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + LONGEST_TOKEN]
    return f"{NOT_VALID} ({error.msg}: {found!r})"


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        # The members of all lists and objects, several times as fast as a loop finds them.
        if not (level := get_referents(*level)):
            return False
    return any(isinstance(each, dict | list) for each in level)
