from typing import Any

from annotations.core.importing.kinds import Holds
from annotations.management.importing import ImportCommand, formats_of
from annotations.services.imports.dialogues import import_dialogues


class Command(ImportCommand):
    help = "Import a dataset's dialogues, such as LoCoMo's, or the LoCoMo audit's errors.json."

    def handle(self, *, study: str, **options: Any) -> None:
        with self.reading(Holds.DIALOGUES, options["files"]) as inputs:
            report = import_dialogues(study=study, inputs=inputs)
        self.tell(report, f"Dataset records for {study} ({formats_of(inputs)})")
