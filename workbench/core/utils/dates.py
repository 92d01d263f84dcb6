"""Parsing of free-form dates."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

from workbench.core.errors import WorkbenchError

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[-./ ](\d\d?)[-./ ](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)[-./ ] ?(\d\d?)[-./ ] ?(\d{4}|\d\d)(?!\d)")
_DAY_MONTH = re.compile(r"(?<!\d)(\d\d?)(?:st|nd|rd|th|\.)?[- ]*(?:of )?([a-z]{3,})[-., ]*(\d{4})")
_MONTH_DAY = re.compile(r"([a-z]{3,})\.? *(\d\d?)(?:st|nd|rd|th)?[, ]+(\d{4})")
_MONTH_YEAR = re.compile(r"(?<![\d./-])(\d\d?|[a-z]{3,})[-./, ]+(\d{4})(?!\d)")
_YEAR_MONTH = re.compile(r"(?<!\d)(\d{4})[-./ ](\d\d?)(?!\d)")
_YEAR = re.compile(r"\b[12]\d{3}\b")


def parse_possible_dates(text: str) -> list[date]:
    """Return each date that `text` may denote, earliest first.

    "03/04/2025" gives two dates, and "spring" gives none.
    """
    text = " ".join(text.casefold().split())
    if match := _YEAR_FIRST.search(text):
        candidates = [tuple(map(int, match.groups()))]
    elif match := _YEAR_LAST.search(text):
        first_number, second_number, year = map(int, match.groups())
        if len(match[3]) == 2:
            year += 2000 if 2000 + year <= get_today().year + 1 else 1900
        candidates = [(year, second_number, first_number), (year, first_number, second_number)]
    elif match := _DAY_MONTH.search(text):
        candidates = [(int(match[3]), _parse_month_name(match[2]), int(match[1]))]
    elif match := _MONTH_DAY.search(text):
        candidates = [(int(match[3]), _parse_month_name(match[1]), int(match[2]))]
    else:
        candidates = []
    valid_dates = set()
    for year, month, day in candidates:
        with suppress(ValueError):
            valid_dates.add(date(year, month, day))
    return sorted(valid_dates)


def parse_earliest_date(text: str) -> date | None:
    """Return the earliest date that `text` may denote, even from only a month or a year."""
    if possible_dates := parse_possible_dates(text):
        return possible_dates[0]
    text = text.casefold()
    with suppress(ValueError):
        if match := _YEAR_MONTH.search(text):
            return date(int(match[1]), int(match[2]), 1)
        if match := _MONTH_YEAR.search(text):
            month = int(match[1]) if match[1].isdigit() else _parse_month_name(match[1])
            return date(int(match[2]), month, 1)
    year_match = _YEAR.search(text)
    return date(int(year_match[0]), 1, 1) if year_match else None


def validate_date(text: str, field_label: str) -> str:
    """Return `text` as an ISO 8601 date, or "" if it is blank.

    Raises `WorkbenchError` if the date is invalid, ambiguous or in the future.
    """
    if not (text := text.strip()):
        return ""
    possible_dates = parse_possible_dates(text)
    if not possible_dates:
        raise WorkbenchError(
            f"{field_label}, “{text[:40]}”, is not a date. Write it as 2025-03-14."
        )
    if len(possible_dates) > 1:
        raise WorkbenchError(
            f"{field_label}, “{text[:40]}”, can be read in two ways. Write {possible_dates[0]} "
            f"or {possible_dates[1]}."
        )
    if possible_dates[0] > get_today():
        raise WorkbenchError(f"{field_label}, {possible_dates[0]}, is in the future.")
    return possible_dates[0].isoformat()


def get_today() -> date:
    """Return the later of today's local date and today's UTC date."""
    return max(date.today(), datetime.now(UTC).date())


def parse_timestamp_date(timestamp: str) -> date:
    """Return the later of the local date and the UTC date of an audit `timestamp`."""
    utc_datetime = datetime.strptime(timestamp, "%Y-%m-%d %H:%M:%S UTC").replace(tzinfo=UTC)
    return max(utc_datetime.date(), utc_datetime.astimezone().date())


def _parse_month_name(prefix: str) -> int:
    return next(
        (number for number, name in enumerate(_MONTH_NAMES, 1) if name.startswith(prefix)), 0
    )
