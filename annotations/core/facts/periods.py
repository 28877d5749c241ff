"""Stretches of the calendar, and the arithmetic of phrases such as "two weeks before"."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from dateutil.relativedelta import relativedelta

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


@dataclass(frozen=True, slots=True)
class Period:
    first: date
    last: date

    @classmethod
    def day(cls, day: date) -> Self:
        return cls(day, day)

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
        return Period.day(anchor + timedelta(steps))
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
    return Period.day(_weekday(anchor, WEEKDAYS.index(unit), steps))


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
