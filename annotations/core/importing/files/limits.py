"""How much a file may hold. Each limit is far above real use."""

MB = 1_000_000

FILE_BYTES = 2_000 * MB
UNPACKED_BYTES = 4_000 * MB
PACKING_RATIO = 500
"""Traces shrink 5 to 50 times. Far more than that is a bomb, and shows in its first megabytes."""
RATIO_FREE_BYTES = 64 * MB
"""What a file may unpack to whatever its ratio."""
ARCHIVE_BYTES = 250 * MB
"""What a workbook may unpack to. It is lower because a workbook's strings are held in memory."""
RECORD_CHARACTERS = 32 * MB
NESTING = 100
TOO_DEEP = f"the record is nested deeper than the limit of {NESTING} levels"


def size(count: int) -> str:
    return f"{count / MB:,g} MB"


def record_too_large() -> str:
    return f"the record is larger than the limit of {size(RECORD_CHARACTERS)}"
