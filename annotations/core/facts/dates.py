"""Timestamps, and the periods that a text names outright or relative to its timestamp."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple, Self

from dateutil.parser import parse as parse_moment
from dateutil.relativedelta import relativedelta

from annotations.core.facts.caching import cached_by_text
from annotations.core.facts.words import NUMBERS

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
SEASONS = {"spring": 3, "summer": 6, "fall": 9, "autumn": 9, "winter": 12}
"""The month in which each begins, in the northern hemisphere."""

NO_YEAR = 4
"""Stands for the year of a date that names none. It is a leap year, so 29 February fits."""

_SATURDAY = 5
_FLAGS = re.IGNORECASE | re.ASCII
_COUNT = rf"\d{{1,3}}|(?:a )?(?:few|couple(?: of)?)|several|an?|{'|'.join(NUMBERS)}"
_WEEKDAY = "|".join(WEEKDAYS)
_SEASON = "|".join(SEASONS)

_MONTH_NUMBERS = {name[:3].lower(): n for n, name in enumerate(MONTHS, 1)}
_SLIPS = [name[:n] + name[n + 1 :] for name in MONTHS if len(name) > 6 for n in range(3, len(name))]
"""A long name that lacks a letter, such as "Febuary"."""
_MONTH = rf"(?:{'|'.join([*MONTHS, *_SLIPS])}|(?:sept|{'|'.join(_MONTH_NUMBERS)})\.?)(?![a-z])"
_YEAR = r"(?:19|20)\d\d(?!\d)"
_TH = r"(?!\d)(?:st|nd|rd|th)?"
_ANY_YEAR = r"(?:1[5-9]|20)\d\d(?!\d)"
"""Only after a month is 1788 surely a year."""
_THEN_YEAR = rf"(?:,? ?(?:of )?(?P<year>{_ANY_YEAR}))?"
_UNTIL = rf"(?: ?(?:[-–]|to|and) ?(?P<until>\d\d?){_TH})?"
_PARTS = {
    **dict.fromkeys(("early", "beginning", "start"), (1, 10)),
    **dict.fromkeys(("mid", "middle"), (11, 20)),
    **dict.fromkeys(("late", "end"), (21, 31)),
    "first week": (1, 7),
    "second week": (8, 14),
    "third week": (15, 21),
    "last week": (24, 31),
    "first half": (1, 15),
    "second half": (16, 31),
}
_FORMS = (
    rf"(?P<year>{_YEAR})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)",
    rf"(?P<month>{_MONTH})-(?P<day>\d\d?)-(?P<year>{_YEAR})",
    # Those who write dates with dots put the day first.
    rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>{_YEAR})",
    rf"(?P<day>\d\d?){_TH}{_UNTIL} ?(?:of )?(?P<month>{_MONTH}){_THEN_YEAR}",
    rf"(?P<month>{_MONTH}) (?P<day>\d\d?){_TH}{_UNTIL}{_THEN_YEAR}",
    rf"(?P<part>{'|'.join(_PARTS)})[ -](?:of )?(?P<month>{_MONTH}){_THEN_YEAR}",
    rf"(?P<month>{_MONTH}),? (?:of )?(?P<year>{_ANY_YEAR})",
    rf"(?P<season>{_SEASON}),? (?:of )?(?P<year>{_YEAR})",
    rf"(?P<year>{_YEAR})\b",
    # Only the capital tells a month from the verbs "may" and "march".
    rf"(?P<month>(?-i:{'|'.join(MONTHS)}))\b(?! I\b){_THEN_YEAR}",
)
"""The most exact come first, so that they win where forms overlap."""
_WRITTEN = [re.compile(rf"\b{form}", _FLAGS) for form in _FORMS]
_OFFSET = re.compile(
    rf"\b(?:(?P<count>{_COUNT}) )?(?P<unit>day|night|weekend|week|month|year|{_WEEKDAY})s? "
    r"(?P<way>before|prior to|preceding|after|following|of) (?:the )?$",
    _FLAGS,
)
_ANY_DATE = re.compile(rf"{_YEAR}|(?={'|'.join(_MONTH_NUMBERS)}){_MONTH}", _FLAGS)
_DATE_HINT = re.compile("|".join(["19", "20", *_MONTH_NUMBERS]))
"""Most texts have no date, and a search for plain letters shows that ten times as fast."""
_UNUSUAL_SPACE = re.compile(r"[^\S\n ]")
_OFFSET_REACH = 45
_RANGE_JOINT = re.compile(r" ?(?:[-–]|to|until|through) ?", _FLAGS)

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
    rf"(?P<unit>weekend|week|month|year|{_WEEKDAY}|{_SEASON}|{_SHORT_WEEKDAY})(?! of\b)"
    rf"|(?P<count>{_COUNT}) (?P<units>day|weekend|week|month|year)s? "
    r"(?P<way>ago|back|earlier|from now)"
    r"|(?P<lately>the other day))\b",
    _FLAGS,
)
_RELATIVE_HINT = re.compile(
    f"day|night|morning|afternoon|evening|tomorrow|week|year|{_SEASON}|{_SHORT_WEEKDAY}"
)
_DURATION = re.compile(rf"\b(?P<count>{_COUNT}) (?P<units>month|year)s?\b(?! ago| old)", _FLAGS)


@dataclass(frozen=True, slots=True)
class Period:
    first: date
    last: date

    @classmethod
    def starting(cls, first: date, days: int) -> Self:
        return cls(first, first + timedelta(days - 1))

    @classmethod
    def months(cls, year: int, month: int, count: int = 1) -> Self:
        first = date(year, month, 1)
        return cls(first, first + relativedelta(months=count, days=-1))

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def has_year(self) -> bool:
        return self.first.year > NO_YEAR + 1

    def in_year(self, year: int) -> "Period":
        shift = relativedelta(years=year - self.first.year)
        return Period(self.first + shift, self.last + shift)

    def shared_days(self, other: "Period") -> int:
        """The days in both. A period without a year is taken to be in the other's."""
        if self.has_year != other.has_year:
            dated, undated = (self, other) if self.has_year else (other, self)
            return dated.in_year(NO_YEAR).shared_days(undated)
        return max(0, (min(self.last, other.last) - max(self.first, other.first)).days + 1)

    @property
    def display(self) -> str:
        first, last = self.first, self.last
        whole_months = first.day == 1 and (last + timedelta(1)).day == 1
        if whole_months and (first.month, last.month, first.year) == (1, 12, last.year):
            return str(first.year)
        opening = [str(first.day), MONTHS[first.month - 1], str(first.year)][whole_months:]
        closing = [str(last.day), MONTHS[last.month - 1], str(last.year)][whole_months:]
        while opening and opening[-1] == closing[len(opening) - 1]:
            opening.pop()
        dash = " – " if len(opening) > 1 else "–"
        return (" ".join(opening) + dash if opening else "") + " ".join(closing)


