"""Reading a request: who sent it, and what it holds."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.forms import BaseForm
from rest_framework import authentication, parsers, serializers
from rest_framework.exceptions import AuthenticationFailed, ParseError, ValidationError
from rest_framework.request import Request

from annotations.models import ApiToken, Study, TraceSet
from annotations.models.credentials import secret_digest
from annotations.selectors.prepared import Prepared

Form = TypeVar("Form", bound=BaseForm)


@Prepared
def _token(*, digest: str) -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(digest=digest, user__is_active=True).select_related("user")


class TokenAuthentication(authentication.TokenAuthentication):
    """DRF's scheme, with tokens stored hashed."""

    def authenticate_credentials(self, key: str) -> tuple[Any, ApiToken]:
        token = _token.first(digest=secret_digest(key))
        if token is None:
            raise AuthenticationFailed("This token is unknown or was revoked.")
        return token.user, token


def body(
    request: Request, shape: type[serializers.Serializer[Any]], study: Study | None = None
) -> dict[str, Any]:
    given = shape(data=request.data, partial=request.method == "PATCH", context={"study": study})
    if isinstance(request.data, Mapping):
        refuse_unknown(request.data, [name for name, f in given.fields.items() if not f.read_only])
    given.is_valid(raise_exception=True)
    return dict(given.validated_data)


def valid(form: Form) -> Form:
    """The form of the page that does the same job, which holds the rules."""
    if not form.is_valid():
        raise ValidationError({name: list(map(str, each)) for name, each in form.errors.items()})
    return form


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    """Ignoring a misspelt name would give a wrong result."""
    if unknown := [name for name in given if name not in known]:
        cause = f"Not accepted here. Choose from: {', '.join(known)}."
        raise ValidationError({name: [cause] for name in unknown})


class TraceSetField(serializers.CharField):
    """A set of the study, by its name."""

    def run_validation(self, data: Any = serializers.empty) -> TraceSet | None:
        name = super().run_validation(data)
        if name is None:
            return None
        study: Study = self.context["study"]
        if found := study.trace_sets.filter(name=name).first():
            return found
        raise ValidationError(f"The study has no trace set {name!r}.")


class JSONParser(parsers.JSONParser):
    def parse(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().parse(*arguments, **options)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
