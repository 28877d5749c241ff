"""Uploading files, and listing what was imported."""

from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.inputs import body, refuse_unknown, valid
from annotations.api.listing import Listing, Resource
from annotations.core.importing.traces.results.mapping import parse_fields
from annotations.core.probes.marks import Condition
from annotations.forms.imports import choices_form
from annotations.models import Source, Upload, Worker, choices_of
from annotations.selectors.studies import imports_of
from annotations.services.imports.staging import DEFAULT_SET
from annotations.services.imports.uploads import receive_upload

UPLOAD_STATES = choices_of(["working", "imported", "checked", "failed"])
_text = partial(serializers.CharField, required=False)
_list = partial(serializers.ListField, required=False)
_switch = partial(serializers.BooleanField, required=False)


class NewUploadSerializer(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(Source.Kind.choices, help_text="Other files are refused.")
    files = serializers.ListField(child=serializers.FileField(), allow_empty=False)
    trace_set = _text(help_text=f"Traces: by default `{DEFAULT_SET}`. Labels: where to look.")
    system = _text(help_text="Traces only.")
    condition = serializers.ChoiceField(
        choices_of(Condition), required=False, help_text="Traces only."
    )
    group = _text(help_text="Traces only.")
    base_model = _text(help_text="Traces only.")
    records = _text(help_text="Results: the keys above the records.")
    field = _list(child=serializers.CharField(), help_text="Results: `NAME=PATH`, once for each.")
    right = _list(
        child=serializers.CharField(),
        help_text="Results: a verdict that means right, once for each.",
    )
    store_as = serializers.ChoiceField(
        ["gold", "annotator", "each_annotator"],
        required=False,
        help_text="Labels only, and required for them.",
    )
    annotator = _text(help_text="Whose labels these are.")
    create_cases = _switch(help_text="Labels only: create cases for labels with no trace.")
    skip_invalid = _switch(help_text="Leave out bad records instead of refusing everything.")
    dry_run = _switch(help_text="Only report what would happen.")


class ImportReportSerializer(serializers.Serializer[Any]):
    added = serializers.IntegerField()
    filled = serializers.IntegerField(help_text="Traces for cases that had none.")
    unchanged = serializers.IntegerField()
    conflicting = serializers.IntegerField()
    invalid = serializers.IntegerField()
    created_cases = serializers.IntegerField(help_text="Cases made for labels that had none.")
    summary = serializers.CharField(allow_blank=True)
    problems = serializers.ListField(child=serializers.CharField())
    more_problems = serializers.IntegerField()
    notices = serializers.ListField(child=serializers.CharField())
    more_notices = serializers.IntegerField()


class FieldUseSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    path = serializers.CharField()
    first = serializers.CharField(help_text="Its value in the first record.")


class LayoutSerializer(serializers.Serializer[Any]):
    file = serializers.CharField()
    records = serializers.ListField(child=serializers.CharField())
    paths = serializers.DictField(child=serializers.CharField(), help_text="With a sample value.")
    taken = FieldUseSerializer(source="fields", many=True)


class UploadSerializer(serializers.Serializer[Upload]):
    id = serializers.UUIDField(source="token")
    kind = serializers.ChoiceField(Source.Kind.choices, allow_blank=True)
    files = serializers.ListField(source="names", child=serializers.CharField())
    format = serializers.CharField(allow_blank=True, help_text="As detected from the content.")
    state = serializers.SerializerMethodField(help_text="Poll while it is `working`.")
    percent = serializers.SerializerMethodField()
    cause = serializers.SerializerMethodField(help_text="Why it failed, or what it waits for.")
    report = ImportReportSerializer(allow_null=True)
    layouts = LayoutSerializer(many=True, help_text="How each file of results was read.")
    created_at = serializers.DateTimeField()

    @extend_schema_field(serializers.ChoiceField(UPLOAD_STATES))
    def get_state(self, upload: Upload) -> str:
        if upload.busy:
            return "working"
        if upload.error or upload.crashed:
            return "failed"
        return "imported" if upload.state == Upload.State.DONE else "checked"

    def get_percent(self, upload: Upload) -> int:
        return 100 if self.get_state(upload) in ("imported", "checked") else upload.percent

    def get_cause(self, upload: Upload) -> str:
        if upload.busy and not Worker.living().exists():
            return "No worker is running. The upload goes on when one starts."
        return upload.job.error if upload.job and upload.crashed else upload.error


class Uploads(Resource):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request={"multipart/form-data": NewUploadSerializer}, responses={202: UploadSerializer}
    )
    def post(self, request: Request, study: str) -> Response:
        """Upload traces, labels or dialogues. A background job imports them."""
        given = body(request, NewUploadSerializer)
        kind, files, dry_run = given.pop("kind"), given.pop("files"), given.pop("dry_run", False)
        reading: dict[str, Any] = {}
        if kind == Source.Kind.TRACES:
            given.setdefault("trace_set", DEFAULT_SET)
            reading = {
                "records": given.pop("records", ""),
                "paths": parse_fields(given.pop("field", ())),
                "right": given.pop("right", []),
            }
        form = choices_form(Upload(kind=kind), given)
        refuse_unknown([name for name, value in given.items() if value], form.fields)
        upload = receive_upload(
            access=self.access,
            files=files,
            kind=kind,
            choices=replace(valid(form).choices(), **reading),
            preview=dry_run,
        )
        return Response(UploadSerializer(upload).data, 202)


class UploadDetail(Resource):
    @extend_schema(responses=UploadSerializer)
    def get(self, request: Request, study: str, upload_id: UUID) -> Response:
        """Read an upload's state and report. It is kept for at least a day."""
        found = get_object_or_404(self.study.uploads.select_related("job"), token=upload_id)
        return Response(UploadSerializer(found).data)


class ImportSerializer(serializers.Serializer[Source]):
    id = serializers.IntegerField()
    kind = serializers.ChoiceField(Source.Kind.choices)
    file = serializers.CharField(source="name")
    format = serializers.CharField(allow_blank=True)
    sha256 = serializers.CharField(allow_blank=True)
    records = serializers.IntegerField()
    sets = serializers.ListField(child=serializers.CharField())
    annotators = serializers.ListField(child=serializers.CharField(), help_text="Empty for gold.")
    imported_by = serializers.CharField(source="imported_by.username", allow_null=True)
    created_at = serializers.DateTimeField()


class Imports(Listing):
    @extend_schema(responses=ImportSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the imports. A deletion takes the id of one to undo it."""
        return self.respond(ImportSerializer, self.page(imports_of(self.study)))