def shifted(anchor: date, unit: str, steps: int) -> Period:
    """The unit that lies `steps` from the anchor: -1 for "last", 0 for "this", 1 for "next".

    A unit is "day", "week", "weekend", "month", "year", a weekday or a season.
    """
    if unit == "day":
        return Period.starting(anchor + timedelta(steps), 1)
    if unit == "week":
        days = 7 * steps - (6 if steps > 0 else 0) if steps else -anchor.weekday()
        return Period.starting(anchor + timedelta(days), 7)
    if unit == "weekend" and steps < 0:
        return Period.starting(_weekday(anchor, _SATURDAY + 1, steps) - timedelta(1), 2)
    if unit == "weekend":
        return Period.starting(_weekday(anchor, _SATURDAY, steps), 2)
    if unit == "month":
        moved = anchor + relativedelta(months=steps)
        return Period.months(moved.year, moved.month)
    if unit == "year":
        return Period.months(anchor.year + steps, 1, 12)
    if unit in SEASONS:
        return _season(anchor, SEASONS[unit], steps)
    return Period.starting(_weekday(anchor, WEEKDAYS.index(unit), steps), 1)


def _weekday(anchor: date, weekday: int, steps: int) -> date:
    this = anchor + timedelta(weekday - anchor.weekday())
    if steps < 0 and this < anchor:
        steps += 1
    elif steps > 0 and this > anchor:
        steps -= 1
    return this + timedelta(weeks=steps)


def _season(anchor: date, month: int, steps: int) -> Period:
    around = [Period.months(anchor.year + offset, month, 3) for offset in (-2, -1, 0, 1)]
    if steps < 0:
        year = max(season.first.year for season in around if season.last < anchor) + steps + 1
    elif steps > 0:
        year = min(season.first.year for season in around if season.first > anchor) + steps - 1
    else:
        year = min(around, key=lambda season: abs((season.first - anchor).days + 45)).first.year
    return Period.months(year, month, 3)


class Mention(NamedTuple):
    """A stretch of text that names a period."""

    start: int
    end: int
    period: Period
    anchor: date | None = None
    """The day that the period was counted from, if it was."""

    @property
    def display(self) -> str:
        return self.period.display


def _written_dates(text: str) -> list[Mention]:
    """A file's versions share most of their lines, so each line is read once."""
    found: list[Mention] = []
    at = 0
    for line in (text if text.isprintable() else _UNUSUAL_SPACE.sub(" ", text)).split("\n"):
        if mentions := _in_line(line):
            found += (Mention(at + m.start, at + m.end, m.period, m.anchor) for m in mentions)
        at += len(line) + 1
    return found


