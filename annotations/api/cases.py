"""A study's cases, labels and gold. All three lists page through the cases that pass the filter."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.labelling import GoldSerializer, LabelSerializer
from annotations.api.listing import Listing
from annotations.core.labelling.settlement import Status
from annotations.forms.filters import CaseFilter
from annotations.models import Case, choices_of
from annotations.selectors.cases import gold_cases, has_label, listed_cases


class CaseRowSerializer(serializers.Serializer[Case]):
    id = serializers.CharField(source="public_id")
    trace_set = serializers.CharField(source="trace_set.name")
    source_key = serializers.CharField()
    category = serializers.CharField(allow_blank=True)
    question = serializers.CharField()
    reference_answer = serializers.CharField(allow_blank=True)
    response = serializers.CharField(allow_blank=True)
    status = serializers.ChoiceField(choices_of(Status))
    practice = serializers.BooleanField()
    metadata = serializers.DictField(source="metadata_texts", child=serializers.CharField())


class LabelRowSerializer(LabelSerializer):
    case = CaseRowSerializer()
    aids = serializers.BooleanField(allow_null=True)
    seconds = serializers.FloatField(allow_null=True)


class GoldRowSerializer(GoldSerializer):
    case = CaseRowSerializer()


class CaseListing(Listing):
    filters = CaseFilter


class Cases(CaseListing):
    @extend_schema(responses=CaseRowSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the cases, in import order and without their traces."""
        cases = self.page(self.study.cases.prefetch_related("trace_set"), study=self.study)
        return self.respond(CaseRowSerializer, cases)


class Labels(CaseListing):
    @extend_schema(responses=LabelRowSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the labels. The filters choose cases, and `page_size` counts cases.

        With `annotator`, only that person's labels are given.
        """
        cases = self.page(listed_cases(self.study).filter(has_label()), study=self.study)
        labels = [label for case in cases for label in case.labels.all()]
        if name := request.query_params.get("annotator"):
            labels = [label for label in labels if label.annotator.username == name]
        return self.respond(LabelRowSerializer, labels)


class Gold(CaseListing):
    @extend_schema(responses=GoldRowSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List the current gold."""
        cases = self.page(gold_cases(self.study), study=self.study)
        return self.respond(GoldRowSerializer, [case.gold for case in cases])
