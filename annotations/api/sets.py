from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.access import study_access
from annotations.api.inputs import body
from annotations.api.listing import Listing, Resource
from annotations.api.studies import CaseCountsSerializer
from annotations.models import Role, TraceSet
from annotations.selectors.cases import counted_sets
from annotations.services.settings import Description, describe_trace_set


class DescriptionSerializer(serializers.ModelSerializer[TraceSet]):
    class Meta:
        model = TraceSet
        fields = list(Description.__annotations__)
        extra_kwargs = {"answer_prompt": {"trim_whitespace": False}}


class TraceSetSerializer(serializers.ModelSerializer[TraceSet]):
    cases = CaseCountsSerializer(source="*")

    class Meta:
        model = TraceSet
        fields = read_only_fields = ["id", "name", *Description.__annotations__, "cases"]


class TraceSets(Listing):
    @extend_schema(responses=TraceSetSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the trace sets. An upload of traces creates one."""
        access = study_access(request, study, Role.RESEARCHER)
        return self.respond(TraceSetSerializer, self.page(counted_sets(access.study)))


class TraceSetDetail(Resource):
    @extend_schema(responses=TraceSetSerializer)
    def get(self, request: Request, study: str, set_id: int) -> Response:
        """Read a trace set."""
        access = study_access(request, study, Role.RESEARCHER)
        found = get_object_or_404(counted_sets(access.study), pk=set_id)
        return Response(TraceSetSerializer(found).data)

    @extend_schema(request=DescriptionSerializer, responses=TraceSetSerializer)
    def patch(self, request: Request, study: str, set_id: int) -> Response:
        """Change the parts of a set's description that are given."""
        access = study_access(request, study, Role.RESEARCHER)
        name = get_object_or_404(access.study.trace_sets, pk=set_id).name
        describe_trace_set(access=access, name=name, **body(request, DescriptionSerializer))
        return self.get(request, study, set_id)