@cached_by_text
def _in_line(text: str) -> list[Mention]:
    if not (_DATE_HINT.search(text.lower()) and _ANY_DATE.search(text)):
        return []
    found: list[Mention] = []
    taken: set[int] = set()
    for match in (match for form in _WRITTEN for match in form.finditer(text)):
        if taken.isdisjoint(places := range(*match.span())):
            with suppress(ValueError):
                found.append(Mention(*match.span(), _period(match.groupdict())))
                taken.update(places)
    merged: list[Mention] = []
    for mention in sorted(found, key=lambda mention: mention.start):
        if merged and (joined := _range(text, merged[-1], mention)):
            merged[-1] = joined
        else:
            merged.append(_with_offset(text, mention))
    return merged


def _counted(anchor: date, count: str, unit: str, direction: int) -> Period:
    """The period `count` units before (-1) or after (1) the anchor. "A few" is two to four."""
    count = count.lower()
    if "few" in count or count == "several":
        ends = [shifted(anchor, unit, direction * steps) for steps in (2, 4)]
        return Period(min(end.first for end in ends), max(end.last for end in ends))
    steps = int(count) if count.isdigit() else 2 if "couple" in count else NUMBERS.get(count, 1)
    return shifted(anchor, unit, direction * steps)


def _with_offset(text: str, mention: Mention) -> Mention:
    match = _OFFSET.search(text, max(0, mention.start - _OFFSET_REACH), mention.start)
    if not match or mention.period.days > 1:
        return mention
    anchor, way = mention.period.first, match["way"].lower()
    unit = match["unit"].lower().replace("night", "day")
    direction = 0 if way == "of" else 1 if way in ("after", "following") else -1
    with suppress(ValueError, OverflowError):
        period = _counted(anchor, match["count"] or "a", unit, direction)
        return Mention(match.start(), mention.end, period, anchor)
    return mention


def _range(text: str, opening: Mention, closing: Mention) -> Mention | None:
    joint = text[opening.end : closing.start]
    between = joint == " and " and text.endswith(("between ", "Between "), 0, opening.start)
    if not (between or _RANGE_JOINT.fullmatch(joint)):
        return None
    first, last = opening.period, closing.period
    if not first.has_year:
        first = first.in_year(last.first.year)
    if first.first > last.last:
        return None
    return Mention(opening.start, closing.end, Period(first.first, last.last))


def _period(parts: dict[str, str]) -> Period:
    """From the parts that a form of date has. Raises ValueError for a day that does not exist."""
    year = int(parts["year"] or NO_YEAR)
    if "season" in parts:
        return Period.months(year, SEASONS[parts["season"].lower()], 3)
    if not (name := parts.get("month")):
        return Period.months(year, 1, 12)
    number = int(name) if name.isdigit() else _MONTH_NUMBERS[name[:3].lower()]
    if "day" in parts:
        day = date(year, number, int(parts["day"]))
        return Period(day, max(day, day.replace(day=int(parts.get("until") or day.day))))
    month = Period.months(year, number)
    first, last = _PARTS[parts["part"].lower()] if "part" in parts else (1, month.days)
    return Period(month.first.replace(day=first), month.last.replace(day=min(last, month.days)))


@cached_by_text
def parse_timestamp(text: str) -> date | None:
    """The day of a timestamp, or None where it names no day with its year."""
    if compact := _COMPACT.fullmatch(text.strip()):
        text = "-".join(compact.groups())
    periods = (mention.period for mention in _written_dates(text))
    return next((period.first for period in periods if period.days == 1 and period.has_year), None)


@cached_by_text
def relative_dates(text: str, timestamp: str) -> tuple[Mention, ...]:
    """Phrases such as "last week", each with the days it means when said at `timestamp`."""
    anchor = parse_timestamp(timestamp)
    if anchor is None or not _RELATIVE_HINT.search(text.lower()):
        return ()
    written = {n for mention in _written_dates(text) for n in range(mention.start, mention.end)}
    return tuple(
        Mention(*match.span(), _resolve(match, anchor), anchor)
        for match in _RELATIVE.finditer(text)
        if written.isdisjoint(range(*match.span()))
    )


@cached_by_text
def dates_in(text: str, timestamp: str = "") -> tuple[Mention, ...]:
    """Every date in a text, written or relative."""
    return (*_written_dates(text), *relative_dates(text, timestamp))


@cached_by_text
def beginnings(text: str, timestamp: str) -> tuple[Mention, ...]:
    """When each duration began, had it lasted until `timestamp`: "for 7 years" gives a year."""
    anchor, lower = parse_timestamp(timestamp), text.lower()
    if anchor is None or not ("month" in lower or "year" in lower):
        return ()
    return tuple(
        Mention(*match.span(), _counted(anchor, match["count"], match["units"].lower(), -1), anchor)
        for match in _DURATION.finditer(text)
    )


def _resolve(match: re.Match[str], anchor: date) -> Period:
    if match["named"]:
        return shifted(anchor, "day", _NAMED_DAYS[match["named"].lower()])
    if match["lately"]:
        return shifted(anchor, "week", -1)
    if match["count"]:
        direction = 1 if match["way"].lower() == "from now" else -1
        return _counted(anchor, match["count"], match["units"].lower(), direction)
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
