"""The files that a study can be exported as. The page, the command and the API share them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from annotations.core.tables import Table
from annotations.core.tables.formats import FileFormat, table_chunks
from annotations.core.tables.rows import GoldRow, LabelRow
from annotations.models import Release, Study, TraceSet
from annotations.selectors.gold import cases_without_gold, gold_rows, label_rows


@dataclass(frozen=True)
class ExportRequest:
    study: Study
    file_format: FileFormat | None = None
    trace_set: TraceSet | None = None
    release: Release | None = None
    pseudonymise: bool = False


@dataclass(frozen=True)
class Export:
    name: str
    file_format: FileFormat
    chunks: Iterable[bytes]
    without_gold: int | None = None
    warnings: Sequence[str] = ()


def table_export(request: ExportRequest, table: Table, without_gold: int | None = None) -> Export:
    """Any table, as CSV unless the request names another format."""
    file_format = request.file_format or FileFormat.CSV
    return Export(table.name, file_format, table_chunks(table, file_format), without_gold)


def export_gold(request: ExportRequest) -> Export:
    table = Table("gold", GoldRow._fields, gold_rows(request.study, request.trace_set))
    return table_export(request, table, cases_without_gold(request.study, request.trace_set))


def export_labels(request: ExportRequest) -> Export:
    table = Table("labels", LabelRow._fields, label_rows(request.study, request.trace_set))
    return table_export(request, table, cases_without_gold(request.study, request.trace_set))
