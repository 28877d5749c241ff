"""A file of native traces that grows a whole line at a time, and can be taken up again."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.comparison import quoted
from annotations.core.importing.files import storable
from annotations.core.records import CaseRecord, Setup

LINE_START = b'{"id":'
REFUSED = ", refused="
"""It ends the retrieval settings, and names the parameters that the model's calls went without."""


class CaseFile:
    """Safe to share between threads, but not between processes."""

    def __init__(self, path: Path, setup: Setup) -> None:
        self.path = path
        self.setup = setup
        self._lock = threading.Lock()
        self._ids: set[str] = set()
        with self._explaining():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._take_up()

    def __contains__(self, case_id: object) -> bool:
        return str(case_id) in self._ids

    def append(self, case: CaseRecord) -> None:
        line = native_line(with_setup(case, self.setup))
        with self._lock, self._explaining():
            if case.id in self._ids:
                raise BadFile(str(self.path), "", f"it already holds a case {case.id!r}")
            self._write(line)
            self._ids.add(case.id)

    def _write(self, data: bytes) -> None:
        with self.path.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(size)
                raise

    def _take_up(self) -> None:
        """Check every line, and only then mend a last one that a killed process left unfinished."""
        whole, line = 0, b"\n"
        with self.path.open("a+b") as file:
            file.seek(0)
            for number, line in enumerate(file, 1):
                if _is_torn(line):
                    file.truncate(whole)
                    return
                if line.strip():
                    self._ids.add(read_line(line, self.setup, self.path, number).id)
                whole += len(line)
        if not line.endswith(b"\n"):
            self._write(b"\n")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"it cannot be written ({error.strerror or error})"
            raise BadFile(str(self.path), "", cause) from None


def with_setup(case: CaseRecord, setup: Setup, refused: Iterable[str] = ()) -> CaseRecord:
    """The case with this setup. A parameter that was refused while it was made stays named."""
    earlier = f", {case.setup.retrieval}".partition(REFUSED)[2].split() if case.setup else []
    if names := " ".join(sorted({*earlier, *refused})):
        retrieval = f"{setup.retrieval}{REFUSED}{names}".removeprefix(", ")
        setup = setup.model_copy(update={"retrieval": retrieval})
    return case.model_copy(update={"setup": setup})


def native_line(case: CaseRecord) -> bytes:
    fields = case.model_dump(exclude_defaults=True)
    if "expected" in case.model_fields_set:
        # Left out, it would be inferred from the category.
        fields["expected"] = case.expected
    return f"{storable(json.dumps(fields, ensure_ascii=False, separators=(',', ':')))}\n".encode()


def read_line(line: bytes, setup: Setup, path: Path, number: int) -> CaseRecord:
    """A line that was written with this setup."""
    try:
        case = CaseRecord.model_validate_json(line)
    except ValidationError:
        cause = "this is not a native trace, so nothing can be added to the file; name another"
        raise BadFile(str(path), f"line {number}", cause) from None
    wanted = with_setup(case, setup).setup or setup
    differences = [
        f"{name.replace('_', ' ')} {quoted(str(then), 200)}, not {quoted(str(now), 200)}"
        for (name, then), (_, now) in zip(case.setup or Setup(), wanted, strict=True)
        if then != now
    ]
    if differences:
        cause = (
            f"it was made with other settings ({'; '.join(differences)}). "
            "Go on with those, or write somewhere else"
        )
        raise BadFile(str(path), f"line {number}", cause)
    return case


def _is_torn(line: bytes) -> bool:
    if line.endswith(b"\n") or not LINE_START.startswith(line[: len(LINE_START)]):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False
