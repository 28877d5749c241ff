"""The ways a request can be turned down. Their messages are written for the person who asked."""

from http import HTTPStatus


class Refused(Exception):
    """The input or the request is wrong. Nothing was written."""

    status = HTTPStatus.BAD_REQUEST


class Forbidden(Refused):
    """This person's roles do not allow it."""

    status = HTTPStatus.FORBIDDEN


class Conflict(Refused):
    """The request was sound, but somebody or something else got there first."""

    status = HTTPStatus.CONFLICT


class BadFile(Refused):
    """A file, or one record in it, cannot be used."""

    def __init__(self, file: str, place: str, cause: str) -> None:
        super().__init__(": ".join(part for part in (file, place, cause) if part))
        self.file = file
        self.place = place
        self.cause = cause
