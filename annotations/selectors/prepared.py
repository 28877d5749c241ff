"""Queries whose SQL is built once.

The ORM takes ten times as long to build a small query as the database takes to answer it, and a
label needs twenty. Use this on the path from one case to the next, and plain querysets elsewhere.
"""

from collections.abc import Callable
from copy import copy
from functools import lru_cache
from typing import Any, Generic, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

Shape = tuple[tuple[str, int | None], ...]
"""Each argument's name, and its length if it is a list."""


class _Slot(int):
    """The place of a value among the arguments' values."""


class Prepared(Generic[Arguments, Row]):
    """Decorates a function that returns a queryset. Calling it, with keywords, gives the rows.

    The function runs once, on placeholders. So it may only hand its arguments to lookups, and
    everything that varies must be an argument: a number, a string, a time or a list of those.
    One that makes no use of an argument raises TypeError, and a test finds any that branches.
    """

    def __init__(self, build: Callable[Arguments, QuerySet[Any, Row]]) -> None:
        self.build: Callable[..., QuerySet[Any, Row]] = build
        self._compiled = lru_cache(maxsize=16)(self._compile)

    def __call__(self, *_: Arguments.args, **arguments: Arguments.kwargs) -> list[Row]:
        shape = []
        values: list[object] = []
        for name, value in arguments.items():
            shape.append((name, len(value) if isinstance(value, list) else None))
            values += value if isinstance(value, list) else [value]
        if None in values:
            raise TypeError("A prepared query takes no None, for which the ORM writes other SQL.")
        try:
            run = self._compiled(tuple(shape))
        except EmptyResultSet:
            return []
        return run(values)

    def first(self, *_: Arguments.args, **arguments: Arguments.kwargs) -> Row | None:
        return next(iter(self(*_, **arguments)), None)

    def _compile(self, shape: Shape) -> Callable[[list[object]], list[Row]]:
        placeholders: dict[str, object] = {}
        used = 0
        for name, length in shape:
            slots = [_Slot(used + n) for n in range(1 if length is None else length)]
            placeholders[name] = RawSQL(", ".join(["%s"] * len(slots)), slots) if slots else []
            used += len(slots)
        queryset = self.build(**placeholders)
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        if len({each for each in parameters if isinstance(each, _Slot)}) < used:
            raise TypeError("A prepared query must hand each of its arguments to a lookup.")
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        vars(compiler).update(get_converters=lambda _: converters)
        queryset.query.clear_where()  # Each call would copy the conditions for nothing.

        def run(values: list[object]) -> list[Row]:
            connection = connections[DEFAULT_DB_ALIAS]
            adapt = connection.ops.adapt_unknown_value
            given = tuple(adapt(values[p]) if isinstance(p, _Slot) else p for p in parameters)
            # The ORM still runs the query and makes the rows, on copies that are this thread's own.
            own, rows = copy(compiler), queryset.all()
            vars(own).update(connection=connection, as_sql=lambda: (sql, given))
            vars(rows.query).update(get_compiler=lambda *_, **__: own)
            return list(rows)

        return run
