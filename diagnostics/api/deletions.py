from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.api.inputs import body
from annotations.api.listing import Listing
from annotations.core.errors import Refused
from annotations.models import Deletion
from diagnostics.services.deletion import delete, find_target, plan_deletion


class NewDeletionSerializer(serializers.Serializer[Any]):
    set = serializers.CharField(required=False, help_text="A trace set's name.")
    run = serializers.CharField(required=False, help_text="A run's name.")
    all = serializers.BooleanField(required=False, help_text="The whole study.")
    confirm = serializers.CharField(
        required=False,
        trim_whitespace=False,
        help_text="The `name` from the preview. Without it nothing is deleted.",
    )
    extent = serializers.IntegerField(
        required=False, help_text="That of the preview. If more would go by now, nothing does."
    )

    def get_fields(self) -> dict[str, Any]:
        source = serializers.IntegerField(required=False, help_text="The id of an import to undo.")
        return super().get_fields() | {"import": source}


class DeletionPlanSerializer(serializers.Serializer[Any]):
    deleted = serializers.BooleanField()
    what = serializers.CharField()
    name = serializers.CharField(help_text="Send it as `confirm` to delete.")
    extent = serializers.IntegerField()
    losses = serializers.ListField(child=serializers.CharField())
    notes = serializers.ListField(child=serializers.CharField())


class DeletionSerializer(serializers.Serializer[Deletion]):
    what = serializers.CharField()
    losses = serializers.ListField(child=serializers.CharField())
    deleted_by = serializers.CharField(source="deleted_by.username", allow_null=True)
    created_at = serializers.DateTimeField()


class Deletions(Listing):
    @extend_schema(responses=DeletionSerializer(many=True))
    def get(self, request: Request, study: str) -> Response:
        """List who deleted what."""
        deletions = self.study.deletions.select_related("deleted_by")
        return self.respond(DeletionSerializer, self.page(deletions))

    @extend_schema(request=NewDeletionSerializer, responses=DeletionPlanSerializer)
    def post(self, request: Request, study: str) -> Response:
        """Say what deleting a set, a run, an import or the study would remove, or do it."""
        given = body(request, NewDeletionSerializer)
        target = find_target(self.study, given)
        plan = plan_deletion(target, self.access.user)
        if confirmed := "confirm" in given:
            if given["confirm"] != plan.name:
                raise Refused(f"Nothing was deleted. To confirm, send the name {plan.name!r}.")
            plan = delete(target=target, user=self.access.user, seen=given.get("extent"))
        shown = {"deleted": confirmed, "losses": plan.losses, "extent": plan.extent} | vars(plan)
        return Response(DeletionPlanSerializer(shown).data)
