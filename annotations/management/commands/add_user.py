import secrets
import sys
from collections.abc import Iterator
from getpass import getpass
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management import CommandError, CommandParser
from django.db import transaction

from annotations.management.base import WorkbenchCommand
from annotations.models import Role
from annotations.selectors.team import blindness_warnings
from annotations.services.accounts import add_user, create_token, find_account
from annotations.services.studies import create_study, existing_study, grant_roles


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

    def handle(self, *, name: str, study: str | None, role: list[Role], **options: Any) -> None:
        if (study is None) != (role is None):
            raise CommandError("--study and --role go together.", returncode=2)
        typed = _read_password() if options["password_stdin"] else None
        found = None if study is None else existing_study(study)
        if study and not found:
            self.warn(f"There is no study {study!r} yet, so it is being created.")
        with transaction.atomic():
            known = find_account(name)
            has_password = typed is not None or (known and known.has_usable_password())
            generated = None if has_password else secrets.token_hex(10)
            user = add_user(name=name, admin=options["admin"], password=generated or typed)
            if study is not None:
                grant_roles(study=found or create_study(slug=study), user=user, roles=role)
            token = options["token"] and create_token(user=user, name="Command line")
        for warning in _risks(user, typed):
            self.warn(warning)
        standing = ["site administrator"] if user.is_superuser else []
        held = user.memberships.filter(study__slug=study).values_list("role", flat=True)
        if roles := [each for each in Role.values if each in held]:
            standing.append(f"{' and '.join(roles)} in {study}")
        verb = "Updated" if known else "Created"
        self.stdout.write(f"{verb} {', '.join([user.username, *standing])}.")
        if generated:
            self.stdout.write(f"Password: {generated}")
        if token:
            self.stdout.write(token)


def _risks(user: User, password: str | None) -> Iterator[str]:
    if not user.is_active:
        yield f"{user} is deactivated. An administrator can change that in the admin."
    yield from blindness_warnings(user)
    if password:
        try:
            validate_password(password, user)
        except ValidationError as error:
            yield " ".join(error.messages)


def _read_password() -> str:
    if sys.stdin.isatty():
        return getpass()
    # PowerShell puts a byte order mark in front of what it pipes.
    return sys.stdin.readline().rstrip("\r\n").removeprefix("\ufeff")
