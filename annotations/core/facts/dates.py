"""Timestamps, and the dates that a text names outright or relative to its timestamp."""

import re
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from dateutil.parser import parse as parse_moment

from annotations.core.facts.caching import cached_by_text
from annotations.core.facts.periods import WEEKDAYS, Period, shifted
from annotations.core.facts.written_dates import (
    COUNT,
    FLAGS,
    SEASON,
    WEEKDAY,
    Mention,
    counted,
    written_dates,
)

_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\d{4}|\d{6})?", re.ASCII)
_NAMED_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "previous day": -1,
    "previous night": -1,
    "tomorrow": 1,
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
}
_STEPS = {
    **dict.fromkeys(("this past", "last", "previous", "past", "recent"), -1),
    **dict.fromkeys(("this coming", "next", "coming", "upcoming", "following"), 1),
    "this": 0,
}
_SHORT_WEEKDAY = "mon|tues?|weds?|thu(?:rs?)?|fri"
_RELATIVE = re.compile(
    rf"\b(?:(?P<named>{'|'.join(_NAMED_DAYS)})"
    rf"|(?P<step>{'|'.join(_STEPS)}) "
    rf"(?P<unit>weekend|week|month|year|{WEEKDAY}|{SEASON}|{_SHORT_WEEKDAY})(?! of\b)"
    rf"|(?P<count>{COUNT}) (?P<units>day|weekend|week|month|year)s? "
    r"(?P<way>ago|back|earlier|from now)"
    r"|(?P<lately>the other day))\b",
    FLAGS,
)
_DURATION = re.compile(rf"\b(?P<count>{COUNT}) (?P<units>month|year)s?\b(?! ago| old)", FLAGS)


class RelativeDate(NamedTuple):
    start: int
    end: int
    period: Period

    @property
    def display(self) -> str:
        return self.period.display


@cached_by_text
def parse_timestamp(text: str) -> date | None:
    """The day of a timestamp, or None where it names no day with its year."""
    if compact := _COMPACT.fullmatch(text.strip()):
        text = "-".join(compact.groups())
    periods = (mention.period for mention in written_dates(text))
    return next((period.first for period in periods if period.days == 1 and period.has_year), None)


@cached_by_text
def relative_dates(text: str, timestamp: str) -> tuple[RelativeDate, ...]:
    """Phrases such as "last week", each with the days it means when said at `timestamp`."""
    anchor = parse_timestamp(timestamp)
    if anchor is None or not (matches := list(_RELATIVE.finditer(text))):
        return ()
    written = {n for mention in written_dates(text) for n in range(mention.start, mention.end)}
    return tuple(
        RelativeDate(*match.span(), _resolve(match, anchor))
        for match in matches
        if written.isdisjoint(range(*match.span()))
    )


@cached_by_text
def dates_in(text: str, timestamp: str = "") -> tuple[Mention, ...]:
    """Every date in a text, written or relative."""
    anchor = parse_timestamp(timestamp)
    relative = (Mention(*found, anchor) for found in relative_dates(text, timestamp))
    return (*written_dates(text), *relative)


@cached_by_text
def beginnings(text: str, timestamp: str) -> tuple[Mention, ...]:
    """When each duration began, had it lasted until `timestamp`: "for 7 years" gives a year."""
    if (anchor := parse_timestamp(timestamp)) is None:
        return ()
    return tuple(
        Mention(*match.span(), counted(anchor, match["count"], match["units"].lower(), -1), anchor)
        for match in _DURATION.finditer(text)
    )


def _resolve(match: re.Match[str], anchor: date) -> Period:
    if match["named"]:
        return shifted(anchor, "day", _NAMED_DAYS[match["named"].lower()])
    if match["lately"]:
        return shifted(anchor, "week", -1)
    if match["count"]:
        direction = 1 if match["way"].lower() == "from now" else -1
        return counted(anchor, match["count"], match["units"].lower(), direction)
    unit = match["unit"].lower()
    if re.fullmatch(_SHORT_WEEKDAY, unit):
        unit = next(weekday for weekday in WEEKDAYS if weekday.startswith(unit[:3]))
    return shifted(anchor, unit, _STEPS[match["step"].lower()])


def story_time(timestamp: str) -> datetime | None:
    """With the time of day, where it has one. Without a zone, it is taken as UTC."""
    if not (day := parse_timestamp(timestamp)):
        return None
    midnight = datetime.combine(day, time(), UTC)
    try:
        moment = parse_moment(timestamp, default=midnight, fuzzy=True)
    except (ValueError, OverflowError):
        return midnight
    return moment if moment.date() == day else midnight
