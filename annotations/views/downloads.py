from codecs import BOM_UTF8
from itertools import chain

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotations.core.exporting.tables.formats import FileFormat
from annotations.selectors.exports import Export, ExportRequest

WITHOUT_GOLD_HEADER = "X-Cases-Without-Gold"


def download(
    request: ExportRequest, export: Export, *, for_excel: bool = False
) -> StreamingHttpResponse:
    """Excel takes a CSV for UTF-8 only after a byte order mark, which a release's hash forbids."""
    marked = for_excel and export.file_format is FileFormat.CSV and not request.release
    response = StreamingHttpResponse(
        chain([BOM_UTF8], export.chunks) if marked else export.chunks,
        content_type=export.file_format.media_type,
    )
    parts = [
        request.study.slug,
        request.release.name if request.release else "",
        slugify(request.trace_set.name) if request.trace_set else "",
        export.name,
        "pseudonymised" if request.pseudonymise else "",
    ]
    name = "-".join(filter(None, parts)) + export.file_format.suffix
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    if export.without_gold is not None:
        response[WITHOUT_GOLD_HEADER] = export.without_gold
    return response
