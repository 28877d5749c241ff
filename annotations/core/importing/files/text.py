"""A file's text, whatever its encoding and line endings."""

import codecs
import re
from collections.abc import Iterator
from io import IncrementalNewlineDecoder, StringIO
from itertools import chain

from annotations.core.importing.files import limits
from annotations.core.importing.files.source import Source

REPLACEMENT = "\N{REPLACEMENT CHARACTER}"
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
PACKED = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xd0\xcf\x11\xe0": "an old Office document",
    b"\x1f\x8b": "a gzip file inside a gzip file",
    b"BZh9": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"PAR1": "a Parquet file",
}
AS_WINDOWS_1252 = "annotations.windows-1252"


def _read_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(AS_WINDOWS_1252, _read_as_windows_1252)


def storable(text: str) -> str:
    """The text with U+FFFD for NUL and for lone surrogates, which PostgreSQL refuses."""
    return UNSTORABLE.sub(REPLACEMENT, text)


def text_chunks(source: Source, *, windows_1252: bool = False) -> Iterator[str]:
    """Storable text, without a byte order mark, in which every line ends in a line feed.

    With `windows_1252`, bytes that are not UTF-8 are read as a Western spreadsheet means them.
    """
    chunks = source.chunks()
    head = next(chunks, b"")
    for signature, kind in PACKED.items():
        if head.startswith(signature):
            raise source.bad(f"this is {kind}, not text; give the plain or gzipped file")
    encoding = _encoding(head)
    wide = encoding != "utf-8"
    errors = "surrogatepass" if wide else AS_WINDOWS_1252 if windows_1252 else "strict"
    decoder = IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    line = 1
    for chunk in chain([head.removeprefix(codecs.BOM_UTF8)], chunks, [None]):
        try:
            text = decoder.decode(chunk or b"", final=chunk is None)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            cause = (
                "the file stops in the middle of a character"
                if chunk is None
                else f"the text is not valid {encoding.upper()}; save the file as UTF-8"
            )
            raise source.bad(cause, f"line {line}") from None
        line += text.count("\n")
        if text:
            yield storable(text) if wide or "\0" in text else text


def text_blocks(source: Source, *, windows_1252: bool = False) -> Iterator[tuple[int, str]]:
    """The text in runs of whole lines, each with the number of its first line."""
    number = 1
    start: list[str] = []
    for chunk in text_chunks(source, windows_1252=windows_1252):
        lines, input_file, rest = chunk.rpartition("\n")
        if sum(map(len, start)) + len(chunk.partition("\n")[0]) > limits.RECORD_CHARACTERS:
            raise source.bad(limits.record_too_large(), f"line {number}")
        if input_file:
            yield number, "".join([*start, lines, input_file])
            number += chunk.count("\n")
            start.clear()
        start.append(rest)
    if last := "".join(start):
        yield number, last


def text_lines(source: Source, *, windows_1252: bool = False) -> Iterator[str]:
    """Every line with its line feed, blank ones included, as `csv.reader` wants them."""
    for _, block in text_blocks(source, windows_1252=windows_1252):
        yield from StringIO(block, newline="\n")


def _encoding(head: bytes) -> str:
    for marks, encoding in MARKS:
        if head.startswith(marks):
            return encoding
    # Unmarked UTF-16 shows in the zero half of each ASCII character.
    even, odd = head[0:64:2], head[1:64:2]
    if odd.count(0) > len(odd) / 2:
        return "utf-16-le"
    if even.count(0) > len(even) / 2:
        return "utf-16-be"
    return "utf-8"
