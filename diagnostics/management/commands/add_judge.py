from typing import Any

from django.core.management import CommandParser

from annotations.management.base import WorkbenchCommand
from diagnostics.core.llm.providers import Provider
from diagnostics.models import Judge
from diagnostics.services.judges import save_judge


class Command(WorkbenchCommand):
    help = "Add a model that can judge cases. The admin edits its limits and sampling."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--model", required=True, help="as the provider spells it")
        parser.add_argument("--provider", choices=list(map(str, Provider)), default="openai")
        parser.add_argument("--base-url", default="", metavar="URL")
        parser.add_argument(
            "--key-env", default="", metavar="VAR", help="a variable whose name ends in _API_KEY"
        )
        parser.add_argument(
            "--prices",
            type=float,
            nargs=2,
            metavar=("PROMPT", "COMPLETION"),
            help="per million tokens",
        )

    def handle(self, *, prices: list[float] | None, **options: Any) -> None:
        fields = ("name", "model", "provider", "base_url", "key_env")
        judge = Judge(**{field: options[field] for field in fields})
        if prices:
            judge.prompt_price, judge.completion_price = prices
        save_judge(judge=judge)
        key = f"the key in {judge.key_env}" if judge.key_env else "no key (see --key-env)"
        self.stdout.write(f"Added {judge}: {judge.model} at {judge.base_url}, with {key}.")
