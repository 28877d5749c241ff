import json
from collections.abc import Sequence
from typing import Any

from django.db.migrations.state import ProjectState
from django.db.models import Field, Model
from pydantic import AwareDatetime, BaseModel

from annotations.services.bulk import as_json, parameter
from memeval_site.operations.database import MigrationKey

FORMAT = 1
MANIFEST = "manifest.json"
ROWS_IN_MEMORY = 200
PASSING_APPS = {"axes", "sessions"}
"""Who is signed in, and who failed to, is not worth keeping and not safe to hand around."""


class Table(BaseModel):
    name: str
    columns: list[str]
    rows: int
    sha256: str


class Manifest(BaseModel):
    memeval_backup: int
    created_at: AwareDatetime
    migrations: list[MigrationKey]
    tables: list[Table]
    deleted: list[str] = []
    """What had been deleted, and is in the backup because it could still be taken back."""

    @property
    def contents(self) -> str:
        rows = {table.name: table.rows for table in self.tables}
        shown = {
            "accounts": "auth_user",
            "studies": "annotations_study",
            "cases": "annotations_case",
            "labels": "annotations_label",
        }
        return ", ".join(f"{what}: {rows.get(name, 0):,}" for what, name in shown.items())


def member_of(table: str) -> str:
    return f"tables/{table}.jsonl"


def kept_models(state: ProjectState) -> dict[str, type[Model]]:
    """By table. Being historical, these models have no manager that hides or protects rows."""
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.app_label not in PASSING_APPS
        and model._meta.managed
        and not model._meta.proxy
    }


def stored_fields(model: type[Model]) -> dict[str, Field[Any, Any]]:
    """By column."""
    fields = model._meta.local_fields
    return {field.column: field for field in fields if field.column and not field.generated}


def line_of(row: Sequence[object]) -> bytes:
    return as_json(row) + b"\n"


def parameters_of(line: bytes, fields: Sequence[Field[Any, Any]]) -> list[Any]:
    """A line's values, as this database's driver takes them."""
    return [parameter(*each) for each in zip(fields, json.loads(line), strict=True)]
