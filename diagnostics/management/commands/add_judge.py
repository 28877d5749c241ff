from typing import Any

from django.core.management import CommandParser

from annotations.management.base import WorkbenchCommand
from diagnostics.management.model_options import add_server_arguments, server_fields
from diagnostics.models import Judge
from diagnostics.services.judges import save_judge


class Command(WorkbenchCommand):
    help = "Add a model that can judge cases. The admin edits its limits and sampling."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--model", required=True, help="as the provider spells it")
        add_server_arguments(parser.add_argument)

    def handle(self, *, name: str, model: str, **options: Any) -> None:
        judge = save_judge(judge=Judge(name=name, model=model, **server_fields(options)))
        key = f"the key in {judge.key_env}" if judge.key_env else "no key (see --key-env)"
        self.stdout.write(f"Added {judge}: {judge.model} at {judge.base_url}, with {key}.")
