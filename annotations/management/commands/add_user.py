import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management import CommandError, CommandParser
from django.db import transaction

from annotations.management.base import WorkbenchCommand
from annotations.models import Role
from annotations.selectors.team import blindness_warnings
from annotations.services.accounts import Account, add_user, create_token
from annotations.services.studies import create_study, existing_study


class Command(WorkbenchCommand):
    help = "Create an account, or give one more roles, a new password or a new API token."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("name", metavar="NAME")
        add("--study", help="the study's slug; it is created if needed")
        add("--role", action="append", choices=Role.values, help="repeatable")
        add("--admin", action="store_true", help="make a site administrator")
        add(
            "--password-stdin",
            action="store_true",
            help="read the password from standard input; otherwise a new account's is generated",
        )
        add("--token", action="store_true", help="print a new API token as the last line")

    def handle(
        self, *, name: str, study: str | None, role: list[str] | None, **options: Any
    ) -> None:
        if (study is None) != (role is None):
            raise CommandError("--study and --role go together.", returncode=2)
        password = _read_password() if options["password_stdin"] else None
        found = None if study is None else existing_study(study)
        if study and not found:
            self.warn(f"There is no study {study!r} yet, so it is being created.")
        with transaction.atomic():
            account = add_user(
                name=name,
                study=None if study is None else found or create_study(slug=study),
                roles=[Role(each) for each in role or ()],
                admin=options["admin"],
                password=password,
            )
            token = options["token"] and create_token(user=account.user, name="Command line")
        self.warn_of_risks(account, password)
        self.describe(account, study)
        if token:
            self.stdout.write(token)

    def warn_of_risks(self, account: Account, password: str | None) -> None:
        user = account.user
        if not user.is_active:
            self.warn(f"{user} is deactivated. An administrator can change that in the admin.")
        for warning in blindness_warnings(user):
            self.warn(warning)
        if password:
            try:
                validate_password(password, user)
            except ValidationError as error:
                self.warn(" ".join(error.messages))

    def describe(self, account: Account, study: str | None) -> None:
        user = account.user
        standing = ["site administrator"] if user.is_superuser else []
        held = user.memberships.filter(study__slug=study).values_list("role", flat=True)
        if roles := [role for role in Role.values if role in held]:
            standing.append(f"{' and '.join(roles)} in {study}")
        verb = "Created" if account.created else "Updated"
        self.stdout.write(f"{verb} {', '.join([user.username, *standing])}.")
        if account.generated_password:
            self.stdout.write(f"Password: {account.generated_password}")


def _read_password() -> str:
    if sys.stdin.isatty():
        return getpass()
    # PowerShell puts a byte order mark in front of what it pipes.
    return sys.stdin.readline().rstrip("\r\n").removeprefix("\ufeff")
