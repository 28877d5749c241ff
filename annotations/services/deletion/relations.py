"""Following the models' relations, so that a deletion needs no list of models."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import SET_NULL, ForeignObjectRel, Model, QuerySet

from annotations.core.batches import batches

Keys = dict[type[Model], set[Any]]
KEYS_A_QUERY = 5000


def rows_of(model: type[Model], keys: Iterable[Any], column: str = "pk") -> Iterator[QuerySet[Any]]:
    """Also those that the model's manager hides, or refuses to change."""
    for batch in batches(keys, KEYS_A_QUERY):
        yield QuerySet(model).filter(**{f"{column}__in": batch}).order_by()


def references(model: type[Model]) -> list[ForeignObjectRel]:
    fields = model._meta.get_fields(include_hidden=True)
    return [each for each in fields if isinstance(each, ForeignObjectRel) and not each.many_to_many]


def with_dependants(rows: QuerySet[Any]) -> Keys:
    """The rows, and all that cannot exist without them."""
    found: Keys = defaultdict(set)
    waiting = [rows]
    while waiting:
        rows = waiting.pop()
        if new := set(rows.values_list("pk", flat=True)) - found[rows.model]:
            found[rows.model] |= new
            for each in references(rows.model):
                if each.on_delete is not SET_NULL:
                    waiting += rows_of(each.field.model, new, each.field.name)
    return found


def loose_references(found: Keys) -> Iterator[tuple[QuerySet[Any], str]]:
    """The rows that outlast these, each with the column that is emptied when these go."""
    for model, keys in found.items():
        for each in references(model):
            if each.on_delete is SET_NULL:
                name = each.field.name
                yield from ((rows, name) for rows in rows_of(each.field.model, keys, name))
