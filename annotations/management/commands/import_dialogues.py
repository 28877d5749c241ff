from typing import Any

from annotations.core.dialogues import dialogue_feeds
from annotations.management.importing import ImportCommand
from annotations.services.imports.dialogues import import_dialogues


class Command(ImportCommand):
    help = "Import LoCoMo or LongMemEval dialogues, or the LoCoMo audit's errors.json."

    def handle(self, *, study: str, **options: Any) -> None:
        with self.reading(dialogue_feeds, options["files"]) as feeds:
            report = import_dialogues(study=study, feeds=feeds)
        formats = "; ".join(dict.fromkeys(feed.format for feed in feeds))
        self.tell(report, {"new": report.added}, heading=f"Dataset records for {study} ({formats})")
